//! Everything that answers a question: statuses, lists and waits.

mod crowds;
mod follow;
mod forecasts;
mod wait;
mod watched;

use std::sync::Arc;

pub use wait::{FIRST_LOOK, Resumed, WaitAnswer};

use self::{follow::Followed, forecasts::Forecaster, watched::Watched};
use super::{
    error::EngineError,
    ports::{Listed, PAGE_LIMIT, Page, PageRequest, Pager, PortError, RecordFilter, StoreError},
    services::Services,
    shared_fetch::InUse,
    writer::Writer,
};
use crate::{
    model::{Selector, Status, Target},
    rules::Record,
};

/// Tells how targets stand. Where that takes a read of Google's API, it has the writer make one.
#[derive(Clone)]
pub struct Reader {
    services: Arc<Services>,
    writer: Writer,
    followed: Arc<InUse<Target, Followed>>,
    forecaster: Arc<Forecaster>,
    watched: Arc<Watched>,
}

impl Reader {
    pub(super) fn new(services: Arc<Services>, writer: Writer) -> Self {
        let watched = Watched::new(services.clone(), writer.clone());
        Self { services, writer, followed: Arc::default(), forecaster: Arc::default(), watched }
    }

    /// One target as the store has it. This reads no Google API.
    pub async fn status(&self, target: &Target) -> Result<Option<Status>, StoreError> {
        let record = self.services.load(target).await?;
        if !self.is_shown(&record) {
            return Ok(None);
        }
        Ok(Some(self.status_of(&record).await))
    }

    /// The same for someone who is watching: a target with an open operation is read first, unless it just has been.
    pub async fn live_status(&self, target: &Target) -> Result<Option<Status>, EngineError> {
        if self.services.config.tracks(target) {
            self.watched.glance(target).await?;
        }
        Ok(self.status(target).await?)
    }

    /// One page of the fleet as the store has it.
    pub async fn statuses(&self, filter: &RecordFilter, page: &PageRequest) -> Result<Page<Status>, StoreError> {
        let Page { items, next } = self.services.store().records(filter, page).await?;
        let mut statuses = Vec::with_capacity(items.len());
        for record in items.iter().filter(|record| self.is_shown(record)) {
            statuses.push(self.status_of(record).await);
        }
        Ok(Page { items: statuses, next })
    }

    /// One page of the targets whose labels match. No store can filter by them, since the policy adds some.
    pub async fn selected(
        &self,
        filter: &RecordFilter,
        selector: &Selector,
        page: &PageRequest,
    ) -> Result<Page<Status>, StoreError> {
        let mut pager = Pager::records(filter, page)?;
        let mut request = PageRequest { size: PAGE_LIMIT, token: page.token.clone() };
        loop {
            let Page { items, next } = self.services.store().records(filter, &request).await?;
            for record in items.iter().filter(|record| self.is_shown(record)) {
                let status = Some(self.status_of(record).await);
                pager.offer(record.position(), status.filter(|status| selector.matches(&status.state.labels)));
            }
            if next.is_none() || pager.wanted() == 0 {
                return Ok(pager.finish());
            }
            request.token = next;
        }
    }

    /// Reads a target now, and gives its status. `None` if it does not exist.
    /// If it has no record and the read fails, there is no status to give, and the error is the read's.
    pub async fn look(&self, target: &Target) -> Result<Option<Status>, EngineError> {
        let record = self.writer.check_now(target).await?.record;
        match record.outage() {
            Some(outage) if record.is_blank() || outage.failure.denied => {
                Err(PortError::new(format!("read {target}"), outage.failure.clone()).into())
            }
            _ if record.is_blank() => Ok(None),
            _ => Ok(Some(self.status_of(&record).await)),
        }
    }

    fn is_shown(&self, record: &Record) -> bool {
        !record.is_blank() && self.services.config.tracks(record.target())
    }

    async fn status_of(&self, record: &Record) -> Status {
        let mut status = self.services.status_of(record);
        self.forecaster.add_forecasts(&mut status, &self.services, record).await;
        status
    }

    /// The record of every target of one project that has been seen to exist.
    pub async fn records_of(&self, project: &str) -> Result<Vec<Record>, StoreError> {
        Ok(self.services.records_of(project).await?.into_iter().filter(|record| !record.is_blank()).collect())
    }
}
