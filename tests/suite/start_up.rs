//! Settings that stop `serve` from starting, and what it says of each.

use std::fs;

use crate::{
    routes::finished_update,
    support::process::{Served, allclear, eventually},
};

/// Runs `serve` where it must refuse, and checks that it leaves no store behind.
async fn refusal(args: &str, variables: &[(&str, &str)], policy: &[u8]) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("policy.toml"), policy).unwrap();
    let mut command = allclear(folder.path());
    let output =
        command.arg("serve").args(args.split_whitespace()).envs(variables.iter().copied()).output().await.unwrap();
    assert!(!folder.path().join("allclear.db").exists());
    assert_eq!(fs::read(folder.path().join("policy.toml")).unwrap(), policy);
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[tokio::test]
async fn a_wrong_setting_is_named() {
    let queue = "--queue projects/p/locations/l/queues/q --self-url http://127.0.0.1:1 --invoker a@b";
    for (args, code, says) in [
        ("--quiet soon", 2, "\"soon\" is not a duration"),
        ("--store redis:x", 2, "sqlite:FILE or firestore:PROJECT"),
        ("--project 1234", 2, "1234 is a number"),
        ("--topic ready", 2, "--topic takes projects/P/topics/T"),
        ("--audit-topic projects/p/topics/t", 2, "needs --topic"),
        ("--invoker a@b", 2, "go together"),
        (&format!("{queue} --token t"), 2, "every timer would be refused"),
        ("--retention 0s", 2, "--retention"),
        ("--listen 0.0.0.0:0", 1, "needs --token"),
        ("--policy absent.toml", 1, "absent.toml"),
        ("--policy policy.toml", 1, "policy.toml: deadline.stauts (line 2)"),
    ] {
        let (exit, stderr) = refusal(args, &[], b"[deadline]\nstauts = \"1m\"\n").await;
        assert!(exit == Some(code) && stderr.contains(says), "{args}: {exit:?} {stderr}");
    }
}

#[tokio::test]
async fn cloud_run_is_told_every_setting_that_would_lose_state() {
    let (exit, stderr) = refusal("", &[("K_SERVICE", "allclear")], b"").await;
    assert_eq!(exit, Some(1));
    for flag in ["--project", "--store firestore", "--topic", "--queue"] {
        assert!(stderr.contains(flag), "{flag}: {stderr}");
    }
}

#[tokio::test]
async fn a_policy_saved_by_powershell_is_used() {
    let folder = tempfile::tempdir().unwrap();
    let text = "\u{feff}[[override]]\r\nmatch = \"*/web\"\r\nlabels = { team = \"café\" }\r\n";
    fs::write(folder.path().join("policy.toml"), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        .unwrap();
    let served = Served::start(folder.path(), &["--policy", "policy.toml"]).await;

    assert_eq!(served.post(&finished_update("web", 1)).await, 204);

    let notice = eventually("a notice", async || served.notices().pop()).await;
    assert_eq!(notice["labels"]["team"], "café");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn only_a_server_with_receivers_needs_certificate_roots_to_start() {
    let folder = tempfile::tempdir().unwrap();
    let without_roots = || {
        let mut command = allclear(folder.path());
        command.args(["serve", "--listen", "127.0.0.1:0"]).env("SSL_CERT_FILE", "absent.pem");
        command
    };
    let served = Served::spawn(&mut without_roots()).await;
    assert_eq!(served.post(&finished_update("web", 1)).await, 204);
    drop(served);

    let policy = "[[notify]]\nname = 'hook'\nkind = 'webhook'\nurl_env = 'HOOK'\n";
    let receiver = [("ALLCLEAR_POLICY_TEXT", policy), ("HOOK", "http://127.0.0.1:1")];
    let output = without_roots().envs(receiver).output();
    let output = tokio::time::timeout(crate::support::process::PATIENCE, output).await.unwrap().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && stderr.contains("cannot set up a client"), "{stderr}");
}
