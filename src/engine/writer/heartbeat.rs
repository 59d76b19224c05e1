//! What the sweep says of each project, for the alerts and for `doctor`.

use std::{collections::BTreeMap, future::ready};

use futures::TryStreamExt;
use jiff::{SignedDuration, Timestamp};

use super::Writer;
use crate::{
    engine::ports::{PAGE_LIMIT, Project, StoreError, TrailFilter, pages},
    model::{Phase, Source, TrailRow, earliest},
    rules::Record,
};

/// Nearly every entry arrives within a minute, so one that has not come in ten is lost.
const LOG_GRACE: SignedDuration = SignedDuration::from_mins(10);
const DEAFNESS_PERIOD: SignedDuration = SignedDuration::from_hours(1);

/// Types that come of an API call and so are always logged. GKE also starts others by itself, and may log nothing for them.
const ALWAYS_LOGGED: [&str; 6] = [
    "CREATE_CLUSTER",
    "DELETE_CLUSTER",
    "CREATE_NODE_POOL",
    "DELETE_NODE_POOL",
    "SET_NODE_POOL_SIZE",
    "SET_NODE_POOL_MANAGEMENT",
];

/// How one project stood at a sweep.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heartbeat {
    /// Why it could not be listed, in whole or in part.
    pub unreadable: Option<String>,
    /// When an event last told us something new.
    pub last_event: Option<Timestamp>,
    /// Operations of the last hour that should have brought an event by now, and did not.
    pub unlogged_operations: usize,
    /// When the oldest notice that is still unpublished was written.
    pub oldest_unsent: Option<Timestamp>,
    /// Targets by phase.
    pub phases: BTreeMap<Phase, u64>,
}

impl Heartbeat {
    pub(super) fn counting(targets: impl Iterator<Item = Phase>) -> Self {
        let mut phases = BTreeMap::from(Phase::ALL.map(|phase| (phase, 0)));
        targets.for_each(|phase| *phases.entry(phase).or_default() += 1);
        Self { phases, ..Self::default() }
    }
}

impl Writer {
    /// What the store says of a project, given its records. It reads no Google API.
    pub async fn heartbeat(&self, project: &Project, records: &[Record]) -> Result<Heartbeat, StoreError> {
        Ok(Heartbeat {
            last_event: records.iter().filter_map(|record| record.facts.last_event).max(),
            oldest_unsent: self.oldest_unsent(records).await?,
            unlogged_operations: self.unlogged_operations(project).await?,
            ..Heartbeat::counting(records.iter().map(Record::phase))
        })
    }

    /// When the oldest of their notices that is still unpublished was written.
    pub(super) async fn oldest_unsent(&self, records: &[Record]) -> Result<Option<Timestamp>, StoreError> {
        let mut oldest = None;
        for record in records {
            if record.has_unsent() {
                let through = self.services.load(record.target()).await?.published_through;
                let unsent = self.services.store().notices_after(record.target(), through, 1).await?;
                oldest = earliest(oldest, unsent.first().map(|notice| notice.state.time));
            }
        }
        Ok(oldest)
    }

    pub(super) async fn unlogged_operations(&self, project: &Project) -> Result<usize, StoreError> {
        let now = self.services.clock().now();
        let filter = &TrailFilter {
            projects: vec![project.id.clone()],
            // A new sink or trigger takes some minutes to start delivering.
            since: Some((now - DEAFNESS_PERIOD).max(project.watched_since + LOG_GRACE)),
            until: Some(now - LOG_GRACE),
            ..TrailFilter::default()
        };
        let count = |rows: Vec<TrailRow>| {
            // An imported entry does not show that the sink delivers.
            let unlogged = rows.iter().filter_map(TrailRow::without_imports).filter(|row| row.source == Source::Api);
            unlogged.filter_map(|row| row.operation.kind.as_deref()).filter(|kind| ALWAYS_LOGGED.contains(kind)).count()
        };
        let rows = pages(PAGE_LIMIT, |page| async move { self.services.store().operations(filter, &page).await });
        rows.try_fold(0, |sum, rows| ready(Ok(sum + count(rows)))).await
    }

    /// The alerts in `infra/` match this line, and that of a stuck target, by their fields.
    pub(super) fn report(&self, project: &str, heartbeat: &Heartbeat) {
        self.services.metrics.gauge_phases(project, &heartbeat.phases);
        let now = self.services.clock().now();
        tracing::info!(
            event = "heartbeat",
            project,
            readable = heartbeat.unreadable.is_none(),
            error = heartbeat.unreadable,
            last_event = heartbeat.last_event.map(tracing::field::display),
            unlogged_operations = heartbeat.unlogged_operations,
            oldest_unsent_seconds = heartbeat.oldest_unsent.map_or(0, |time| now.duration_since(time).as_secs()),
            targets = heartbeat.phases.values().sum::<u64>(),
            stuck = heartbeat.phases.get(&Phase::Stuck),
            "swept {project}",
        );
    }

    pub(super) fn report_if_stuck(&self, record: &Record) {
        let stuck = (record.phase() == Phase::Stuck).then(|| self.services.status_of(record).state);
        if let Some(state) = stuck.filter(|state| !state.muted)
            && let Some(problem) = state.problems.first()
        {
            tracing::warn!(
                event = "stuck",
                project = state.project,
                resource = %state.target,
                reason = problem.reason.as_str(),
                cause = problem.cause.as_str(),
                hint = problem.hint,
                summary = state.summary,
                console = state.links.as_ref().map(|links| &links.console),
                labels = %serde_json::json!(state.labels),
                "{} is stuck",
                state.name,
            );
        }
    }
}
