//! Timers and the sweep, in process. The store holds each target's timer, so a restart loses none.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard},
};

use async_trait::async_trait;
use futures::TryStreamExt;
use jiff::{SignedDuration, Timestamp};
use tokio::{sync::Notify, task::JoinSet};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::{Instrument, info_span};

use crate::{
    engine::{
        Clock, Engine, PAGE_LIMIT, PortError, RecordFilter, StoreError, Timers, TraceContext, error_chain, lock, pages,
    },
    model::{Target, Timer},
};

/// The most checks and sweeps under way at once.
const CONCURRENCY: usize = 256;
const RETRY_PAUSE: SignedDuration = SignedDuration::from_secs(1);

/// [`Timers`] that fire while [`run`](Self::run) or [`run_checks`](Self::run_checks) is awaited.
pub struct LocalTimers {
    clock: Clock,
    agenda: Mutex<Agenda>,
    changed: Notify,
    /// Pages and callbacks under way. They do not count as checks, so that a slow receiver holds up none.
    deliveries: TaskTracker,
}

#[derive(Default)]
struct Agenda {
    /// Each target's newest timer, kept after it fires so that setting it again does nothing.
    newest: HashMap<Target, Timer>,
    due: BTreeSet<(Timestamp, Target, u64)>,
    /// The trace in which each target's timer was set, while traces are kept.
    traces: HashMap<Target, TraceContext>,
    sweeps: VecDeque<String>,
    /// Projects whose sweep is waiting or under way. A slow one must not pile up.
    sweeping: BTreeSet<String>,
}

enum Chore {
    Check(Target, u64),
    Sweep(String),
}

impl LocalTimers {
    /// Timers on `clock`, with none set.
    pub fn new(clock: Clock) -> Arc<Self> {
        Arc::new(Self { clock, agenda: Mutex::default(), changed: Notify::new(), deliveries: TaskTracker::new() })
    }

    /// Restores the store's timers, then runs checks and a sweep every `patrol`. Once stopped, it finishes those under way.
    pub async fn run(self: Arc<Self>, engine: Engine, stop: CancellationToken) {
        let patrol = async {
            while let Err(error) = self.restore(&engine).await {
                tracing::error!(error = error_chain(&error), "timers are not restored yet");
                tokio::time::sleep(RETRY_PAUSE.unsigned_abs()).await;
            }
            loop {
                if let Err(error) = engine.writer.start_sweeps().await {
                    tracing::error!(error = error_chain(&error), "the sweep did not start");
                }
                tokio::time::sleep(engine.config().policy.base.patrol.unsigned_abs()).await;
            }
        };
        tokio::join!(stop.run_until_cancelled(patrol), Arc::clone(&self).run_checks(engine.clone(), stop.clone()));
    }

    /// Runs what is set from now on, and starts no sweep of its own.
    pub async fn run_checks(self: Arc<Self>, engine: Engine, stop: CancellationToken) {
        let mut running = JoinSet::new();
        loop {
            while running.len() < CONCURRENCY
                && let Some(chore) = self.take_due()
            {
                running.spawn(Arc::clone(&self).perform(engine.clone(), chore));
            }
            let next = self.agenda().due.first().map(|(at, ..)| *at).filter(|_| running.len() < CONCURRENCY);
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                Some(_) = running.join_next() => {}
                () = self.changed.notified() => {}
                () = self.clock.sleep_until(next.unwrap_or(Timestamp::MAX)), if next.is_some() => {}
            }
        }
        while running.join_next().await.is_some() {}
        self.deliveries.close();
        self.deliveries.wait().await;
    }

    async fn restore(&self, engine: &Engine) -> Result<(), StoreError> {
        let filter = &RecordFilter::default();
        let mut pages = pages(PAGE_LIMIT, |page| async move { engine.store().records(filter, &page).await });
        while let Some(records) = pages.try_next().await? {
            for record in records {
                if let Some(timer) = record.timer() {
                    self.add(record.target(), timer);
                }
            }
        }
        Ok(())
    }

    async fn perform(self: Arc<Self>, engine: Engine, chore: Chore) {
        match chore {
            Chore::Check(target, generation) => {
                let trace = self.agenda().traces.remove(&target).unwrap_or_default();
                let span = trace.continued_by(info_span!("timer"));
                match engine.dispatcher.check(&target, generation).instrument(span.clone()).await {
                    Ok(Some(work)) => drop(self.deliveries.spawn(work.run().instrument(span))),
                    Ok(None) => {}
                    Err(error) => {
                        tracing::warn!(resource = %target, error = error_chain(&error), "the check will be tried again");
                        self.agenda().due.insert((self.clock.now() + RETRY_PAUSE, target, generation));
                    }
                }
            }
            Chore::Sweep(project) => {
                if let Err(error) = engine.writer.sweep(&project).await {
                    tracing::error!(project, error = error_chain(&error), "the sweep failed");
                }
                self.agenda().sweeping.remove(&project);
            }
        }
    }

    fn take_due(&self) -> Option<Chore> {
        let mut agenda = self.agenda();
        if agenda.due.first().is_some_and(|(at, ..)| *at <= self.clock.now()) {
            return agenda.due.pop_first().map(|(_, target, generation)| Chore::Check(target, generation));
        }
        agenda.sweeps.pop_front().map(Chore::Sweep)
    }

    fn add(&self, target: &Target, timer: Timer) {
        let mut agenda = self.agenda();
        if agenda.newest.get(target).is_some_and(|newest| newest.generation >= timer.generation) {
            return;
        }
        if let Some(superseded) = agenda.newest.insert(target.clone(), timer) {
            agenda.due.remove(&(superseded.at, target.clone(), superseded.generation));
        }
        agenda.due.insert((timer.at, target.clone(), timer.generation));
        match TraceContext::for_timer() {
            trace if trace.is_empty() => agenda.traces.remove(target),
            trace => agenda.traces.insert(target.clone(), trace),
        };
        if agenda.due.first().is_some_and(|(at, ..)| *at == timer.at) {
            self.changed.notify_one();
        }
    }

    fn agenda(&self) -> MutexGuard<'_, Agenda> {
        lock(&self.agenda)
    }
}

#[async_trait]
impl Timers for LocalTimers {
    async fn set(&self, target: &Target, timer: Timer) -> Result<(), PortError> {
        self.add(target, timer);
        Ok(())
    }

    async fn start_sweep(&self, project: &str) -> Result<(), PortError> {
        let mut agenda = self.agenda();
        if agenda.sweeping.insert(project.to_owned()) {
            agenda.sweeps.push_back(project.to_owned());
            self.changed.notify_one();
        }
        Ok(())
    }
}
