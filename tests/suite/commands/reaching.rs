//! Getting through to a server or to Google: Cloud Run's own answers, and broken connections.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::json;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::{
    WEB,
    rig::{Mode, Rig, Running, bare, run},
};
use crate::support::{
    canned::{Answer, Canned},
    cloud::Cloud,
    process::{Served, eventually},
    time::mins,
    tokens::{ROBOT, TokenServer, claims},
};

/// What stands in front of a service on Cloud Run: it checks tokens, and cuts requests that last too long.
struct CloudRun {
    url: String,
    gate: Arc<Mutex<Gate>>,
    _server: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Gate {
    tokens: Vec<String>,
    cuts: usize,
    /// The next request gets this status.
    refusal: Option<StatusCode>,
}

impl CloudRun {
    async fn before(server: &Served, limit: Duration) -> Self {
        let gate = Arc::new(Mutex::new(Gate::default()));
        let (upstream, http, shared) = (server.url.clone(), server.http.clone(), gate.clone());
        let router = Router::new().fallback(async move |uri: Uri, headers: HeaderMap| {
            if uri.path().ends_with("/wait") {
                let mut gate = shared.lock().unwrap();
                gate.tokens.extend(headers.get("authorization").map(|value| value.to_str().unwrap().to_owned()));
                if let Some(status) = gate.refusal.take() {
                    return status.into_response();
                }
            }
            match http.get(format!("{upstream}{uri}")).timeout(limit).send().await {
                Ok(answer) => Response::from(answer).map(Body::new),
                Err(_) => {
                    shared.lock().unwrap().cuts += 1;
                    (StatusCode::GATEWAY_TIMEOUT, "upstream request timeout").into_response()
                }
            }
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, gate, _server: AbortOnDropHandle::new(server) }
    }

    async fn until(&self, what: &str, holds: impl Fn(&Gate) -> bool) {
        eventually(what, async || holds(&self.gate.lock().unwrap()).then_some(())).await;
    }
}

#[tokio::test]
async fn an_unreachable_google_is_named_while_waiting() {
    Running::start(&mut bare(&format!("wait {WEB}"))).says("waiting for Google's API to answer").await;
    run(&mut bare(&format!("status {WEB}"))).await.is(1, &[]);
    run(&mut bare("status --project acme")).await.is(1, &[]);
}

#[tokio::test]
async fn an_unreachable_server_is_an_error_and_not_a_time_out() {
    for line in [&format!("wait {WEB}"), &format!("wait {WEB} --timeout 1ms"), "status", "history", "unusable"] {
        run(&mut bare(&format!("{line} --server http://127.0.0.1:1"))).await.is(1, &["cannot reach"]);
    }
}

#[tokio::test]
async fn no_answer_of_cloud_runs_own_passes_for_a_verdict() {
    for (status, advice) in [
        (200, "Check that the URL"),
        (302, "Redirects"),
        (401, "--token"),
        (403, "roles/run.invoker"),
        (404, "internal callers"),
        (409, "Check that the URL"),
        (503, "overloaded or down"),
    ] {
        let front = Canned::start(move |_| Answer::Json(status, json!({"phase": "ready"}))).await;
        for command in ["wait", "status"] {
            run(&mut bare(&format!("{command} {WEB} --token t --server {}", front.url))).await.is(1, &[advice]);
        }
    }
}

#[tokio::test]
async fn a_servers_own_token_is_asked_for_and_checked() {
    let folder = TempDir::new().unwrap();
    let server = Served::start(folder.path(), &["--token", "sesame"]).await;
    let wait = || bare(&format!("wait {WEB} --server {}", server.url));
    run(&mut wait()).await.is(1, &["pass it as --token"]);
    let refused = run(wait().args(["--token", "guess"])).await;
    assert!(!refused.is(1, &["not the one"]).stderr.contains("guess"));
    run(wait().env("ALLCLEAR_TOKEN", "sesame\n")).await.is(5, &[]);
}

#[tokio::test]
async fn a_service_without_the_api_routes_is_an_error_and_not_a_missing_cluster() {
    let folder = TempDir::new().unwrap();
    let server = Served::start(folder.path(), &["--role", "ingest"]).await;
    for line in [&format!("wait {WEB}"), &format!("status {WEB}"), "status", "history", "unusable ab"] {
        run(&mut bare(&format!("{line} --server {}", server.url))).await.is(1, &["--role"]);
    }
}

#[tokio::test]
async fn a_wait_outlasts_a_shutdown_and_a_crash() {
    let (mut rig, web) = Rig::start(Mode::Server, |cloud| cloud.cluster("web").existing()).await;
    for signal in ["TERM", "KILL"] {
        let update = web.operation("UPDATE_CLUSTER").start();
        let mut wait = rig.spawn(&format!("wait {WEB}"));
        wait.says("UPDATE_CLUSTER").await;
        let mut server = rig.server.take().unwrap();
        server.signal(signal);
        server.exit().await;
        wait.says("reconnecting").await;
        update.finish();
        rig.serve(&server.address.to_string()).await;
        wait.end().await.is(0, &["is ready"]);
    }
}

#[tokio::test]
async fn a_server_that_never_comes_back_is_an_error_at_the_time_out() {
    let (mut rig, ()) = Rig::start(Mode::Server, |_| ()).await;
    let mut wait = rig.spawn(&format!("wait {WEB} --allow-missing --timeout 6s"));
    wait.says("to be created").await;
    rig.server.as_mut().unwrap().kill().await;
    wait.end().await.is(1, &["error: cannot reach"]);
}

#[tokio::test]
async fn a_wait_outlasts_the_request_limit_and_its_id_token_but_not_a_403() {
    let (rig, web) = Rig::start(Mode::Server, |cloud| cloud.cluster("web").existing()).await;
    let front = CloudRun::before(rig.server.as_ref().unwrap(), Duration::from_secs(1)).await;
    let tokens = TokenServer::start().await;
    let federated_wait = || {
        let mut command = bare(&format!("wait {WEB} --server {} --impersonate-service-account {ROBOT}", front.url));
        let file = tokens.save("federation.json", tokens.federation(None).to_string());
        command.env_remove("GOOGLE_OAUTH_ACCESS_TOKEN").env("GOOGLE_APPLICATION_CREDENTIALS", file);
        Running::start(command.env("ALLCLEAR_IAM_ENDPOINT", &tokens.server.url))
    };
    let minted = || tokens.server.asked().iter().filter(|asked| asked.path.ends_with(":generateIdToken")).count();

    let update = web.operation("UPDATE_CLUSTER").start();
    let wait = federated_wait();
    front.until("two cut requests", |gate| gate.cuts >= 2).await;
    assert_eq!(minted(), 1);
    front.gate.lock().unwrap().refusal = Some(StatusCode::UNAUTHORIZED);
    eventually("a new token", async || (minted() == 2).then_some(())).await;
    update.finish();
    wait.end().await.is(0, &["is ready"]);
    let sent = claims(front.gate.lock().unwrap().tokens.last().unwrap());
    assert_eq!((&sent["email"], &sent["aud"]), (&ROBOT.into(), &front.url.as_str().into()));

    front.gate.lock().unwrap().refusal = Some(StatusCode::FORBIDDEN);
    federated_wait().end().await.is(1, &["roles/run.invoker"]);
}

#[tokio::test]
async fn a_plain_http_server_is_sent_no_google_credential() {
    let front = Canned::start(|_| Answer::Text(403, String::new())).await;
    run(&mut bare(&format!("wait {WEB} --server {}", front.url))).await.is(1, &["https"]);
    assert_eq!(front.asked().iter().map(|asked| asked.header("authorization")).collect::<Vec<_>>(), [""]);
}

#[tokio::test]
async fn a_wait_whose_first_requests_fail_says_how_old_it_is() {
    let (sender, mut requests) = tokio::sync::mpsc::unbounded_channel();
    let router = Router::new().fallback(async move |uri: Uri, headers: HeaderMap| {
        sender.send(headers).unwrap();
        let status = if uri.path() == "/health" { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        (status, [("x-allclear", "0.2.0")], "{}")
    });
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let _wait = Running::start(&mut bare(&format!("wait {WEB} --server http://{}", listener.local_addr().unwrap())));
    let _server = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future()));
    let is_aged = |headers: &HeaderMap| headers.get("x-allclear-wait-age").is_some_and(|age| age != "0");
    let aged = eventually("an age", async || requests.try_recv().ok().filter(is_aged)).await;
    assert_eq!(aged["x-allclear-wait"], "new");
}

#[tokio::test]
async fn a_failure_since_a_wait_began_ends_it_though_no_request_had_been_answered() {
    let failed_an_hour_ago = |cloud: &Cloud| {
        cloud.cluster("web").existing().operation("UPDATE_CLUSTER").takes(mins(1)).fails(13, "Internal error.").start()
    };
    let (rig, _) = Rig::start(Mode::Server, failed_an_hour_ago).await;
    let server = rig.server.as_ref().unwrap();
    rig.swept(WEB, "ready").await;
    for (age, code) in [("3000", 200), ("3600", 409), ("-1", 400)] {
        let request = server.http.get(format!("{}/v1/{WEB}/wait?timeout=0s", server.url));
        let answer = request.header("x-allclear-wait", "new").header("x-allclear-wait-age", age).send();
        assert_eq!(answer.await.unwrap().status(), code, "{age}");
    }
}
