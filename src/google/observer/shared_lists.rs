//! Reading many clusters of one project from the same three lists.

use std::{collections::HashMap, sync::Arc, time::Duration};

use google_cloud_compute_v1::model::InstanceGroupManager;

use super::{call::Failure, compute::Compute, gke::Gke, groups::VmLists, listing};
use crate::{
    engine::SharedFetch,
    model::{Cluster, ObservedOperation, Outcome, Target},
};

/// Reads that are asked for together do not all arrive in the same instant.
const GATHERING: Duration = Duration::from_millis(100);

pub(super) type OperationsByCluster = HashMap<Target, Vec<ObservedOperation>>;

/// One project's lists. `None` stands for lists that failed or left something out.
pub(super) struct SharedLists(pub SharedFetch<Option<Arc<Lists>>>);

/// A project's whole lists, fetched in the order of a read.
pub(super) struct Lists {
    clusters: HashMap<Target, Cluster>,
    groups: HashMap<Target, InstanceGroupManager>,
    operations: OperationsByCluster,
}

impl SharedLists {
    /// A cluster and its operations, from lists begun after this call: a read is dated by when it was asked for, so
    /// older ones could vouch for a quiet window that they did not see the end of.
    ///
    /// `None` if it must be read by itself. Only a 404 shows that a cluster or a group does not exist.
    pub(super) async fn read(
        &self,
        gke: &Gke,
        compute: &Compute,
        target: &Target,
    ) -> Result<Option<(Cluster, Vec<ObservedOperation>)>, Failure> {
        let mut ticket = self.0.ticket();
        tokio::time::sleep(GATHERING).await;
        let Some(lists) = self.0.newer_than(&mut ticket, Lists::fetch(gke, compute, target.project())).await else {
            return Ok(None);
        };
        let has_its_groups = |cluster: &&Cluster| {
            cluster.pools.iter().flat_map(|pool| &pool.groups).all(|group| lists.groups.contains_key(&group.name))
        };
        let Some(mut cluster) = lists.clusters.get(target).filter(has_its_groups).cloned() else { return Ok(None) };
        let operations = lists.operations.get(target).cloned().unwrap_or_default();
        let is_busy = operations.iter().any(|observed| observed.row.operation.outcome == Outcome::Running);
        let vm_lists = if is_busy { VmLists::AfterErrors } else { VmLists::Always };
        compute.fill_pool_groups(&mut cluster, &lists.groups, vm_lists).await?;
        Ok(Some((cluster, operations)))
    }
}

impl Lists {
    async fn fetch(gke: &Gke, compute: &Compute, project: &str) -> Option<Arc<Self>> {
        let clusters = listing::clusters(gke, project, |cluster| cluster).await.ok()?;
        let groups = listing::groups(compute, project, |_, group| group.clone()).await.ok()?;
        let operations = listing::operations(gke, project).await.ok()?;
        let listing = listing::assemble([clusters, groups, operations].map(Ok)).ok()?;
        listing.gaps.is_empty().then(|| {
            let (clusters, groups) = (listing.clusters.into_iter().collect(), listing.groups.into_iter().collect());
            Arc::new(Self { clusters, groups, operations: by_cluster(listing.operations) })
        })
    }
}

pub(super) fn by_cluster(operations: impl IntoIterator<Item = ObservedOperation>) -> OperationsByCluster {
    let mut by_cluster = OperationsByCluster::new();
    for operation in operations {
        by_cluster.entry(operation.row.operation.target.clone()).or_default().push(operation);
    }
    by_cluster
}
