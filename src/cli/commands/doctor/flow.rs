//! Whether events, timers, sweeps and notices are flowing, judged by what they have left in the store.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::checklist::Diagnosis;
use crate::{
    app::Settings,
    engine::{Clock, Engine, Heartbeat, Ports, Project, Store, StoreError},
    google::Queue,
    local::{LocalTimers, StdoutPublisher},
    model::Listing,
    rules::Record,
};

/// Tasks are sometimes minutes late, so nothing counts as missing before this.
const GRACE: SignedDuration = SignedDuration::from_mins(10);

/// Reads a store as the service would. Only the engine's reading methods are called, so its other ports stay idle.
pub(super) struct Flow {
    engine: Engine,
    projects: Vec<Project>,
    /// What to check if timers do not fire, and if the sweep does not run.
    remedies: [String; 2],
}

impl Flow {
    pub(super) async fn new(store: Arc<dyn Store>, settings: &Settings) -> Result<Self, StoreError> {
        let (clock, projects) = (Clock::system(), store.projects().await?);
        let (publisher, timers) = (Arc::new(StdoutPublisher::default()), LocalTimers::new(clock.clone()));
        let remedies = match &settings.queue {
            Some(Queue { name, invoker, self_url, .. }) => [
                format!("Check that {name} is running, and grant {invoker} roles/run.invoker on {self_url}."),
                format!("Check the Cloud Scheduler job that posts to {self_url}/sweep, and its roles/run.invoker."),
            ],
            None => ["Start allclear serve."; 2].map(str::to_owned),
        };
        let engine = Engine::new(Ports { store, publisher, timers, observer: None, clock }, settings.config.clone());
        Ok(Self { engine, projects, remedies })
    }

    /// The projects that the store knows.
    pub(super) fn project_ids(&self) -> Vec<String> {
        self.projects.iter().map(|project| project.id.clone()).collect()
    }

    /// How events stand, and then whatever else is at fault.
    pub(super) async fn check(
        &self,
        id: &str,
        listing: Option<&Listing>,
    ) -> Result<Vec<(&'static str, Diagnosis)>, StoreError> {
        let Some(project) = self.projects.iter().find(|project| project.id == id) else {
            return Ok(vec![("events", Diagnosis::Note("the service has not begun to watch this project".to_owned()))]);
        };
        let mut records = self.engine.reader.records_of(id).await?;
        records.retain(|record| self.engine.config().tracks(record.target()));
        let heartbeat = self.engine.writer.heartbeat(project, &records).await?;
        let long_ago = self.engine.clock().now() - GRACE;
        let unsent = heartbeat.oldest_unsent.filter(|written| *written < long_ago);
        let faults = [
            ("timers", self.late_timers(&records, long_ago)),
            ("sweep", listing.and_then(|listing| self.unswept(project, listing, &records, long_ago))),
            ("notices", unsent.map(|time| format!("one has been unsent since {time:.0}. The service's log says why."))),
        ];
        let faults = faults.into_iter().filter_map(|(subject, fault)| Some((subject, Diagnosis::Fault(fault?))));
        Ok([("events", events(project, &heartbeat))].into_iter().chain(faults).collect())
    }

    fn late_timers(&self, records: &[Record], long_ago: Timestamp) -> Option<String> {
        let (at, target) = records.iter().filter_map(|record| Some((record.timer()?.at, record.target()))).min()?;
        (at < long_ago).then(|| format!("the check of {target} due at {at:.0} has not run. {}", self.remedies[0]))
    }

    /// A sweep leaves no mark on a project where all is as recorded, but it does give every cluster a record.
    fn unswept(&self, project: &Project, listing: &Listing, records: &[Record], long_ago: Timestamp) -> Option<String> {
        let swept_by = long_ago - self.engine.config().policy.base.patrol;
        let (unknown, _) = listing.clusters.iter().find(|(target, cluster)| {
            cluster.created.unwrap_or(project.watched_since).max(project.watched_since) < swept_by
                && self.engine.config().tracks(target)
                && records.iter().all(|record| record.target() != *target)
        })?;
        Some(format!("no sweep has found {unknown}. {}", self.remedies[1]))
    }
}

fn events(project: &Project, heartbeat: &Heartbeat) -> Diagnosis {
    match (heartbeat.unlogged_operations, heartbeat.last_event) {
        (0, Some(last)) => Diagnosis::Sound(format!("the last arrived at {last:.0}")),
        (0, None) => Diagnosis::Note(format!(
            "none since watching began at {:.0}. Change a label on a cluster to cause one.",
            project.watched_since
        )),
        (unlogged, _) => Diagnosis::Fault(format!(
            "no event came for {unlogged} of the last hour's operations. Check the Logging sink and its writer's \
             roles/pubsub.publisher, then the Eventarc trigger and its account's roles/run.invoker."
        )),
    }
}
