//! `wait` for several targets, with a server and without.

use serde_json::{Value, json};

use super::{
    API, WEB,
    rig::{BOTH, Ended, Mode, Rig, bare, run},
};
use crate::support::{
    cloud::{Call, Cloud, Cluster, Fault, STOCKOUT, ZONE},
    process::eventually,
};

const BROKEN_KEY: &str = "The cluster's Cloud KMS key is disabled.";

fn wave(cloud: &Cloud, count: usize) -> Vec<Cluster> {
    (0..count).map(|n| cloud.cluster(&format!("c{n:02}")).label("wave", "2").existing()).collect()
}

fn set_version(cluster: &Cluster, version: &str) {
    cluster.edit(|state| {
        state.version = version.to_owned();
        state.pools.iter_mut().for_each(|pool| pool.version = version.to_owned());
    });
}

/// Starts the rig, and waits until a server has heard of every cluster.
async fn start(mode: Mode, scene: impl FnOnce(&Cloud) -> Vec<Cluster>) -> (Rig, Vec<Cluster>) {
    println!("{mode:?}");
    let (rig, clusters) = Rig::start(mode, scene).await;
    if let Some(server) = &rig.server {
        eventually("the sweep", async || server.logs().iter().any(|line| line.contains("swept ")).then_some(())).await;
    }
    (rig, clusters)
}

/// Each target's name and verdict, but for those that are done.
fn not_done(ended: &Ended) -> Vec<String> {
    let json = ended.json();
    let others = json["targets"].as_array().unwrap().iter().filter(|target| target["verdict"] != "done");
    others
        .map(|target| format!("{} {}", target["name"].as_str().unwrap(), target["verdict"].as_str().unwrap()))
        .collect()
}

#[tokio::test]
async fn story_63_a_wave_is_done_when_nine_tenths_have_the_version_and_the_rest_are_listed() {
    for mode in BOTH {
        let (rig, clusters) = start(mode, |cloud| {
            let clusters = wave(cloud, 30);
            clusters.iter().for_each(|cluster| set_version(cluster, "1.31.9-gke.100"));
            set_version(&clusters[0], "1.33.1-gke.100");
            clusters[29].set_status("DEGRADED", BROKEN_KEY);
            cloud.cluster("other").label("wave", "3").existing().set_status("DEGRADED", BROKEN_KEY);
            clusters
        })
        .await;
        let upgrades: Vec<_> =
            clusters[1..28].iter().map(|cluster| cluster.upgrade("1.32.4-gke.100").start()).collect();
        let finish = |n: usize| {
            set_version(&clusters[n], "1.32.4-gke.100");
            upgrades[n - 1].finish();
        };
        let mut wait = rig.spawn("wait -l wave=2 --project acme --min-version 1.32 --min-ready 90% --format json");
        wait.says(&format!("{}: done (1 of 30, 27 needed)", clusters[0].target)).await;
        wait.says(&format!("{}: busy: waiting for UPGRADE_MASTER", clusters[26].target)).await;
        wait.says(&format!("{}: stuck", clusters[29].target)).await;

        (1..26).for_each(finish);
        wait.says("done (26 of 30, 27 needed)").await;
        finish(26);

        let ended = wait.end().await;
        let words = [
            "27 of 30 targets are ready (27 needed)",
            "c27 is not ready yet.\n  Waiting   for UPGRADE_MASTER",
            "c28 is not ready yet.\n  Waiting   for version 1.32 or later (it has 1.31.9-gke.100)",
            "c29 is stuck",
            BROKEN_KEY,
        ];
        assert_eq!(not_done(ended.is(0, &words)), ["c27 waiting", "c28 waiting", "c29 stuck"]);
        assert_eq!((&ended.json()["verdict"], &ended.json()["done"]), (&json!("done"), &json!(27)));
    }
}

#[tokio::test]
async fn a_target_that_was_there_and_has_left_is_not_counted() {
    for mode in BOTH {
        let (rig, clusters) = start(mode, |cloud| wave(cloud, 12)).await;
        let last = clusters[11].operation("UPDATE_CLUSTER").start();
        let mut wait = rig.spawn("wait -l wave --project acme");
        wait.says("done (11 of 12)").await;

        let again = clusters[0].operation("UPDATE_CLUSTER").start();
        last.finish();
        wait.says(&format!("{}: no longer done: busy", clusters[0].target)).await;
        again.finish();
        assert!(wait.end().await.is(0, &[]).stdout.starts_with("12 of 12 targets are ready, after"));
    }
}

#[tokio::test]
async fn a_namesake_does_not_stand_in_for_a_target_that_was_there() {
    for mode in BOTH {
        let (rig, clusters) = start(mode, |cloud| wave(cloud, 2)).await;
        let last = clusters[1].operation("UPDATE_CLUSTER").start();
        let mut wait = rig.spawn("wait c00 c01 --project acme --format json");
        wait.says("done (1 of 2)").await;

        clusters[0].delete().start().finish();
        clusters[0].clone().autopilot().create().start().finish();
        last.finish();
        assert_eq!(not_done(wait.end().await.is(5, &[])), ["c00 deleted"]);
    }
}

