//! What a target still owes to receivers and to stored waits. It is part of the record, so it is committed with the
//! notices that it follows from, and the record's one timer covers it.

mod attempt;
mod pages;
mod stored_wait;
mod waits;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::{
    attempt::{Attempt, DeliveryFailure, Lease, SEND_LIMIT, Setback},
    pages::{Backlog, PageOutcome, Pages, Reported, next_page},
    stored_wait::{Callback, Ending, Stage, StoredWait},
    waits::{LOOK_LIMIT, WAIT_LIMIT, Waits},
};
use crate::{model::earliest, policy::TargetPolicy};

/// Pages and callbacks that are still to be sent, and the waits that will lead to more.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outbox {
    /// For the policy's receivers.
    pub pages: Pages,
    /// For callers who are to be called back.
    pub waits: Waits,
}

/// Something that changes an outbox. The result of a request counts only while its lease does.
#[derive(Clone, Debug, PartialEq)]
pub enum OutboxInput {
    /// One instance takes all the work that is due, so that no other does it at the same time.
    Take(Lease),
    /// The named receiver's backlog has been worked on.
    Paged(Lease, String, PageOutcome),
    /// A wait is to be stored, if there is room.
    WaitBegan(StoredWait),
    /// The open waits have been judged. These are the ones that have ended, or have more to remember.
    /// The first verdict stands, under whichever lease it was reached.
    Looked(Lease, Vec<StoredWait>),
    /// This wait's callback needs no more tries.
    CalledBack(Lease, StoredWait),
    /// The callback of the wait with this id must be tried again.
    CallbackFailed(Lease, String, Setback),
    /// This wait is no longer wanted.
    WaitCancelled(StoredWait),
    /// The store lacks the wait with this id, as after a partial restore.
    WaitLost(String),
}

impl Outbox {
    /// Whether it holds nothing at all.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// When its next work is due, or its next lease runs out.
    pub fn next_due(&self) -> Option<Timestamp> {
        earliest(self.pages.next_due(), self.waits.next_due())
    }

    /// Gives the waits that must be written in the same commit. `sequence` is that of the target's last notice.
    pub(super) fn update(
        &mut self,
        input: OutboxInput,
        sequence: u64,
        policy: &TargetPolicy,
        now: Timestamp,
    ) -> Vec<StoredWait> {
        let Self { pages, waits } = self;
        match input {
            OutboxInput::Take(lease) => {
                pages.take_due(lease, now);
                waits.take_due(lease, now);
            }
            OutboxInput::Paged(lease, name, outcome) => pages.note(lease, &name, &outcome, sequence, now),
            OutboxInput::CallbackFailed(lease, id, setback) => waits.note_setback(lease, &id, &setback, now),
            OutboxInput::WaitLost(id) => waits.forget(&id),
            OutboxInput::Looked(lease, changed) => return waits.note_look(lease, changed, policy, now),
            OutboxInput::WaitBegan(_) if !waits.has_room() => {}
            OutboxInput::CalledBack(lease, wait) if !waits.is_calling_back(lease, &wait.id) => {}
            OutboxInput::WaitBegan(wait) | OutboxInput::CalledBack(_, wait) | OutboxInput::WaitCancelled(wait) => {
                waits.file(&wait, policy, now);
                return vec![wait];
            }
        }
        Vec::new()
    }
}
