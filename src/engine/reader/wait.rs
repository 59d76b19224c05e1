//! Gathering evidence for one wait until the rules give it a verdict.

use std::{slice, sync::Arc, time::Duration};

use tokio::{
    sync::watch,
    time::{Instant, sleep_until, timeout, timeout_at},
};
use tracing::instrument;

use super::{
    Reader,
    crowds::{lacks_operation, needs_own_reads},
    follow::Followed,
};
use crate::{
    engine::{error::EngineError, ports::Mark, shared_fetch::Ticket},
    model::{Outcome, ReadStart, Source, Status, Target, TrailRow, Verdict, WaitOptions, earliest},
    policy::TargetPolicy,
    rules::{Input, Record, WaitMemory, WaitState, answer, explain},
};

/// However short the time-out, the first look gets this long. So a longer time-out never gives less than none.
pub const FIRST_LOOK: Duration = Duration::from_secs(8);

/// So many overtaken reads are repeated at once. After that the target is churning, and there is no hurry.
const PROMPT_REREADS: u32 = 3;

/// How a wait ended.
#[derive(Clone, Debug, PartialEq)]
pub struct WaitAnswer {
    /// The answer.
    pub verdict: Verdict,
    /// The target as this waiter last saw it.
    pub status: Status,
}

/// What a caller brings to a wait that takes more than one request.
#[derive(Clone, Debug, Default)]
pub struct Resumed {
    /// As the last answer left it.
    pub memory: WaitMemory,
    /// How long the wait has lasted with no answer, and so with no memory of its beginning.
    pub age: Duration,
}

impl Reader {
    /// Waits for a target. With a `timeout` of zero it looks once and answers.
    pub async fn wait(
        &self,
        target: &Target,
        options: &WaitOptions,
        timeout: Duration,
    ) -> Result<WaitAnswer, EngineError> {
        Ok(self.resume_wait(target, options, timeout, None).await?.0)
    }

    /// The same, for a caller that keeps the wait's memory and will ask again after a time-out or a break.
    /// It then times out as soon as there is more to remember, so that a break loses nothing.
    pub async fn resume_wait(
        &self,
        target: &Target,
        options: &WaitOptions,
        limit: Duration,
        resumed: Option<Resumed>,
    ) -> Result<(WaitAnswer, WaitMemory), EngineError> {
        self.wait_within(target, options, limit.max(FIRST_LOOK), limit, resumed).await
    }

    /// The same with no time to wait, but with `limit` for the one look.
    pub(in crate::engine) async fn look_once(
        &self,
        target: &Target,
        options: &WaitOptions,
        limit: Duration,
        memory: WaitMemory,
    ) -> Result<(WaitAnswer, WaitMemory), EngineError> {
        self.wait_within(target, options, limit, Duration::ZERO, Some(Resumed { memory, age: Duration::ZERO })).await
    }

