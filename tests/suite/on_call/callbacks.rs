//! Stored waits.

use std::sync::{
    Arc,
    atomic::{AtomicU16, Ordering},
};

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::OnCall;
use crate::support::{
    canned::{Answer, Asked, Canned},
    cloud::Fault,
    process::eventually,
    time::{millis, mins, sleep},
};

/// A caller's server, which answers with the code that it is given.
async fn caller(code: u16) -> (Canned, Arc<AtomicU16>) {
    let code = Arc::new(AtomicU16::new(code));
    let answer = code.clone();
    (Canned::start(move |_| Answer::Json(answer.load(Ordering::SeqCst), json!({}))).await, code)
}

async fn called(caller: &Canned, id: &str) -> Asked {
    eventually("a callback", async || caller.asked().into_iter().find(|asked| asked.json()["wait_id"] == id)).await
}

impl OnCall {
    async fn store_wait(&self, target: impl std::fmt::Display, body: Value) -> String {
        let (status, answer) = self.ask(Method::POST, &format!("/v1/{target}/waits"), body).await;
        assert_eq!(status, 202, "{answer}");
        answer["id"].as_str().unwrap().to_owned()
    }

    async fn until_wait(&self, id: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        eventually("a wait", async || Some(self.server.get(&format!("/v1/waits/{id}")).await.1).filter(&is_wanted))
            .await
    }
}

#[tokio::test]
async fn a_wait_outlasts_crashes_and_a_caller_that_is_down_and_keeps_its_verdict() {
    let (caller, code) = caller(503).await;
    let mut rig = OnCall::start("", &[("ALLCLEAR_CALLBACK_ORIGINS", &caller.url)]).await;
    let upgrade = rig.web.operation("UPGRADE_MASTER").takes(mins(60)).start();
    let id = rig.store_wait(&rig.web.target, json!({"callback_url": format!("{}/done?run=7", caller.url)})).await;
    assert_eq!(rig.until_wait(&id, |_| true).await["state"], "waiting");
    rig.crash().await;

    upgrade.finish();
    rig.deliver_log().await;
    let failing = rig.until_wait(&id, |wait| wait["error"].is_string()).await;
    assert_eq!([&failing["state"], &failing["error"]], ["calling_back", "it answered 503 Service Unavailable"]);
    rig.crash().await;
    rig.break_down(&rig.web).await;
    code.store(200, Ordering::SeqCst);

    assert_eq!(rig.until_wait(&id, |wait| wait["state"] == "delivered").await["verdict"], "done");
    let asked = caller.asked();
    let (last, body) = (asked.last().unwrap(), asked[0].json());
    assert_eq!([&body["verdict"], &body["phase"], &body["wait_id"]], ["done", "ready", &*id]);
    assert_eq!((last.json(), &*last.query, last.header("authorization")), (body, "run=7", ""));
}

#[tokio::test]
async fn each_ending_is_called_back_with_nobody_asking() {
    let (caller, _) = caller(200).await;
    let rig = OnCall::start("", &[("ALLCLEAR_CALLBACK_ORIGINS", &caller.url)]).await;
    rig.break_down(&rig.batch).await;
    let (unborn, url) = (rig.cloud.cluster("unborn").autopilot(), &caller.url);
    let mut waits = Vec::new();
    for (target, options, verdict) in [
        (&rig.web.target, json!({"node_pools": ["gpu"], "timeout": "300ms"}), "timed_out"),
        (&rig.batch.target, json!({}), "stuck"),
        (&rig.batch.target, json!({"for": "idle", "through_stuck": true, "accept": null}), "done"),
        (&unborn.target, json!({}), "not_found"),
        (&unborn.target, json!({"allow_missing": true, "timeout": "7d"}), "done"),
    ] {
        let mut body = options;
        body["callback_url"] = json!(url);
        waits.push((rig.store_wait(target, body).await, verdict));
    }
    assert_eq!(rig.server.get("/v1/targets").await.1["targets"].as_array().unwrap().len(), 2);
    assert_eq!(rig.server.get(&format!("/v1/{}", unborn.target)).await.0, 404);
    // No event tells of it.
    unborn.create().takes(millis(1)).start();
    for (id, verdict) in waits {
        assert_eq!(called(&caller, &id).await.json()["verdict"], verdict);
    }
}

#[tokio::test]
async fn a_404_or_410_ends_the_tries_and_a_redirect_is_not_followed() {
    let (elsewhere, _) = caller(200).await;
    let location = elsewhere.url.clone();
    let caller =
        Canned::start(move |asked| Answer::Header(asked.path[1..].parse().unwrap(), "location", location.clone()));
    let caller = caller.await;
    let rig = OnCall::start("", &[("ALLCLEAR_CALLBACK_ORIGINS", &format!("{},{}", caller.url, elsewhere.url))]).await;
    for (code, state) in [(404, "abandoned"), (410, "abandoned"), (307, "calling_back"), (400, "calling_back")] {
        let id = rig.store_wait(&rig.web.target, json!({"callback_url": format!("{}/{code}", caller.url)})).await;
        assert_eq!(rig.until_wait(&id, |wait| wait["error"].is_string()).await["state"], state);
    }
    let tries = |path: &str| caller.asked().iter().filter(|asked| asked.path == path).count();
    eventually("another try", async || (tries("/400") > 1).then_some(())).await;
    assert_eq!((tries("/404"), tries("/410"), elsewhere.asked().len()), (1, 1, 0));
}

