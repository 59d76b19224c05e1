//! Receivers, people who mute, and callers who are called back.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use allclear::internal::{
    engine::{Courier, Engine, NewWait, Undelivered, WaitAnswer, WaitRefusal},
    model::{Event, Mute, Notice, Phase, Target, Verdict, WaitOptions},
    rules::{Ending, Setback},
};
use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};

use crate::{
    deployment::Deployment,
    dice::Dice,
    judge::{CLOCK_ERROR, Promise},
    support::{
        routed::{Dropped, Route},
        time::{mins, secs, sleep},
    },
    waits::{Mode, Wait},
    weather::Link,
};

/// One that is paged, and one that takes every notice.
pub const RECEIVERS: &str = r#"
[[notify]]
name = "pager"
kind = "pagerduty"
key_env = "UNUSED"

[[notify]]
name = "archive"
kind = "webhook"
url_env = "UNUSED"
events = ["cluster-busy", "cluster-ready", "cluster-stuck", "cluster-deleted"]
"#;

/// Longer than any storm, and the longest pause between tries after it.
const CALLBACK_PATIENCE: SignedDuration = mins(75);

/// What has arrived.
#[derive(Default)]
pub struct Inboxes {
    /// The last page, by receiver and target.
    pages: Mutex<BTreeMap<(String, Target), Notice>>,
    /// By the wait's id.
    callbacks: Mutex<BTreeMap<String, Ending>>,
}

pub struct SimulatedCourier {
    pub link: Link,
    pub inboxes: Arc<Inboxes>,
}

fn undelivered(dropped: Dropped) -> Undelivered {
    Undelivered::ForNow(Setback::new(dropped.to_string()))
}

#[async_trait]
impl Courier for SimulatedCourier {
    async fn page(&self, receiver: &str, notice: &Notice) -> Result<(), Undelivered> {
        self.link.carry(async { self.inboxes.take_page(&self.link, receiver, notice) }).await.map_err(undelivered)
    }

    fn allowed_origin(&self, callback_url: &str) -> Result<String, String> {
        Ok(callback_url.to_owned())
    }

    async fn call_back(&self, _: &str, wait_id: &str, ending: &Ending) -> Result<(), Undelivered> {
        let arrive = async {
            let earlier = self.inboxes.callbacks.lock().unwrap().insert(wait_id.to_owned(), ending.clone());
            let is_same = earlier.is_none_or(|earlier| earlier == *ending);
            self.link.judge.require(Promise::OneVerdict, is_same, || format!("a repeat differs: {ending:?}"));
        };
        self.link.carry(arrive).await.map_err(undelivered)
    }
}

impl Inboxes {
    fn take_page(&self, Link { judge, weather, .. }: &Link, receiver: &str, notice: &Notice) {
        let (state, key) = (&notice.state, (receiver.to_owned(), notice.state.target.clone()));
        judge.note("pages", || format!("PAGE to {receiver}: {} #{}", state.name, state.sequence));
        let last = self.last_page(receiver, &state.target);
        let after = last.as_ref().map_or(0, |last| last.state.sequence);
        // Clocks that are far apart cut a lease short. A webhook can tell the late repeat by its sequence.
        if receiver == "archive" && state.sequence < after && weather.climate.skew > CLOCK_ERROR {
            return judge.count("pages that were repeated after a later one");
        }
        self.pages.lock().unwrap().insert(key, notice.clone());
        let is_right = match (receiver, notice.event) {
            _ if state.sequence <= after => state.sequence == after,
            ("archive", _) => state.sequence == after + 1,
            (_, Event::Stuck) => !state.muted,
            (_, event) => event != Event::Busy && last.is_some_and(|last| last.event == Event::Stuck),
        };
        judge.require(Promise::NothingLost, is_right, || format!("{receiver} got {notice:?} after #{after}"));
    }

    fn last_page(&self, receiver: &str, target: &Target) -> Option<Notice> {
        self.pages.lock().unwrap().get(&(receiver.to_owned(), target.clone())).cloned()
    }
}

