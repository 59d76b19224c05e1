//! What becomes of the entries of some exports, apart from the operations that they report.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{
    intake::Reading,
    model::{Fact, TrailRow},
};

/// How many entries were read, and why some were not used.
#[derive(Debug, Default)]
pub struct Tally {
    /// All of them.
    pub entries: usize,
    /// By reason.
    pub skipped: BTreeMap<&'static str, usize>,
    /// The place and the fault of the first unusable entry.
    pub first_unusable: Option<String>,
    /// The projects whose numbers have been given beside their ids.
    pub(super) ids_by_number: BTreeMap<String, String>,
}

impl Tally {
    /// Counts an entry, and gives its time and its row if it reports an operation.
    pub(super) fn count(&mut self, file: &str, line: usize, reading: Reading) -> Option<(Timestamp, TrailRow)> {
        self.entries += 1;
        let why = match reading {
            Reading::Signal(mut signal) => {
                if let Some(number) = signal.project_number.take() {
                    self.ids_by_number.entry(number).or_insert_with(|| signal.project().to_owned());
                }
                match signal.fact {
                    Fact::Operation(row) => return Some((signal.time, *row)),
                    _ => "background activity",
                }
            }
            Reading::Irrelevant(why) => why,
            Reading::Unusable { reason, .. } => {
                self.first_unusable.get_or_insert_with(|| format!("{file}, line {line}: {reason}"));
                "unusable"
            }
        };
        self.skip(why, 1);
        None
    }

    pub(super) fn skip(&mut self, why: &'static str, count: usize) {
        if count > 0 {
            *self.skipped.entry(why).or_default() += count;
        }
    }
}