    #[instrument(name = "wait", skip_all, fields(resource = %target))]
    async fn wait_within(
        &self,
        target: &Target,
        options: &WaitOptions,
        first_look: Duration,
        limit: Duration,
        resumed: Option<Resumed>,
    ) -> Result<(WaitAnswer, WaitMemory), EngineError> {
        let (memory, age) = resumed.map(|Resumed { memory, age }| (memory, age)).unzip();
        let (services, deadline) = (&self.services, Instant::now() + limit);
        let record = Arc::new(Record::new(target.clone(), services.clock().now()));
        if let Some(why) = services.config.why_untracked(target) {
            let mut status = services.status_of(&record);
            status.state.summary = why;
            return Ok((WaitAnswer { verdict: Verdict::CannotTell, status }, memory.unwrap_or_default()));
        }
        let followed = self.followed.get(target.clone(), || Followed::new(services, target));
        if !limit.is_zero() {
            followed.watch_wanted.cancel();
        }
        let mut waiter = Waiter {
            reader: self,
            target,
            policy: services.config.policy.for_target(target),
            state: WaitState::new(options.clone(), memory.clone().unwrap_or_default()),
            began: services.clock().mark().earlier_by(age.unwrap_or_default()),
            record,
            latest: followed.latest.clone(),
            ticket: followed.reads.ticket(),
            followed: &followed,
            first_read: None,
            last_read: None,
            looks: 0,
        };
        timeout(first_look, waiter.look()).await.unwrap_or(Ok(()))?;
        if memory.is_some() {
            // Even with no read yet, or the next connection would take a failure from now on for history.
            waiter.date_its_beginning();
        }
        if Instant::now() < deadline {
            let _watching = self.watched.keep_fresh(target);
            match timeout_at(deadline, waiter.follow(memory)).await {
                Ok(result) => result?,
                // It has slept through whatever did not end it.
                Err(_) => waiter.take_latest(),
            }
        }
        let mut answer = waiter.conclude();
        if answer.verdict == Verdict::TimedOut {
            self.forecaster.add_forecasts(&mut answer.status, services, &waiter.record).await;
        }
        Ok((answer, waiter.state.memory))
    }
}

/// What came of asking Google for the awaited operation.
#[derive(PartialEq)]
enum Asked {
    MayStillRun,
    /// It has ended, Google does not know it, or there is no API to ask.
    NothingMoreToLearn,
}

struct Waiter<'a> {
    reader: &'a Reader,
    target: &'a Target,
    policy: &'a TargetPolicy,
    state: WaitState,
    /// As far as this connection can tell.
    began: Mark,
    record: Arc<Record>,
    latest: watch::Receiver<Option<Arc<Record>>>,
    followed: &'a Followed,
    ticket: Ticket,
    /// The reads that were made for this waiter. Slow ones may all be overtaken, but by a read that began after the first.
    first_read: Option<ReadStart>,
    last_read: Option<ReadStart>,
    looks: u32,
}

