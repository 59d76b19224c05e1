//! The target's operations.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{churn::Churn, drains::Drains};
use crate::model::{Operation, Outcome, Progress};

/// GKE runs at most 100 operations on a cluster, so more than this are open only if their ends were lost.
const OPEN_LIMIT: usize = 128;
const RECENT_LIMIT: usize = 20;
const FAILURE_LIMIT: usize = 32;
const SUBJECT_LIMIT: usize = 128;
const REPAIR_LIMIT: usize = 32;

/// The longest time-out of a stored wait.
const OUTLIVED_KEPT: SignedDuration = SignedDuration::from_hours(7 * 24);

/// A create or delete that failed this shortly before a wait began is what that wait is about.
pub const RECENT_FAILURE: SignedDuration = SignedDuration::from_mins(5);

/// Google waits on purpose for up to seven days to drain and seven more to soak. What outlasts both is hung.
pub const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(15 * 24);

/// What is open, what has failed, and how far the past is closed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Operations {
    /// In the order in which we learnt of them.
    pub open: Vec<OpenOperation>,
    /// Those of the latest spell of work, newest first. They are most of a busy record, so its copies share them.
    pub recent: Vec<Arc<Operation>>,
    /// The target has settled since, so the next work begins a new spell.
    pub is_spell_over: bool,
    /// Counts each finding of work that the target had not settled after.
    pub work: u64,
    /// When work was last reported.
    pub last_report: Option<Timestamp>,
    /// Failures that nothing has cleared yet, oldest first.
    pub failures: Vec<Failure>,
    /// Those that have been cleared, oldest first. A wait that was under way when one failed may not have heard of it yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outlived: Vec<Operation>,
    /// Those that ended after the target's deletion began, oldest first. They may have run on a namesake that we have yet to see.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unclaimed: Vec<Operation>,
    /// The latest to fail, cleared or not. It outlasts a deletion.
    pub last_failure: Option<Box<Operation>>,
    /// When the latest to succeed began, and when it ended.
    pub last_success: Option<(Timestamp, Timestamp)>,
    /// When an operation last succeeded, by subject. The target itself is "".
    successes: BTreeMap<String, Timestamp>,
    /// When the latest to succeed began, for the subjects on which one may be a repair.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    success_starts: BTreeMap<String, Timestamp>,
    /// The quiet window counts from here.
    pub last_end: Option<Timestamp>,
    /// The same for each subject whose window no read has borne out yet.
    pub ends: BTreeMap<String, Timestamp>,
    /// The target has settled after whatever had ended by then.
    pub settled_through: Option<Timestamp>,
    pub churn: Churn,
    #[serde(default)]
    pub drains: Drains,
    #[serde(default)]
    pub auto_provisioning: AutoProvisioning,
}

/// GKE's own creating and deleting of pools, which is kept apart from work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AutoProvisioning {
    /// When each open operation was last known to run, by id.
    pub open: BTreeMap<String, Timestamp>,
    /// The ids of those that the last read found running past their deadlines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overdue: Vec<String>,
    pub last_end: Option<Timestamp>,
    /// The latest failure, unless a pool has been created since.
    pub failure: Option<Box<Operation>>,
}

/// An operation that is not known to be done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenOperation {
    pub operation: Operation,
    pub tracking: Tracking,
    /// When we learnt of it.
    pub noticed: Timestamp,
    /// When the last read began that showed it running.
    pub confirmed_at: Option<Timestamp>,
    /// Its deadline counts from here.
    pub advanced_at: Timestamp,
    /// The highest figures seen.
    pub progress: Progress,
    /// The most VMs seen running in the pools that it fills.
    #[serde(default)]
    pub vms_arrived: u32,
    pub soaking: bool,
    /// Its pool's upgrade strategy has pauses, so its pace says nothing of its end.
    #[serde(default)]
    pub waits_on_purpose: bool,
    /// When Google began to answer 404 for it.
    pub vanished_at: Option<Timestamp>,
}

/// An operation that failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub operation: Operation,
    /// When we learnt that.
    pub noticed: Timestamp,
}

/// How we expect to hear of an open operation's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tracking {
    /// Its start was logged, so its end should be.
    Logged,
    /// No event can be counted on, so it is polled.
    Polled,
    /// Its start was reported so late that it is probably over. It is not work until a read says so.
    Doubted,
}

