//! With no server: the same engine, in this process, straight against Google's API.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
};

use anyhow::{Result, bail};
use async_trait::async_trait;
use backon::{ConstantBuilder, Retryable};
use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use tokio_util::sync::CancellationToken;

use crate::{
    engine::{Clock, Config, Engine, Observer, Ports, error_chain, lock},
    google::{Credentials, Endpoints, GoogleObserver},
    local::{LocalTimers, MemoryStore, NoSubscribers},
    model::{
        ControlPlaneAccess, Kind, Kubernetes, Listing, Observation, ObservedOperation, ReadFailure, Resource, Status,
        Target,
    },
    policy::Policy,
};

/// Longer than any process lives.
const RETENTION: SignedDuration = SignedDuration::from_hours(24 * 3_650);

/// How many targets of a project are read at a time.
const CONCURRENCY: usize = 16;

/// Lists of a whole project are large, and for fewer of its clusters than this they save no requests.
const SHARE_LISTS_FROM: usize = 10;

/// A read waits for the next shared lists, and that counts against its time.
const LONGEST_LIST_SPACING: SignedDuration = SignedDuration::from_secs(5);

/// Two tries for a token end within ten seconds.
const TOKEN_RETRY: ConstantBuilder = ConstantBuilder::new().with_max_times(1);

pub struct Direct {
    pub engine: Engine,
    timers: Arc<LocalTimers>,
    observer: Arc<RecordingObserver>,
}

/// What could be read of some projects.
#[derive(Default)]
pub struct Survey {
    pub statuses: Vec<Status>,
    /// What could not be.
    pub gaps: Vec<String>,
}

impl Direct {
    /// Reads a target only when asked. Fails if no token can be had, which the engine would outwait as an outage.
    pub async fn connect(projects: Vec<String>, policy: Policy) -> Result<Self> {
        Self::open(projects, Vec::new(), policy).await
    }

    /// The same, with timers that fire. Where a project has many clusters among `targets`, they share lists.
    pub async fn following(targets: &[Target], policy: Policy) -> Result<Self> {
        let mut clusters = BTreeMap::<String, usize>::new();
        for target in targets {
            *clusters.entry(target.project().to_owned()).or_default() += usize::from(target.kind() == Kind::Gke);
        }
        let sharing = clusters.iter().filter(|(_, count)| **count >= SHARE_LISTS_FROM).map(|(id, _)| id.clone());
        let direct = Self::open(clusters.keys().cloned().collect(), sharing.collect(), policy).await?;
        tokio::spawn(direct.timers.clone().run_checks(direct.engine.clone(), CancellationToken::new()));
        Ok(direct)
    }

    async fn open(projects: Vec<String>, sharing: Vec<String>, policy: Policy) -> Result<Self> {
        let (credentials, clock) = (Credentials::from_env(), Clock::system());
        let google = GoogleObserver::new(&credentials, Endpoints::from_env(), clock.clone())?;
        let google = google.sharing_lists(sharing, (policy.base.recheck / 2).min(LONGEST_LIST_SPACING).unsigned_abs());
        (|| credentials.access_token()).retry(TOKEN_RETRY).when(|error| !error.denied).await?;

        let timers = LocalTimers::new(clock.clone());
        let observer = Arc::new(RecordingObserver {
            google,
            policy: policy.clone(),
            clock: clock.clone(),
            failure: Mutex::default(),
            listed: Mutex::default(),
        });
        let ports = Ports {
            store: Arc::new(MemoryStore::new(clock.clone(), RETENTION)),
            publisher: Arc::new(NoSubscribers),
            timers: timers.clone(),
            observer: Some(observer.clone()),
            clock,
        };
        let engine =
            Engine::for_one_command(ports, Config { policy, projects, retention: RETENTION, export_trail: false });
        engine.projects().begin_watching().await?;
        Ok(Self { engine, timers, observer })
    }

    /// Why the latest read failed, if it did. A target that has never been read has no status to say so.
    pub fn failure(&self) -> Option<ReadFailure> {
        lock(&self.observer.failure).clone()
    }

    /// Reads one target, once.
    pub async fn look(&self, target: &Target) -> Result<Option<Status>> {
        if let Some(why) = self.engine.config().why_untracked(target) {
            bail!("cannot tell about {target}: {why}");
        }
        Ok(self.engine.reader.look(target).await?)
    }

