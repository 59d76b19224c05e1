//! Holds every commit, notice, acknowledgement and answer to the promises. Its evidence is the cloud's own history.

mod ending;
mod failures;
mod snapshot;
mod verdicts;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Mutex, MutexGuard},
};

use allclear::internal::{
    engine::Store,
    model::{Cause, Event, Kind, Notice, Phase, Reason, Target, TrailRow, Trigger},
    rules::Record,
};
use jiff::{SignedDuration, Timestamp};

pub use self::snapshot::Snapshot;
use crate::support::{
    cloud::{Cloud, Entry, Happening, OperationState},
    time::{ORIGIN, secs},
};

/// The longest that the weather can keep a finished read from its commit.
const COMMIT_LAG: SignedDuration = secs(45);

/// How far off a clock can stay that has been checked against a `Date` in whole seconds, over a slow link.
pub const CLOCK_ERROR: SignedDuration = secs(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    NoFalseReady,
    NoSilentHang,
    NothingLost,
    OrderDoesNotMatter,
    OneVerdict,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{promise:?} is broken at {at:#}: {how}")]
pub struct Breach {
    pub promise: Promise,
    at: SignedDuration,
    how: String,
}

/// What happened in a run, to show that it was worth running.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub counts: BTreeMap<&'static str, u64>,
    /// Each id covers the notice's time, so two runs that differ at all differ here.
    notice_ids: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        other.counts.iter().for_each(|(what, count)| *self.counts.entry(what).or_default() += count);
    }
}

#[derive(Clone)]
pub struct CompleteRead {
    pub began: Timestamp,
    pub ended: Timestamp,
    /// The target when it began and when it ended.
    pub snapshots: [Snapshot; 2],
}

#[derive(Default)]
pub struct Evidence {
    /// What a subscriber has received, without the repeats.
    pub notices: BTreeMap<Target, Vec<Notice>>,
    pub exported: BTreeSet<String>,
    /// When each target last became ready.
    pub readied: BTreeMap<Target, Timestamp>,
    /// When an event about each operation was first acknowledged.
    reported: BTreeMap<String, Timestamp>,
    pub reads: BTreeMap<Target, Vec<CompleteRead>>,
    records: BTreeMap<Target, (Phase, u64)>,
    tally: Tally,
    breach: Option<Breach>,
}

pub struct Judge {
    pub cloud: Cloud,
    /// The problems that the policy accepts.
    pub accepted: Vec<Reason>,
    /// The quiet window, less what skewed clocks can take from it.
    pub window: SignedDuration,
    is_narrated: bool,
    evidence: Mutex<Evidence>,
}

impl Judge {
    pub fn new(cloud: Cloud, accepted: Vec<Reason>, window: SignedDuration, is_narrated: bool) -> Self {
        Self { cloud, accepted, window, is_narrated, evidence: Mutex::default() }
    }

