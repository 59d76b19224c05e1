//! The shell around the rules. The [`Writer`] takes events, reads and timers into the store, and delivers what follows.
//! The [`Reader`] answers questions from the store, and waits. The [`Dispatcher`] sends pages and callbacks.
//!
//! Any number of engines may share one store. When a call returns `Ok`, all that it caused is durable and its timer
//! exists; when it returns an error, the caller must see to it that the call is made again.

mod config;
mod dispatcher;
mod error;
mod google;
mod lock;
mod metrics;
mod ports;
mod projects;
mod reader;
mod services;
mod shared_fetch;
mod trace;
mod trail;
mod writer;

use std::sync::Arc;

pub use config::Config;
pub use dispatcher::{Dispatcher, LeasedWork, NewWait, WaitRefusal};
pub use error::{EngineError, error_chain};
pub use lock::lock;
pub use ports::*;
pub use projects::Projects;
pub use reader::{FIRST_LOOK, Reader, Resumed, WaitAnswer};
use services::Services;
pub use services::{Outbound, Ports};
pub use shared_fetch::{InUse, SharedFetch};
pub use trace::TraceContext;
pub use trail::{Coverage, Grouping, Report, ReportGroup, TrailReader, TrailSearch};
pub use writer::{Heartbeat, Ingested, Writer};

use crate::model::Target;

/// One instance of allclear. Clones share everything.
#[derive(Clone)]
pub struct Engine {
    /// Changes what is stored.
    pub writer: Writer,
    /// Tells what is stored.
    pub reader: Reader,
    /// Sends what targets owe to receivers and stored waits.
    pub dispatcher: Dispatcher,
    services: Arc<Services>,
}

impl Engine {
    /// Builds an engine that pages nobody and calls nobody back. It touches no port until it is called.
    pub fn new(ports: Ports, config: Config) -> Self {
        Self::on(Services::new(ports, config, None, None))
    }

    /// Builds the engine of a service, which does both.
    pub fn with_outbound(ports: Ports, config: Config, outbound: Outbound) -> Self {
        Self::on(Services::new(ports, config, Some(outbound), None))
    }

    /// Builds an engine for one command without a server. It has watched only from this moment, so it also counts
    /// a create that failed shortly before.
    pub fn for_one_command(ports: Ports, config: Config) -> Self {
        let began = ports.clock.mark();
        Self::on(Services::new(ports, config, None, Some(began)))
    }

    fn on(services: Services) -> Self {
        let services = Arc::new(services);
        let writer = Writer::new(services.clone());
        let reader = Reader::new(services.clone(), writer.clone());
        Self { dispatcher: Dispatcher::new(services.clone(), writer.clone(), reader.clone()), reader, writer, services }
    }

    /// Handles a timer whole: the read that is due, and then the pages and callbacks that are.
    pub async fn wake(&self, target: &Target, generation: u64) -> Result<(), EngineError> {
        if let Some(work) = self.dispatcher.check(target, generation).await? {
            work.run().await;
        }
        Ok(())
    }

    /// The store, for reading the trail and notices.
    pub fn store(&self) -> &dyn Store {
        self.services.store()
    }

    /// The audit trail, as it stands now.
    pub fn trail(&self) -> TrailReader<'_> {
        TrailReader { store: self.store(), config: self.config(), now: self.clock().now() }
    }

    /// The clock.
    pub fn clock(&self) -> &Clock {
        self.services.clock()
    }

    /// The configuration.
    pub fn config(&self) -> &Config {
        &self.services.config
    }

    /// The projects that are watched.
    pub fn projects(&self) -> &Projects {
        &self.services.projects
    }

    /// Whether Google's API is read.
    pub fn verifies(&self) -> bool {
        self.services.verifies()
    }
}
