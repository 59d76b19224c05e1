//! What commands print.

pub mod coverage;
pub mod spreadsheet;
mod terminal;
pub mod words;

pub use terminal::*;
