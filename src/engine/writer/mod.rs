//! Everything that changes the store: events, reads, timers and the sweep all go through one queue per target.

mod commit;
mod deliver;
mod heartbeat;
mod ingest;
mod mute;
mod owners;
mod queues;
mod read;
mod sweep;
mod sweep_memory;
mod sweep_round;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

pub use heartbeat::Heartbeat;
pub use ingest::Ingested;
pub(super) use read::Checked;

use self::{commit::Committer, queues::Queues, sweep_memory::SweepMemory};
use super::services::Services;

/// Takes inputs into the store, and delivers the notices and timers that follow. Clones share everything.
#[derive(Clone)]
pub struct Writer {
    services: Arc<Services>,
    pub(super) queues: Arc<Queues>,
    /// By project. A sweep takes its own out while it runs.
    sweep_memories: Arc<Mutex<HashMap<String, SweepMemory>>>,
}

impl Writer {
    pub(super) fn new(services: Arc<Services>) -> Self {
        Self {
            queues: Arc::new(Queues::new(Committer::new(services.clone()))),
            services,
            sweep_memories: Arc::default(),
        }
    }
}
