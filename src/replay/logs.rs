//! The operations in a set of exports, held compactly: logs come newest first, so all must be read before any is played.

use std::{
    collections::{BTreeMap, HashSet},
    io::Read,
    sync::Arc,
};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::tally::Tally;
use crate::{
    intake::{Detail, read_export},
    model::{Operation, OperationError, Outcome, Source, Target, TrailRow},
    policy::Policy,
};

/// What one entry says of one operation. Reports sort in the order of play.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Report {
    pub time: Timestamp,
    pub id: Box<str>,
    outcome: Outcome,
    started: Option<Timestamp>,
    ended: Option<Timestamp>,
    work: Arc<Work>,
    error: Option<Box<OperationError>>,
    /// No later report is about this operation.
    pub is_final: bool,
}

/// The texts that many reports share.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Work {
    kind: Option<String>,
    subject: Option<String>,
    actor: Option<String>,
}

impl Report {
    fn new(time: Timestamp, operation: Operation, works: &mut HashSet<Arc<Work>>) -> Self {
        let Operation { id, kind, subject, actor, started, ended, outcome, error, .. } = operation;
        let work = Work { kind, subject, actor };
        let work = works.get(&work).cloned().unwrap_or_else(|| {
            let work = Arc::new(work);
            works.insert(Arc::clone(&work));
            work
        });
        // A fresh copy lies beside the other reports, and not among the scraps of a parse.
        let (id, error) = (id.as_str().into(), error.map(Box::new));
        Self { time, id, outcome, started, ended, work, error, is_final: false }
    }

    pub fn row(&self, target: &Target) -> TrailRow {
        let operation = Operation {
            id: self.id.to_string(),
            target: target.clone(),
            kind: self.work.kind.clone(),
            subject: self.work.subject.clone(),
            actor: self.work.actor.clone(),
            started: self.started,
            ended: self.ended,
            outcome: self.outcome,
            error: self.error.as_deref().cloned(),
        };
        TrailRow::new(operation, Source::Log)
    }
}

/// Every target's reports, in order and without repeats.
#[derive(Debug)]
pub struct Logs {
    pub(super) reports: BTreeMap<Target, Vec<Report>>,
    /// What was read to get them.
    pub tally: Tally,
}

impl Logs {
    fn new(gathered: BTreeMap<Target, Vec<Report>>, mut tally: Tally, policy: &Policy) -> Self {
        let mut reports = BTreeMap::<Target, Vec<Report>>::new();
        for (target, mut found) in gathered {
            let id = tally.ids_by_number.get(target.project());
            let target = id.and_then(|id| target.in_project(id).ok()).unwrap_or(target);
            if policy.for_target(&target).ignore {
                tally.skip("ignored by the policy", found.len());
            } else if let Some(others) = reports.get_mut(&target) {
                others.append(&mut found);
            } else {
                reports.insert(target, found);
            }
        }
        for reports in reports.values_mut() {
            let count = reports.len();
            reports.sort_unstable();
            reports.dedup();
            tally.skip("repeated", count - reports.len());
            let mut later = HashSet::new();
            for Report { id, is_final, .. } in reports.iter_mut().rev() {
                *is_final = later.insert(&**id);
            }
        }
        Self { reports, tally }
    }

    /// The times of the first and the last report.
    pub(super) fn span(&self) -> Option<(Timestamp, Timestamp)> {
        let first = self.reports.values().filter_map(|reports| reports.first()).map(|report| report.time).min()?;
        let last = self.reports.values().filter_map(|reports| reports.last()).map(|report| report.time).max()?;
        Some((first, last))
    }
}

/// Reads each named file to its end, and leaves out the targets that `policy` ignores. The order of entries does not matter.
pub fn load<R: Read + Send>(files: impl IntoIterator<Item = (String, R)>, policy: &Policy) -> Result<Logs> {
    let (mut tally, mut works) = (Tally::default(), HashSet::new());
    let mut gathered = BTreeMap::<Target, Vec<Report>>::new();
    for (name, file) in files {
        let read = read_export(file, Detail::Outline, |line, reading| {
            if let Some((time, TrailRow { operation, .. })) = tally.count(&name, line, reading) {
                gathered.entry(operation.target.clone()).or_default().push(Report::new(time, operation, &mut works));
            }
            anyhow::Ok(())
        });
        read.with_context(|| format!("cannot replay {name}"))?;
    }
    Ok(Logs::new(gathered, tally, policy))
}
