//! The service that the demo plays to: the real engine and routes, on a store in memory and a clock that we wind.

use std::{collections::HashMap, net::SocketAddr, sync::Arc};

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use reqwest::StatusCode;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use crate::{
    app::App,
    engine::{Clock, Config, Engine, PAGE_LIMIT, Ports},
    http::Access,
    local::{LocalTimers, MemoryStore, NoSubscribers},
    model::{Notice, Target},
    policy::Policy,
};

const RETENTION: SignedDuration = SignedDuration::from_hours(24 * 400);

pub struct DemoServer {
    pub url: String,
    engine: Engine,
    timers: Arc<LocalTimers>,
    /// The time that the clock stands at, or `None` once it runs by itself.
    hands: watch::Sender<Option<Timestamp>>,
    /// The sequence of the last notice that the demo was given, for each target.
    told: HashMap<Target, u64>,
    client: reqwest::Client,
    stop: CancellationToken,
    server: JoinHandle<Result<()>>,
}

impl DemoServer {
    /// Starts serving, with the clock standing at `start`.
    pub async fn open(address: SocketAddr, start: Timestamp) -> Result<Self> {
        let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let (hands, face) = watch::channel(Some(start));
        let clock = Clock::from_fn(move || face.borrow().unwrap_or_else(|| Clock::system().now()));
        let timers = LocalTimers::new(clock.clone());
        let ports = Ports {
            store: Arc::new(MemoryStore::new(clock.clone(), RETENTION)),
            publisher: Arc::new(NoSubscribers),
            timers: timers.clone(),
            observer: None,
            clock,
        };
        let config =
            Config { policy: Policy::default(), projects: Vec::new(), retention: RETENTION, export_trail: false };
        let engine = Engine::new(ports, config);
        let stop = CancellationToken::new();
        let app = App { engine: engine.clone(), access: Access::default(), local_timers: None };
        let server = tokio::spawn(app.serve(listener, stop.clone()));
        // It speaks plain HTTP to itself, so it must need neither a proxy nor this machine's certificates.
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Self { url, engine, timers, hands, told: HashMap::new(), client, stop, server })
    }

    /// Posts a log entry, and returns the notices that it caused.
    pub async fn post(&mut self, entry: &Value, target: &Target) -> Result<Vec<Notice>> {
        self.call("/", entry).await?;
        self.new_notices(target).await
    }

    /// Winds the clock to `time`, firing the target's timers on the way as Cloud Tasks would. Returns their notices.
    pub async fn wind_to(&mut self, time: Timestamp, target: &Target) -> Result<Vec<Notice>> {
        while let Some((record, _)) = self.engine.store().load(target, &[]).await?.record
            && let Some(timer) = record.timer().filter(|timer| timer.at <= time)
        {
            self.hands.send_replace(Some(timer.at));
            self.call("/check", &json!({"target": target, "generation": timer.generation})).await?;
        }
        self.hands.send_replace(Some(time));
        self.new_notices(target).await
    }

    /// Lets the clock and the timers run by themselves until `stop`.
    pub async fn keep_serving(self, stop: CancellationToken) -> Result<()> {
        self.hands.send_replace(None);
        self.timers.run(self.engine, stop).await;
        self.stop.cancel();
        self.server.await?
    }

    async fn new_notices(&mut self, target: &Target) -> Result<Vec<Notice>> {
        let told = self.told.entry(target.clone()).or_default();
        let notices = self.engine.store().notices_after(target, *told, PAGE_LIMIT).await?;
        *told = notices.last().map_or(*told, |last| last.state.sequence);
        Ok(notices)
    }

    async fn call(&self, path: &str, body: &Value) -> Result<()> {
        let status = self.client.post(format!("{}{path}", self.url)).json(body).send().await?.status();
        ensure!(status == StatusCode::NO_CONTENT, "the service answered POST {path} with {status}");
        Ok(())
    }
}