impl Waiter<'_> {
    fn verdict(&self) -> Option<Verdict> {
        answer(&self.state, &self.record.assessment(self.policy))
    }

    fn conclude(&self) -> WaitAnswer {
        let services = &self.reader.services;
        let mut status = explain(&self.state, &self.record.assessment(self.policy), services.status_of(&self.record));
        // No read may have come back to say so.
        status.state.verified |= self.record.is_blank() && services.verifies();
        WaitAnswer { verdict: self.verdict().unwrap_or(Verdict::TimedOut), status }
    }

    /// Follows the record until there is a verdict, or more to remember than the caller has.
    async fn follow(&mut self, remembered: Option<WaitMemory>) -> Result<(), EngineError> {
        let pause = |waiter: &Self| Instant::now() + waiter.policy.backoff(waiter.looks).unsigned_abs();
        let mut next_look = pause(self);
        while self.verdict().is_none() && remembered.as_ref().is_none_or(|memory| *memory == self.state.memory) {
            let alarm = self.followed.crowds.join(&self.state, &self.record).ok_or(EngineError::Interrupted)?;
            // Asked only after joining, so that no record slips in between.
            if self.latest.has_changed().unwrap_or(false) {
                self.catch_up().await?;
                continue;
            }
            tokio::select! {
                biased;
                () = sleep_until(next_look), if self.must_look_for_itself() => {
                    self.look().await?;
                    next_look = pause(self);
                }
                () = alarm.cancelled() => self.catch_up().await?,
            }
        }
        Ok(())
    }

    fn must_look_for_itself(&self) -> bool {
        self.reader.services.verifies() && needs_own_reads(&self.state, &self.record)
    }

    async fn look(&mut self) -> Result<(), EngineError> {
        self.load_operation().await?;
        if lacks_operation(&self.state, &self.record) {
            self.ask_for_operation().await?;
        }
        loop {
            let checked =
                self.followed.reads.newer_than(&mut self.ticket, self.reader.writer.check_now(self.target)).await?;
            self.first_read = self.first_read.or(checked.start);
            (self.last_read, self.looks) = (checked.start, self.looks + 1);
            // A blank record is not stored, and has what the read found only in this copy.
            if checked.record.revision >= self.record.revision {
                self.record = checked.record;
            }
            self.catch_up().await?;
            if self.state.is_fresh || self.record.outage().is_some() || self.looks > PROMPT_REREADS {
                return Ok(());
            }
        }
    }

    /// Takes in whatever has been committed.
    async fn catch_up(&mut self) -> Result<(), EngineError> {
        self.observe();
        self.take_latest();
        self.load_operation().await?;
        if self.record.outage().is_some_and(|outage| outage.failure.denied) {
            // A read of the target asks for its open operations too, so it may be just this one that is denied.
            self.ask_for_operation().await?;
        }
        Ok(())
    }

    fn take_latest(&mut self) {
        let latest = self.latest.borrow_and_update().clone();
        latest.into_iter().for_each(|record| self.take_record(record));
    }

    fn take_record(&mut self, record: Arc<Record>) {
        if record.revision > self.record.revision {
            self.record = record;
            self.observe();
        }
    }

    fn observe(&mut self) {
        let services = &self.reader.services;
        let was_read =
            [self.first_read, self.last_read].into_iter().flatten().any(|start| self.record.was_read_since(start));
        self.state.observe(&self.record.facts, was_read || !services.verifies());
        if self.state.is_fresh {
            self.date_its_beginning();
        }
    }

    /// An earlier connection may have dated it by a clock that was ahead, and that Google had not yet checked.
    fn date_its_beginning(&mut self) {
        let began = &mut self.state.memory.began;
        *began = earliest(*began, Some(self.reader.services.clock().time_of(self.began)));
    }

    /// Takes the awaited operation from the trail, together with a record that knows as much.
    async fn load_operation(&mut self) -> Result<(), EngineError> {
        let Some(id) = self.state.unfinished_operation().cloned() else { return Ok(()) };
        let Some(mut row) = self.row_of(&id).await? else { return Ok(()) };
        // The log alone is not enough for a success, and no later read of the target need show this operation.
        if (row.source, row.operation.outcome) == (Source::Log, Outcome::Succeeded) {
            if self.ask_for_operation().await? == Asked::MayStillRun {
                return Ok(());
            }
            row = self.row_of(&id).await?.unwrap_or(row);
        }
        if row.operation.ended.is_some() {
            self.take_record(Arc::new(self.reader.services.load(self.target).await?));
        }
        self.state.operation = Some(row.operation);
        Ok(())
    }

    async fn row_of(&self, id: &String) -> Result<Option<TrailRow>, EngineError> {
        Ok(self.reader.services.store().load(self.target, slice::from_ref(id)).await?.rows.into_iter().next())
    }

    /// What Google says of the awaited operation is a fact like any other.
    async fn ask_for_operation(&mut self) -> Result<Asked, EngineError> {
        let (Some(id), Some(google)) = (self.state.unfinished_operation(), self.reader.services.google()) else {
            return Ok(Asked::NothingMoreToLearn);
        };
        let asked = self.reader.services.clock().mark();
        let result = google.operation(self.target, id).await;
        let is_known = result.as_ref().map(Option::is_some).map_err(Clone::clone);
        self.state.observe_operation(self.reader.services.clock().time_of(asked), is_known);
        let row = match result {
            Ok(Some(observed)) => observed.row,
            Ok(None) => return Ok(Asked::NothingMoreToLearn),
            Err(_) => return Ok(Asked::MayStillRun),
        };
        let is_running = row.operation.outcome == Outcome::Running;
        self.reader.writer.queues.apply(self.target, vec![Input::Operation(Box::new(row))]).await?;
        Ok(if is_running { Asked::MayStillRun } else { Asked::NothingMoreToLearn })
    }
}
