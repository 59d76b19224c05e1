//! Listing the trail, and reporting on it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};

use super::{
    coverage::Coverage,
    report::{Grouping, Report},
    totals::{Labelled, Totals},
};
use crate::{
    engine::{
        config::Config,
        ports::{
            Imported, PAGE_LIMIT, Page, PageRequest, RecordFilter, Store, StoreError, StuckSpell, TrailFilter,
            all_pages, pages,
        },
    },
    model::{Phase, Selector, State, Target, TrailRow},
    rules::Record,
};

/// How far back a report goes, unless it is told.
const DEFAULT_RANGE: SignedDuration = SignedDuration::from_hours(30 * 24);

/// How many targets are asked about at a time.
const CONCURRENCY: usize = 16;

/// Which rows are wanted.
#[derive(Clone, Debug, Default)]
pub struct TrailSearch {
    /// What a row itself must be.
    pub filter: TrailFilter,
    /// What its target's labels must be now.
    pub selector: Option<Selector>,
}

impl TrailSearch {
    fn selects(&self, labels: &BTreeMap<String, String>) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.matches(labels))
    }
}

/// The trail of one store, as it stands at one moment.
#[derive(Clone, Copy)]
pub struct TrailReader<'a> {
    /// Where it is kept.
    pub store: &'a dyn Store,
    /// Gives the retention, and the policy's labels.
    pub config: &'a Config,
    /// The moment.
    pub now: Timestamp,
}

