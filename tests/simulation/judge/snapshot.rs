//! How a target really stood at one moment, in the detail that a wait's goal and options need.

use std::collections::BTreeMap;

use allclear::internal::model::{Goal, Target, WaitOptions, pool_subject};

use crate::support::cloud::{Action, OperationState, World};

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The control plane's, or the template that all of a group's VMs run.
    version: String,
    /// An older minor version that the control plane behaves as.
    emulated_version: Option<String>,
    /// Its own status, apart from what operations make it show.
    status: &'static str,
    takes_deployments: bool,
    autopilot: bool,
    pools: BTreeMap<String, PoolSnapshot>,
}

#[derive(Clone, Debug)]
struct PoolSnapshot {
    version: String,
    status: &'static str,
    runs_pods: bool,
    is_made_by_gke: bool,
}

impl Snapshot {
    pub fn of(world: &World, target: &Target) -> Self {
        let Some(cluster) = world.clusters.get(target) else {
            let group = world.groups.get(target).filter(|group| group.has_reached_version());
            return Self { version: group.map(|group| group.template.clone()).unwrap_or_default(), ..Self::default() };
        };
        let pools = cluster.pools.iter().map(|pool| {
            let mut vms = pool.groups.iter().filter_map(|name| world.groups.get(name)).flat_map(|group| &group.vms);
            let status = world.pool_status(target, pool);
            let runs_pods = !["PROVISIONING", "STOPPING", "ERROR"].contains(&status)
                && (pool.kind.is_autoscaled() || vms.any(|vm| vm.action == Action::None));
            (
                pool.name.clone(),
                PoolSnapshot {
                    version: pool.version.clone(),
                    status,
                    runs_pods,
                    is_made_by_gke: pool.kind.is_made_by_gke(),
                },
            )
        });
        let is_restarting = |operation: &OperationState| target.is_zonal() && operation.kind == "UPGRADE_MASTER";
        Self {
            version: cluster.version.clone(),
            emulated_version: Some(cluster.emulated_version.clone())
                .filter(|it| !it.is_empty() && !cluster.version.starts_with(it)),
            status: cluster.status,
            takes_deployments: ["RUNNING", "RECONCILING"].contains(&world.cluster_status(target))
                && !world.open_operations(target).any(is_restarting),
            autopilot: cluster.autopilot,
            pools: pools.collect(),
        }
    }

    /// Whether it is all that `options` ask, apart from operations and the quiet window.
    pub fn meets(&self, options: &WaitOptions, accepts_broken_pools: bool) -> bool {
        let pools = || self.pools.iter().filter(|(name, _)| options.covers(Some(&pool_subject(name))));
        let named = pools()
            .filter(|(name, _)| options.node_pools.is_empty() || options.named_pools().any(|named| named == *name));
        let mut versions = named.map(|(_, pool)| &pool.version).chain([&self.version]).chain(&self.emulated_version);
        let is_at = |version: &String| {
            options.at_version.as_ref().is_none_or(|wanted| version.starts_with(wanted))
                && options.min_version.as_ref().is_none_or(|least| least.is_reached_by(version))
        };
        let has_reached_goal = match options.goal {
            Goal::Usable => {
                self.takes_deployments
                    && (self.autopilot || options.control_plane_only || pools().any(|(_, pool)| pool.runs_pods))
            }
            Goal::Ready if options.is_scoped() => {
                self.status != "DEGRADED"
                    && pools().all(|(_, pool)| pool.status == "RUNNING" || pool.is_made_by_gke || accepts_broken_pools)
            }
            _ => true,
        };
        has_reached_goal && options.named_pools().all(|name| self.pools.contains_key(name)) && versions.all(is_at)
    }
}
