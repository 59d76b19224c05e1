//! Which requests a read of groups takes: few for a cluster's many, and all that can tell for a standalone one.

use std::collections::{BTreeMap, HashMap};

use google_cloud_compute_v1::model::InstanceGroupManager;

use super::{
    call::{Failure, concurrently},
    compute::Compute,
    convert,
};
use crate::{
    google::failure::Fault,
    model::{Cluster, Group, ObservedOperation, Target, checked_part},
};

/// How many of a cluster's unstable groups are asked why, at two requests each. The rest are only known to be unstable.
const EXPLAINED_LIMIT: usize = 48;

/// When the VMs of a pool's unstable group are listed.
#[derive(Clone, Copy)]
pub(super) enum VmLists {
    Always,
    /// An open operation explains why a group is unstable, so all that its VMs can add is why they fail.
    AfterErrors,
}

impl Compute {
    /// Fills in the state of every pool's groups.
    pub(super) async fn read_pool_groups(&self, cluster: &mut Cluster) -> Result<(), Failure> {
        let mut by_zone: BTreeMap<&str, Vec<&Target>> = BTreeMap::new();
        for group in cluster.pools.iter().flat_map(|pool| &pool.groups) {
            by_zone.entry(group.name.location()).or_default().push(&group.name);
        }
        let found = concurrently(by_zone.values().map(|names| self.in_one_zone(names)).collect()).await?;
        self.fill_pool_groups(cluster, &found.into_iter().flatten().collect(), VmLists::Always).await
    }

    /// The same, from groups that have been fetched already. Only the unstable ones take further requests.
    pub(super) async fn fill_pool_groups(
        &self,
        cluster: &mut Cluster,
        found: &HashMap<Target, InstanceGroupManager>,
        vm_lists: VmLists,
    ) -> Result<(), Failure> {
        let mut unstable = Vec::new();
        for pool in &mut cluster.pools {
            let matters = pool.needs_stable_groups();
            for group in &mut pool.groups {
                let Some(fetched) = found.get(&group.name) else { continue };
                let state = group.state.insert(convert::group(fetched));
                if !state.stable {
                    unstable.push((!matters, &group.name, fetched, state));
                }
            }
        }
        // First those that ready depends on, and whose errors may explain something.
        unstable.sort_by_key(|(is_ignored, _, _, state)| (*is_ignored, state.creating == 0));
        let explained = unstable.into_iter().take(EXPLAINED_LIMIT);
        let asks = explained.map(|(_, name, fetched, state)| self.add_vms(name, fetched, state, vm_lists));
        concurrently(asks.collect()).await?;
        Ok(())
    }

    /// Those of `names` that exist.
    async fn in_one_zone(&self, names: &[&Target]) -> Result<Vec<(Target, InstanceGroupManager)>, Failure> {
        let fetched = match names {
            [] => return Ok(Vec::new()),
            [only] => return Ok(self.group(only).await?.map(|group| ((*only).clone(), group)).into_iter().collect()),
            [first, ..] => self.groups_near(first, common_prefix(names)).await?,
        };
        let wanted: HashMap<_, _> = names.iter().map(|name| (name.name(), *name)).collect();
        let named = |group: InstanceGroupManager| Some(((*wanted.get(group.name.as_deref()?)?).clone(), group));
        Ok(fetched.into_iter().filter_map(named).collect())
    }

    /// A group that is a target, if it exists, and then its operations, which may tell why it does not.
    pub(super) async fn read_standalone(
        &self,
        name: &Target,
    ) -> Result<(Option<Group>, Vec<ObservedOperation>), Failure> {
        let mut group = match self.group(name).await? {
            Some(fetched) => Some(self.with_details(name, &fetched).await?),
            None => None,
        };
        let mut denied = Vec::new();
        let listed = unless_denied(self.operations(name).await, &mut denied)?;
        if let Some(group) = &mut group {
            group.denied_permissions.extend(denied);
        }
        let operations = listed.iter().filter_map(|operation| convert::group_operation(operation, name.project()));
        Ok((group, operations.filter(|observed| observed.row.operation.target == *name).collect()))
    }

    async fn with_details(&self, name: &Target, fetched: &InstanceGroupManager) -> Result<Group, Failure> {
        let mut group = convert::group(fetched);
        let autoscaler = async {
            let link = fetched.status.as_ref().and_then(|status| status.autoscaler.as_deref());
            match link.and_then(|link| checked_part("autoscaler", convert::short_name(link)).ok()) {
                Some(autoscaler) => self.autoscaler(name, &autoscaler).await,
                None => Ok(None),
            }
        };
        let (vms, autoscaler, requests) = tokio::join!(
            self.add_vms(name, fetched, &mut group, VmLists::Always),
            autoscaler,
            self.resize_requests(name)
        );
        vms?;
        group.autoscaler = unless_denied(autoscaler, &mut group.denied_permissions)?.map(convert::autoscaler);
        let requests = unless_denied(requests, &mut group.denied_permissions)?;
        group.resize_requests = requests.into_iter().map(convert::resize_request).collect();
        Ok(group)
    }

    /// Errors are listed even for a stable group: one that gave up on a VM has shrunk, and is stable again.
    async fn add_vms(
        &self,
        name: &Target,
        fetched: &InstanceGroupManager,
        group: &mut Group,
        vm_lists: VmLists,
    ) -> Result<(), Failure> {
        let (instances, errors) = match vm_lists {
            VmLists::AfterErrors => {
                let errors = self.errors(name).await?;
                (if errors.is_empty() { Vec::new() } else { self.instances(name).await? }, errors)
            }
            VmLists::Always if group.hides_vm_states() => tokio::try_join!(self.instances(name), self.errors(name))?,
            VmLists::Always => (Vec::new(), unless_denied(self.errors(name).await, &mut group.denied_permissions)?),
        };
        convert::add_vms(group, fetched, &instances, &errors);
        Ok(())
    }
}

/// For a read that a role made for an earlier release may not allow: it gives nothing, and the permission is noted.
fn unless_denied<T: Default>(result: Result<T, Failure>, denied: &mut Vec<String>) -> Result<T, Failure> {
    match result {
        Err(Failure { fault: Fault::Forbidden, permission, .. }) => {
            if denied.iter().all(|noted| noted != permission) {
                denied.push(permission.to_owned());
            }
            Ok(T::default())
        }
        result => result,
    }
}

/// GKE starts the names of a cluster's groups with the cluster's own, cut short.
fn common_prefix<'a>(names: &[&'a Target]) -> &'a str {
    let shared = |a: &'a str, b: &'a str| &a[..a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()];
    names.iter().map(|name| name.name()).reduce(shared).unwrap_or_default()
}