impl Deployment {
    /// Mutes come and go, and all have run out ten minutes after the storm.
    pub async fn keep_muting(self: &Arc<Self>, target: &Target, dice: Dice, until: Timestamp) {
        let patience = dice.pick(&[mins(6), mins(120)]);
        while let next = self.cloud.now() + dice.up_to(patience)
            && next < until
        {
            self.clock.sleep_until(next).await;
            let mute = Mute { until: next + dice.up_to(mins(10)), by: None, reason: "known".to_owned() };
            let (mute, is_unmute) = (&mute, dice.chance(0.3));
            let ask = |engine: Engine| async move {
                if is_unmute {
                    engine.writer.unmute(target, None).await
                } else {
                    engine.writer.mute(target, mute.clone()).await
                }
            };
            if let Some(status) = self.insist(ask).await {
                self.judge.note("mutes", || format!("MUTE of {} is {:?}", target.name(), status.state.mute));
            }
        }
    }

    /// Stores a wait, and does nothing more until it is called back.
    pub async fn stored_wait(
        self: &Arc<Self>,
        target: &Target,
        options: &WaitOptions,
        timeout: SignedDuration,
    ) -> WaitAnswer {
        let asked = self.clock.now();
        let request = &NewWait { options: options.clone(), callback_url: "caller".to_owned(), timeout };
        let begin = |engine: Engine| async move {
            engine.dispatcher.begin_wait(target, request.clone()).await.map_err(|refusal| match refusal {
                WaitRefusal::Failed(error) => error,
                refusal => panic!("{refusal}"),
            })
        };
        let id = self.insist(begin).await;
        // Its first look may have had no read, and so only its instance's own clock.
        let has_begun = self.weather.climate.skew < CLOCK_ERROR;
        let (first_told, give_up) =
            (has_begun.then(|| (self.clock.now(), None)), self.clock.now() + timeout + CALLBACK_PATIENCE);
        let Ending { verdict, status } = loop {
            if let Some(ending) = self.inboxes.callbacks.lock().unwrap().get(&id) {
                break ending.clone();
            }
            if self.clock.now() > give_up {
                self.judge
                    .require(Promise::NoSilentHang, false, || format!("a wait on {target} was never called back"));
                return Box::pin(self.wait(Mode::Server, target, options, secs(0))).await;
            }
            sleep(secs(5)).await;
        };
        let verdicts = [Verdict::Done, Verdict::Stuck, Verdict::TimedOut, Verdict::Deleted, Verdict::NotFound];
        let verdict = verdicts.into_iter().find(|known| known.as_str() == verdict).unwrap_or(Verdict::CannotTell);
        // Only a read sets an instance's clock right, and the wait may have had none.
        let is_early = verdict == Verdict::TimedOut
            && self.clock.now() + CLOCK_ERROR + self.weather.climate.skew * 2 < asked + timeout;
        self.judge.require(Promise::OneVerdict, !is_early, || format!("a wait on {target} timed out early"));
        self.judge.count("callbacks");
        let (target, options, skew) = (target.clone(), options.clone(), self.weather.climate.skew);
        let wait = Wait { target, options, mode: Mode::Stored, asked, skew, first_told };
        let answer = WaitAnswer { verdict, status };
        self.judge.wait_answered(&wait, &answer);
        answer
    }

    /// Once all is at rest, the archive has every notice, and an incident is open exactly if the target is stuck.
    pub fn require_rightful_pages(&self, target: &Target, phase: Phase, sequence: u64) {
        let archived = self.inboxes.last_page("archive", target).map_or(0, |last| last.state.sequence);
        self.judge.require(Promise::NothingLost, archived == sequence, || format!("{target} has unsent pages"));
        let incident = self.inboxes.last_page("pager", target).filter(|last| last.event == Event::Stuck);
        let is_right = incident.as_ref().map(|last| last.state.sequence) == (phase == Phase::Stuck).then_some(sequence);
        self.judge
            .require(Promise::NoSilentHang, is_right, || format!("{target} is {phase:?}, with {incident:?} open"));
    }
}
