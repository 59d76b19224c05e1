//! Muting a target from the page.

use allclear::internal::http::{Access, Muters};
use axum::{extract::Request, middleware::map_request};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use fantoccini::key::Key;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::{
    browser::Browser,
    site::{Site, small_fleet},
};
use crate::{
    commands::WEB,
    routes::{finished_update, send, service},
};

in_each_browser!(
    a_mute_says_who_why_and_until_when_and_can_be_ended,
    a_mute_that_fails_says_so_and_keeps_what_was_typed,
    whoever_may_not_mute_is_told_so_and_can_still_read
);

async fn a_mute_says_who_why_and_until_when_and_can_be_ended(browser: &Browser) {
    const REASON: &str = "<b>quota</b> requested; jk/r";
    let site = Site::start(small_fleet).await;
    site.follow(browser, &format!("#target={WEB}")).await;
    browser.shows(".chart .bar", "CREATE_CLUSTER").await;
    let console = browser.value("document.querySelector('header .actions a').href").await;
    assert_eq!(console, site.server.until_phase(WEB, "stuck").await["links"]["console"]);

    browser.press(&format!("m{REASON}")).await;
    browser.click("#mute-length [value='8h']").await;
    browser.click("#mute-by").await;
    browser.press(&format!("on call{}", Key::Enter)).await;
    browser.lists(".mute h3, .mute .reason, dialog", &["Muted by on call", REASON]).await;
    let status = site.server.until_phase(WEB, "stuck").await;
    assert_eq!(status["mute"]["reason"], REASON);
    let hours = "Math.round((Date.parse(document.querySelector('.mute time').dateTime) - Date.now()) / 3_600_000)";
    assert_eq!(browser.value(hours).await, 8);
    browser.shows(".row[aria-current]", "stuck, muted").await;
    assert_eq!(browser.title().await.unwrap(), "allclear");
    browser.shows(".events", REASON).await;
    browser.shows(".events .outcome", ", muted").await;

    browser.click("[data-action=unmute]").await;
    browser.click("#mute-submit").await;
    browser.lists(".mute, dialog", &[]).await;
    assert_eq!(site.server.until_phase(WEB, "stuck").await["muted"], false);
    browser.lists(".mark[data-phase$=mute]", &["mute", "unmute"]).await;
    assert_eq!(browser.texts(".events .who").await[..2], ["on call"; 2], "the name is remembered");
    assert_eq!(browser.texts(".chart .window.broken, .chart .window.open").await, [""; 0], "a mute is no work");
    assert_eq!(browser.complaints().await, json!([]));
}

async fn a_mute_that_fails_says_so_and_keeps_what_was_typed(browser: &Browser) {
    let mut site = Site::start(small_fleet).await;
    site.visit(browser).await;
    browser.click("[data-action=mute]").await;
    browser.value("document.getElementById('mute-reason').value = 'x'.repeat(501)").await;
    browser.press(&Key::Enter).await;
    browser.shows("#mute-failure", "500").await;
    assert_eq!(browser.value("document.activeElement.value.length").await, 501);
    assert_eq!(site.server.until_phase(WEB, "stuck").await["muted"], false);

    site.server.signal("STOP");
    browser.press(&format!("{}{}", Key::Backspace, Key::Enter)).await;
    browser.click("#mute-cancel").await;
    site.server.kill().await;
    browser.shows("#mute-failure", "may not have been done").await;
    assert_eq!(browser.texts(".mute").await, [""; 0]);
}

async fn whoever_may_not_mute_is_told_so_and_can_still_read(browser: &Browser) {
    let muters = Muters::OnCloudRun(vec!["ana@example.com".to_owned()]);
    let service = service(Access { muters, ..Access::default() }, &[]);
    let event = Request::post("/").header("content-type", "application/json");
    assert_eq!(send(&service, event, finished_update("web", 1).to_string()).await.0, 204);
    // What Cloud Run passes on, once it has checked Bob's token.
    let as_bob = service.clone().layer(map_request(async |mut request: Request| {
        let token = format!("Bearer e30.{}.x", BASE64_URL_SAFE_NO_PAD.encode(r#"{"email": "bob@example.com"}"#));
        request.headers_mut().insert("x-serverless-authorization", token.parse().unwrap());
        request
    }));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let _server = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, as_bob).into_future()));

    browser.open(&url).await;
    browser.shows("#target h2", "web").await;
    browser.click("[data-action=mute]").await;
    browser.press(&format!("known{}", Key::Enter)).await;
    browser.lists("#mute-failure", &["The server refused: bob@example.com is not among the server's --muters."]).await;
    assert_eq!(browser.value("document.getElementById('mute-reason').value").await, "known");
    browser.click("#mute-cancel").await;
    browser.lists(".mute, dialog", &[]).await;
    browser.shows("#target h2", "web").await;
    assert_eq!(send(&service, Request::get(crate::routes::WEB), "").await.1["muted"], false);
}