#[tokio::test]
async fn only_workflows_is_called_by_default_and_it_is_sent_the_access_token() {
    let [(workflows, _), (other, _)] = [caller(200).await, caller(200).await];
    let rig = OnCall::start("", &[("ALLCLEAR_WORKFLOWS_ENDPOINT", &workflows.url)]).await;
    let path = "/v1/projects/1/locations/l/workflows/w/executions/e/callbacks/c";
    let id = rig.store_wait(&rig.web.target, json!({"callback_url": format!("{}{path}", workflows.url)})).await;
    assert!(called(&workflows, &id).await.header("authorization").starts_with("Bearer "));

    let url = |origin: &str| json!(format!("{origin}{path}"));
    let route = format!("/v1/{}/waits", rig.web.target);
    for (body, words) in [
        (json!({"callback_url": url(&other.url)}), "is not among the server's --callback-origins"),
        (json!({"callback_url": url(&format!("{}@{}", workflows.url, other.host()))}), "no user or password"),
        (json!({}), "callback_url is needed"),
        (json!({"callback_url": url(&workflows.url), "timeout": "8d"}), "timeout: a stored wait lasts at most 7d"),
        (json!({"callback_url": url(&workflows.url), "at_version": 1.30}), "at_version: write it as text"),
        (json!({"callback_url": url(&workflows.url), "for": "operation"}), "needs an --operation"),
        (json!({"callback_url": url(&workflows.url), "nodepools": ["gpu"]}), "no parameter \"nodepools\""),
    ] {
        let (status, answer) = rig.ask(Method::POST, &route, body).await;
        assert!(status == 400 && answer["detail"].as_str().unwrap().contains(words), "{status} {answer}");
    }
    let callback_url = url(&workflows.url);
    for (query, fields, words) in [
        ("?at_version=1.34", "", "none in the URL"),
        ("", r#", "at_version": "1.34", "at_version": null"#, "each name once"),
    ] {
        let request = rig.server.http.post(format!("{}{route}{query}", rig.server.url));
        let answer = request.body(format!(r#"{{"callback_url": {callback_url}{fields}}}"#)).send().await.unwrap();
        assert!(answer.status() == 400 && answer.text().await.unwrap().contains(words), "{query}{fields}");
    }
    let route = route.replace("acme", "other");
    let unwatched = rig.ask(Method::POST, &route, json!({"callback_url": url(&workflows.url)}));
    assert_eq!((unwatched.await.0, other.asked().len()), (422, 0));
}

#[tokio::test]
async fn a_target_takes_a_hundred_waits_and_one_that_is_cancelled_makes_room_and_is_never_called() {
    let (caller, _) = caller(200).await;
    let rig = OnCall::start("", &[("ALLCLEAR_CALLBACK_ORIGINS", &caller.url)]).await;
    let upgrade = rig.web.operation("UPGRADE_MASTER").takes(mins(60)).start();
    let (route, body) = (format!("/v1/{}/waits", rig.web.target), json!({"callback_url": caller.url}));
    let answers = join_all((0..103).map(|_| rig.ask(Method::POST, &route, body.clone()))).await;
    let (stored, refused): (Vec<_>, Vec<_>) = answers.into_iter().partition(|(status, _)| *status == 202);
    assert_eq!(refused.iter().map(|(status, _)| *status).collect::<Vec<_>>(), [429; 3]);

    let mut ids: Vec<_> = stored.iter().map(|(_, answer)| answer["id"].as_str().unwrap().to_owned()).collect();
    let cancelled = ids.pop().unwrap();
    for (method, expected) in [(Method::DELETE, 204), (Method::GET, 404), (Method::DELETE, 404)] {
        assert_eq!(rig.ask(method, &format!("/v1/waits/{cancelled}"), Value::Null).await.0, expected);
    }
    ids.push(rig.store_wait(&rig.web.target, body).await);
    upgrade.finish();
    rig.deliver_log().await;
    for id in &ids {
        assert_eq!(rig.until_wait(id, |wait| wait["state"] == "delivered").await["verdict"], "done");
    }
    assert!(caller.asked().iter().all(|asked| asked.json()["wait_id"] != *cancelled));
}

#[tokio::test]
async fn a_failure_ends_a_wait_that_began_before_it_though_no_read_had_yet_worked() {
    let (caller, _) = caller(200).await;
    let rig = OnCall::start("", &[("ALLCLEAR_CALLBACK_ORIGINS", &caller.url)]).await;
    let upgrade = rig.web.operation("UPGRADE_MASTER").takes(mins(60)).start();
    rig.cloud.fail_all(Fault::Status(503));
    let id = rig.store_wait(&rig.web.target, json!({"callback_url": caller.url})).await;
    let ask = async |memory: &str, timeout: &str| {
        let url = format!("{}/v1/{}/wait?timeout={timeout}", rig.server.url, rig.web.target);
        rig.server.http.get(url).header("x-allclear-wait", memory).send().await.unwrap()
    };
    let memory = ask("new", "0s").await.headers()["x-allclear-wait"].to_str().unwrap().to_owned();

    upgrade.fail(13, "It broke.");
    rig.deliver_log().await;
    // Past the quiet window, a wait that begins only now takes the failure for history.
    sleep(millis(300)).await;
    rig.cloud.recover();
    assert_eq!(called(&caller, &id).await.json()["verdict"], "stuck");
    assert_eq!(ask(&memory, "0s").await.status(), 409);
}
