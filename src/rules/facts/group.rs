//! A managed instance group, standalone or a pool's, and how long each thing has been wrong with it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::since::Since;
use crate::model::{Count, Group, Health, Target};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupFacts {
    pub name: Target,
    pub base_name: String,
    pub has_health_check: bool,
    /// An opportunistic update has not reached every VM.
    pub version_lags: bool,
    /// VMs that are as they should be.
    pub count: Option<Count>,
    /// When it was last seen stable. Errors from before then are over.
    pub stable_at: Option<Timestamp>,
    /// The same, but forgotten once it is seen unstable and in trouble: recovery needs new proof.
    pub proven_at: Option<Timestamp>,
    pub stall: Option<Since<Stall>>,
    /// Why it fails to create VMs.
    pub failing: Option<Since<String>>,
    /// Which VMs fail their health check.
    pub unhealthy: Option<Since<String>>,
    /// Google's error, while its accelerator topology is FAILED.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_topology: Option<Since<String>>,
    /// `None` for a pool's group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub standalone: Option<Box<StandaloneFacts>>,
}

/// What is known only of a group that is a target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StandaloneFacts {
    pub repairs_off: bool,
    /// Its updates are opportunistic, and a config has not reached every VM.
    pub configs_lag: bool,
    /// Its template has reached every VM. An instance of an earlier release drops this, which then counts as no.
    pub has_reached_version: bool,
    /// The size that its autoscaler will grow it to, at least, if it has one.
    pub minimum: Option<u32>,
    /// Which VMs have stopped and will not be repaired.
    pub down: Option<Since<String>>,
    /// It waits for capacity, for these resize requests or else for flex-start VMs.
    pub queued: Option<Since<Vec<String>>>,
    /// The latest time that it gave up on VMs and shrank back.
    pub failed_growth: Option<Since<FailedGrowth>>,
    pub denied_permissions: Vec<String>,
}

/// A resize request or a create without retries that failed. Neither fails an operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedGrowth {
    /// The resize request, if it was one.
    pub request: Option<String>,
    /// It failed no earlier.
    pub at: Timestamp,
    pub message: String,
}

/// A group that has not converged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stall {
    pub lacks: Vec<Lack>,
    /// Every VM that has an action is one that cannot be created.
    pub only_failing_vms_act: bool,
    /// The newest failure to create a VM, which may explain it.
    pub error: String,
    pub best: Marks,
}

/// What progress must beat. Marks can be beaten only so often, so a deadline must come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    pub most_done: u32,
    pub fewest_acting: u32,
    /// An operation sets a new goal, and marks from before it mean nothing.
    pub after_operation: Option<Timestamp>,
}

/// A condition for ready that a group misses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lack {
    Existence,
    Stability,
    Version,
    Configs,
    Health,
    /// It is below its autoscaler's minimum.
    Size,
    Topology,
    BulkOperation,
}

impl Lack {
    /// Of a pool's groups only stability and a whole slice are asked: GKE rolls and repairs them by its own means.
    pub fn of(group: &Group, is_standalone: bool) -> Vec<Self> {
        let awaits_health = group.instances.iter().any(|vm| matches!(vm.health, Health::Pending | Health::Failing));
        let is_too_small = group.autoscaler.as_ref().is_some_and(|autoscaler| group.target_size < autoscaler.minimum);
        [
            (Self::Topology, group.inactive_topology.is_some() && group.target_size > 0),
            (Self::BulkOperation, group.bulk_operation.is_some()),
            (Self::Stability, !group.stable),
            (Self::Version, is_standalone && !group.version_reached && !group.opportunistic),
            (Self::Configs, is_standalone && !group.configs_effective && !group.opportunistic),
            (Self::Size, is_too_small),
            (Self::Health, is_standalone && awaits_health),
        ]
        .into_iter()
        .filter_map(|(lack, is_lacking)| is_lacking.then_some(lack))
        .collect()
    }
}

impl GroupFacts {
    /// When its VMs began to fail. A stall's time counts from no earlier, so that the sharper problem comes first.
    pub fn vms_failing_since(&self) -> Option<Timestamp> {
        self.failing.iter().chain(&self.unhealthy).map(|trouble| trouble.since).max()
    }

    /// Whether it has been seen stable since the quiet window ended.
    pub fn is_proven(&self, window_end: Option<Timestamp>) -> bool {
        self.proven_at.is_some() && self.proven_at >= window_end
    }
}
