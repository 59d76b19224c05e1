//! `wait` and `run` on a pseudo-terminal, which util-linux's `script` provides.

use std::process::Stdio;

use tempfile::TempDir;
use tokio::{io::AsyncWriteExt, process::Command};

use super::{
    WEB,
    rig::{Mode, Rig, Running, run},
};
use crate::support::process::{eventually, tools_without_google};

/// No word of `command` may hold an apostrophe.
fn on_a_terminal(command: &Command) -> Command {
    let command = command.as_std();
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line: Vec<_> = words.map(|word| format!("'{}'", word.display())).collect();
    let mut script = Command::new("script");
    script.args([
        "--quiet",
        "--return",
        "--command",
        &format!("stty cols 200 rows 24; exec {}", line.join(" ")),
        "/dev/null",
    ]);
    script.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    script.envs(tools_without_google()).env("TERM", "xterm");
    script.current_dir(command.get_current_dir().unwrap()).stdin(Stdio::null()).kill_on_drop(true);
    script
}

async fn screen_of(command: &Command) -> String {
    run(&mut on_a_terminal(command)).await.is(0, &[]).stdout.clone()
}

#[tokio::test]
#[ignore = "needs script from util-linux; run scripts/test-all"]
async fn the_live_line_counts_the_quiet_window_down_in_place() {
    let (rig, web) = Rig::start(Mode::Direct, |cloud| cloud.cluster("web").existing()).await;
    for no_color in ["", "1"] {
        web.operation("UPDATE_CLUSTER").start().finish();
        let screen = screen_of(rig.command(&format!("wait {WEB} --quiet 5s")).env("NO_COLOR", no_color)).await;
        assert!(screen.contains("(2s left)") && screen.contains("(1s left)"), "{screen:?}");
        assert_eq!(screen.matches('\n').count(), 1, "{screen:?}");
        assert_eq!(screen.contains("\x1b[32mready"), no_color.is_empty(), "{screen:?}");
    }
}

#[tokio::test]
#[ignore = "needs script from util-linux; run scripts/test-all"]
async fn a_fleets_table_fits_the_screen_and_leads_with_what_is_not_done() {
    let (rig, last) = Rig::start(Mode::Direct, |cloud| {
        (0..29).for_each(|n| drop(cloud.cluster(&format!("c{n:02}")).existing()));
        cloud.cluster("last").existing()
    })
    .await;
    last.operation("UPDATE_CLUSTER").start().finish();
    let screen = screen_of(rig.command("wait -l !env --project acme --quiet 5s").env("NO_COLOR", "1")).await;
    let frame = screen.split("] done: ").find(|frame| frame.contains("(1s left)")).expect(&screen);
    let frame = frame.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(frame.starts_with("29 of 30 last settling: waiting for 5s of quiet (1s left) c00 done: Ready"), "{frame}");
    assert!(frame.contains("c19 done: Ready and 9 more"), "{frame}");
    assert!(screen.contains("30 of 30 targets are ready"), "{screen:?}");
}

#[tokio::test]
#[ignore = "needs script from util-linux; run scripts/test-all"]
async fn in_the_foreground_a_command_can_prompt_and_gets_ctrl_c_once() {
    const PROMPTS: &str = r#"read -r answer </dev/tty; echo "answered $answer"
        trap "echo caught; stop=1" INT; : >"$LISTENING"
        while [ -z "$stop" ]; do sleep 0.1; done; sleep 0.3; exit 9"#;
    let (rig, _) = Rig::start(Mode::Direct, |cloud| cloud.cluster("web").existing()).await;
    let folder = TempDir::new().unwrap();
    let listening = folder.path().join("listening");
    let mut command = rig.command(&format!("run {WEB}"));
    command.args(["--", "sh", "-c", PROMPTS]).env("LISTENING", &listening);
    let mut running = Running::start(on_a_terminal(&command).stdin(Stdio::piped()));
    let mut keyboard = running.child.stdin.take().unwrap();

    keyboard.write_all(b"yes\n").await.unwrap();
    eventually("the command to read its answer", async || listening.exists().then_some(())).await;
    keyboard.write_all(b"\x03").await.unwrap();
    assert_eq!(running.end().await.is(9, &["answered yes"]).stdout.matches("caught").count(), 1);
}
