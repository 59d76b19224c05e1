//! Load, step, and commit on condition that nothing has changed.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use backon::{ExponentialBuilder, Retryable};

use super::owners::OwnerCache;
use crate::{
    engine::{
        ports::{Commit, Export, StoreError},
        services::Services,
    },
    model::{Notice, Outcome, Target, Trail, TrailRow},
    rules::{Context, Input, Record, Watch, step},
};

/// Gives up in time to answer within Eventarc's ten seconds.
const CONFLICT_BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(4))
    .with_max_delay(Duration::from_millis(100))
    .with_jitter()
    .with_max_times(30);

/// What one commit left in the store.
pub(super) struct Committed {
    pub record: Record,
    pub notices: Vec<Notice>,
    pub exports: Vec<Export>,
    pub is_changed: bool,
}

/// Runs the rules on stored records.
pub(super) struct Committer {
    pub services: Arc<Services>,
    pub owners: OwnerCache,
}

impl Committer {
    pub fn new(services: Arc<Services>) -> Self {
        Self { services, owners: OwnerCache::default() }
    }

    /// `sent` are the notices that an [`Input::Published`] among the inputs stands for.
    pub(super) async fn commit(
        &self,
        target: &Target,
        inputs: &[Input],
        sent: &[Notice],
    ) -> Result<Committed, StoreError> {
        let watch = self.services.watch(target.project()).await?;
        let mut row_ids: Vec<_> = inputs.iter().flat_map(Input::row_ids).collect();
        row_ids.sort_unstable();
        row_ids.dedup();
        (|| self.try_commit(target, inputs, sent, &row_ids, watch))
            .retry(CONFLICT_BACKOFF)
            .when(|error| matches!(error, StoreError::Conflict))
            .notify(|_, _| self.services.metrics.count_conflict())
            .await
    }

    async fn try_commit(
        &self,
        target: &Target,
        inputs: &[Input],
        sent: &[Notice],
        row_ids: &[String],
        watch: Watch,
    ) -> Result<Committed, StoreError> {
        let loaded = self.services.store().load(target, row_ids).await?;
        let (policy, receivers) = (self.services.config.policy.for_target(target), self.services.receivers());
        let cx = Context { policy, receivers, watch, now: self.services.clock().now() };
        let (stored, version) = loaded.record.unzip();
        let mut record = stored.clone().unwrap_or_else(|| Record::new(target.clone(), cx.now));
        let mut trail = Trail::new(loaded.rows);
        let (mut notices, mut waits) = (Vec::new(), BTreeMap::new());
        for input in inputs {
            let effects = step(&mut record, input.clone(), &mut trail, &cx);
            notices.extend(effects.notices);
            waits.extend(effects.waits.into_iter().map(|wait| (wait.id.clone(), wait)));
        }
        notices.iter_mut().for_each(|notice| self.services.link_to_page(&mut notice.state));
        let rows = trail.into_changed();

        let is_changed =
            !rows.is_empty() || !waits.is_empty() || record.is_worth_storing() && stored.as_ref() != Some(&record);
        let is_exported =
            |row: &&TrailRow| self.services.config.export_trail && row.operation.outcome != Outcome::Running;
        let exports: Vec<_> = rows.iter().filter(is_exported).cloned().map(Export::from).collect();
        if is_changed {
            record.revision += u64::from(record.is_worth_storing());
            let commit = Commit {
                record: record.is_worth_storing().then(|| (record.clone(), version)),
                rows,
                notices: notices.clone(),
                sent: sent.to_vec(),
                exports: exports.clone(),
                waits: waits.into_values().collect(),
            };
            self.services.store().commit(commit).await?;
            self.owners.update(&record);
            for notice in &notices {
                self.services.metrics.count_notice(notice);
                let (event, sequence, summary) = (notice.event.as_str(), notice.state.sequence, &notice.state.summary);
                tracing::debug!(resource = %target, notice = event, sequence, summary, "notice committed");
            }
        }
        Ok(Committed { record, notices, exports, is_changed })
    }
}
