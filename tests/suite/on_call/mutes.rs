//! Muting by hand.

use allclear::internal::http::{Access, Muters};
use axum::http::Request;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use reqwest::Method;
use serde_json::json;

use super::{
    OnCall,
    pages::{PAGERDUTY, SLACK},
    stand_ins::{PagerDuty, ROUTING_KEY, Slack},
};
use crate::routes::{WEB, finished_update, send, service};

#[tokio::test]
async fn a_mute_outlasts_a_crash_says_who_and_why_resolves_nothing_and_runs_out_by_itself() {
    let (slack, pagerduty) = (Slack::start().await, PagerDuty::start(&[]).await);
    let environment = [("SLACK", &*slack.url), ("PD", &pagerduty.url), ("PD_KEY", ROUTING_KEY)];
    let mut rig = OnCall::start(&format!("{SLACK}{PAGERDUTY}"), &environment).await;
    rig.client("mute batch --for 1h --reason early").await.is(0, &["batch is muted until 20", "by ana: early"]);
    rig.crash().await;
    rig.break_down(&rig.batch).await;
    rig.client("status batch").await.is(0, &["is stuck (muted)", "by ana: early"]);

    rig.break_down(&rig.web).await;
    rig.client("mute web --for 2h --reason known").await.is(0, &[]);
    rig.client("unmute web").await.is(0, &["web is not muted."]);
    let status = rig.client("mute web --for 1500ms --reason brief --format json").await.json();
    assert_eq!((&status["muted"], &status["mute"]["by"]), (&json!(true), &json!("ana")));

    let incidents = pagerduty.until("the mute to run out", |incident| incident.triggers.len() == 3).await;
    assert_eq!((incidents.len(), incidents[0].is_open, &incidents[0].key), (1, true, &rig.web.target.to_string()));
    let messages = slack.messages(2).await;
    assert_eq!(messages[1]["blocks"][0]["text"]["text"], "web is stuck, and muted");
    assert!(messages[1].to_string().contains("by ana: known"));
    let rows = rig.server.get(&format!("/v1/{}/operations", rig.web.target)).await.1["operations"].take();
    let rows: Vec<_> =
        (0..3).map(|n| json!([rows[n]["type"], rows[n]["actor"], rows[n]["changes"]["reason"]])).collect();
    assert_eq!(json!(rows), json!([["MUTE", "ana", "brief"], ["UNMUTE", "ana", null], ["MUTE", "ana", "known"]]));
}

#[tokio::test]
async fn a_bad_mute_is_refused_by_name_and_changes_nothing() {
    let rig = OnCall::start("", &[]).await;
    let path = format!("/v1/{}/mute", rig.web.target);
    for (body, code, words) in [
        (json!({"reason": "a"}), 400, "for is needed"),
        (json!({"for": "2h", "reason": " "}), 400, "reason is needed"),
        (json!({"for": "91d", "reason": "a"}), 400, "for: a mute lasts"),
        (json!({"for": 7_200, "reason": "a"}), 400, "for: write it as text"),
        (json!({"for": "2h", "reason": "a".repeat(501)}), 400, "reason: write 1 to 500"),
        (json!({"for": "2h", "reason": "a", "until": "never"}), 400, "no parameter \"until\""),
        (json!([]), 400, "not a JSON object"),
        (json!({"for": "2h", "reason": "a".repeat(20_000)}), 413, "16 KiB"),
    ] {
        let (status, answer) = rig.ask(Method::PUT, &path, body).await;
        assert!(status == code && answer["detail"].as_str().unwrap().contains(words), "{status} {answer}");
    }
    rig.client(&format!("mute {}x --for 2h --reason a", rig.web.target)).await.is(5, &["was not found"]);
    rig.client("mute web --for 0s --reason a").await.is(2, &["--for"]);
    rig.client("mute web --for 2h").await.is(2, &["--reason"]);
    assert_eq!(rig.server.get("/v1/operations").await.1["operations"], json!([]));
}

#[tokio::test]
async fn a_mute_passes_over_a_query_in_its_url() {
    let rig = OnCall::start("", &[]).await;
    let path = format!("/v1/{}/mute?from=chat", rig.web.target);
    let (code, status) = rig.ask(Method::PUT, &path, json!({"for": "2h", "reason": "a"})).await;
    assert!(code == 200 && status["muted"] == true, "{code} {status}");
}

#[tokio::test]
async fn on_cloud_run_only_a_muter_may_and_only_by_the_token_that_was_checked() {
    let muters = Muters::OnCloudRun(vec!["Ana@example.com".to_owned()]);
    let service = service(Access { muters, ..Access::default() }, &[]);
    let event = Request::post("/").header("content-type", "application/json");
    assert_eq!(send(&service, event, finished_update("web", 1).to_string()).await.0, 204);
    let token = |claims| format!("bearer e30.{}.SIGNATURE_REMOVED_BY_GOOGLE", BASE64_URL_SAFE_NO_PAD.encode(claims));
    let [ana, bob] = ["ana", "bob"].map(|name| token(json!({"email": format!("{name}@example.com")}).to_string()));
    let unverified = token(json!({"email": "ana@example.com", "email_verified": false}).to_string());
    let (checked, plain) = ("x-serverless-authorization", "authorization");
    for (headers, expected) in [
        (vec![(plain, &ana)], 200),
        (vec![(checked, &ana), (plain, &bob)], 200),
        (vec![(checked, &bob), (plain, &ana)], 403),
        (vec![(checked, &"junk".to_owned()), (plain, &ana)], 403),
        (vec![(plain, &ana), (plain, &bob)], 403),
        (vec![(plain, &format!("{ana}, {bob}"))], 403),
        (vec![(plain, &unverified)], 403),
        (vec![], 403),
    ] {
        for method in [Method::DELETE, Method::PUT] {
            let body = json!({"for": "2h", "reason": "known", "by": "someone else"});
            let request = Request::builder().method(&method).uri(format!("{WEB}/mute"));
            let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
            let (status, answer) = send(&service, request, body.to_string()).await;
            assert_eq!(status, expected, "{method} {headers:?}: {answer}");
            assert_eq!(answer["mute"]["by"] == "ana@example.com", status == 200 && method == Method::PUT);
        }
    }
}
