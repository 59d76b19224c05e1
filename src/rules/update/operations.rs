//! Taking reports of operations into the trail and the facts, in whatever order they come.

use jiff::Timestamp;

use super::change::Change;
use crate::{
    model::{Kind, Operation, Outcome, Pool, Progress, Source, TrailRow},
    rules::facts::{OpenOperation, Tracking},
};

/// Who reports an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reporter {
    Event,
    /// A read that may be older than what the facts hold.
    OvertakenRead,
    /// A read that is newer than everything the facts hold.
    SoundRead,
}

impl Change<'_> {
    /// Takes a log entry or a cluster notification.
    pub(super) fn take_event(&mut self, report: TrailRow) {
        if report.operation.outcome == Outcome::Rejected {
            self.trail.merge(report);
            return;
        }
        let is_logged = report.source == Source::Log;
        if self.merge(report, Reporter::Event, &[]) && is_logged {
            self.facts.last_event = Some(self.cx.now);
        }
        if self.facts.is_blank() {
            self.discover();
        }
    }

    /// Merges one report, and says whether its row changed. `pools` are those of the read that it came with.
    pub(super) fn merge(&mut self, report: TrailRow, reporter: Reporter, pools: &[Pool]) -> bool {
        let (reported_outcome, reported_end) = (report.operation.outcome, report.operation.ended);
        let known = self.trail.get(&report.operation.id).map(|row| &row.operation);
        let (before, known_time) = known.map(|known| (known.outcome, known.time())).unzip();
        let (row, is_changed) = self.trail.merge(report);
        if !is_changed && reporter == Reporter::Event {
            return false;
        }
        if self.is_auto_provisioning(&row, pools) {
            if self.concerns_this_bearer(&row.operation) {
                self.facts.operations.auto_provisioning.note(&row.operation, self.cx.now);
                self.needs_assessing = true;
            }
            return is_changed;
        }
        let TrailRow { operation, source, .. } = row;
        self.facts.operations.refresh(&operation);
        if let Some(assumed) = known_time.filter(|time| before == Some(Outcome::Succeeded) && *time > operation.time())
        {
            self.facts.operations.correct_start(&operation, assumed);
            self.needs_assessing = true;
        }

        // The row never reopens, but while the API says that an operation runs, there is no ready.
        let is_seen_running = reporter == Reporter::SoundRead && reported_outcome == Outcome::Running;
        self.follow_create(&operation, is_seen_running);
        if is_seen_running || operation.outcome == Outcome::Running {
            let tracking =
                if source == Source::Log && operation.ended.is_none() { Tracking::Logged } else { Tracking::Polled };
            self.hold_open(&operation, tracking, reporter, before.is_none());
        } else if reported_outcome != Outcome::Running {
            self.close(&operation, self.cx.dated(reported_end), before);
        }
        if is_changed && operation.deletes_target() && operation.outcome == Outcome::Succeeded {
            self.follow_delete(&operation);
        }
        is_changed
    }

    fn hold_open(&mut self, operation: &Operation, tracking: Tracking, reporter: Reporter, is_first_report: bool) {
        // It may run on a namesake that we have yet to see, and no list will show a group's operation again.
        let may_be_a_successors =
            self.facts.is_deleted() && self.cx.verifies() && self.facts.target.kind() == Kind::Mig;
        if !self.concerns_this_bearer(operation) && !may_be_a_successors {
            return;
        }
        let started = self.cx.dated(operation.started);
        let is_stale = self.cx.verifies() && reporter == Reporter::Event && self.is_history(started);
        let is_doubted = is_stale || may_be_a_successors;
        let is_work = match self.facts.operations.find_open(&operation.id) {
            Some(open) if open.tracking == Tracking::Doubted && is_doubted => return,
            Some(open) => std::mem::replace(&mut open.tracking, tracking) == Tracking::Doubted,
            None if reporter == Reporter::Event && !is_first_report => return,
            None => {
                self.facts.operations.add_open(OpenOperation {
                    operation: operation.clone(),
                    tracking: if is_doubted { Tracking::Doubted } else { tracking },
                    noticed: self.cx.now,
                    confirmed_at: None,
                    advanced_at: started,
                    progress: Progress::default(),
                    vms_arrived: 0,
                    soaking: false,
                    waits_on_purpose: false,
                    vanished_at: None,
                });
                self.outdate_reads();
                !is_doubted
            }
        };
        if is_work {
            self.count(operation, is_first_report);
        }
    }

    pub(super) fn close(&mut self, operation: &Operation, ended: Timestamp, before: Option<Outcome>) {
        self.facts.operations.drains.forget(operation);
        let was_open = self.facts.operations.take_open(&operation.id).map(|open| open.tracking);
        if was_open.is_some() {
            self.outdate_reads();
        }
        // A create that fails may leave nothing behind, and a later delete shows that someone has dealt with that.
        if self.concerns_this_bearer(operation) || operation.creates_target() || operation.deletes_target() {
            self.facts.operations.note_outcome(operation, ended);
        }
        if let Some(deletion) = self.facts.identity.deletion {
            // If it ran on a namesake that we have yet to see, that one's window counts from here.
            self.facts.operations.restart_window(None, ended);
            if ended > deletion.began && !operation.deletes_target() {
                self.facts.operations.add_unclaimed(operation);
            }
        }
        if was_open.is_none() && before == Some(operation.outcome) || !self.concerns_this_bearer(operation) {
            return;
        }
        let operations = &mut self.facts.operations;
        operations.add_end(operation, ended);
        let has_failed = operation.outcome == Outcome::Failed;
        // On events alone, a ready does not show that the subject of an earlier, failed create is sound.
        let is_unresolved = has_failed
            && !self.cx.verifies()
            && operation.creates_subject()
            && !operations.has_success_after(operation);
        let was_seen_running = was_open.is_some_and(|tracking| tracking != Tracking::Doubted);
        if self.is_history(ended) && !is_unresolved && !was_seen_running {
            return;
        }
        self.count(operation, before.is_none());
        if has_failed {
            self.facts.operations.add_failure(operation, self.cx.now);
        }
    }

    /// Whether the target has settled since `moment`, or that was before we watched.
    fn is_history(&self, moment: Timestamp) -> bool {
        Some(moment) <= self.facts.operations.settled_through || Some(moment) < self.cx.watched_since()
    }

    fn count(&mut self, operation: &Operation, is_first_report: bool) {
        self.note_work();
        self.facts.operations.add_recent(operation);
        if is_first_report {
            let at = self.cx.dated(Some(operation.time()));
            self.facts.operations.churn.count(operation, at, self.cx.policy.deadline.churn);
        }
    }
}