impl OpenOperation {
    /// Takes a read that showed it running, and moves the deadline if `progress` is a new high.
    pub fn advance(&mut self, progress: Progress, at: Timestamp) {
        (self.confirmed_at, self.vanished_at) = (self.confirmed_at.max(Some(at)), None);
        let (nodes_done, stages_done) = (self.progress.nodes_done, self.progress.stages_done);
        if progress.nodes_done > nodes_done || progress.stages_done > stages_done {
            self.advanced_at = self.advanced_at.max(at);
        }
        self.progress = Progress {
            nodes_done: progress.nodes_done.max(nodes_done),
            stages_done: progress.stages_done.max(stages_done),
            ..progress
        };
    }
}

impl AutoProvisioning {
    /// Takes an operation as its row now has it.
    pub fn note(&mut self, operation: &Operation, now: Timestamp) {
        if operation.outcome == Outcome::Running {
            self.open.insert(operation.id.clone(), now);
            if self.open.len() > OPEN_LIMIT {
                self.open.pop_first();
            }
            return;
        }
        self.open.remove(&operation.id);
        self.last_end = self.last_end.max(operation.ended);
        if self.failure.as_ref().is_none_or(|failure| failure.ended < operation.ended) {
            match operation.outcome {
                Outcome::Failed => self.failure = Some(Box::new(operation.clone())),
                Outcome::Succeeded if operation.creates_subject() => self.failure = None,
                _ => {}
            }
        }
    }
}

impl Operations {
    /// Whether an operation is known to be open.
    pub fn is_busy(&self) -> bool {
        self.open.iter().any(|open| open.tracking != Tracking::Doubted)
    }

    pub fn find_open(&mut self, id: &str) -> Option<&mut OpenOperation> {
        self.open.iter_mut().find(|open| open.operation.id == id)
    }

    pub fn add_open(&mut self, open: OpenOperation) {
        self.open.push(open);
        keep_last(&mut self.open, OPEN_LIMIT);
    }

    pub fn take_open(&mut self, id: &str) -> Option<OpenOperation> {
        self.open.extract_if(.., |open| open.operation.id == id).next()
    }

    /// Brings every copy of an operation up to date with its row.
    pub fn refresh(&mut self, operation: &Operation) {
        let open = self.open.iter_mut().map(|open| &mut open.operation);
        let failed = self.failures.iter_mut().map(|failure| &mut failure.operation);
        let failed = failed.chain(&mut self.outlived).chain(self.last_failure.as_deref_mut());
        let recent = self.recent.iter_mut().filter(|copy| copy.id == operation.id).map(Arc::make_mut);
        for copy in open.chain(recent).chain(failed).chain(&mut self.unclaimed).filter(|copy| copy.id == operation.id) {
            copy.clone_from(operation);
        }
        self.recent.sort_by(|a, b| (b.time(), &b.id).cmp(&(a.time(), &a.id)));
        self.churn.name_actor(operation);
    }

    pub fn copies_of_recent(&self) -> Vec<Operation> {
        self.recent.iter().map(|operation| Operation::clone(operation)).collect()
    }

    /// Lists an operation among the recent ones.
    pub fn add_recent(&mut self, operation: &Operation) {
        if self.recent.iter().all(|recent| recent.id != operation.id) {
            self.recent.push(Arc::new(operation.clone()));
            self.refresh(operation);
            self.recent.truncate(RECENT_LIMIT);
        }
    }

    pub fn add_unclaimed(&mut self, operation: &Operation) {
        self.unclaimed.retain(|other| other.id != operation.id);
        self.unclaimed.push(operation.clone());
        self.unclaimed.sort_by_key(|operation| operation.ended);
        keep_last(&mut self.unclaimed, RECENT_LIMIT);
    }

    /// Keeps the newest failure of each subject, and beside it any failure to create that subject.
    pub fn add_failure(&mut self, failure: &Operation, noticed: Timestamp) {
        let is_alike = |Failure { operation: other, .. }: &Failure| {
            other.subject == failure.subject && other.creates_subject() == failure.creates_subject()
        };
        if self
            .failures
            .iter()
            .any(|other| is_alike(other) && (other.operation.ended > failure.ended || other.operation.id == failure.id))
        {
            return;
        }
        self.failures.retain(|other| !is_alike(other));
        self.failures.push(Failure { operation: failure.clone(), noticed });
        keep_last(&mut self.failures, FAILURE_LIMIT);
        keep_last(&mut self.outlived, FAILURE_LIMIT - self.failures.len());
    }

    /// Keeps the newest cleared failure of each subject, for as long as a wait can last.
    pub fn add_outlived(&mut self, cleared: Vec<Failure>, now: Timestamp) {
        for Failure { operation, .. } in cleared {
            self.outlived.retain(|other| other.subject != operation.subject || other.ended > operation.ended);
            self.outlived.push(operation);
        }
        self.outlived.retain(|operation| operation.ended > Some(now - OUTLIVED_KEPT));
    }

