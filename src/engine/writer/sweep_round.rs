//! Holding one project's records against its listing, a page at a time.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::{Writer, sweep_memory::SweepMemory};
use crate::{
    engine::{
        error::EngineError,
        ports::{PageRequest, Project, RecordFilter, StoreError, pages},
        services::{RECORDS_PER_PAGE, Selection},
    },
    model::{Operation, Phase, Target, earliest},
    rules::{Appearance, Input, Outline, Record},
};

pub(super) const CONCURRENCY: usize = 32;

/// Each sweep reads one record in this many again, in turn. That finds what a writer changed without dating it.
const AUDIT_SHARE: usize = 20;

pub(super) struct Round<'a> {
    writer: &'a Writer,
    project: &'a Project,
    outline: Option<&'a Outline>,
    operations: BTreeMap<&'a Target, Vec<&'a Operation>>,
    pub memory: SweepMemory,
    pub oldest_unsent: Option<Timestamp>,
    /// The first target's that failed. It does not keep the others from being swept.
    pub failure: Option<EngineError>,
}

impl<'a> Round<'a> {
    pub fn new(writer: &'a Writer, project: &'a Project, outline: Option<&'a Outline>, memory: SweepMemory) -> Self {
        let mut operations: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for observed in outline.iter().flat_map(|outline| &outline.operations) {
            operations.entry(&observed.row.operation.target).or_default().push(&observed.row.operation);
        }
        Self { writer, project, outline, operations, memory, oldest_unsent: None, failure: None }
    }

    /// Examines every record, except one that was at rest, has not been written since, and looks the same at Google.
    pub async fn run(&mut self) -> Result<(), StoreError> {
        match self.memory.begin(self.writer.services.clock().mark()) {
            None => self.examine_all(Selection::All).await?,
            Some(last_sweep) => {
                self.examine_all(Selection::WrittenSince(last_sweep)).await?;
                // An instance of release 0.1.0 does not date its writes.
                for phase in [Phase::Stuck, Phase::Busy, Phase::Settling] {
                    self.examine_all(Selection::InPhase(phase)).await?;
                }
                self.audit().await?;
            }
        }
        let mut targets = self.memory.in_doubt(|target| self.digest_of(target));
        targets.extend(self.newcomers());
        for page in targets.chunks(RECORDS_PER_PAGE) {
            self.examine_by_name(page.to_vec()).await?;
        }
        Ok(())
    }

    async fn examine_all(&mut self, selection: Selection) -> Result<(), StoreError> {
        let (services, project) = (&self.writer.services, &self.project.id);
        let mut records = pages(RECORDS_PER_PAGE, |page| services.page_of_records(project, selection, page.token));
        while let Some(records) = records.try_next().await? {
            self.examine(records).await?;
        }
        Ok(())
    }

    async fn audit(&mut self) -> Result<(), StoreError> {
        let size = (self.memory.count() / AUDIT_SHARE).clamp(1, RECORDS_PER_PAGE);
        let request = PageRequest { size, token: self.memory.audit_token.take() };
        let filter = RecordFilter::of_project(&self.project.id);
        let page = self.writer.services.store().records(&filter, &request).await?;
        self.memory.audit_token = page.next;
        self.examine(page.items).await
    }

    async fn examine_by_name(&mut self, targets: Vec<Target>) -> Result<(), StoreError> {
        let services = &self.writer.services;
        let loads = stream::iter(targets).map(|target| async move { services.load(&target).await });
        let records: Vec<_> = loads.buffered(CONCURRENCY).try_collect().await?;
        let (blank, stored): (Vec<_>, Vec<_>) = records.into_iter().partition(Record::is_blank);
        blank.iter().for_each(|record| self.memory.forget(record.target()));
        let found = blank.iter().map(Record::target).filter(|target| self.is_at_google(target));
        let chores = found.map(|target| (target.clone(), vec![Input::Discover])).collect();
        self.perform(chores).await;
        self.examine(stored).await
    }

    async fn examine(&mut self, mut records: Vec<Record>) -> Result<(), StoreError> {
        let config = &self.writer.services.config;
        records.retain(|record| config.tracks(record.target()) && !self.memory.has_just_examined(record.target()));
        let mut chores = Vec::new();
        for record in &records {
            let inputs = self.inputs_for(record);
            // One that only a stored wait has made may have lost its timer, but its target is still to be found.
            if !record.is_blank() {
                let is_at_rest = inputs.is_empty() && !record.needs_attention();
                self.memory.note(record, is_at_rest.then(|| self.digest_of(record.target())));
            }
            self.writer.report_if_stuck(record);
            // With no inputs, its notices are still delivered.
            if !inputs.is_empty() || record.has_unsent() {
                chores.push((record.target().clone(), inputs));
            }
        }
        self.perform(chores).await;
        self.oldest_unsent = earliest(self.oldest_unsent, self.writer.oldest_unsent(&records).await?);
        Ok(())
    }

    fn inputs_for(&self, record: &Record) -> Vec<Input> {
        let services = &self.writer.services;
        let (policy, now) = (services.config.policy.for_target(record.target()), services.clock().now());
        let has_drifted = self.appearance(record.target()).is_some_and(|listed| record.has_drifted(&listed, policy));
        let lost_timer = record.timer().filter(|timer| timer.at + policy.backoff(u32::MAX) < now);
        (has_drifted.then_some(Input::Prompt).into_iter())
            .chain(lost_timer.map(|timer| Input::Timer { generation: timer.generation }))
            .collect()
    }

    async fn perform(&mut self, chores: Vec<(Target, Vec<Input>)>) {
        let queues = &self.writer.queues;
        let done =
            stream::iter(chores).map(|(target, inputs)| async move { queues.apply(&target, inputs).await.err() });
        let failures: Vec<_> = done.buffer_unordered(CONCURRENCY).collect().await;
        self.failure = self.failure.take().or(failures.into_iter().flatten().next());
    }

    /// What Google has, and no sweep of this instance has seen a record of.
    fn newcomers(&self) -> BTreeSet<Target> {
        let listed = self.outline.iter().flat_map(|outline| outline.clusters.keys().chain(outline.groups.keys()));
        let unknown = listed.chain(self.operations.keys().copied()).filter(|target| !self.memory.knows(target));
        unknown
            .filter(|target| self.writer.services.config.tracks(target) && self.is_at_google(target))
            .cloned()
            .collect()
    }

    /// Whether it is listed, or was being created while we watched.
    fn is_at_google(&self, target: &Target) -> bool {
        let is_being_created = |operation: &&Operation| {
            operation.creates_target() && operation.ended.is_none_or(|ended| ended >= self.project.watched_since)
        };
        self.outline.is_some_and(|outline| outline.clusters.contains_key(target) || outline.groups.contains_key(target))
            || self.operations.get(target).is_some_and(|operations| operations.iter().any(is_being_created))
    }

    fn appearance(&self, target: &Target) -> Option<Appearance<'_>> {
        Some(Appearance::new(self.outline?, target, self.operations.get(target).map_or(&[][..], Vec::as_slice)))
    }

    fn digest_of(&self, target: &Target) -> u64 {
        self.appearance(target).map_or(0, |appearance| appearance.digest())
    }
}
