//! What becomes of a page or a callback that cannot go as planned. These take hours and days, so they run in virtual time.

use std::sync::{Arc, Mutex};

use allclear::internal::{
    engine::{Courier, Engine, NewWait, Undelivered},
    model::{Goal, Notice, Target, WaitOptions},
    rules::{Callback, Ending, Setback, Stage},
};
use async_trait::async_trait;
use jiff::SignedDuration;

use crate::{
    costs::rig::Rig,
    support::time::{days, mins, secs, sleep},
};

const PAGER: &str = "[[notify]]\nname = 'pager'\nkind = 'pagerduty'\nkey_env = 'UNUSED'";

/// Stands for every receiver and caller.
#[derive(Default)]
struct Inbox {
    is_down: bool,
    /// The event of each page and the verdict of each callback that it was offered.
    offered: Mutex<Vec<String>>,
}

impl Inbox {
    fn down() -> Arc<Self> {
        Arc::new(Self { is_down: true, ..Self::default() })
    }

    fn offer(&self, what: &str) -> Result<(), Undelivered> {
        self.offered.lock().unwrap().push(what.to_owned());
        if self.is_down { Err(Undelivered::ForNow(Setback::new("it is down"))) } else { Ok(()) }
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.offered.lock().unwrap())
    }
}

#[async_trait]
impl Courier for Inbox {
    async fn page(&self, _: &str, notice: &Notice) -> Result<(), Undelivered> {
        self.offer(notice.event.as_str())
    }

    fn allowed_origin(&self, callback_url: &str) -> Result<String, String> {
        Ok(callback_url.to_owned())
    }

    async fn call_back(&self, _: &str, _: &str, ending: &Ending) -> Result<(), Undelivered> {
        self.offer(&ending.verdict)
    }
}

async fn store_wait(engine: &Engine, target: &Target, goal: Goal, timeout: SignedDuration) -> String {
    let options = WaitOptions { goal, ..WaitOptions::default() };
    engine.dispatcher.begin_wait(target, NewWait { options, callback_url: "caller".to_owned(), timeout }).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_stored_wait_is_called_back_when_the_policy_comes_to_ignore_its_target() {
    let (rig, inbox) = (Rig::new(), Arc::<Inbox>::default());
    let (web, (engine, first)) = (rig.cloud.cluster("web").existing(), rig.service("", inbox.clone()));
    store_wait(&engine, &web.target, Goal::Deleted, days(7)).await;
    sleep(mins(10)).await;
    drop(first);
    assert!(inbox.take().is_empty());

    let _second = rig.service("[[override]]\nmatch = '*/web'\nignore = true", inbox.clone());
    sleep(mins(2)).await;
    assert_eq!(inbox.take(), ["error"]);
    assert_eq!(rig.record(&web.target).await.timer(), None);
}

#[tokio::test(start_paused = true)]
async fn a_stored_wait_gets_its_verdict_though_each_read_takes_over_a_minute() {
    for (status, verdict) in [("RUNNING", "done"), ("ERROR", "stuck")] {
        let (mut rig, inbox) = (Rig::new(), Arc::<Inbox>::default());
        rig.latency = secs(25);
        let (web, (engine, _running)) = (rig.cloud.cluster("web").existing(), rig.service("", inbox.clone()));
        web.set_status(status, "");
        sleep(mins(5)).await;
        store_wait(&engine, &web.target, Goal::Ready, mins(20)).await;
        sleep(mins(25)).await;
        assert_eq!(inbox.take(), [verdict]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_callback_is_tried_for_seven_days_and_then_given_up() {
    let (rig, inbox) = (Rig::new(), Inbox::down());
    let (web, (engine, _running)) = (rig.cloud.cluster("web").existing(), rig.service("patrol = '6h'", inbox.clone()));
    let id = store_wait(&engine, &web.target, Goal::Ready, mins(5)).await;
    let callback = async || match engine.dispatcher.find_wait(&id).await.unwrap().unwrap().0.stage {
        Stage::Ended(_, callback) => callback,
        stage => panic!("{stage:?}"),
    };
    sleep(days(7) - mins(10)).await;
    assert_eq!(callback().await, Callback::Pending);
    sleep(mins(30)).await;
    assert_eq!(callback().await, Callback::Abandoned("it is down".to_owned()));
    assert!(rig.record(&web.target).await.outbox.is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_pages_of_a_receiver_that_has_left_the_policy_are_kept_for_an_hour() {
    for (away, pages) in [(mins(50), &["cluster-stuck", "cluster-ready"][..]), (mins(70), &[])] {
        let (rig, inbox) = (Rig::new(), Arc::<Inbox>::default());
        let (web, first) = (rig.cloud.cluster("web").existing(), rig.service(PAGER, Inbox::down()));
        web.set_status("ERROR", "It broke.");
        sleep(mins(1)).await;
        drop(first);

        let second = rig.service("", inbox.clone());
        web.set_status("RUNNING", "");
        sleep(away).await;
        drop(second);

        let _third = rig.service(PAGER, inbox.clone());
        sleep(mins(10)).await;
        assert_eq!(inbox.take(), pages, "after {away:#}");
        assert!(rig.record(&web.target).await.outbox.is_empty());
    }
}
