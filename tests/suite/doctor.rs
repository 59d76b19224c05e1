//! `allclear doctor`, as the real binary, against loopback APIs and the emulators.

use std::{collections::BTreeMap, path::Path};

use allclear::internal::{
    engine::{Clock, Commit, PageRequest, Project, RecordFilter, Store},
    google::FirestoreStore,
    local::SqliteStore,
    model::{Operation, Source, Trail, TrailRow},
    policy::Policy,
    rules::{Context, Input, Record, Watch, step},
};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;

use crate::{
    google::fixtures::{Api, WEB, cluster, with},
    support::{
        canned::Answer,
        process::{Served, allclear},
        pubsub::Topic,
        tasks::{INVOKER, QUEUE},
    },
};

const RETENTION: SignedDuration = SignedDuration::from_hours(24);

/// Google, with everything granted but for `changes`.
async fn google(changes: Vec<(&'static str, Answer)>) -> Api {
    let granted = |permission: &str| Answer::ok(json!({"permissions": [permission]}));
    let sound = [
        ("/topics/notices:testIamPermissions", granted("pubsub.topics.publish")),
        ("/topics/audit:testIamPermissions", granted("pubsub.topics.publish")),
        ("/queues/allclear:testIamPermissions", granted("cloudtasks.tasks.create")),
        ("/queues/allclear", forbidden()),
        ("gserviceaccount.com:testIamPermissions", granted("iam.serviceAccounts.actAs")),
        (
            "/-/clusters",
            Answer::ok(json!({"clusters": [with(cluster(), json!({"createTime": "2020-01-01T00:00:00Z"}))]})),
        ),
        ("/aggregated/instanceGroupManagers", Answer::ok(json!({}))),
    ];
    Api::with(changes.into_iter().chain(sound)).await
}

fn forbidden() -> Answer {
    Answer::error(403, "PERMISSION_DENIED", "No.\u{1b}[2J\nok    forged: line")
}

fn doctor(folder: &TempDir) -> Command {
    let mut command = allclear(folder.path());
    command.arg("doctor");
    command
}

fn doctor_of_everything(folder: &TempDir, api: &Api) -> Command {
    let mut command = doctor(folder);
    command.args([
        "--project",
        "acme",
        "--topic",
        "projects/ops/topics/notices",
        "--audit-topic",
        "projects/ops/topics/audit",
    ]);
    command.args(["--queue", QUEUE, "--self-url", "https://ingest.example", "--invoker", INVOKER]);
    for service in ["GKE", "COMPUTE", "TASKS", "PUBSUB", "IAM"] {
        command.env(format!("ALLCLEAR_{service}_ENDPOINT"), &api.server.url);
    }
    command
}

/// Each subject's mark and text.
#[derive(Debug)]
struct Findings(BTreeMap<String, (String, String)>);

impl Findings {
    /// Checks on the way that the exit code agrees with the lines.
    async fn of(command: &mut Command) -> Self {
        let output = command.output().await.unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(
            output.stderr.is_empty() && !text.contains('\u{1b}'),
            "{}{text}",
            String::from_utf8_lossy(&output.stderr)
        );
        let lines = text.lines().filter_map(|line| Some((line.get(..4)?.trim(), line.get(6..)?.split_once(": ")?)));
        let findings =
            Self(lines.map(|(mark, (subject, text))| (subject.into(), (mark.into(), text.into()))).collect());
        assert_eq!(output.status.code(), Some(i32::from(!findings.marked("FAIL").is_empty())), "{text}");
        findings
    }

    fn marked(&self, wanted: &str) -> Vec<&str> {
        self.0.iter().filter(|(_, (mark, _))| mark == wanted).map(|(subject, _)| subject.as_str()).collect()
    }

    /// These subjects fail, in these words, and no other does.
    #[track_caller]
    fn assert_faults(&self, faults: &[(&str, &str)]) {
        assert_eq!(self.marked("FAIL").len(), faults.len(), "{self:#?}");
        for (subject, words) in faults {
            assert!(
                self.0.get(*subject).is_some_and(|(mark, text)| mark == "FAIL" && text.contains(words)),
                "{self:#?}"
            );
        }
    }
}

fn minutes_ago(minutes: i64) -> Timestamp {
    Clock::system().now() - SignedDuration::from_mins(minutes)
}

/// A store that has watched `acme` for two hours, and to which `commit` was made.
async fn seed(folder: &Path, commit: Commit) {
    let store = SqliteStore::open(&folder.join("allclear.db"), Clock::system(), RETENTION).unwrap();
    store.save_project(Project { id: "acme".into(), number: None, watched_since: minutes_ago(120) }).await.unwrap();
    store.commit(commit).await.unwrap();
}

/// What the engine commits when it learns of a create that is under way, and goes no further.
fn create_began(at: Timestamp, source: Source) -> Commit {
    let operation = json!({"id": "op", "target": WEB, "type": "CREATE_CLUSTER", "outcome": "running", "started": at});
    let row = TrailRow::new(serde_json::from_value::<Operation>(operation).unwrap(), source);
    let (mut record, mut trail) = (Record::new(WEB.parse().unwrap(), at), Trail::default());
    let context = Context {
        receivers: &[],
        policy: &Policy::default().base,
        watch: Watch::Verified { since: minutes_ago(120), hindsight: None },
        now: at,
    };
    let notices = step(&mut record, Input::Operation(Box::new(row)), &mut trail, &context).notices;
    Commit { record: Some((record, None)), rows: trail.into_changed(), notices, ..Commit::default() }
}

#[tokio::test]
async fn a_sound_installation_passes_and_nothing_is_changed() {
    let (folder, api) = (TempDir::new().unwrap(), google(vec![]).await);
    seed(folder.path(), create_began(minutes_ago(1), Source::Log)).await;
    let findings = Findings::of(&mut doctor_of_everything(&folder, &api)).await;

    let all = [
        "audit topic",
        "credentials",
        "events of acme",
        "invoker",
        "project acme",
        "queue",
        "settings",
        "store",
        "topic",
    ];
    assert_eq!((findings.marked("ok"), findings.0.len()), (all.to_vec(), all.len()), "{findings:#?}");
    assert!(
        api.server.asked().iter().all(|asked| asked.method == "GET" || asked.path.ends_with(":testIamPermissions"))
    );
}

#[tokio::test]
async fn the_defaults_need_no_credentials_and_make_no_file() {
    let folder = TempDir::new().unwrap();
    let findings = Findings::of(doctor(&folder).env_remove("GOOGLE_OAUTH_ACCESS_TOKEN")).await;
    assert_eq!(findings.marked("note"), ["projects", "queue", "store", "topic"]);
    findings.assert_faults(&[]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn it_runs_beside_a_server_that_holds_the_store() {
    let folder = TempDir::new().unwrap();
    let _served = Served::start(folder.path(), &[]).await;
    assert_eq!(Findings::of(&mut doctor(&folder)).await.marked("ok"), ["settings", "store"]);
}

#[tokio::test]
async fn each_missing_grant_or_resource_is_named() {
    let none = || Answer::ok(json!({}));
    let api = google(vec![
        ("/topics/notices:testIamPermissions", none()),
        ("/topics/audit:testIamPermissions", Answer::error(404, "NOT_FOUND", "Resource not found.")),
        ("/queues/allclear:testIamPermissions", none()),
        ("gserviceaccount.com:testIamPermissions", none()),
        ("/-/operations", forbidden()),
        ("/regions/europe-west1/operations/allclear-doctor", forbidden()),
        ("/regions/europe-west1/operations", forbidden()),
        ("/autoscalers/allclear-doctor", forbidden()),
    ])
    .await;
    Findings::of(&mut doctor_of_everything(&TempDir::new().unwrap(), &api)).await.assert_faults(&[
        ("topic", "roles/pubsub.publisher"),
        ("audit topic", "projects/ops/topics/audit does not exist"),
        ("queue", "roles/cloudtasks.enqueuer"),
        ("invoker", "roles/iam.serviceAccountUser"),
        ("project acme", "lacks container.operations.list, compute.regionOperations.get, compute.regionOperations.list, compute.autoscalers.get."),
    ]);
}

#[tokio::test]
async fn a_paused_queue_and_an_outage_fail_but_a_disabled_iam_api_does_not() {
    let api = google(vec![
        ("/queues/allclear", Answer::ok(json!({"state": "PAUSED"}))),
        ("gserviceaccount.com:testIamPermissions", Answer::error_with_reason(403, "accessNotConfigured", "Off.")),
        ("/-/clusters", Answer::error(503, "UNAVAILABLE", "Later.")),
        ("/topics/notices:testIamPermissions", Answer::Text(404, "<html>".into())),
    ])
    .await;
    let findings = Findings::of(&mut doctor_of_everything(&TempDir::new().unwrap(), &api)).await;
    findings.assert_faults(&[("queue", "PAUSED"), ("project acme", "HTTP 503"), ("topic", "check the endpoint")]);
}

#[tokio::test]
async fn bad_settings_credentials_and_stores_are_named() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("damaged.db"), "this is not a database").unwrap();
    for (args, fault) in [
        (["--queue", QUEUE], ("settings", "go together")),
        (["--policy-text", "quite = '1s'"], ("settings", "quite")),
        (["--project", "acme"], ("credentials", "gcloud auth login")),
        (["--store", "sqlite:damaged.db"], ("store", "damaged.db")),
        (["--store", "sqlite:absent/a.db"], ("store", "the folder absent does not exist")),
        (["--store", "firestore:ops"], ("store", "projects/ops/databases/(default)")),
    ] {
        Findings::of(doctor(&folder).env_remove("GOOGLE_OAUTH_ACCESS_TOKEN").args(args)).await.assert_faults(&[fault]);
    }
}

#[tokio::test]
async fn whatever_has_stopped_flowing_is_named() {
    let api = google(vec![]).await;
    let stalled = vec![
        ("events of acme", "Logging sink"),
        ("timers of acme", "roles/run.invoker"),
        ("notices of acme", "unsent"),
    ];
    for (commit, faults) in [
        (create_began(minutes_ago(50), Source::Api), stalled),
        (Commit::default(), vec![("sweep of acme", "Cloud Scheduler")]),
    ] {
        let folder = TempDir::new().unwrap();
        seed(folder.path(), commit).await;
        Findings::of(&mut doctor_of_everything(&folder, &api)).await.assert_faults(&faults);
    }
}

#[tokio::test]
#[ignore = "needs the Firestore and Pub/Sub emulators; run scripts/test-all"]
async fn on_the_emulators_it_writes_and_publishes_nothing() {
    let host =
        std::env::var("FIRESTORE_EMULATOR_HOST").expect("FIRESTORE_EMULATOR_HOST is not set; run scripts/test-all");
    let (folder, topic, absent) = (TempDir::new().unwrap(), Topic::create().await, Topic::planned());
    let project = format!("p{:x}", fastrand::u64(..));
    let store = FirestoreStore::on_emulator(&host, &project, "(default)", Clock::system(), RETENTION).unwrap();
    // The emulator's first answer may take longer than a store waits.
    crate::support::process::eventually("the emulator", async || store.projects().await.ok()).await;
    let mut command = doctor(&folder);
    command
        .env("FIRESTORE_EMULATOR_HOST", &host)
        .env("PUBSUB_EMULATOR_HOST", &topic.host)
        .env_remove("GOOGLE_OAUTH_ACCESS_TOKEN");
    command.args(["--store", &format!("firestore:{project}"), "--topic", &topic.name, "--audit-topic", &absent.name]);

    let findings = Findings::of(&mut command).await;
    findings.assert_faults(&[("audit topic", "does not exist")]);
    assert_eq!(findings.marked("ok"), ["settings", "store", "topic"]);
    assert!(store.records(&RecordFilter::default(), &PageRequest::first(1)).await.unwrap().items.is_empty());
    assert!(store.projects().await.unwrap().is_empty() && topic.pull().await.is_empty());
}