impl TrailReader<'_> {
    /// One page of rows, newest first.
    pub async fn operations(self, search: &TrailSearch, page: &PageRequest) -> Result<Page<TrailRow>, StoreError> {
        let Page { mut items, next } = self.store.operations(&search.filter, page).await?;
        if search.selector.is_some() {
            let targets: BTreeSet<_> = items.iter().map(|row| row.operation.target.clone()).collect();
            let states = stream::iter(targets).map(|target| self.state(target)).buffer_unordered(CONCURRENCY);
            let states: Vec<_> = states.try_collect().await?;
            let selected = states.into_iter().filter(|state| search.selects(&state.labels));
            let selected: BTreeSet<_> = selected.map(|state| state.target).collect();
            items.retain(|row| selected.contains(&row.operation.target));
        }
        Ok(Page { items: items.into_iter().map(TrailRow::shown).collect(), next })
    }

    /// The coverage of each project that the filter concerns, in order of id.
    pub async fn coverage(self, filter: &TrailFilter) -> Result<Vec<Coverage>, StoreError> {
        let (watched, imports) = tokio::try_join!(self.store.projects(), self.store.imports())?;
        let watched: BTreeMap<_, _> = watched.into_iter().map(|project| (project.id, project.watched_since)).collect();
        let nothing = watched.keys().map(|id| Imported { project: id.clone(), ..Imported::default() });
        let imports: BTreeMap<_, _> = nothing.chain(imports).map(|found| (found.project.clone(), found)).collect();
        let concerned = imports.iter().filter(|(id, _)| filter.concerns(id));
        let coverage =
            |(id, found)| Coverage::of(found, watched.get::<String>(id).copied(), self.config.retention, self.now);
        Ok(concerned.filter_map(coverage).collect())
    }

    /// Adds up the rows that are wanted, and their targets' time spent stuck.
    pub async fn report(self, mut search: TrailSearch, by: Grouping) -> Result<Report, StoreError> {
        let until = search.filter.until.unwrap_or(self.now);
        let since = *search.filter.since.get_or_insert(until.checked_sub(DEFAULT_RANGE).unwrap_or(Timestamp::MIN));
        let (search, filter) = (&search, &search.filter);
        let (states, coverage) = tokio::try_join!(self.states(filter), self.coverage(filter))?;
        let mut totals = Totals::new(&by);

        let labels: HashMap<_, _> = states.iter().map(|state| (&state.target, &state.labels)).collect();
        let mut rows = pages(PAGE_LIMIT, |page| async move { self.store.operations(filter, &page).await });
        while let Some(rows) = rows.try_next().await? {
            for TrailRow { operation, .. } in rows.iter().filter(|row| row.is_operation()) {
                let from_policy = || &self.config.policy.for_target(&operation.target).labels;
                let labels = labels.get(&operation.target).copied().unwrap_or_else(from_policy);
                if search.selects(labels) {
                    totals.add_operation(operation, labels);
                }
            }
        }

        // A target that has been in another phase for the whole range needs no look at its notices.
        // One that is no longer tracked would stay stuck for ever.
        let may_have_stuck =
            |state: &&State| (state.phase == Phase::Stuck || state.since > since) && self.config.tracks(&state.target);
        let selected = states.iter().filter(|state| search.selects(&state.labels)).filter(may_have_stuck);
        let reads: Vec<_> = selected.map(|state| self.spells(state, since)).collect();
        let mut reads = stream::iter(reads).buffer_unordered(CONCURRENCY);
        while let Some((State { target, labels, .. }, spells)) = reads.try_next().await? {
            for (spell, row) in spells {
                let length = spell.ended.unwrap_or(self.now).min(until).duration_since(spell.began.max(since));
                if length.is_positive() && row.as_ref().map_or(filter.takes_any_work(), |row| filter.takes_work(row)) {
                    let kind = row.and_then(|row| row.operation.kind);
                    totals.add_stuck(&Labelled { target, labels }, kind.as_deref(), spell.cause, length);
                }
            }
        }

        let is_known = |id: &String| coverage.iter().any(|covered| covered.project == *id);
        let complete = !coverage.is_empty()
            && filter.projects.iter().all(is_known)
            && coverage.iter().all(|covered| covered.includes(since, until));
        Ok(Report { since, until, groups: totals.finish(), by, complete, coverage })
    }

    /// A target's spells, each with the row of the operation that it is blamed on.
    async fn spells(
        self,
        state: &State,
        since: Timestamp,
    ) -> Result<(&State, Vec<(StuckSpell, Option<TrailRow>)>), StoreError> {
        let mut spells = self.store.stuck_spells(&state.target, since).await?;
        if spells.is_empty() && state.phase == Phase::Stuck {
            // It has been stuck for longer than its notices are kept.
            spells.push(StuckSpell { began: state.since, ..StuckSpell::new(state, None) });
        }
        let ids = Vec::from_iter(BTreeSet::from_iter(spells.iter().filter_map(|spell| spell.operation.clone())));
        let rows = if ids.is_empty() { Vec::new() } else { self.store.load(&state.target, &ids).await?.rows };
        let rows: HashMap<_, _> = rows.iter().map(|row| (&row.operation.id, row)).collect();
        let blamed = |spell: &StuckSpell| rows.get(spell.operation.as_ref()?).copied().cloned();
        Ok((state, spells.iter().map(|spell| (spell.clone(), blamed(spell))).collect()))
    }

    /// Of every target that has a record, and that the filter concerns.
    async fn states(self, filter: &TrailFilter) -> Result<Vec<State>, StoreError> {
        if let Some(target) = &filter.target {
            let state = self.state(target.clone()).await?;
            return Ok(Vec::from_iter(filter.concerns(target.project()).then_some(state)));
        }
        let listed = &RecordFilter { project: filter.sole_project().map(str::to_owned), ..RecordFilter::default() };
        let records = all_pages(|page| async move { self.store.records(listed, &page).await }).await?;
        let concerned = records.iter().filter(|record| filter.concerns(record.target().project()));
        Ok(concerned.map(|record| self.state_of(record)).collect())
    }

    async fn state(self, target: Target) -> Result<State, StoreError> {
        let stored = self.store.load(&target, &[]).await?.record;
        Ok(self.state_of(&stored.map_or_else(|| Record::new(target, self.now), |(record, _)| record)))
    }

    fn state_of(self, record: &Record) -> State {
        record.status(self.config.policy.for_target(record.target()), self.now).state
    }
}