    pub fn evidence(&self) -> MutexGuard<'_, Evidence> {
        self.evidence.lock().unwrap()
    }

    pub fn ruling(&self) -> Result<Tally, Breach> {
        let evidence = self.evidence();
        evidence.breach.clone().map_or_else(|| Ok(evidence.tally.clone()), Err)
    }

    pub fn narrate(&self, line: impl FnOnce() -> String) {
        if self.is_narrated {
            println!("{:>9.3}  {}", self.cloud.now().duration_since(ORIGIN).as_secs_f64(), line());
        }
    }

    pub fn count(&self, what: &'static str) {
        *self.evidence().tally.counts.entry(what).or_default() += 1;
    }

    pub fn note(&self, what: &'static str, line: impl FnOnce() -> String) {
        self.count(what);
        self.narrate(line);
    }

    /// Keeps the first breach. A panic would be lost in whichever task it happened.
    pub fn require(&self, promise: Promise, holds: bool, how: impl FnOnce() -> String) {
        if !holds {
            let breach = Breach { promise, at: self.cloud.now().duration_since(ORIGIN), how: how() };
            self.narrate(|| breach.to_string());
            self.evidence().breach.get_or_insert(breach);
        }
    }

    pub fn engine_panicked(&self) {
        self.require(Promise::NoSilentHang, false, || "the engine panicked".to_owned());
    }

    pub fn snapshot(&self, target: &Target) -> Snapshot {
        self.cloud.with(|world| Snapshot::of(world, target))
    }

    pub fn read_completed(&self, target: &Target, began: Timestamp, before: Snapshot) {
        self.note("reads", || {
            format!("  {} was read, from {:#} ago", target.name(), self.cloud.now().duration_since(began))
        });
        let read = CompleteRead { began, ended: self.cloud.now(), snapshots: [before, self.snapshot(target)] };
        self.evidence().reads.entry(target.clone()).or_default().push(read);
    }

    pub fn rows_exported(&self, rows: &[TrailRow]) {
        self.evidence().exported.extend(rows.iter().map(|row| row.operation.id.clone()));
    }

    pub fn record_committed(&self, record: &Record) {
        let (target, now) = (record.target(), self.cloud.now());
        self.note("commits", || {
            let reasons: Vec<_> = record.problems().iter().map(|problem| problem.reason.as_str()).collect();
            let next = record.timer().map(|timer| timer.at.duration_since(now));
            format!("  {} is {:?} #{} {reasons:?}, next in {next:?}", target.name(), record.phase(), record.sequence())
        });
        let is_at_rest = record.is_blank() || matches!(record.phase(), Phase::Ready | Phase::Deleted);
        self.require(Promise::NoSilentHang, is_at_rest || record.timer().is_some(), || {
            format!("{target} has no timer")
        });

        let before = self.evidence().records.insert(target.clone(), (record.phase(), record.sequence()));
        if record.phase() == Phase::Ready && before != Some((record.phase(), record.sequence())) {
            self.evidence().readied.insert(target.clone(), now);
            self.require_settled(target, record.uid(), true, |_, ended| ended >= now - COMMIT_LAG);
            let is_known_open =
                |op: &OperationState| op.ended.is_none() && self.evidence().reported.contains_key(&op.id);
            let open = self.work(target).into_iter().find(is_known_open);
            self.require(Promise::NoFalseReady, open.is_none(), || format!("ready in spite of an event for {open:?}"));
        }
    }

    pub fn notice_received(&self, notice: &Notice) {
        let (state, target) = (&notice.state, &notice.state.target);
        let earlier = self.evidence().notices.get(target).cloned().unwrap_or_default();
        if let Some(first) = earlier.get(state.sequence as usize - 1) {
            return self.require(Promise::NothingLost, first == notice, || format!("a repeat differs: {notice:?}"));
        }
        let event = notice.event.as_str();
        self.note(event, || format!("NOTICE {} #{} {event}: {}", state.name, state.sequence, state.summary));
        let is_next = state.sequence as usize == earlier.len() + 1;
        self.require(Promise::NothingLost, is_next, || format!("a gap before #{} of {target}", state.sequence));

        let is_denial = state
            .problems
            .iter()
            .any(|problem| (problem.reason, problem.cause) == (Reason::Unobservable, Cause::Permission));
        self.require(Promise::OneVerdict, !is_denial, || format!("a single 401 made {target} stuck"));

        let is_created = |other: &Notice| other.state.trigger == Some(Trigger::Created) && other.state.uid == state.uid;
        let is_said_twice = is_created(notice) && earlier.iter().any(is_created)
            || notice.event != Event::Stuck && earlier.last().is_some_and(|last| last.event == notice.event);
        self.require(Promise::OrderDoesNotMatter, !is_said_twice, || format!("{target}: {event} is said twice"));
        if notice.event == Event::Deleted && state.uid.is_some() {
            let lives = self.cloud.with(|world| world.truth(target).uid) == state.uid;
            self.require(Promise::OrderDoesNotMatter, !lives, || format!("{target} is called deleted, and exists"));
        }
        let mut evidence = self.evidence();
        evidence.tally.notice_ids.push(notice.id.clone());
        evidence.notices.entry(target.clone()).or_default().push(notice.clone());
    }

    pub async fn event_acknowledged(&self, entry: &Entry, store: &dyn Store) {
        self.note("events", || format!("  acknowledged {}", describe(entry)));
        let (Happening::Began(operation) | Happening::Ended(operation)) = &entry.happening else { return };
        self.evidence().reported.entry(operation.id.clone()).or_insert(self.cloud.now());
        let rows = store.load(&entry.target, std::slice::from_ref(&operation.id)).await.unwrap().rows;
        let is_kept = rows.iter().any(|row| row.insert_ids.contains(&entry.insert_id()));
        self.require(Promise::NothingLost, is_kept, || format!("the trail lacks {}", describe(entry)));
    }

    /// The operations that a target must settle after.
    pub fn work(&self, target: &Target) -> Vec<OperationState> {
        self.operations(target).into_iter().filter(|op| !op.is_background).collect()
    }

    pub fn operations(&self, target: &Target) -> Vec<OperationState> {
        self.cloud.with(|world| world.operations.iter().filter(|op| op.target == *target).cloned().collect())
    }

    /// Some complete read that is recent enough must have been made while the target was really settled.
    pub fn require_settled(
        &self,
        target: &Target,
        uid: Option<&str>,
        has_events: bool,
        is_recent: impl Fn(Timestamp, Timestamp) -> bool,
    ) {
        let reads = self.evidence().reads.get(target).cloned().unwrap_or_default();
        let recent = reads.into_iter().filter(|read| is_recent(read.began, read.ended));
        let objections: Option<Vec<_>> = recent.map(|read| self.objection(target, uid, has_events, &read)).collect();
        self.require(Promise::NoFalseReady, objections.is_none(), || format!("{target} is not ready: {objections:?}"));
    }

    fn objection(&self, target: &Target, uid: Option<&str>, has_events: bool, read: &CompleteRead) -> Option<String> {
        let CompleteRead { began, ended, .. } = *read;
        // Only an event can show an operation that the API has forgotten.
        let can_be_known = |op: &OperationState| {
            !op.forgotten || has_events && self.evidence().reported.get(&op.id).is_some_and(|at| *at < began)
        };
        let before = self.work(target).into_iter().filter(|op| op.started < began && can_be_known(op));
        let last_end = before.map(|op| op.ended.unwrap_or(Timestamp::MAX)).max().unwrap_or(Timestamp::UNIX_EPOCH);
        if last_end > began - self.window {
            return Some("an operation ran within the quiet window".to_owned());
        }
        let history = self.cloud.history(target);
        if !history.during(began, ended).any(|truth| truth.running && truth.uid.as_deref() == uid) {
            return Some("it was not running".to_owned());
        }
        let since = if target.kind() == Kind::Gke { last_end + self.window } else { began };
        let truths: Vec<_> = history.during(since, ended).filter(|truth| truth.uid.as_deref() == uid).collect();
        let mut suspects = truths.iter().flat_map(|truth| &truth.unsettled_groups);
        let unsettled = suspects.find(|group| truths.iter().all(|truth| truth.unsettled_groups.contains(group)));
        unsettled.map(|group| format!("{} was never settled", group.name()))
    }
}

pub fn describe(entry: &Entry) -> String {
    let of = |what, op: &OperationState| {
        format!("{what} {} {} {} {}", op.kind, op.pool.as_deref().unwrap_or("-"), op.id, op.error_message())
    };
    let what = match &entry.happening {
        Happening::Began(operation) => of("start of", operation),
        Happening::Ended(operation) => of("end of", operation),
        Happening::Refused(operation) => of("refusal of", operation),
        Happening::Notified(operation) => of("notification of", operation),
        other => format!("{other:?}").split(['(', ' ']).take(1).collect(),
    };
    format!("{}: {what}", entry.target.name())
}
