//! Timers on a fake Cloud Tasks.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use allclear::internal::{
    engine::{Clock, Timers},
    google::{CloudTasks, Credentials, Queue},
    model::Timer,
};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::fixtures::{API, WEB};
use crate::support::{
    canned::{Answer, Canned},
    tasks::{FakeTasks, INVOKER, Mischief, QUEUE},
};

async fn start(mischief: Mischief) -> (FakeTasks, CloudTasks) {
    let fake = FakeTasks::start(mischief).await;
    let queue = Queue {
        endpoint: fake.url.clone(),
        name: QUEUE.into(),
        self_url: "https://ingest.example/".into(),
        invoker: INVOKER.into(),
    };
    (fake, CloudTasks::new(queue, &Credentials::fixed("test"), Clock::system()).await.unwrap())
}

fn timer(generation: u64, at: &str) -> Timer {
    Timer { generation, at: at.parse().unwrap() }
}

const PAST: &str = "2020-03-04T10:00:00.000000001Z";

#[tokio::test]
async fn tasks_call_back_with_a_token_for_the_service() {
    let (fake, timers) = start(Mischief::default()).await;
    timers.set(&WEB.parse().unwrap(), timer(7, PAST)).await.unwrap();
    timers.start_sweep("acme").await.unwrap();
    let [check, sweep] = fake.tasks().try_into().unwrap();
    assert_eq!((&*check.url, check.body), ("https://ingest.example/check", json!({"target": WEB, "generation": 7})));
    assert_eq!((&*sweep.url, sweep.body), ("https://ingest.example/sweep", json!({"project": "acme"})));
    assert_eq!(check.oidc, json!({"serviceAccountEmail": INVOKER, "audience": "https://ingest.example"}));
    assert_eq!(check.headers.into_iter().collect::<Vec<_>>(), [("Content-Type".into(), "application/json".into())]);
}

#[tokio::test]
async fn a_timer_that_is_due_names_no_time_and_any_other_is_rounded_up() {
    let (fake, timers) = start(Mischief::default()).await;
    let later = Timestamp::from_second(Clock::system().now().as_second() + 3_600).unwrap();
    for timer in [timer(1, PAST), Timer { generation: 2, at: later + SignedDuration::from_nanos(1) }] {
        timers.set(&WEB.parse().unwrap(), timer).await.unwrap();
    }
    let times: Vec<_> = fake.tasks().iter().map(|task| task.at).collect();
    assert_eq!(times, [None, Some(later + SignedDuration::from_micros(1))]);
}

#[tokio::test]
async fn the_same_timer_is_one_task_and_any_other_is_another() {
    let (fake, timers) = start(Mischief::default()).await;
    let rebuilt_store = timer(1, "2020-03-05T10:00:00Z");
    for (target, timer, tasks) in [
        (WEB, timer(1, PAST), 1),
        (WEB, timer(1, PAST), 1),
        (WEB, timer(2, PAST), 2),
        (API, timer(1, PAST), 3),
        (WEB, rebuilt_store, 4),
    ] {
        timers.set(&target.parse().unwrap(), timer).await.unwrap();
        assert_eq!(fake.tasks().len(), tasks);
    }
}

#[tokio::test]
async fn a_distant_timer_comes_early_rather_than_never() {
    let (fake, timers) = start(Mischief::default()).await;
    timers.set(&WEB.parse().unwrap(), Timer { generation: 1, at: Timestamp::MAX }).await.unwrap();
    assert!(fake.tasks()[0].at.unwrap() > Clock::system().now() + SignedDuration::from_hours(29 * 24));
}

#[tokio::test]
async fn only_already_exists_is_success() {
    let (fake, timers) = start(Mischief::default()).await;
    for (code, status) in [(409, "ABORTED"), (403, "PERMISSION_DENIED"), (503, "UNAVAILABLE")] {
        fake.answer_with(Some(Answer::error(code, status, "No.")));
        let error = anyhow::Error::from(timers.set(&WEB.parse().unwrap(), timer(1, PAST)).await.unwrap_err());
        assert_eq!(format!("{error:#}"), format!("cannot set a timer for {WEB} on {QUEUE}: HTTP {code}: No."));
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_queue_is_given_up_on_within_three_seconds() {
    let (fake, timers) = start(Mischief::default()).await;
    fake.answer_with(Some(Answer::Never));
    assert!(tokio::time::timeout(Duration::from_secs(3), timers.start_sweep("acme")).await.unwrap().is_err());
}

#[tokio::test]
async fn the_fake_retries_until_a_2xx_and_can_double_a_task() {
    let (fake, timers) = start(Mischief { seed: 1, skew: Duration::from_millis(20), doubled: 1.0 }).await;
    let calls = AtomicUsize::new(0);
    let code = move || if calls.fetch_add(1, Ordering::Relaxed) < 3 { 503 } else { 200 };
    let service = Canned::start(move |_| Answer::Text(code(), String::new())).await;
    fake.deliver_to([&service.url]);
    timers.start_sweep("acme").await.unwrap();
    let delivered = async {
        while fake.undelivered() > 0 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), delivered).await.unwrap();
    assert_eq!(service.asked().iter().map(|asked| &*asked.path).collect::<Vec<_>>(), ["/sweep"; 5]);
}