#[tokio::test]
async fn it_exits_3_once_too_many_are_stuck_and_one_that_recovers_counts() {
    for mode in BOTH {
        let (rig, clusters) = start(mode, |cloud| wave(cloud, 3)).await;
        clusters[0].set_status("DEGRADED", BROKEN_KEY);
        clusters[1].operation("UPDATE_CLUSTER").start();
        let ended = rig.run("wait -l wave=2 --project acme --format json").await;
        assert_eq!(not_done(ended.is(3, &["1 cannot get there", "cause KMS_KEY"])), ["c00 stuck", "c01 waiting"]);

        let mut wait = rig.spawn("wait -l wave=2 --project acme --min-ready 2");
        wait.says(&format!("{}: stuck", clusters[0].target)).await;
        clusters[0].set_status("RUNNING", "");
        wait.end().await.is(0, &["2 of 3 targets are ready (2 needed)", "c01 is not ready yet"]);
    }
}

#[tokio::test]
async fn any_goal_and_any_spelling_will_do_and_every_ending_has_its_code() {
    for mode in BOTH {
        let (rig, _) = start(mode, |cloud| {
            cloud.group("api").existing();
            vec![cloud.cluster("web").existing(), cloud.cluster("db").existing()]
        })
        .await;
        rig.run(&format!("wait web api {WEB} db --project acme")).await.is(0, &["3 of 3 targets are ready"]);
        rig.run(&format!("wait {WEB}a {WEB}b --for deleted")).await.is(0, &["2 of 2 targets are gone"]);
        rig.run(&format!("wait {WEB} {WEB}b")).await.is(5, &["webb was not found", "1 of 2 targets is ready"]);
        rig.run("wait web dbb --project acme").await.is(5, &["Did you mean db"]);
        rig.run("wait -l env=prod --project acme").await.is(5, &["no target in acme matches env=prod"]);
        rig.run("wait -l !env --project acme --min-ready 4").await.is(2, &["only 3"]);
        rig.run("wait -l !env --project acme --for usable").await.is(2, &[API, "is for clusters"]);

        rig.cloud.cluster("db").pool("default-pool").upgrade("1.34.1").start();
        rig.run("wait web db --project acme --for usable").await.is(0, &["2 of 2 targets are usable"]);
        for timeout in ["0s", "1s"] {
            let ended =
                rig.run(&format!("wait web db --project acme --for idle --timeout {timeout} --format json")).await;
            assert_eq!(not_done(ended.is(4, &["Timed out", "db is not idle yet", "UPGRADE_NODES"])), ["db timed_out"]);
        }
    }
}

#[tokio::test]
async fn a_selector_spans_projects_takes_the_policys_labels_and_never_passes_over_a_gap() {
    let policy =
        "[[override]]\nmatch = '**/api'\nlabels = { env = 'prod' }\n\n[[override]]\nmatch = '**/old'\nignore = true";
    let (rig, ()) = Rig::with_policy(Mode::Direct, policy, |cloud| {
        cloud.group("api").existing();
        for (project, name) in [("acme", "web"), ("acme", "old"), ("beta", "web"), ("gamma", "web")] {
            cloud.cluster_in(project, ZONE, name).label("env", "prod").existing();
        }
    })
    .await;
    let ended = rig.run("wait -l env=prod --project acme,beta --format json").await;
    let json = ended.is(0, &[]).json();
    let targets: Vec<_> = json["targets"].as_array().unwrap().iter().map(|it| it["target"].as_str().unwrap()).collect();
    assert_eq!(targets.len(), 3);
    assert!([WEB, API, &WEB.replace("acme", "beta")].iter().all(|target| targets.contains(target)), "{targets:?}");

    rig.cloud.lose_zone("europe-west1-c");
    rig.run("wait -l env=prod --project acme").await.is(1, &["not complete", "europe-west1-c"]);
    let (rig, _) = start(Mode::Server, |cloud| wave(cloud, 1)).await;
    rig.run("wait -l wave --project acme,beta").await.is(1, &["does not watch project beta"]);
}

#[tokio::test]
async fn a_cluster_whose_labels_the_server_cannot_read_is_not_left_out() {
    let (rig, _) = start(Mode::Server, |cloud| {
        cloud.fail(Call::GetCluster, Fault::Status(403));
        wave(cloud, 2)
    })
    .await;
    rig.run("wait -l wave").await.is(1, &["cannot tell the labels of"]);
    rig.cloud.recover();
    rig.run("wait -l wave").await.is(0, &["2 of 2"]);
}

#[tokio::test]
async fn it_outlasts_a_restart_of_the_server() {
    let (mut rig, clusters) = start(Mode::Server, |cloud| wave(cloud, 3)).await;
    let last = clusters[2].operation("UPDATE_CLUSTER").start();
    let mut wait = rig.spawn("wait -l wave");
    wait.says("done (2 of 3)").await;
    let server = rig.server.as_mut().unwrap();
    let address = server.address.to_string();
    server.kill().await;
    wait.says("reconnecting").await;
    last.finish();
    rig.serve(&address).await;
    wait.end().await.is(0, &["3 of 3"]);
}

