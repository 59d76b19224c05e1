//! When the trail is complete, in words, so that an empty month is not read as a month without changes.

use jiff::Timestamp;

use super::words::moment;
use crate::engine::{Coverage, TrailFilter};

/// A sentence or two for each project that the filter concerns.
pub fn notes(coverage: &[Coverage], filter: &TrailFilter) -> Vec<String> {
    let named = filter.named_projects();
    if coverage.is_empty() && named.is_empty() {
        return vec!["The trail covers no project yet.".to_owned()];
    }
    let unknown = named.into_iter().filter(|id| coverage.iter().all(|covered| covered.project != *id));
    let unknown = unknown.map(|id| format!("The trail does not cover {id} at all."));
    coverage
        .iter()
        .map(|covered| extent(covered) + warning(covered, filter.since, filter.until))
        .chain(unknown)
        .collect()
}

pub fn extent(Coverage { project, since, until, .. }: &Coverage) -> String {
    let end = until.map(|until| format!(" and ended {}", moment(until))).unwrap_or_default();
    format!("Coverage of {project} began {}{end}.", moment(*since))
}

fn warning(covered: &Coverage, since: Option<Timestamp>, until: Option<Timestamp>) -> &'static str {
    if covered.includes(since.unwrap_or(Timestamp::MIN), until.unwrap_or(Timestamp::MAX)) {
        ""
    } else if covered.until.is_some() {
        " Changes at other times may be missing."
    } else if until.is_some_and(|until| until <= covered.since) {
        " The whole range is before that, so changes in it may be missing."
    } else {
        " Changes before that may be missing."
    }
}