    /// Lists a project, and reads none of its targets.
    pub async fn list(&self, project: &str) -> Result<Listing, ReadFailure> {
        (|| self.observer.google.list(project)).retry(ConstantBuilder::new()).when(|failure| !failure.denied).await
    }

    /// Lists each project, and reads each target that the lists leave in doubt.
    pub async fn survey(&self) -> Result<Survey> {
        let mut survey = Survey::default();
        for project in &self.engine.config().projects {
            survey.gaps.extend(self.engine.writer.sweep(project).await?.unreadable);
            let records = self.engine.reader.records_of(project).await?;
            let mut looks =
                stream::iter(&records).map(|record| self.engine.reader.look(record.target())).buffered(CONCURRENCY);
            while let Some(look) = looks.next().await {
                match look {
                    Ok(status) => {
                        let unread = status.as_ref().filter(|status| status.state.checked_at.is_none());
                        survey.gaps.extend(unread.map(|status| status.state.summary.clone()));
                        survey.statuses.extend(status);
                    }
                    Err(error) => survey.gaps.push(error_chain(&error)),
                }
            }
        }
        Ok(survey)
    }
}

/// Google's API, how its latest read went, and what its latest listing showed.
struct RecordingObserver {
    google: GoogleObserver,
    policy: Policy,
    clock: Clock,
    failure: Mutex<Option<ReadFailure>>,
    /// Each stands in for the next read of its cluster. Only a survey lists through here, and it reads them all at once.
    listed: Mutex<HashMap<Target, Observation>>,
}

impl RecordingObserver {
    /// The clusters that were at rest when a listing `began`, of which it shows all that a read would.
    /// A standalone group is never one: no list has its operations, its errors or its VMs.
    fn clusters_at_rest(&self, listing: &Listing, began: Timestamp) -> HashMap<Target, Observation> {
        let mut operations: HashMap<_, Vec<_>> = HashMap::new();
        for observed in &listing.operations {
            operations.entry(&observed.row.operation.target).or_default().push(observed.clone());
        }
        let clusters = listing.clusters.iter().filter(|_| listing.gaps.is_empty());
        let at_rest = clusters.filter_map(|(target, cluster)| {
            let (mut cluster, operations) = (cluster.clone(), operations.remove(target).unwrap_or_default());
            let ends = operations.iter().map(|observed| observed.row.operation.ended.unwrap_or(Timestamp::MAX));
            if ends.chain(cluster.created).max() > Some(began - self.policy.for_target(target).quiet) {
                return None;
            }
            for pool in &mut cluster.pools {
                pool.groups.iter_mut().for_each(|group| group.state = listing.groups.get(&group.name).cloned());
                let are_stable = pool.groups.iter().all(|group| group.state.as_ref().is_some_and(|state| state.stable));
                if pool.needs_stable_groups() && !are_stable {
                    return None;
                }
            }
            Some((
                target.clone(),
                Observation { resource: Resource::Cluster(cluster), operations, vanished: Vec::new() },
            ))
        });
        at_rest.collect()
    }
}

#[async_trait]
impl Observer for RecordingObserver {
    async fn read(&self, target: &Target, open: &[String]) -> Result<Observation, ReadFailure> {
        let listed = lock(&self.listed).remove(target);
        if let Some(observation) = listed.filter(|_| open.is_empty()) {
            return Ok(observation);
        }
        let result = self.google.read(target, open).await;
        *lock(&self.failure) = result.as_ref().err().cloned();
        result
    }

    async fn operation(&self, target: &Target, id: &str) -> Result<Option<ObservedOperation>, ReadFailure> {
        self.google.operation(target, id).await
    }

    async fn kubernetes(&self, access: &ControlPlaneAccess) -> Result<Kubernetes, ReadFailure> {
        self.google.kubernetes(access).await
    }

    async fn list(&self, project: &str) -> Result<Listing, ReadFailure> {
        let began = self.clock.mark();
        let listing = self.google.list(project).await?;
        *lock(&self.listed) = self.clusters_at_rest(&listing, self.clock.time_of(began));
        Ok(listing)
    }
}
