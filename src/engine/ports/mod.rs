//! What the engine needs from the world. `local` and `google` implement these.

mod clock;
mod courier;
mod filters;
mod imported;
mod outside;
mod page;
mod pager;
mod retention;
mod spell;
mod store;
mod store_error;

pub use clock::{Clock, Mark};
pub use courier::{Courier, Undelivered};
pub use filters::{RecordFilter, TrailFilter};
pub use imported::{Imported, Merged, Period};
pub use outside::{Cause, Observer, PortError, Publisher, Timers};
pub use page::{PAGE_LIMIT, Page, PageRequest, all_pages, pages};
pub use pager::{Listed, Pager, Position, row_key, sequence_rank};
pub use retention::Retention;
pub use spell::StuckSpell;
pub use store::{Commit, Export, Loaded, Project, Store, Unusable, Version, digest};
pub use store_error::StoreError;
