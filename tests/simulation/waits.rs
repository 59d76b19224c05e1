//! Waiters: what they ask, and how they ask it of a server or of Google directly.

use std::sync::Arc;

use allclear::internal::{
    engine::{Engine, EngineError, Resumed, WaitAnswer},
    model::{Condition, Goal, Kind, Phase, Reason, Status, Target, Verdict, WaitOptions, pool_subject},
    rules::WaitMemory,
};
use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use tokio_util::sync::CancellationToken;

use crate::{
    deployment::Deployment,
    dice::Dice,
    judge::CLOCK_ERROR,
    support::{
        cloud::OperationState,
        time::{days, mins, secs, sleep},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Server,
    Direct,
    /// On a server, with a callback.
    Stored,
}

/// One wait, from the outside.
pub struct Wait {
    pub target: Target,
    pub options: WaitOptions,
    pub mode: Mode,
    pub asked: Timestamp,
    /// The most by which the clock that dates it may be off.
    pub skew: SignedDuration,
    /// From when it must notice a failure, and the first uid that it was told of as freshly read.
    pub first_told: Option<(Timestamp, Option<String>)>,
}

impl Wait {
    /// Without a read, an instance may have only its own clock to date the wait by.
    fn note_answer(&mut self, status: Status, now: Timestamp) {
        if is_fresh(&status) {
            let (_, uid) = self.first_told.get_or_insert((now, None));
            *uid = uid.take().or(status.state.uid.filter(|_| status.state.phase != Phase::Deleted));
        }
    }
}

impl Deployment {
    /// Waits as the client does: it asks again, with the wait's memory, until there is a verdict or the time is up.
    pub async fn wait(
        self: &Arc<Self>,
        mode: Mode,
        target: &Target,
        options: &WaitOptions,
        timeout: SignedDuration,
    ) -> WaitAnswer {
        if mode == Mode::Stored {
            return self.stored_wait(target, options, timeout).await;
        }
        let (weather, stop) = (&self.weather, CancellationToken::new());
        let (own_engine, _stops_with_the_wait) =
            ((mode == Mode::Direct).then(|| self.start_command(&stop)), stop.drop_guard());
        let (asked, skew) = (self.clock.now(), weather.climate.skew);
        let first_told = (skew < CLOCK_ERROR).then_some((asked, None));
        let mut wait = Wait { target: target.clone(), options: options.clone(), mode, asked, skew, first_told };
        let (deadline, mut memory) = (wait.asked + timeout, WaitMemory::default());
        loop {
            let left = deadline.duration_since(self.clock.now()).try_into().unwrap_or_default();
            let age = if memory.began.is_none() { self.clock.now().duration_since(asked) } else { secs(0) };
            let sent = Resumed { memory: memory.clone(), age: age.unsigned_abs() };
            let ask = async |engine: Engine| -> Result<_, EngineError> {
                engine.reader.resume_wait(target, options, left, Some(sent)).await
            };
            let answered = match &own_engine {
                Some(engine) => ask(engine.clone()).await.ok(),
                None => {
                    let cut =
                        if weather.strikes(weather.climate.cut_off) { weather.dice.up_to(mins(2)) } else { days(1) };
                    tokio::time::timeout(cut.unsigned_abs(), self.request(ask)).await.ok().flatten()
                }
            };
            let Some((answer, remembered)) = answered else {
                self.judge.count("reconnects");
                sleep(weather.dice.between(secs(1), weather.dice.pick(&[secs(20), mins(8)]))).await;
                continue;
            };
            if answer.verdict != Verdict::TimedOut || self.clock.now() >= deadline {
                self.judge.wait_answered(&wait, &answer);
                return answer;
            }
            self.judge.require_no_recent_failure(&wait, &answer.status);
            wait.note_answer(answer.status, self.clock.now());
            memory = remembered;
        }
    }

    /// Any options that the command line would take for this target.
    pub fn draw_options(&self, target: &Target, dice: &Dice) -> WaitOptions {
        let is_cluster = target.kind() == Kind::Gke;
        let latest = self.judge.operations(target).pop().map_or("operation-0".to_owned(), |operation| operation.id);
        let versions: &[_] = if is_cluster { &["1.33", "1.34"] } else { &["v1", "v2"] };
        loop {
            let options = WaitOptions {
                goal: dice.pick(&[
                    Goal::Ready,
                    Goal::Ready,
                    Goal::Ready,
                    Goal::Deleted,
                    Goal::Usable,
                    Goal::Idle,
                    Goal::Operation,
                ]),
                allow_missing: dice.chance(0.5),
                through_stuck: dice.chance(0.35),
                operation: dice.chance(0.3).then(|| latest.clone()),
                node_pools: Vec::from_iter(dice.chance(0.15).then(|| dice.pick(&["default-pool", "gpu"]).to_owned())),
                at_version: dice.chance(0.15).then(|| dice.pick(versions).to_owned()),
                min_version: dice.chance(0.1).then(|| dice.pick(&["1.9", "1.34"]).parse().unwrap()),
                only_pools: Vec::from_iter(dice.chance(0.2).then(|| dice.pick(&["default-pool", "gpu"]).to_owned())),
                control_plane_only: dice.chance(0.1),
                accept: Vec::from_iter(
                    dice.chance(0.15).then(|| dice.pick(&[Reason::OperationFailed, Reason::OperationOverdue])),
                ),
            };
            if let Ok(options) = options.checked(target.kind(), true) {
                return options;
            }
        }
    }

    /// Parties of waiters come one after another. They share a task, since Tokio wakes a watch's receivers in random order.
    pub async fn keep_waiting(self: &Arc<Self>, target: &Target, dice: Dice, until: Timestamp) {
        let wait = async |_| {
            sleep(dice.up_to(dice.pick(&[secs(1), secs(30)]))).await;
            let (mode, options) = (
                dice.pick(&[Mode::Server, Mode::Server, Mode::Direct, Mode::Stored]),
                self.draw_options(target, &dice),
            );
            self.wait(mode, target, &options, dice.up_to(dice.pick(&[mins(4), mins(15)]))).await;
        };
        let patience = dice.pick(&[mins(2), mins(20), mins(120)]);
        while let next = self.cloud.now() + dice.up_to(patience)
            && next < until
        {
            self.clock.sleep_until(next).await;
            join_all((0..dice.within(1..4)).map(&wait)).await;
        }
    }
}

pub fn is_covered(options: &WaitOptions, operation: &OperationState) -> bool {
    options.covers(operation.pool.as_deref().map(pool_subject).as_deref())
}

/// Whether a wait's status rests on a read of its own.
pub fn is_fresh(status: &Status) -> bool {
    status.waiting_for.iter().all(|waiting| waiting.condition != Condition::Read)
}
