//! Exported logs run through the rules in virtual time, to show what allclear would have said; or taken into the trail.

mod fit;
mod import;
mod logs;
mod report;
mod tally;
mod timeline;

pub use import::{ImportOptions, ImportSummary, Importer};
pub use logs::{Logs, load};
pub use report::{write_notices, write_report, write_tally};
pub use tally::Tally;
