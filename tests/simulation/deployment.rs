//! Instances of the real engine on one store, and what Cloud Run, Eventarc, Cloud Tasks and Pub/Sub do around them.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, Weak},
};

use allclear::internal::{
    engine::{Clock, Config, Engine, EngineError, Outbound, PortError, Ports, Publisher, Timers},
    intake::{Reading, read_entry},
    local::{LocalTimers, MemoryStore, NoSubscribers},
    model::{Notice, Target, Timer, TrailRow},
    rules::Record,
};
use async_trait::async_trait;
use jiff::SignedDuration;
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;

use crate::{
    api::SimulatedApi,
    judge::Judge,
    on_call::{Inboxes, SimulatedCourier},
    run::Sabotage,
    support::{
        cloud::{Cloud, Entry},
        routed::{Route, RoutedStore},
        time::{secs, sleep},
    },
    weather::{Link, Service, Weather},
};

pub const INSTANCES: usize = 3;

pub struct Deployment {
    pub cloud: Cloud,
    pub clock: Clock,
    pub config: Config,
    pub store: Arc<MemoryStore>,
    pub commits: broadcast::Sender<Arc<Record>>,
    pub weather: Arc<Weather>,
    pub judge: Arc<Judge>,
    pub inboxes: Arc<Inboxes>,
    pub sabotage: Option<Sabotage>,
    pub instances: Mutex<[Option<Instance>; INSTANCES]>,
    /// Cloud Tasks refuses a name that it has seen.
    pub task_names: Mutex<BTreeSet<(Target, u64)>>,
}

#[derive(Clone)]
pub struct Instance {
    engine: Engine,
    death: CancellationToken,
}

impl Deployment {
    /// Any instance. One that has died is replaced by one that remembers nothing.
    fn instance(self: &Arc<Self>) -> Instance {
        let slot = &mut self.instances.lock().unwrap()[self.weather.dice.within(0..INSTANCES)];
        slot.take_if(|instance| instance.death.is_cancelled());
        slot.get_or_insert_with(|| self.start_instance()).clone()
    }

    /// The clock of one more machine.
    fn skewed_clock(&self) -> Clock {
        let most = self.weather.climate.skew;
        let (clock, skew) = (self.clock.clone(), self.weather.dice.between(-most, most));
        Clock::from_fn(move || clock.now() + skew)
    }

    fn link(&self, service: Service, death: Option<&CancellationToken>) -> Link {
        Link { service, weather: self.weather.clone(), judge: self.judge.clone(), death: death.cloned() }
    }

    /// The engine of a command without a server, whose timers run until `stop`.
    pub fn start_command(&self, stop: &CancellationToken) -> Engine {
        let clock = self.skewed_clock();
        let timers = LocalTimers::new(clock.clone());
        let ports = Ports {
            store: Arc::new(MemoryStore::new(clock.clone(), self.config.retention)),
            publisher: Arc::new(NoSubscribers),
            timers: timers.clone(),
            observer: Some(Arc::new(SimulatedApi::new(self.link(Service::Api, None), &clock))),
            clock,
        };
        let engine = Engine::for_one_command(ports, Config { export_trail: false, ..self.config.clone() });
        tokio::spawn(timers.run_checks(engine.clone(), stop.clone()));
        engine
    }

    fn start_instance(self: &Arc<Self>) -> Instance {
        let (death, clock) = (CancellationToken::new(), self.skewed_clock());
        let link = |service| self.link(service, Some(&death));
        let store =
            RoutedStore { store: self.store.clone(), route: link(Service::Store), commits: self.commits.clone() };
        let ports = Ports {
            store: Arc::new(store),
            publisher: Arc::new(Topic { link: link(Service::Topic), sabotage: self.sabotage }),
            timers: Arc::new(Queue {
                link: link(Service::Queue),
                clock: clock.clone(),
                deployment: Arc::downgrade(self),
            }),
            observer: Some(Arc::new(SimulatedApi::new(link(Service::Api), &clock))),
            clock,
        };
        let courier = Arc::new(SimulatedCourier { link: link(Service::Receivers), inboxes: self.inboxes.clone() });
        let outbound = Outbound { courier, public_url: None };
        Instance { engine: Engine::with_outbound(ports, self.config.clone(), outbound), death }
    }

