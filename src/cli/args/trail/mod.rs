//! The flags that `history` and `report` share: which rows, and whose trail.

mod filters;
mod source;

pub use filters::FilterArgs;
pub use source::{TrailArgs, import_files};
