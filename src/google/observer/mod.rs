//! Reads GKE and Compute Engine. `gke` and `compute` fetch, `convert` translates, and this file sets the order.

mod call;
mod compute;
mod convert;
mod gke;
mod groups;
mod listing;
mod shared_lists;
mod survey;

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use google_cloud_compute_v1::model::InstanceGroupManager;

use self::{
    call::{Caller, Failure, concurrently},
    compute::Compute,
    gke::Gke,
    shared_lists::{OperationsByCluster, SharedLists, by_cluster},
};
use super::{Credentials, endpoint};
use crate::{
    engine::{Cause, Clock, InUse, Observer, PortError, SharedFetch},
    environment::variable,
    model::{
        Cluster, ControlPlaneAccess, Kind, Kubernetes, Listing, ListingOf, Observation, ObservedOperation, ReadFailure,
        Resource, Target, checked_part,
    },
    rules::{ClusterOutline, GroupOutline, Outline},
};

/// For all the requests of one read together.
const READ_LIMIT: Duration = Duration::from_secs(90);

/// Where the two APIs are: scheme, host and port.
#[derive(Clone, Debug)]
pub struct Endpoints {
    /// The Kubernetes Engine API.
    pub gke: String,
    /// The Compute Engine API.
    pub compute: String,
}

impl Endpoints {
    /// Google's, unless `ALLCLEAR_GKE_ENDPOINT` or `ALLCLEAR_COMPUTE_ENDPOINT` says otherwise.
    pub fn from_env() -> Self {
        let or = |name, default: &str| variable(name).unwrap_or_else(|| default.to_owned());
        Self {
            gke: or("ALLCLEAR_GKE_ENDPOINT", "https://container.googleapis.com"),
            compute: or("ALLCLEAR_COMPUTE_ENDPOINT", "https://compute.googleapis.com"),
        }
    }
}

/// The [`Observer`] on Google's APIs.
#[derive(Clone)]
pub struct GoogleObserver {
    gke: Gke,
    compute: Compute,
    credentials: Credentials,
    /// GKE lists a whole location's operations or none, so a list for each of many clusters would cost their square.
    operation_lists: Arc<InUse<String, OperationList>>,
    /// By project, for those in which many clusters are read at once.
    shared_lists: Arc<HashMap<String, SharedLists>>,
}

type OperationList = SharedFetch<Result<Arc<OperationsByCluster>, Failure>>;

impl GoogleObserver {
    /// Contacts nothing. It fails only on an endpoint that is not a URL, or if TLS cannot be set up.
    /// `clock` is held against the date of every answer.
    pub fn new(credentials: &Credentials, endpoints: Endpoints, clock: Clock) -> Result<Self, PortError> {
        let build = || {
            let caller = Caller::new(credentials, clock)?;
            let gke = endpoint::checked("ALLCLEAR_GKE_ENDPOINT", &endpoints.gke)?;
            let compute = endpoint::checked("ALLCLEAR_COMPUTE_ENDPOINT", &endpoints.compute)?;
            Ok::<_, Cause>(Self {
                gke: Gke { caller: caller.clone(), endpoint: gke },
                compute: Compute { caller, endpoint: compute },
                credentials: credentials.clone(),
                operation_lists: Arc::default(),
                shared_lists: Arc::default(),
            })
        };
        build().map_err(|cause| PortError::new("set up the GKE and Compute clients", cause))
    }

    /// Reads the clusters of `projects` from lists of the whole project, which begin at least `spacing` apart.
    pub fn sharing_lists(self, projects: Vec<String>, spacing: Duration) -> Self {
        let lists = projects.into_iter().map(|project| (project, SharedLists(SharedFetch::new(spacing))));
        Self { shared_lists: Arc::new(lists.collect()), ..self }
    }

    async fn observe(&self, target: &Target, open: &[String]) -> Result<Observation, Failure> {
        let (resource, mut operations) = match target.kind() {
            Kind::Gke => self.cluster_and_operations(target).await?,
            Kind::Mig => {
                let (group, operations) = self.compute.read_standalone(target).await?;
                (group.map(Resource::Group), operations)
            }
        };
        let unlisted: Vec<_> =
            open.iter().filter(|id| !operations.iter().any(|listed| listed.row.operation.id == **id)).collect();
        let fetched = concurrently(unlisted.iter().map(|id| self.operation_of(target, id)).collect()).await?;
        let mut vanished = Vec::new();
        for (id, operation) in unlisted.into_iter().zip(fetched) {
            match operation {
                Some(operation) => operations.push(operation),
                None => vanished.push(id.clone()),
            }
        }
        Ok(Observation { resource: resource.unwrap_or(Resource::Missing), operations, vanished })
    }

