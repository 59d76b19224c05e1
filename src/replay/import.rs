//! Exported logs into a store's trail. The rules never see them, so no phase changes and no notice is sent.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, hash_map::Entry},
    io::Read,
    mem,
};

use anyhow::{Context, Result};
use jiff::Timestamp;
use tokio::runtime::Handle;

use super::tally::Tally;
use crate::{
    engine::{Imported, Merged, Period, TrailReader},
    intake::{Detail, read_export},
    model::{Target, TrailRow, earliest, is_project_number},
};

/// Rows are written this many at a time. Most operations have both of their entries within so many.
const BATCH: usize = 10_000;

/// The most entries that wait for another to tie their project's number to its id.
const UNTIED_LIMIT: usize = 50_000;

const UNTIED: &str = "of a project known only by its number";

/// What the user knows of the export, and what they want of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct ImportOptions {
    /// The files together hold every entry from this moment.
    pub covers_since: Option<Timestamp>,
    /// They hold every entry up to this one.
    pub covers_until: Option<Timestamp>,
    /// Whether a project's number may stand for its id. In a lasting trail, that would split the project in two.
    pub keeps_numbers: bool,
}

/// What an import did.
#[derive(Debug, Default)]
pub struct ImportSummary {
    /// The entries that were read, and those that were skipped.
    pub tally: Tally,
    /// How many of the skipped ones are older than the retention period.
    pub too_old: usize,
    /// The rows that were written. One whose entries lie far apart is first added and then updated.
    pub merged: Merged,
    /// The targets of the entries that were not skipped.
    pub targets: BTreeSet<Target>,
    /// When the earliest of their operations began.
    pub first: Option<Timestamp>,
    /// All that has now been imported for the projects in the files.
    pub imports: Vec<Imported>,
}

/// An import under way. Its calls block, and its memory does not grow with the files.
pub struct Importer<'a> {
    trail: TrailReader<'a>,
    options: ImportOptions,
    runtime: Handle,
    batch: HashMap<(Target, String), TrailRow>,
    untied: Vec<Found>,
    files_read: usize,
    /// The times of the first and last audit entry, by project and file.
    spans: BTreeMap<String, BTreeMap<usize, (Timestamp, Timestamp)>>,
    summary: ImportSummary,
}

/// One entry about an operation.
struct Found {
    file: usize,
    time: Timestamp,
    row: TrailRow,
}

impl<'a> Importer<'a> {
    /// Begins an import into `trail`, which takes what its configuration tracks.
    pub fn new(trail: TrailReader<'a>, options: ImportOptions, runtime: Handle) -> Result<Self> {
        let (watched, imports) =
            runtime.block_on(async { tokio::try_join!(trail.store.projects(), trail.store.imports()) })?;
        let imported = imports.into_iter().filter_map(|imported| Some((imported.number?, imported.project)));
        let watched = watched.into_iter().filter_map(|project| Some((project.number?, project.id)));
        let tally = Tally { ids_by_number: imported.chain(watched).collect(), ..Tally::default() };
        Ok(Self {
            trail,
            options,
            runtime,
            batch: HashMap::new(),
            untied: Vec::new(),
            files_read: 0,
            spans: BTreeMap::new(),
            summary: ImportSummary { tally, ..ImportSummary::default() },
        })
    }

    /// Reads one file to its end.
    pub fn read(&mut self, name: &str, file: impl Read + Send) -> Result<()> {
        let read = read_export(file, Detail::Full, |line, reading| {
            let Some((time, row)) = self.summary.tally.count(name, line, reading) else { return Ok(()) };
            self.add_or_hold(Found { file: self.files_read, time, row })
        });
        self.files_read += 1;
        read.with_context(|| format!("cannot take in {name}"))
    }

    /// Writes the last rows and, only then, what the files cover.
    pub fn finish(mut self) -> Result<ImportSummary> {
        for found in mem::take(&mut self.untied) {
            if self.is_tied(&found) || self.options.keeps_numbers {
                self.add(found)?;
            } else {
                self.summary.tally.skip(UNTIED, 1);
            }
        }
        self.flush()?;
        let stored = self.runtime.block_on(self.trail.store.imports())?;
        for (project, spans) in &self.spans {
            let mut imported = stored.iter().find(|imported| imported.project == *project).cloned().unwrap_or_default();
            imported.project.clone_from(project);
            let mut numbers = self.summary.tally.ids_by_number.iter();
            imported.number = numbers.find(|(_, id)| *id == project).map(|(number, _)| number.clone());
            imported.add(self.periods(spans.values().copied().collect()));
            self.runtime.block_on(self.trail.store.save_import(&imported))?;
            self.summary.imports.push(imported);
        }
        Ok(self.summary)
    }

    fn add_or_hold(&mut self, found: Found) -> Result<()> {
        match (self.is_tied(&found), self.untied.len() < UNTIED_LIMIT) {
            (false, true) => self.untied.push(found),
            (false, false) if !self.options.keeps_numbers => self.summary.tally.skip(UNTIED, 1),
            _ => self.add(found)?,
        }
        Ok(())
    }

    fn is_tied(&self, found: &Found) -> bool {
        let project = found.row.operation.target.project();
        !is_project_number(project) || self.summary.tally.ids_by_number.contains_key(project)
    }

    fn add(&mut self, Found { file, time, mut row }: Found) -> Result<()> {
        let (config, target) = (self.trail.config, &mut row.operation.target);
        if let Some(id) = self.summary.tally.ids_by_number.get(target.project()) {
            *target = target.in_project(id)?;
        }
        if !config.watches(target.project()) {
            self.summary.tally.skip("not of a --project", 1);
            return Ok(());
        }
        // Only an audit entry has a method. An export of cluster notifications alone covers nothing.
        if row.method.is_some() {
            let span = self.spans.entry(target.project().to_owned()).or_default().entry(file).or_insert((time, time));
            *span = (span.0.min(time), span.1.max(time));
        }
        if !config.tracks(target) {
            self.summary.tally.skip("ignored by the policy", 1);
        } else if time <= self.trail.now - config.retention {
            self.summary.tally.skip("too old to be kept", 1);
            self.summary.too_old += 1;
        } else {
            self.summary.targets.insert(target.clone());
            self.summary.first = earliest(self.summary.first, Some(row.operation.time()));
            match self.batch.entry((row.operation.target.clone(), row.operation.id.clone())) {
                Entry::Occupied(earlier) => earlier.into_mut().merge(row),
                Entry::Vacant(place) => _ = place.insert(row),
            }
        }
        if self.batch.len() < BATCH { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        let mut rows: Vec<_> = self.batch.drain().map(|(_, row)| row).collect();
        // They are read by time, which is quicker if they lie in that order.
        rows.sort_by_cached_key(|row| row.operation.time());
        self.summary.merged += self.runtime.block_on(self.trail.store.import_rows(rows))?;
        Ok(())
    }

    /// A file shows only that it covers the time from its first entry to its last. The user may vouch for more.
    fn periods(&self, mut spans: Vec<(Timestamp, Timestamp)>) -> impl Iterator<Item = Period> {
        let ImportOptions { covers_since, covers_until, .. } = self.options;
        if covers_since.or(covers_until).is_some() {
            let since = covers_since.or(spans.iter().map(|(first, _)| *first).min());
            spans = Vec::from_iter(since.zip(covers_until.or(spans.iter().map(|(_, last)| *last).max())));
        }
        let (now, retention) = (self.trail.now, self.trail.config.retention);
        spans
            .into_iter()
            .filter_map(move |(since, until)| Period { since, until: until.min(now), retention }.kept_at(now))
    }
}