    /// One request to any instance. `None` if it failed, or the instance died first.
    pub async fn request<T, F>(self: &Arc<Self>, call: impl FnOnce(Engine) -> F) -> Option<T>
    where
        F: Future<Output = Result<T, EngineError>>,
    {
        let Instance { engine, death } = self.instance();
        let result = death.run_until_cancelled(call(engine)).await?;
        if matches!(result, Err(EngineError::Interrupted)) {
            self.judge.engine_panicked();
        }
        result.ok()
    }

    /// Repeats a request until it is acknowledged, as Eventarc and Cloud Tasks do.
    pub async fn insist<T, F>(self: &Arc<Self>, call: impl Fn(Engine) -> F) -> T
    where
        F: Future<Output = Result<T, EngineError>>,
    {
        loop {
            match self.request(&call).await {
                Some(answer) => return answer,
                None => sleep(self.weather.dice.between(secs(1), secs(20))).await,
            }
        }
    }

    pub async fn deliver(self: Arc<Self>, entry: Entry, delay: SignedDuration) {
        sleep(delay).await;
        let Reading::Signal(signal) = read_entry(entry.json().to_string().as_bytes()) else { return };
        let ingest = |engine: Engine| {
            let signal = signal.clone();
            async move { engine.writer.ingest(signal).await }
        };
        self.insist(ingest).await;
        self.judge.event_acknowledged(&entry, &*self.store).await;
    }
}

struct Topic {
    link: Link,
    sabotage: Option<Sabotage>,
}

#[async_trait]
impl Publisher for Topic {
    async fn publish(&self, notices: &[Notice]) -> Result<(), PortError> {
        for notice in notices {
            let is_lost = self.sabotage == Some(Sabotage::LostNotices) && self.link.weather.dice.chance(0.2);
            let send = async { (!is_lost).then(|| self.link.judge.notice_received(notice)) };
            self.link.carry(send).await.map_err(|dropped| PortError::new("publish", dropped))?;
        }
        Ok(())
    }

    async fn export(&self, rows: &[TrailRow]) -> Result<(), PortError> {
        let send = async { self.link.judge.rows_exported(rows) };
        self.link.carry(send).await.map_err(|dropped| PortError::new("export", dropped))
    }
}

struct Queue {
    link: Link,
    /// The instance's own.
    clock: Clock,
    deployment: Weak<Deployment>,
}

impl Queue {
    fn create_task(&self, target: &Target, Timer { generation, at }: Timer) {
        let deployment = self.deployment.upgrade().unwrap();
        let is_new = deployment.task_names.lock().unwrap().insert((target.clone(), generation));
        if !is_new || deployment.sabotage == Some(Sabotage::NoTimers) {
            return;
        }
        let at = if at > self.clock.now() { at } else { at.min(deployment.clock.now()) };
        for offset in deployment.weather.timer_offsets() {
            let (deployment, target) = (deployment.clone(), target.clone());
            tokio::spawn(async move {
                let target = &target;
                sleep(at.duration_since(deployment.clock.now()) + offset).await;
                deployment.insist(|engine| async move { engine.wake(target, generation).await }).await;
            });
        }
    }
}

#[async_trait]
impl Timers for Queue {
    async fn set(&self, target: &Target, timer: Timer) -> Result<(), PortError> {
        let create = async { self.create_task(target, timer) };
        self.link.carry(create).await.map_err(|dropped| PortError::new("set a timer", dropped))
    }

    async fn start_sweep(&self, project: &str) -> Result<(), PortError> {
        let (deployment, project) = (self.deployment.upgrade().unwrap(), project.to_owned());
        let sweep =
            async move { deployment.request(|engine| async move { engine.writer.sweep(&project).await }).await };
        let create = async { drop(tokio::spawn(sweep)) };
        self.link.carry(create).await.map_err(|dropped| PortError::new("start a sweep", dropped))
    }
}