    async fn cluster_and_operations(
        &self,
        target: &Target,
    ) -> Result<(Option<Resource>, Vec<ObservedOperation>), Failure> {
        if let Some(lists) = self.shared_lists.get(target.project())
            && let Some((cluster, operations)) = lists.read(&self.gke, &self.compute, target).await?
        {
            return Ok((Some(Resource::Cluster(cluster)), operations));
        }
        Ok((self.cluster(target).await?.map(Resource::Cluster), self.operations_of(target).await?))
    }

    async fn list_keeping<C, G>(
        &self,
        project: &str,
        cluster: fn(Cluster) -> C,
        group: fn(&Target, &InstanceGroupManager) -> G,
    ) -> Result<ListingOf<C, G>, ReadFailure> {
        // In the order of a read, so that a listing can stand in for one.
        let clusters = listing::clusters(&self.gke, project, cluster).await;
        let groups = listing::groups(&self.compute, project, group).await;
        let operations = match clusters.as_ref().err().cloned() {
            // It would fail in the same way, and take as long.
            Some(failure) if failure.is_shared_by_the_whole_api() => Err(failure),
            _ => listing::operations(&self.gke, project).await,
        };
        listing::assemble([clusters, groups, operations])
    }

    async fn cluster(&self, target: &Target) -> Result<Option<Cluster>, Failure> {
        let Some(fetched) = self.gke.cluster(target).await? else { return Ok(None) };
        let mut cluster = convert::cluster(&fetched, target.project())
            .map_err(|error| Failure::transient(format!("read the groups of {target}"), error))?;
        self.compute.read_pool_groups(&mut cluster).await?;
        Ok(Some(cluster))
    }

    async fn operations_of(&self, cluster: &Target) -> Result<Vec<ObservedOperation>, Failure> {
        let list = async {
            let listed = self.gke.operations_near(cluster).await?;
            let converted = listed.iter().filter_map(|operation| convert::gke_operation(operation, cluster.project()));
            Ok(Arc::new(by_cluster(converted)))
        };
        let place = format!("{}/{}", cluster.project(), cluster.location());
        let shared = self.operation_lists.get(place, || SharedFetch::new(Duration::ZERO));
        let by_cluster = shared.newer_than(&mut shared.ticket(), list).await?;
        Ok(by_cluster.get(cluster).cloned().unwrap_or_default())
    }

    async fn operation_of(&self, target: &Target, id: &str) -> Result<Option<ObservedOperation>, Failure> {
        // An id comes from a log entry or a waiter, and goes into a path.
        if checked_part("operation", id).is_err() {
            return Ok(None);
        }
        let project = target.project();
        let operation = match target.kind() {
            Kind::Gke => self.gke.operation(target, id).await?.and_then(|o| convert::gke_operation(&o, project)),
            Kind::Mig => self.compute.operation(target, id).await?.and_then(|o| convert::group_operation(&o, project)),
        };
        Ok(operation.filter(|operation| operation.row.operation.target == *target))
    }
}

#[async_trait]
impl Observer for GoogleObserver {
    async fn read(&self, target: &Target, open: &[String]) -> Result<Observation, ReadFailure> {
        let too_slow = |_| Err(Failure::transient(format!("read {target}"), format!("it took over {READ_LIMIT:?}")));
        Ok(tokio::time::timeout(READ_LIMIT, self.observe(target, open)).await.unwrap_or_else(too_slow)?)
    }

    async fn operation(&self, target: &Target, id: &str) -> Result<Option<ObservedOperation>, ReadFailure> {
        Ok(self.operation_of(target, id).await?)
    }

    async fn kubernetes(&self, access: &ControlPlaneAccess) -> Result<Kubernetes, ReadFailure> {
        super::kubernetes::read(access, &self.credentials).await
    }

    async fn list(&self, project: &str) -> Result<Listing, ReadFailure> {
        self.list_keeping(project, |cluster| cluster, |_, group| convert::group(group)).await
    }

    async fn outline(&self, project: &str) -> Result<Outline, ReadFailure> {
        self.list_keeping(project, ClusterOutline::of, |name, group| GroupOutline::of(name, convert::group(group)))
            .await
    }
}