#[tokio::test]
async fn many_clusters_share_lists_and_are_read_one_by_one_where_those_cannot_tell() {
    let (rig, clusters) = start(Mode::Direct, |cloud| wave(cloud, 12)).await;
    let names: Vec<_> = clusters.iter().map(|cluster| cluster.target.to_string()).collect();
    let line = format!("wait {} --format json", names.join(" "));
    let gets = || rig.cloud.calls().into_iter().filter(|call| *call == Call::GetCluster).count();
    rig.run(&line).await.is(0, &[]);
    assert_eq!(gets(), 0);

    assert_eq!(not_done(rig.run(&format!("{line} {WEB}")).await.is(5, &[])), ["web not_found"]);
    assert!((1..12).contains(&gets()), "only a 404 shows that a cluster is missing");

    rig.cloud.fail(Call::ListClusters, Fault::Status(403));
    rig.run(&line).await.is(0, &[]);
    assert!(gets() > 12);
}

#[tokio::test]
async fn a_stockout_is_found_through_shared_lists_while_its_operation_runs() {
    let (rig, _) = start(Mode::Direct, |cloud| {
        let clusters = wave(cloud, 12);
        let pool = clusters[3].pool("default-pool");
        pool.group().block(Some(STOCKOUT));
        pool.resize(5).start();
        clusters
    })
    .await;
    let ended = rig.run("wait -l wave --project acme --format json").await;
    assert_eq!(not_done(ended.is(3, &["INSTANCES_FAILING, cause STOCKOUT"])), ["c03 stuck"]);
}

#[tokio::test]
async fn status_and_the_route_take_a_selector() {
    for mode in BOTH {
        let (rig, clusters) = start(mode, |cloud| {
            let mut clusters = wave(cloud, 3);
            clusters.extend(["a", "b", "c01x"].map(|name| cloud.cluster(name).label("wave", "1").existing()));
            clusters
        })
        .await;
        for cluster in &clusters {
            rig.swept(&cluster.target, "ready").await;
        }
        let names = |list: &Value| Value::from_iter(list.as_array().unwrap().iter().map(|it| it["name"].clone()));
        let listed = rig.run("status -l wave!=1 --project acme --format json").await;
        assert_eq!(names(&listed.is(0, &[]).json()), json!(["c00", "c01", "c02"]));
        rig.run("status -l wave=9 --project acme").await.is(0, &["No target matches wave=9"]);

        let Some(server) = &rig.server else { continue };
        let path = "/v1/targets?selector=wave%3D2&page_size=2";
        let first = server.get(path).await.1;
        let second = server.get(&format!("{path}&page_token={}", first["next_page_token"].as_str().unwrap())).await.1;
        assert_eq!((names(&first["targets"]), names(&second["targets"])), (json!(["c00", "c01"]), json!(["c02"])));
        assert!(second["next_page_token"].is_null());
        let (code, problem) = server.get("/v1/targets?selector=a%3Db%3Dc").await;
        assert!(code == 400 && problem["detail"].as_str().unwrap().starts_with("selector: "), "{problem}");
    }
}

#[tokio::test]
async fn a_mistake_is_refused_by_name_before_anything_is_asked() {
    let too_many: Vec<_> = (0..1_001).map(|n| format!("{WEB}{n}")).collect();
    for (line, words) in [
        ("wait -l a=b=c".to_owned(), "--selector"),
        ("wait --selector=".to_owned(), "--selector"),
        ("status -l a,".to_owned(), "--selector"),
        ("wait -l a".to_owned(), "pass --project or --server"),
        ("wait -l a --project acme,".to_owned(), "project"),
        ("wait -l a --project acme --operation x".to_owned(), "--operation belongs to one target"),
        ("wait --project acme --min-ready 1".to_owned(), "TARGET"),
        (format!("wait {WEB} -l a"), "cannot be used with"),
        (format!("wait {WEB} {API} --operation x"), "--operation belongs to one target"),
        (format!("wait {WEB} {API} --min-ready 101%"), "--min-ready"),
        (format!("wait {WEB} {API} --min-ready -1"), "--min-ready"),
        (format!("wait {WEB} {API} --min-ready 3"), "only 2"),
        (format!("wait {WEB} {API} --project beta,gamma"), "--project contradicts"),
        (format!("wait {}", too_many.join(" ")), "at most 1000 targets"),
        (format!("run {WEB} {API} -- true"), "unexpected argument"),
    ] {
        assert_eq!(run(&mut bare(&line)).await.is(2, &[words]).stdout, "");
    }
}

#[tokio::test]
async fn a_fleet_that_shares_lists_is_confirmed_however_long_its_recheck() {
    let (rig, _) = Rig::with_policy(Mode::Direct, "recheck = '3m'", |cloud| wave(cloud, 10)).await;
    rig.run("wait -l wave=2 --project acme").await.is(0, &[]);
}
