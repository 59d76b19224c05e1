//! All that one wait knows. It is plain data, and a waiter's options never alter the record.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    model::{Operation, Outcome, ReadFailure, WaitOptions},
    rules::facts::Facts,
};

/// One wait, with or without a server.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WaitState {
    /// What it asks.
    pub options: WaitOptions,
    /// What it cannot learn again.
    pub memory: WaitMemory,
    /// The facts rest on a read begun after this connection did.
    pub is_fresh: bool,
    /// The awaited operation, once it is known.
    pub operation: Option<Operation>,
    /// When Google was last asked for the awaited operation, and why that failed if it did.
    pub(super) asked: Option<(Timestamp, Option<ReadFailure>)>,
}

/// What a client is handed to send back, so that a reconnect continues the same wait.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitMemory {
    /// By Google's clock. Of two waits that differ in nothing else, the earlier must never end later.
    pub began: Option<Timestamp>,
    /// Which bearer of the name it first saw.
    pub(super) first_uid: Option<String>,
    /// When its reads of the target began to fail. A target without a record has nowhere else to keep that.
    pub(super) failing_since: Option<Timestamp>,
    /// When Google began to answer 404 for the awaited operation.
    pub(super) operation_missing_since: Option<Timestamp>,
    /// When reads of the awaited operation began to fail.
    pub(super) operation_failing_since: Option<Timestamp>,
}

impl WaitState {
    /// A wait that begins, or goes on from `memory`.
    pub fn new(options: WaitOptions, memory: WaitMemory) -> Self {
        Self { options, memory, ..Self::default() }
    }

    /// Remembers what later facts will no longer show. `is_fresh` says that they rest on a read begun after this connection did.
    pub fn observe(&mut self, facts: &Facts, is_fresh: bool) {
        self.is_fresh |= is_fresh;
        let memory = &mut self.memory;
        if self.is_fresh && facts.exists() && memory.first_uid.is_none() {
            memory.first_uid.clone_from(&facts.identity.uid);
        }
        memory.failing_since = facts.reads.outage.as_ref().map(|outage| memory.failing_since.unwrap_or(outage.until));
    }

    /// Takes Google's answer to a request for the awaited operation: whether it knows it, or why it did not say.
    pub fn observe_operation(&mut self, asked_at: Timestamp, is_known: Result<bool, ReadFailure>) {
        let memory = &mut self.memory;
        let run = |since: Option<Timestamp>, goes_on: bool| since.or(Some(asked_at)).filter(|_| goes_on);
        memory.operation_failing_since = run(memory.operation_failing_since, is_known.is_err());
        if let Ok(is_known) = is_known {
            memory.operation_missing_since = run(memory.operation_missing_since, !is_known);
        }
        self.asked = Some((asked_at, is_known.err()));
    }

    /// The id of the awaited operation, unless it is known to have ended.
    pub fn unfinished_operation(&self) -> Option<&String> {
        self.options
            .operation
            .as_ref()
            .filter(|_| self.operation.as_ref().is_none_or(|known| known.outcome == Outcome::Running))
    }

    /// Whether Google answers 404 for the awaited operation. Within a quiet window it is found again, or given up.
    pub(super) fn doubts_operation(&self, facts: &Facts) -> bool {
        self.unfinished_operation().is_some_and(|id| {
            let open = facts.operations.open.iter().find(|open| open.operation.id == *id);
            open.map_or(self.memory.operation_missing_since, |open| open.vanished_at).is_some()
        })
    }

    /// Whether a namesake has taken the place of the target that it first saw.
    pub(super) fn was_replaced(&self, facts: &Facts) -> bool {
        self.memory.first_uid.is_some() && self.memory.first_uid != facts.identity.uid
    }
}
