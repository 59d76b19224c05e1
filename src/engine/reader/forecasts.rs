//! The fleet's latest operations, kept for forecasts so that a status does not cost a query of the trail.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};

use crate::{
    engine::{
        ports::{PAGE_LIMIT, PageRequest, TrailFilter},
        services::Services,
    },
    model::{Outcome, Status},
    rules::{Precedents, Record, can_be_forecast, forecast},
};

/// Rows are kept for this long each, so that loading them costs the same however long the trail is.
const KEPT_PER_ROW: Duration = Duration::from_secs(2);
const KEPT_AT_LEAST: Duration = Duration::from_secs(30);

/// A forecast is not worth holding up an answer for.
const LOAD_LIMIT: Duration = Duration::from_secs(2);

/// With the moment at which they are to be loaded again.
#[derive(Default)]
pub(super) struct Forecaster(Mutex<Option<(Arc<Precedents>, Instant)>>);

impl Forecaster {
    pub async fn add_forecasts(&self, status: &mut Status, services: &Services, record: &Record) {
        if can_be_forecast(status) {
            forecast(status, &record.facts, &*self.precedents(services).await);
        }
    }

    async fn precedents(&self, services: &Services) -> Arc<Precedents> {
        let mut kept = self.0.lock().await;
        if let Some((precedents, _)) = kept.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return precedents.clone();
        }
        let (filter, page) = (
            TrailFilter { outcome: Some(Outcome::Succeeded), ..TrailFilter::default() },
            PageRequest::first(PAGE_LIMIT),
        );
        let loaded = timeout(LOAD_LIMIT, services.store().operations(&filter, &page)).await;
        let rows = match loaded {
            Ok(Ok(page)) => page.items,
            // A store that is merely slow has done the work, and would be made to again and again.
            Err(_) => {
                return kept.insert((Arc::default(), Instant::now() + KEPT_PER_ROW * PAGE_LIMIT as u32)).0.clone();
            }
            Ok(Err(_)) => Vec::new(),
        };
        let until = Instant::now() + KEPT_AT_LEAST.max(KEPT_PER_ROW * rows.len() as u32);
        kept.insert((Arc::new(Precedents::of(rows.iter().map(|row| &row.operation))), until)).0.clone()
    }
}
