//! How allclear decides. Pure: time is passed in and decisions are handed back.
//!
//! | function | from | to |
//! | --- | --- | --- |
//! | `update` | an event or a read | facts. Only this one writes |
//! | [`assess`] | facts | the findings of every check |
//! | `announcements` | findings, and what was last said | a phase and notices |
//! | `wakeups` | findings | when to look next |
//! | [`answer`] | findings, and one wait | its verdict |
//!
//! [`step`] runs the first four on a stored [`Record`], and keeps its outbox of pages and callbacks.

mod announcements;
mod answer;
mod assess;
mod checks;
mod facts;
mod finding;
mod forecast;
mod outbox;
mod record;
mod sweep;
#[cfg(test)]
mod tests;
mod update;
mod wakeups;

pub use answer::{WaitMemory, WaitState, answer, explain};
pub use assess::{Assessment, assess};
pub use facts::{Facts, Outage};
pub use forecast::{Precedents, can_be_forecast, forecast};
pub use outbox::{
    Attempt, Backlog, Callback, DeliveryFailure, Ending, LOOK_LIMIT, Lease, OutboxInput, PageOutcome, Reported,
    SEND_LIMIT, Setback, Stage, StoredWait, WAIT_LIMIT, next_page,
};
pub use record::{Effects, FORMAT, Record, from_stored, step};
pub use sweep::{Appearance, ClusterOutline, GroupOutline, GroupOwners, Outline};
pub use update::{Context, Input, Watch};
