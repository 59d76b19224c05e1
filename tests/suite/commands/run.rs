//! `allclear run`, with shell scripts as its commands.

use std::{fs, process::Stdio};

use tempfile::TempDir;
use tokio::{io::AsyncWriteExt, process::Command};

use super::{
    WEB,
    rig::{BOTH, Mode, Rig, Running, bare, run},
};
use crate::support::process::tools_without_google;

const REFUSAL: &str = "ResponseError: code=400, message=Cluster is running incompatible operation operation-1.";

async fn idle_cluster() -> Rig {
    Rig::start(Mode::Direct, |cloud| cloud.cluster("web").existing()).await.0
}

fn script(rig: &Rig, options: &str, script: &str) -> Command {
    let mut command = rig.command(&format!("run {WEB} {options}"));
    // Out of the foreground of any terminal that the tests run on.
    command.args(["--", "sh", "-c", script]).envs(tools_without_google()).process_group(0);
    command
}

/// `pid` is negative for a process group.
fn send(signal: &str, pid: &str) {
    assert!(
        std::process::Command::new("sh").args(["-c", &format!("kill -{signal} {pid}")]).status().unwrap().success()
    );
}

#[tokio::test]
async fn a_change_that_gke_refuses_is_tried_again_once_the_other_has_ended() {
    for mode in BOTH {
        let (rig, web) = Rig::start(mode, |cloud| cloud.cluster("web").existing()).await;
        let folder = TempDir::new().unwrap();
        let tries = folder.path().join("tries");
        let update = format!(
            r#"echo try >>"$TRIES"; echo trying >&2; read -r answer
               if [ "$answer" = refuse ]; then echo '{REFUSAL}' >&2; exit 1; fi; echo updated"#
        );
        let earlier = web.operation("UPGRADE_MASTER").start();
        let mut pipeline = Running::start(script(&rig, "", &update).env("TRIES", &tries).stdin(Stdio::piped()));
        pipeline.says("UPGRADE_MASTER").await;
        assert!(!tries.exists());
        earlier.finish();

        pipeline.says("trying").await;
        let rival = web.operation("UPDATE_CLUSTER").start();
        pipeline.child.stdin.as_mut().unwrap().write_all(b"refuse\naccept\n").await.unwrap();
        pipeline.says("UPDATE_CLUSTER").await;
        assert_eq!(fs::read_to_string(&tries).unwrap(), "try\n");
        rival.finish();
        assert_eq!(pipeline.end().await.is(0, &[REFUSAL]).stdout, "updated\n");
        assert_eq!(fs::read_to_string(&tries).unwrap(), "try\ntry\n");
    }
}

#[tokio::test]
async fn any_other_ending_is_the_commands_own_and_is_not_tried_again() {
    let rig = idle_cluster().await;
    for (ending, code) in [
        ("echo 'Quota exceeded.' >&2; exit 7".to_owned(), 7),
        (format!("echo '{REFUSAL}' >&2"), 0),
        (format!("echo '{REFUSAL}' >&2; kill -KILL $$"), 137),
    ] {
        assert_eq!(run(&mut script(&rig, "", &format!("echo once; {ending}"))).await.is(code, &[]).stdout, "once\n");
    }
    run(rig.command(&format!("run {WEB}")).args(["--", "no-such-program"])).await.is(127, &["no-such-program"]);
}

#[tokio::test]
async fn a_broken_cluster_may_be_repaired_and_no_shell_reads_the_arguments() {
    let (rig, ()) = Rig::start(Mode::Direct, |cloud| cloud.cluster("web").existing().set_status("DEGRADED", "")).await;
    let mut command = rig.command("run web --project acme");
    command.args(["--", "printf", "%s|", "$HOME; *", "", "--timeout"]).envs(tools_without_google());
    assert_eq!(run(&mut command).await.is(0, &[]).stdout, "$HOME; *||--timeout|");
}

#[tokio::test]
async fn the_command_is_not_run_unless_the_wait_succeeds() {
    let (rig, ()) = Rig::start(Mode::Direct, |_| ()).await;
    assert_eq!(run(&mut script(&rig, "", "echo ran")).await.is(5, &["not found"]).stdout, "");
    rig.cloud.cluster("web").existing().operation("UPDATE_CLUSTER").start();
    assert_eq!(run(&mut script(&rig, "--timeout 0s", "echo ran")).await.is(4, &["UPDATE_CLUSTER"]).stdout, "");
    let mut waiting = Running::start(&mut script(&rig, "", "echo ran"));
    waiting.says("UPDATE_CLUSTER").await;
    send("TERM", &waiting.child.id().unwrap().to_string());
    assert_eq!(waiting.end().await.is(143, &[]).stdout, "");
    run(&mut bare(&format!("run {WEB}"))).await.is(2, &["<COMMAND>"]);
}

#[tokio::test]
async fn refusals_end_at_the_time_out() {
    let ended = run(&mut script(&idle_cluster().await, "--timeout 0s", &format!("echo '{REFUSAL}'; exit 1"))).await;
    assert_eq!(ended.is(4, &["Timed out"]).stdout.lines().count(), 1);
}

#[tokio::test]
async fn a_signal_reaches_the_command_once_and_ends_the_tries() {
    let rig = idle_cluster().await;
    let command = format!(
        "trap 'echo caught; stop=1' INT TERM; printf started >&2
         while [ -z \"$stop\" ]; do sleep 0.1; done; sleep 0.3; echo '{REFUSAL}' >&2; exit 9"
    );
    for (signal, group) in [("TERM", ""), ("INT", ""), ("INT", "-")] {
        let mut running = Running::start(&mut script(&rig, "", &command));
        running.says("started").await;
        send(signal, &format!("{group}{}", running.child.id().unwrap()));
        assert_eq!(running.end().await.is(9, &[]).stdout, "caught\n");
    }
}

#[tokio::test]
async fn all_output_comes_through_and_a_process_left_behind_holds_nothing_up() {
    // `cat` lives until this test lets go of its input.
    let rig = idle_cluster().await;
    let mut command = script(&rig, "", "exec 3<&0; cat <&3 & head -c 3000000 /dev/zero");
    let mut running = Running::start(command.stdin(Stdio::piped()));
    let _input = running.child.stdin.take();
    let ended = running.end().await;
    assert_eq!((ended.code, ended.stdout.len()), (Some(0), 3_000_000));
}

#[tokio::test]
async fn the_tries_outlast_a_restart_of_the_server_between_them() {
    let (mut rig, _) = Rig::start(Mode::Server, |cloud| cloud.cluster("web").existing()).await;
    let update =
        format!(r#"echo trying >&2; read -r answer; [ "$answer" = accept ] || {{ echo '{REFUSAL}'; exit 1; }}"#);
    let mut pipeline = Running::start(script(&rig, "", &update).stdin(Stdio::piped()));
    pipeline.says("trying").await;
    let mut server = rig.server.take().unwrap();
    server.kill().await;
    pipeline.child.stdin.as_mut().unwrap().write_all(b"refuse\naccept\n").await.unwrap();
    pipeline.says("reconnecting").await;
    rig.serve(&server.address.to_string()).await;
    pipeline.end().await.is(0, &[]);
}
