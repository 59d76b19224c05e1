//! From settings to a running service.

use std::{net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{
    engine::{Clock, Config, Engine, Observer, Outbound, Ports, Publisher, Store, Timers, error_chain},
    google::{CloudTasks, Credentials, Endpoints, FirestoreStore, GoogleObserver, PubSubPublisher, Queue},
    http::{self, Access},
    local::{LocalTimers, SqliteStore, StdoutPublisher},
    notify::{Addresses, CallbackOrigins, HttpCourier},
    telemetry,
};

/// Cloud Run kills the process ten seconds after SIGTERM.
const DRAIN_LIMIT: Duration = Duration::from_secs(8);

/// Checked settings of the service.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Where to listen.
    pub listen: SocketAddr,
    /// Which routes, and for whom.
    pub access: Access,
    /// Where state is kept.
    pub store: StoreChoice,
    /// What the engine is to do. With no projects, no Google API is read.
    pub config: Config,
    /// Without them, notices go to standard output.
    pub topics: Option<Topics>,
    /// Without it, timers and the sweep run in process.
    pub queue: Option<Queue>,
    /// The secrets of the policy's receivers. A service that gets no timers needs none.
    pub addresses: Addresses,
    /// What stored waits may have called.
    pub callback_origins: CallbackOrigins,
    /// Where people find the status page, with no final slash.
    pub public_url: Option<String>,
}

/// Where state is kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoreChoice {
    /// A SQLite file.
    Sqlite(PathBuf),
    /// A Firestore database.
    Firestore { project: String, database: String },
}

/// Pub/Sub topics, by full name.
#[derive(Clone, Debug)]
pub struct Topics {
    /// For notices.
    pub notices: String,
    /// For finished rows of the trail.
    pub audit: Option<String>,
}

/// A service that is ready to serve.
pub struct App {
    /// Its engine.
    pub engine: Engine,
    /// Which routes, and for whom.
    pub access: Access,
    /// Set if timers and the sweep run in process.
    pub local_timers: Option<Arc<LocalTimers>>,
}

impl App {
    /// Opens the store and builds the clients that `settings` ask for.
    pub async fn new(settings: Settings, clock: Clock) -> Result<Self> {
        let Settings { access, store, config, topics, queue, .. } = settings;
        let credentials = Credentials::from_env();
        let store: Arc<dyn Store> = match store {
            StoreChoice::Sqlite(path) => Arc::new(SqliteStore::open(&path, clock.clone(), config.retention)?),
            StoreChoice::Firestore { project, database } => Arc::new(
                FirestoreStore::connect(&project, &database, &credentials, clock.clone(), config.retention).await?,
            ),
        };
        let publisher: Arc<dyn Publisher> = match &topics {
            Some(Topics { notices, audit }) => {
                Arc::new(PubSubPublisher::new(notices, audit.as_deref(), &credentials).await?)
            }
            None => Arc::new(StdoutPublisher::default()),
        };
        let (timers, local_timers): (Arc<dyn Timers>, _) = match queue {
            Some(queue) => (Arc::new(CloudTasks::new(queue, &credentials, clock.clone()).await?), None),
            None => {
                let timers = LocalTimers::new(clock.clone());
                (timers.clone(), Some(timers))
            }
        };
        let observer: Option<Arc<dyn Observer>> = if config.projects.is_empty() {
            None
        } else {
            Some(Arc::new(GoogleObserver::new(&credentials, Endpoints::from_env(), clock.clone())?))
        };
        let courier = HttpCourier::new(settings.addresses, settings.callback_origins, credentials, clock.clone())?;
        let outbound = Outbound { courier: Arc::new(courier), public_url: settings.public_url };
        let engine = Engine::with_outbound(Ports { store, publisher, timers, observer, clock }, config, outbound);
        Ok(Self { engine, access, local_timers })
    }

    /// Serves until `stop` is cancelled, and then lets requests and checks end, for eight seconds at most.
    pub async fn serve(self, listener: TcpListener, stop: CancellationToken) -> Result<()> {
        let Self { engine, access, local_timers } = self;
        // Whatever needs this time stores it later, so a store that is down need not keep the service from starting.
        if let Err(error) = engine.projects().begin_watching().await {
            tracing::warn!(error = error_chain(&error), "the store does not answer yet");
        }
        let router = telemetry::observe(http::closable_router(engine.clone(), access, stop.clone()));
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let server = http::serve(listener, router, stop.clone());
        let timers = async {
            if let Some(timers) = local_timers {
                timers.run(engine, stop.clone()).await;
            }
        };
        tokio::select! {
            _ = async { tokio::join!(server, timers) } => Ok(()),
            () = async { stop.cancelled().await; tokio::time::sleep(DRAIN_LIMIT).await } => {
                tracing::warn!("some requests did not end in time; they were not acknowledged");
                Ok(())
            }
        }
    }
}
