//! Doing one thing until it works, on one instance at a time.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::model::clip;

/// The longest that a receiver may take to answer.
pub const SEND_LIMIT: SignedDuration = SignedDuration::from_secs(10);

/// Room for a commit, for one's turn at the receiver, and for its answer.
const SEND_LEASE: SignedDuration = SignedDuration::from_secs(20);

const SHORTEST_PAUSE: SignedDuration = SignedDuration::from_secs(1);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(5);

/// A record may hold two hundred of these.
const WHY_LIMIT: usize = 120;

/// Names one instance's hold on some work. Any number will do that no other instance picks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease(pub u64);

/// The next try at something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    /// When it is to be made or, while it is held, when the lease runs out.
    pub due: Timestamp,
    /// How the earlier tries failed, if there were any.
    pub failure: Option<DeliveryFailure>,
    lease: Option<Lease>,
}

/// A run of failed tries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeliveryFailure {
    /// When the first failed.
    pub since: Timestamp,
    /// Why the last did. It holds no secret.
    pub why: String,
}

/// One failed try, after which another may work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setback {
    /// For people. It must hold no secret.
    pub why: String,
    /// The receiver has asked to be left alone until then.
    pub not_before: Option<Timestamp>,
}

impl Setback {
    /// One that names no time.
    pub fn new(why: impl Into<String>) -> Self {
        Self { why: why.into(), not_before: None }
    }
}

impl DeliveryFailure {
    pub(super) fn new(since: Timestamp, why: &str) -> Self {
        Self { since, why: clip(why, WHY_LIMIT) }
    }
}

impl Attempt {
    pub(super) fn at(due: Timestamp) -> Self {
        Self { due, failure: None, lease: None }
    }

    /// Whether no other lease has taken its place. It may still have run out.
    pub fn is_held_by(&self, lease: Lease) -> bool {
        self.lease == Some(lease)
    }

    /// Whether the tries have been failing for this long.
    pub fn has_failed_for(&self, length: SignedDuration, now: Timestamp) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.since + length <= now)
    }

    pub(super) fn is_held(&self) -> bool {
        self.lease.is_some()
    }

    /// A first request is due at once, whatever the clock said of the instance that asked for it.
    pub(super) fn take_to_send(&mut self, lease: Lease, now: Timestamp) {
        if self.lease.is_none() && self.failure.is_none() {
            self.due = now;
        }
        self.take_if_due(lease, SEND_LEASE, now);
    }

    pub(super) fn take_if_due(&mut self, lease: Lease, length: SignedDuration, now: Timestamp) {
        if self.due <= now {
            (self.due, self.lease) = (now + length, Some(lease));
        }
    }

    /// Pauses for half as long as it has been failing. The lease is random, and so spreads the targets of one outage.
    pub(super) fn put_off(&mut self, Lease(random): Lease, setback: &Setback, now: Timestamp) {
        let since = self.failure.as_ref().map_or(now, |failure| failure.since);
        let pause = (now.duration_since(since) / 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let jitter = pause * i32::from(random as u8) / 1_024;
        let due = setback.not_before.unwrap_or(now).max(now + pause) + jitter;
        *self = Self { due, failure: Some(DeliveryFailure::new(since, &setback.why)), lease: None };
    }
}