    /// Every failure that is still known, cleared or not, beginning with the latest.
    pub fn known_failures(&self) -> impl Iterator<Item = &Operation> {
        let standing = self.failures.iter().map(|failure| &failure.operation);
        self.last_failure.as_deref().into_iter().chain(standing).chain(&self.outlived)
    }

    /// Keeps the latest success and the latest failure, even of what is otherwise history.
    pub fn note_outcome(&mut self, operation: &Operation, ended: Timestamp) {
        let is_latest_failure = self.last_failure.as_ref().is_none_or(|last| last.ended < operation.ended);
        match operation.outcome {
            Outcome::Succeeded => self.last_success = self.last_success.max(Some((operation.time(), ended))),
            Outcome::Failed if is_latest_failure => self.last_failure = Some(Box::new(operation.clone())),
            _ => {}
        }
    }

    /// Has the quiet window count from no earlier than `from`, because of something on `subject`.
    pub fn restart_window(&mut self, subject: Option<&str>, from: Timestamp) {
        self.last_end = self.last_end.max(Some(from));
        let subject = subject.filter(|_| self.ends.len() < SUBJECT_LIMIT).unwrap_or_default();
        let end = self.ends.entry(subject.to_owned()).or_insert(from);
        *end = from.max(*end);
    }

    /// Notes when an operation ended, and whether it succeeded.
    pub fn add_end(&mut self, operation: &Operation, ended: Timestamp) {
        self.restart_window(operation.subject.as_deref(), ended);
        if operation.outcome != Outcome::Succeeded {
            return;
        }
        let subject = operation.subject.as_deref().unwrap_or_default();
        keep_latest(&mut self.successes, subject, ended, SUBJECT_LIMIT);
        keep_latest(&mut self.success_starts, subject, operation.time(), REPAIR_LIMIT);
    }

    /// A success that was known only by its end was taken to have begun then, at `assumed`, and so may pass for a repair.
    pub fn correct_start(&mut self, success: &Operation, assumed: Timestamp) {
        let successes =
            self.recent.iter().map(Arc::as_ref).chain([success]).filter(|known| known.outcome == Outcome::Succeeded);
        if self.last_success.is_some_and(|(started, _)| started == assumed) {
            self.last_success = successes.clone().filter_map(|known| Some((known.time(), known.ended?))).max();
        }
        let start = self.success_starts.get_mut(success.subject.as_deref().unwrap_or_default());
        if let Some(start) = start.filter(|start| **start == assumed) {
            let on_its_subject = successes.filter(|known| known.subject == success.subject);
            *start = on_its_subject.map(Operation::time).max().unwrap_or(assumed);
        }
    }

    /// Like `last_success`, among the subjects that count.
    pub fn last_success_among(&self, counts: impl Fn(Option<&str>) -> bool) -> Option<(Timestamp, Timestamp)> {
        let counted =
            self.successes.iter().filter(|(subject, _)| counts(Some(subject.as_str()).filter(|s| !s.is_empty())));
        let spans = counted.filter_map(|(subject, ended)| {
            // An earlier release keeps only the start of the very last.
            let last = self.last_success.filter(|(_, last_ended)| last_ended == ended).map(|(started, _)| started);
            Some((self.success_starts.get(subject).copied().max(last)?, *ended))
        });
        spans.max()
    }

    /// Whether an operation has succeeded since `failure`: on the same subject, if that was a create.
    pub fn has_success_after(&self, failure: &Operation) -> bool {
        let failed_subject = failure.subject.as_deref().unwrap_or_default();
        self.successes
            .iter()
            .any(|(subject, at)| Some(*at) > failure.ended && (subject == failed_subject || !failure.creates_subject()))
    }

    /// Drops the operations of a namesake that came before.
    pub fn forget(&mut self, is_predecessors: impl Fn(&Operation) -> bool) {
        self.open.retain(|open| !is_predecessors(&open.operation));
        self.recent.retain(|operation| !is_predecessors(operation));
        self.failures.retain(|failure| !is_predecessors(&failure.operation));
    }
}

fn keep_last<T>(items: &mut Vec<T>, limit: usize) {
    items.drain(..items.len().saturating_sub(limit));
}

/// Moves a subject's time forward. Beyond `limit` subjects, those with the oldest time go.
fn keep_latest(times: &mut BTreeMap<String, Timestamp>, subject: &str, time: Timestamp, limit: usize) {
    let latest = times.entry(subject.to_owned()).or_insert(time);
    *latest = time.max(*latest);
    if times.len() > limit {
        let oldest = times.values().min().copied();
        times.retain(|_, at| Some(*at) != oldest);
    }
}
