//! Everything that is stored about one target: its facts, what has been said of it, and its timer.

mod format;
mod step;

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub use self::{
    format::{FORMAT, from_stored},
    step::{Effects, step},
};
use super::{
    announcements::Announced,
    assess::{Assessment, assess},
    facts::{Facts, Outage, PoolFacts},
    outbox::Outbox,
};
use crate::{
    model::{Observation, Operation, Phase, Problem, ReadStart, Status, Target, Timer, TimerSlot},
    policy::TargetPolicy,
};

/// GKE lists up to 5,000 operations. One commit takes this many finished ones, newest first.
const FINISHED_LIMIT: usize = 400;

/// Allows for a list that lags and for clocks that differ.
const RELIST_MARGIN: SignedDuration = SignedDuration::from_mins(5);

/// One target, as a store holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Counts commits. Every commit must differ from the last, since Firestore does not fence a write that changes nothing.
    pub revision: u64,
    /// What is known.
    pub facts: Facts,
    /// Notices up to this number have been published.
    pub published_through: u64,
    /// When the rules next need a look.
    pub next_check: Option<Timestamp>,
    /// What it owes to receivers and stored waits.
    #[serde(default, skip_serializing_if = "Outbox::is_empty")]
    pub outbox: Outbox,
    pub(super) said: Announced,
    pub(super) assessed_at: Timestamp,
    pub(super) timer: TimerSlot,
    /// When to try publishing again, after a failure.
    pub(super) republish_at: Option<Timestamp>,
}

impl Record {
    /// A record of a target that nothing is known about.
    pub fn new(target: Target, now: Timestamp) -> Self {
        Self {
            revision: 0,
            facts: Facts::new(target),
            published_through: 0,
            next_check: None,
            outbox: Outbox::default(),
            said: Announced { since: now, ..Announced::default() },
            assessed_at: now,
            timer: TimerSlot::default(),
            republish_at: None,
        }
    }

    /// Whose record this is.
    pub fn target(&self) -> &Target {
        &self.facts.target
    }

    /// Where the target stands. A record that only a stored wait has made is at rest, so that sweeps pass it by.
    pub fn phase(&self) -> Phase {
        if self.is_blank() && self.revision > 0 { Phase::Deleted } else { self.said.phase() }
    }

    /// The number of the last notice.
    pub fn sequence(&self) -> u64 {
        self.said.sequence
    }

    /// Why it is stuck, newest first.
    pub fn problems(&self) -> &[Problem] {
        &self.said.problems
    }

    /// The assessment that its phase rests on.
    pub fn assessment<'a>(&'a self, policy: &'a TargetPolicy) -> Assessment<'a> {
        assess(&self.facts, policy, self.assessed_at)
    }

    /// The target as it stands.
    pub fn status(&self, policy: &TargetPolicy, now: Timestamp) -> Status {
        Status {
            state: self.said.state(&self.facts, policy, now),
            waiting_for: self.said.waiting_for.clone(),
            next_check: self.next_check,
            quiet_seconds: policy.quiet.as_secs_f64(),
            pools: self.facts.pools().map(PoolFacts::status).collect(),
        }
    }

    /// Nothing has shown that the target ever existed. No list or status shows such a record.
    pub fn is_blank(&self) -> bool {
        self.facts.is_blank()
    }

    /// A blank record is stored only once it has had a stored wait, so that a mistyped name leaves no trace.
    pub fn is_worth_storing(&self) -> bool {
        !self.is_blank() || self.revision > 0 || !self.outbox.is_empty()
    }

    /// The timer that must exist for this record.
    pub fn timer(&self) -> Option<Timer> {
        self.timer.current()
    }

    /// Whether some notices have been committed but not published.
    pub fn has_unsent(&self) -> bool {
        self.published_through < self.sequence()
    }

    /// When to try publishing again, after a failure. The record's timer is due by then.
    pub fn republish_at(&self) -> Option<Timestamp> {
        self.republish_at
    }

    /// The operations that a read must account for, by name if they are not listed.
    pub fn open_operations(&self) -> Vec<String> {
        self.facts.operations.open.iter().map(|open| open.operation.id.clone()).collect()
    }

    /// Whether the read that began at `start`, or one that began after it, has been applied with nothing overtaking it.
    /// It compares fences, not clocks, so it holds between instances.
    pub fn was_read_since(&self, start: ReadStart) -> bool {
        self.facts.reads.sound.is_some_and(|sound| sound == start || sound.fence > start.fence)
    }

    /// When the last read began, whatever came of it.
    pub fn last_read_began(&self) -> Option<Timestamp> {
        self.facts.reads.last
    }

    /// How reads are failing, if the last one did.
    pub fn outage(&self) -> Option<&Outage> {
        self.facts.reads.outage.as_ref()
    }

    /// Google's id for the target, once it has been read.
    pub fn uid(&self) -> Option<&str> {
        self.facts.identity.uid.as_deref()
    }

    /// Drops the finished operations that earlier reads have dealt with, so that their rows need not be loaded.
    pub fn trim(&self, observation: &mut Observation) {
        let is_identified = self.facts.identity.uid.is_some();
        let dealt_with = self.facts.reads.complete_at.filter(|_| is_identified).map(|at| at - RELIST_MARGIN);
        let open = self.open_operations();
        let mut room = FINISHED_LIMIT;
        observation.operations.sort_by_key(|observed| Reverse(observed.row.operation.ended));
        observation.operations.retain(|observed| {
            let Operation { id, ended, .. } = &observed.row.operation;
            let is_news = *ended >= dealt_with && room > 0;
            room -= usize::from(is_news && ended.is_some());
            is_news || ended.is_none() || open.contains(id)
        });
    }
}
