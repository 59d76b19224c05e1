//! Reading a target, when its timer fires or someone asks.

use std::{pin::pin, sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::time::timeout;
use tracing::instrument;

use super::Writer;
use crate::{
    engine::error::EngineError,
    model::{Read, ReadStart, Resource, Target},
    policy::KubernetesMode,
    rules::{Input, Lease, OutboxInput, Record},
};

/// The longest that a read may hold up the target's pages and stored waits.
const SLOW_READ: Duration = Duration::from_secs(3);

/// A read, and the record once it was applied.
#[derive(Clone)]
pub(in crate::engine) struct Checked {
    /// `None` if there is no API to read.
    pub start: Option<ReadStart>,
    pub record: Arc<Record>,
}

impl Writer {
    /// Handles a timer, and takes what is due in the outbox under `lease`. Gives the record, unless there was nothing to do.
    /// A timer that is early, doubled or superseded reads nothing, but still delivers.
    #[instrument(skip_all, fields(resource = %target, generation))]
    pub(in crate::engine) async fn check(
        &self,
        target: &Target,
        generation: u64,
        lease: Lease,
    ) -> Result<Option<Arc<Record>>, EngineError> {
        let record = self.services.load(target).await?;
        let take = Input::Outbox(Box::new(OutboxInput::Take(lease)));
        if !self.services.config.tracks(target) {
            // Its stored waits must still end, and its pages must still go.
            if record.outbox.next_due().is_none() {
                return Ok(None);
            }
            return Ok(Some(self.queues.apply(target, vec![take, Input::Untracked { generation }]).await?.record));
        }
        let is_current = record.timer().is_some_and(|timer| timer.generation == generation);
        let clock = self.services.clock();
        // A clock that Google has not checked may be behind, and would put off the timer again and again.
        let has_come = |moment: Option<Timestamp>| moment.is_some_and(|at| at <= clock.now());
        let is_due = has_come(record.next_check) || !clock.is_checked() && !has_come(record.outbox.next_due());
        let read = if is_current && is_due { self.read_for_timer(&record, generation).await? } else { None };
        // The timer is spent last, so that no new one is armed for the work that has just been done or taken.
        let inputs = read.map(|read| Input::Read(Box::new(read))).into_iter();
        Ok(Some(self.queues.apply(target, inputs.chain([take, Input::Timer { generation }]).collect()).await?.record))
    }

    async fn read_for_timer(&self, record: &Record, generation: u64) -> Result<Option<Read>, EngineError> {
        let mut read = pin!(self.read(record));
        if self.services.receivers().is_empty() && record.outbox.is_empty() {
            return Ok(read.await);
        }
        if let Ok(read) = timeout(SLOW_READ, &mut read).await {
            return Ok(read);
        }
        let (read, freed) =
            tokio::join!(read, self.queues.apply(record.target(), vec![Input::SlowRead { generation }]));
        freed.map(|_| read)
    }

    /// Reads a target whether or not that is due.
    pub(in crate::engine) async fn check_now(&self, target: &Target) -> Result<Checked, EngineError> {
        let record = self.services.load(target).await?;
        let Some(read) = self.read(&record).await else {
            return Ok(Checked { start: None, record: Arc::new(record) });
        };
        let start = Some(read.start);
        Ok(Checked { start, record: self.queues.apply(target, vec![Input::Read(Box::new(read))]).await?.record })
    }

    #[instrument(skip_all)]
    async fn read(&self, record: &Record) -> Option<Read> {
        let (google, began) = (self.services.google()?, self.services.clock().mark());
        let mut result = google.read(record.target(), &record.open_operations()).await;
        // Dated only now, since the answer may have set the clock right.
        let start = ReadStart { fence: record.facts.fence, at: self.services.clock().time_of(began) };
        match &mut result {
            Ok(observation) => record.trim(observation),
            Err(failure) => tracing::warn!(resource = %record.target(), error = %failure, "read failed"),
        }
        if let Ok(Resource::Cluster(cluster)) = result.as_mut().map(|observation| &mut observation.resource)
            && self.services.config.policy.for_target(record.target()).kubernetes != KubernetesMode::Off
            && cluster.has_control_plane()
        {
            cluster.kubernetes = Some(google.kubernetes(&cluster.access).await);
        }
        Some(Read { start, result })
    }
}
