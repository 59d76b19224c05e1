//! What can change the facts, and in what circumstances.

use jiff::{SignedDuration, Timestamp};

use crate::{
    model::{Disruption, Mute, Read, TrailRow},
    policy::{Receiver, TargetPolicy},
    rules::outbox::OutboxInput,
};

const LARGEST_LAG: SignedDuration = SignedDuration::from_mins(10);

/// Something that may change a record.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// A log entry or cluster notification about an operation.
    Operation(Box<TrailRow>),
    /// A notification that a Pod disruption budget has met a drain, and its time.
    Disruption(Box<Disruption>, Timestamp),
    /// A read of Google's API.
    Read(Box<Read>),
    /// A reason to look at a known target soon.
    Prompt,
    /// The same, for a target that Google has listed and that may be new to us.
    Discover,
    /// A timer has fired, early or on time.
    Timer {
        /// Which one.
        generation: u64,
    },
    /// Notices have been published.
    Published {
        /// The last one's sequence.
        through: u64,
    },
    /// Publishing has failed.
    PublishFailed,
    /// Someone mutes the target.
    Mute(Mute),
    /// Someone ends that mute.
    Unmute {
        /// Who, if that is known.
        by: Option<String>,
    },
    /// Something has happened to a page or a stored wait.
    Outbox(Box<OutboxInput>),
    /// A timer's read is still under way, and must not keep the next timer from being set for the outbox.
    SlowRead {
        /// Which timer.
        generation: u64,
    },
    /// A timer has fired for a target that is no longer tracked. From now on only its outbox sets one.
    Untracked {
        /// Which timer.
        generation: u64,
    },
}

impl Input {
    /// The ids of the stored rows that it needs in its trail.
    pub fn row_ids(&self) -> Vec<String> {
        match self {
            Self::Operation(report) => vec![report.operation.id.clone()],
            Self::Disruption(disruption, _) => disruption.operation.iter().cloned().collect(),
            Self::Read(read) => {
                let Ok(observation) = &read.result else { return Vec::new() };
                let listed = observation.operations.iter().map(|observed| &observed.row.operation.id);
                listed.chain(&observation.vanished).cloned().collect()
            }
            _ => Vec::new(),
        }
    }
}

/// What evidence there is for a target's project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    /// Events alone, however old.
    EventsOnly,
    /// Events, and reads of Google's API.
    Verified {
        /// When we began to watch the project.
        since: Timestamp,
        /// Set for a command without a server, which begins to watch only after the operation that it is asked about.
        /// A create that failed this long before its first read still counts.
        hindsight: Option<SignedDuration>,
    },
}

/// The circumstances of a step.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    /// The target's policy.
    pub policy: &'a TargetPolicy,
    /// Who is paged. None are, unless this is a service.
    pub receivers: &'a [Receiver],
    /// What evidence there is.
    pub watch: Watch,
    /// The time.
    pub now: Timestamp,
}

impl Context<'_> {
    pub(super) fn watched_since(&self) -> Option<Timestamp> {
        match self.watch {
            Watch::EventsOnly => None,
            Watch::Verified { since, .. } => Some(since),
        }
    }

    pub(super) fn verifies(&self) -> bool {
        self.watch != Watch::EventsOnly
    }

    /// Whether Google's clock can have reached `moment`. Ours may be behind until Google has answered a read.
    pub(super) fn may_have_passed(&self, moment: Timestamp) -> bool {
        moment <= self.now + if self.verifies() { LARGEST_LAG } else { SignedDuration::ZERO }
    }

    /// A time that Google gave, or else now: whatever it dates has happened.
    pub(super) fn dated(&self, moment: Option<Timestamp>) -> Timestamp {
        moment.filter(|moment| self.may_have_passed(*moment)).unwrap_or(self.now)
    }
}
