//! When a target's stored waits are next judged, and when each that has ended is next called back.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    attempt::{Attempt, Lease, Setback},
    stored_wait::{Callback, Stage, StoredWait},
};
use crate::policy::TargetPolicy;

/// The most waits of one target that are open or still to be called back.
pub const WAIT_LIMIT: usize = 100;

/// The longest that a look may take: 90 seconds each for Google's API and Kubernetes, and a commit.
pub const LOOK_LIMIT: SignedDuration = SignedDuration::from_secs(190);

/// A look's first lease is short, so that a crash delays little. If that runs out, reads may be slow, and the next is long.
const SHORT_LEASE: SignedDuration = SignedDuration::from_secs(10);
const LONG_LEASE: SignedDuration = SignedDuration::from_secs(205);

/// A target's stored waits, by id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waits {
    open: Option<OpenWaits>,
    ended: BTreeMap<String, Attempt>,
}

/// One look serves them all, so that they share a read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct OpenWaits {
    /// Never empty.
    deadlines: BTreeMap<String, Timestamp>,
    look: Attempt,
    looks: u32,
    /// The target changed while the look was held, perhaps too late for it to see.
    is_stirred: bool,
}

impl Waits {
    /// Whether it has this wait, open or ended.
    pub fn holds(&self, id: &str) -> bool {
        self.is_open(id) || self.ended.contains_key(id)
    }

    /// The ids of the open waits, if this lease is to judge them.
    pub fn to_judge(&self, lease: Lease) -> Option<impl Iterator<Item = &String>> {
        self.open.as_ref().filter(|open| open.look.is_held_by(lease)).map(|open| open.deadlines.keys())
    }

    /// The next try of each callback.
    pub fn callbacks(&self) -> impl Iterator<Item = (&String, &Attempt)> {
        self.ended.iter()
    }

    /// The next try of one wait's callback.
    pub fn callback(&self, id: &str) -> Option<&Attempt> {
        self.ended.get(id)
    }

    pub(super) fn has_room(&self) -> bool {
        self.open.as_ref().map_or(0, |open| open.deadlines.len()) + self.ended.len() < WAIT_LIMIT
    }

    pub(super) fn is_calling_back(&self, lease: Lease, id: &str) -> bool {
        self.callback(id).is_some_and(|attempt| attempt.is_held_by(lease))
    }

    fn is_open(&self, id: &str) -> bool {
        self.open.as_ref().is_some_and(|open| open.deadlines.contains_key(id))
    }

    pub(super) fn next_due(&self) -> Option<Timestamp> {
        self.open.iter().map(|open| &open.look).chain(self.ended.values()).map(|attempt| attempt.due).min()
    }

    /// Follows a wait that is being written.
    pub(super) fn file(&mut self, wait: &StoredWait, policy: &TargetPolicy, now: Timestamp) {
        match wait.stage {
            Stage::Waiting(_) if self.is_open(&wait.id) => {}
            Stage::Waiting(_) => {
                let due = wait.deadline.min(now + policy.recheck);
                let first = || OpenWaits { deadlines: [].into(), look: Attempt::at(due), looks: 1, is_stirred: false };
                let open = self.open.get_or_insert_with(first);
                open.deadlines.insert(wait.id.clone(), wait.deadline);
                open.look_by(due);
            }
            Stage::Ended(_, Callback::Pending) => {
                self.forget(&wait.id);
                self.ended.insert(wait.id.clone(), Attempt::at(now));
            }
            Stage::Ended(..) | Stage::Cancelled => self.forget(&wait.id),
        }
    }

    pub(super) fn forget(&mut self, id: &str) {
        self.ended.remove(id);
        self.open.take_if(|open| {
            open.deadlines.remove(id);
            open.deadlines.is_empty()
        });
    }

    /// The target has changed in a way that may end a wait.
    pub(in crate::rules) fn stir(&mut self, now: Timestamp) {
        self.open.iter_mut().for_each(|open| open.look_by(now));
    }

    pub(super) fn take_due(&mut self, lease: Lease, now: Timestamp) {
        if let Some(OpenWaits { look, .. }) = &mut self.open {
            look.take_if_due(lease, if look.is_held() { LONG_LEASE } else { SHORT_LEASE }, now);
        }
        self.ended.values_mut().for_each(|attempt| attempt.take_to_send(lease, now));
    }

    /// Files the waits that a look has `changed`, and gives those of them that count.
    pub(super) fn note_look(
        &mut self,
        lease: Lease,
        mut changed: Vec<StoredWait>,
        policy: &TargetPolicy,
        now: Timestamp,
    ) -> Vec<StoredWait> {
        // A later look may have stored more memory than this one began with.
        let is_latest = self.to_judge(lease).is_some();
        changed.retain(|wait| self.is_open(&wait.id) && (is_latest || !matches!(wait.stage, Stage::Waiting(_))));
        changed.iter().for_each(|wait| self.file(wait, policy, now));
        if let Some(open) = self.open.as_mut().filter(|_| is_latest) {
            // With no change in the target, they are judged as often as a wait without a server would be.
            open.looks = open.looks.saturating_add(1);
            let poll = if std::mem::take(&mut open.is_stirred) { now } else { now + policy.backoff(open.looks) };
            open.look = Attempt::at(open.deadlines.values().copied().fold(poll, Timestamp::min));
        }
        changed
    }

    pub(super) fn note_setback(&mut self, lease: Lease, id: &str, setback: &Setback, now: Timestamp) {
        if let Some(attempt) = self.ended.get_mut(id).filter(|attempt| attempt.is_held_by(lease)) {
            attempt.put_off(lease, setback, now);
        }
    }
}

impl OpenWaits {
    fn look_by(&mut self, due: Timestamp) {
        if self.look.is_held() {
            self.is_stirred = true;
        } else {
            self.look.due = self.look.due.min(due);
        }
    }
}
