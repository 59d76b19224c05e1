//! Instances of the engine on one store in virtual time, with a count of what they ask of it.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use allclear::internal::{
    engine::{Clock, Config, Courier, Engine, Outbound, PortError, Ports, Publisher},
    intake::{Reading, read_entry},
    local::{LocalTimers, MemoryStore},
    model::{Notice, Target, TrailRow},
    policy::Policy,
    rules::Record,
};
use async_trait::async_trait;
use jiff::SignedDuration;
use tokio::sync::broadcast;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::support::{
    cloud::{Cloud, PROJECT},
    routed::{Dropped, Route, RoutedStore, Work},
    shortcut::Shortcut,
    stores::RETENTION,
    time::{ORIGIN, sleep},
};

pub struct Rig {
    pub cloud: Cloud,
    pub topic: Arc<Topic>,
    /// While this is set, commits do not show among the records written lately, like those of release 0.1.0.
    pub writes_are_undated: Arc<AtomicBool>,
    /// How long Google takes over each request of the instances that start from now on.
    pub latency: SignedDuration,
    store: Arc<RoutedStore<Meter>>,
    clock: Clock,
}

#[derive(Default)]
pub struct Topic {
    pub is_down: AtomicBool,
    pub notices: Mutex<Vec<Notice>>,
}

#[derive(Default)]
struct Meter(Mutex<BTreeMap<Work, usize>>);

struct Slow(SignedDuration);

impl Rig {
    pub fn new() -> Self {
        let (clock, writes_are_undated) = (Clock::starting_at(ORIGIN), Arc::new(AtomicBool::new(false)));
        let store_clock = Clock::from_fn({
            let (clock, is_undated) = (clock.clone(), writes_are_undated.clone());
            move || if is_undated.load(SeqCst) { ORIGIN } else { clock.now() }
        });
        let store = RoutedStore {
            store: Arc::new(MemoryStore::new(store_clock, RETENTION)),
            route: Meter::default(),
            commits: broadcast::Sender::new(256),
        };
        Self {
            cloud: Cloud::new(clock.clone()),
            topic: Arc::default(),
            writes_are_undated,
            latency: SignedDuration::ZERO,
            store: store.into(),
            clock,
        }
    }

    /// An instance whose timers fire. It sweeps only when it is told to.
    pub fn instance(&self) -> Engine {
        let timers = LocalTimers::new(self.clock.clone());
        let engine = self.engine(timers.clone());
        tokio::spawn(timers.run_checks(engine.clone(), CancellationToken::new()));
        engine
    }

    pub fn instance_that_loses_its_timers(&self) -> Engine {
        self.engine(LocalTimers::new(self.clock.clone()))
    }

    /// An instance that pages and calls back, restores the store's timers, and sweeps, until the guard is dropped.
    pub fn service(&self, policy: &str, courier: Arc<dyn Courier>) -> (Engine, DropGuard) {
        let (timers, stop) = (LocalTimers::new(self.clock.clone()), CancellationToken::new());
        let config = config(Policy::parse(policy, None).unwrap());
        let engine = Engine::with_outbound(self.ports(timers.clone()), config, Outbound { courier, public_url: None });
        tokio::spawn(timers.run(engine.clone(), stop.clone()));
        (engine, stop.drop_guard())
    }

    fn engine(&self, timers: Arc<LocalTimers>) -> Engine {
        Engine::new(self.ports(timers), config(Policy::default()))
    }

    fn ports(&self, timers: Arc<LocalTimers>) -> Ports {
        let observer = Arc::new(Shortcut { cloud: self.cloud.clone(), route: Slow(self.latency) });
        let (store, publisher, clock) = (self.store.clone(), self.topic.clone(), self.clock.clone());
        Ports { store, publisher, timers, observer: Some(observer), clock }
    }

    pub async fn deliver_log(&self, engine: &Engine) {
        for entry in self.cloud.take_log() {
            if let Reading::Signal(signal) = read_entry(entry.json().to_string().as_bytes()) {
                engine.writer.ingest(signal).await.unwrap();
            }
        }
    }

    pub async fn record(&self, target: &Target) -> Record {
        self.store.store.load(target, &[]).await.unwrap().record.unwrap().0
    }

    /// What the store is asked to do during `action`.
    pub async fn work_of(&self, action: impl Future) -> impl Fn(Work) -> usize + 'static {
        self.store.route.0.lock().unwrap().clear();
        action.await;
        let counts = self.store.route.0.lock().unwrap().clone();
        move |work| counts.get(&work).copied().unwrap_or_default()
    }
}

fn config(policy: Policy) -> Config {
    Config { policy, projects: vec![PROJECT.to_owned()], retention: RETENTION, export_trail: false }
}

impl Route for Slow {
    async fn carry<T: Send>(&self, call: impl Future<Output = T> + Send) -> Result<T, Dropped> {
        if self.0.is_positive() {
            sleep(self.0).await;
        }
        Ok(call.await)
    }
}

impl Route for Meter {
    async fn carry<T: Send>(&self, call: impl Future<Output = T> + Send) -> Result<T, Dropped> {
        Ok(call.await)
    }

    fn count(&self, work: Work, amount: usize) {
        *self.0.lock().unwrap().entry(work).or_default() += amount;
    }
}

#[async_trait]
impl Publisher for Topic {
    async fn publish(&self, notices: &[Notice]) -> Result<(), PortError> {
        if self.is_down.load(SeqCst) {
            return Err(PortError::new("publish", "the topic is down"));
        }
        self.notices.lock().unwrap().extend_from_slice(notices);
        Ok(())
    }

    async fn export(&self, _: &[TrailRow]) -> Result<(), PortError> {
        unreachable!("the trail is not exported")
    }
}
