//! What the engine needs from the world besides a [`Store`](super::store::Store).

use std::error::Error;

use async_trait::async_trait;

use crate::{
    model::{
        ControlPlaneAccess, Kubernetes, Listing, Notice, Observation, ObservedOperation, ReadFailure, Target, Timer,
        TrailRow,
    },
    rules::Outline,
};

/// Any error, kept as the cause of another.
pub type Cause = Box<dyn Error + Send + Sync>;

/// A call to a publisher or to timers that failed. Trying again may help.
#[derive(Debug, thiserror::Error)]
#[error("cannot {step}")]
pub struct PortError {
    step: String,
    #[source]
    cause: Cause,
}

impl PortError {
    /// `step` follows "cannot", and names its subject.
    pub fn new(step: impl Into<String>, cause: impl Into<Cause>) -> Self {
        Self { step: step.into(), cause: cause.into() }
    }
}

/// Sends notices and audit rows on their way. Every call ends within three seconds.
#[async_trait]
pub trait Publisher: Send + Sync {
    /// Publishes one target's notices, in order. After an error, any prefix of them may have gone.
    async fn publish(&self, notices: &[Notice]) -> Result<(), PortError>;

    /// Publishes finished rows for long-term keeping. Called only if `Config::export_trail` is set.
    async fn export(&self, rows: &[TrailRow]) -> Result<(), PortError>;
}

/// Wakes the engine later. Every call ends within three seconds.
#[async_trait]
pub trait Timers: Send + Sync {
    /// Has `Engine::wake` called until it succeeds. It may come early, late or twice.
    /// One that is due by this instance's clock comes at once. Setting the same generation again does nothing.
    async fn set(&self, target: &Target, timer: Timer) -> Result<(), PortError>;

    /// Has `Writer::sweep` called soon for one project.
    async fn start_sweep(&self, project: &str) -> Result<(), PortError>;
}

/// Reads Google's API. It sends a request at most twice: the rules decide when to look again.
#[async_trait]
pub trait Observer: Send + Sync {
    /// Reads the resource, then its groups, then its operations; the other order gives false readies.
    /// Those of `open` that are not listed are fetched by name.
    async fn read(&self, target: &Target, open: &[String]) -> Result<Observation, ReadFailure>;

    /// Fetches one operation. `None` if there is none of that name on this target.
    async fn operation(&self, target: &Target, id: &str) -> Result<Option<ObservedOperation>, ReadFailure>;

    /// Lists a project's clusters, groups and operations. It fails only if none of them can be listed.
    async fn list(&self, project: &str) -> Result<Listing, ReadFailure>;

    /// The same, cut down to what the sweep needs. An observer that can does so as it goes, to save memory.
    async fn outline(&self, project: &str) -> Result<Outline, ReadFailure> {
        self.list(project).await.map(Outline::from)
    }

    /// Reads a cluster's own API. An observer that cannot says so, which is never taken for a pass.
    async fn kubernetes(&self, _access: &ControlPlaneAccess) -> Result<Kubernetes, ReadFailure> {
        Err(ReadFailure { denied: false, message: "this observer does not read Kubernetes".to_owned() })
    }
}
