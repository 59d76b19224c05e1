use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::Request,
    http::StatusCode,
    response::{AppendHeaders, IntoResponse, Response},
    routing::get,
};
use serde_json::json;
use tokio::{net::TcpListener, process::Command};
use tokio_util::task::AbortOnDropHandle;

use super::{MODULE, Site, TOKEN, assert_says, bare, exits, serve};
use crate::support::{
    canned::{Answer, Canned},
    process::eventually,
    time::hours,
};

const WEB: &str = "projects/acme/locations/europe-west1-b/clusters/web";
const OURS: [(&str, &str); 1] = [("x-allclear", "1")];

fn gate(server: &str, target: &str) -> Command {
    let mut command = bare("sh");
    command.arg(format!("{MODULE}/wait.sh")).env("GATE_SERVER", server).env("GATE_TARGET", target);
    command.env("GATE_QUERY", "for=ready").env("GATE_SECONDS", "600").env("GATE_TOKEN", TOKEN);
    command
}

/// Stands where Cloud Run does: it passes requests on, and has errors of its own.
#[derive(Default)]
struct Front {
    backend: String,
    /// Its answers to the next waits.
    errors: VecDeque<u16>,
    waits: usize,
}

impl Front {
    async fn start(backend: &str, errors: &[u16]) -> (String, Arc<Mutex<Self>>, AbortOnDropHandle<()>) {
        let front = Self { backend: backend.to_owned(), errors: errors.iter().copied().collect(), waits: 0 };
        let front = Arc::new(Mutex::new(front));
        let shared = front.clone();
        let router = Router::new().fallback(move |request: Request| Self::answer(shared.clone(), request));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        (url, front, AbortOnDropHandle::new(tokio::spawn(async { axum::serve(listener, router).await.unwrap() })))
    }

    async fn answer(front: Arc<Mutex<Self>>, request: Request) -> Response {
        let (url, headers) = {
            let mut front = front.lock().unwrap();
            if request.uri().path().ends_with("/wait") {
                front.waits += 1;
                if let Some(code) = front.errors.pop_front() {
                    return (StatusCode::from_u16(code).unwrap(), r#"{"phase":"ready"}"#).into_response();
                }
            }
            (format!("{}{}", front.backend, request.uri()), request.into_parts().0.headers)
        };
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        match http.get(url).headers(headers).send().await {
            Ok(answer) => (answer.status(), answer.headers().clone(), answer.bytes().await.unwrap()).into_response(),
            Err(_) => StatusCode::BAD_GATEWAY.into_response(),
        }
    }
}

#[tokio::test]
#[ignore = "needs curl; run scripts/test-all"]
async fn each_verdict_has_the_exit_code_of_wait() {
    let site = Site::start().await;
    let url = &site.served.url;
    assert_says(&exits(5, &mut gate(url, WEB)).await, "was not found");
    assert_says(&exits(1, &mut gate(url, &WEB.replace("acme", "other"))).await, "Add it to watched_projects");
    assert_says(&exits(1, gate(url, WEB).env("GATE_TOKEN", "wrong")).await, "refused the token");
    assert_says(&exits(1, gate(url, WEB).env("GATE_QUERY", "for=lunch")).await, "answered HTTP 400: for: ");

    let web = site.cloud.cluster("web").autopilot();
    let creation = web.create().takes(hours(1)).start();
    assert_says(&exits(4, gate(url, WEB).env("GATE_SECONDS", "2")).await, "CREATE_CLUSTER");
    creation.finish();
    exits(0, &mut gate(url, WEB)).await;
    web.delete().start().finish();
    exits(0, gate(url, WEB).env("GATE_QUERY", "for=deleted")).await;
    exits(5, &mut gate(url, WEB)).await;
}

#[tokio::test]
#[ignore = "needs curl; run scripts/test-all"]
async fn an_answer_that_is_not_ours_is_never_a_verdict() {
    let refusals =
        [(200, "is not allclear"), (403, "api_callers"), (404, "No allclear answers"), (503, "Cannot reach")];
    for (code, words) in refusals {
        let stranger = Canned::start(move |_| Answer::Text(code, "<html>It's running!</html>".to_owned())).await;
        assert_says(&exits(1, &mut gate(&stranger.url, WEB)).await, words);
    }

    let mut site = Site::start().await;
    site.cloud.cluster("web").existing();
    for code in [200, 404, 409, 410] {
        let (url, _, _front) = Front::start(&site.served.url, &[code]).await;
        assert_says(&exits(1, &mut gate(&url, WEB)).await, &format!("HTTP {code}"));
    }
    let (url, _, _front) = Front::start(&site.served.url, &[504; 100]).await;
    assert_says(&exits(1, gate(&url, WEB).env("GATE_SECONDS", "1")).await, "did not come back");

    site.served.kill().await;
    assert_says(&exits(1, &mut gate(&site.served.url, WEB)).await, "Cannot reach");
}

#[tokio::test]
#[ignore = "needs curl; run scripts/test-all"]
async fn it_outlasts_the_request_limit_and_a_restart_with_a_fresh_token_each_time() {
    let mut site = Site::start().await;
    let creation = site.cloud.cluster("web").autopilot().create().takes(hours(1)).start();
    let (url, front, _front) = Front::start(&site.served.url, &[504]).await;
    let mut gate = gate(&url, WEB);
    gate.env("GATE_TOKEN", "expired").env("GATE_TOKEN_COMMAND", format!("echo minted >&2; echo {TOKEN}"));

    let restart = async {
        eventually("a second wait", async || (front.lock().unwrap().waits >= 2).then_some(())).await;
        site.served.kill().await;
        site.served = serve(site.folder.path(), &site.api).await;
        front.lock().unwrap().backend = site.served.url.clone();
        creation.finish();
    };
    let (printed, ()) = tokio::join!(exits(0, &mut gate), restart);

    assert_says(&printed, "Reconnecting: HTTP 504");
    assert_says(&printed, "Reconnecting: HTTP 502");
    assert_eq!(printed.matches("minted").count(), front.lock().unwrap().waits + 1);
    assert_says(&exits(1, gate.env("GATE_TOKEN_COMMAND", "false")).await, "token_command failed");
}

#[tokio::test]
#[ignore = "needs curl; run scripts/test-all"]
async fn text_from_google_stays_text() {
    let site = Site::start().await;
    let web = site.cloud.cluster("web").label("summary", "a-label").label("phase", "ready").existing();
    web.set_status(
        "DEGRADED",
        "$(touch ran) `touch ran` %s \"hint\":\"]} \u{1b}[2J\u{9b}2J\n::error::x ##[error]y ü end",
    );

    let printed = exits(3, gate(&site.served.url, WEB).current_dir(site.folder.path())).await;

    assert_says(&printed, r#"$(touch ran) `touch ran` %s "hint":"]}"#);
    assert_says(&printed, "ü end");
    assert!(
        printed.lines().all(|line| line.starts_with("allclear: ") && !line.contains(char::is_control)),
        "{printed}"
    );
    assert!(!printed.contains("##[") && !printed.contains("a-label"), "{printed}");
    assert!(!site.folder.path().join("ran").exists());
}

/// One answer of the wait route: its code, its `x-allclear-wait` header and its status's summary.
type WaitAnswer = (u16, Option<&'static str>, &'static str);

/// Runs the gate against these answers. Returns what it printed, and each wait's `x-allclear-wait` header, query and age.
async fn against(code: i32, answers: &[WaitAnswer]) -> (String, Vec<(String, String, u32)>) {
    let answers = Arc::new(Mutex::new(answers.iter().copied().collect::<VecDeque<_>>()));
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let wait = async move |request: Request| {
        let state = request.headers()["x-allclear-wait"].to_str().unwrap().to_owned();
        let age = request.headers()["x-allclear-wait-age"].to_str().unwrap().parse().unwrap();
        log.lock().unwrap().push((state, request.uri().query().unwrap().to_owned(), age));
        let (code, state, summary) = answers.lock().unwrap().pop_front().unwrap();
        let headers = AppendHeaders(state.map(|state| ("x-allclear-wait", state)).into_iter().chain(OURS));
        (StatusCode::from_u16(code).unwrap(), headers, Json(json!({"phase": "busy", "summary": summary})))
    };
    let router = Router::new().route("/health", get(async || (OURS, ""))).fallback(wait);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let _server = AbortOnDropHandle::new(tokio::spawn(async { axum::serve(listener, router).await.unwrap() }));
    let printed = exits(code, &mut gate(&url, WEB)).await;
    (printed, asked.lock().unwrap().clone())
}

#[tokio::test]
#[ignore = "needs curl; run scripts/test-all"]
async fn it_sends_back_the_newest_state_of_its_wait_on_every_request() {
    let answers = [(408, Some("a+/=:1"), "early"), (503, None, ""), (408, Some("b"), "2 of 3 nodes"), (200, None, "")];
    let (printed, asked) = against(0, &answers).await;

    assert_eq!(asked.iter().map(|(state, ..)| state).collect::<Vec<_>>(), ["new", "a+/=:1", "a+/=:1", "b"]);
    assert!(asked[1..].iter().all(|(_, query, _)| query == "for=ready&timeout=60s"), "{asked:?}");
    assert_says(&printed, "Still waiting: 2 of 3 nodes");
}

#[tokio::test]
#[ignore = "needs curl; run scripts/test-all"]
async fn it_says_how_old_its_wait_is_until_a_server_has_named_it() {
    let (_, asked) = against(0, &[(503, None, ""), (408, Some("a"), "early"), (200, None, "")]).await;
    assert!(asked[1].2 > 0 && asked[2].2 == 0, "{asked:?}");
}

#[tokio::test]
#[ignore = "needs curl; run scripts/test-all"]
async fn a_server_that_cannot_continue_a_wait_is_asked_for_all_the_time_that_is_left() {
    let (_, asked) = against(0, &[(408, None, "cut short"), (200, None, "")]).await;
    assert_eq!(asked[1].0, "new");
    assert_ne!(asked[1].1, "for=ready&timeout=60s");
}

#[tokio::test]
#[ignore = "needs curl; run scripts/test-all"]
async fn a_wait_that_the_server_cannot_judge_fails_with_its_reason() {
    let (printed, _) = against(1, &[(422, None, "Google denies container.operations.get")]).await;
    assert_says(&printed, "Google denies container.operations.get.");
    assert!(!printed.contains("watched_projects"), "{printed}");
}
