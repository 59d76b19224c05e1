//! The windows and deadlines that apply to each target.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{overrides::Matches, receivers::Receiver};
use crate::model::{Reason, Target};

/// A whole policy: its top-level values, and its overrides.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// For targets that no override matches.
    pub base: TargetPolicy,
    /// Who is paged.
    pub receivers: Vec<Receiver>,
    pub(super) overrides: Vec<TargetPolicy>,
    pub(super) matches: Matches,
}

impl Policy {
    /// Whether it looks inside any cluster.
    pub fn reads_kubernetes(&self) -> bool {
        self.overrides.iter().chain([&self.base]).any(|policy| policy.kubernetes != KubernetesMode::Off)
    }

    /// The first matching override, or else the top-level values.
    pub fn for_target(&self, target: &Target) -> &TargetPolicy {
        if self.overrides.is_empty() {
            return &self.base;
        }
        self.matches.first(&target.to_string()).map_or(&self.base, |index| &self.overrides[index])
    }
}

/// Every value that the rules need for one target.
#[derive(Clone, Debug, PartialEq)]
pub struct TargetPolicy {
    /// How long nothing must happen after the last operation.
    pub quiet: SignedDuration,
    /// The shortest gap between checks.
    pub recheck: SignedDuration,
    /// The gap between checks while events are expected, and between sweeps.
    pub patrol: SignedDuration,
    /// When waiting turns into a problem.
    pub deadline: Deadlines,
    /// Problems that are only warnings.
    pub accept: Vec<Reason>,
    /// Nobody is paged before this moment.
    pub mute_until: Option<Timestamp>,
    /// Added to the target's own labels.
    pub labels: BTreeMap<String, String>,
    /// The target is not tracked at all.
    pub ignore: bool,
    /// Whether to look inside a cluster.
    pub kubernetes: KubernetesMode,
}

/// Whether to look inside a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum KubernetesMode {
    /// Kubernetes is sent no request.
    Off,
    /// What is wrong there is a warning.
    Warn,
    /// A Kubernetes that works is part of ready.
    Require,
}

/// When waiting turns into a problem.
#[derive(Clone, Debug, PartialEq)]
pub struct Deadlines {
    /// For a status other than RUNNING, and for missing pools.
    pub status: SignedDuration,
    /// For a group that fails to create VMs.
    pub errors: SignedDuration,
    /// For a group that is unhealthy or makes no progress.
    pub group: SignedDuration,
    /// For operations that keep recurring.
    pub churn: SignedDuration,
    /// For reads that keep failing.
    pub unobservable: SignedDuration,
    /// For an operation without progress, where its type has no deadline of its own.
    pub operation: SignedDuration,
    /// For an operation without progress, by type.
    pub operation_by_type: BTreeMap<String, SignedDuration>,
}

impl Deadlines {
    /// How long an operation of this type may go without progress.
    pub fn for_operation(&self, kind: Option<&str>) -> SignedDuration {
        *kind.and_then(|kind| self.operation_by_type.get(kind)).unwrap_or(&self.operation)
    }
}

impl Default for TargetPolicy {
    fn default() -> Self {
        let minutes = SignedDuration::from_mins;
        // GKE may take an hour to drain one node, so whatever drains gets longer than that.
        // It gives up on a create after 35 minutes and then says why, which tells more than that it is overdue.
        let by_type = [
            ("CREATE_CLUSTER", 40),
            ("CREATE_NODE_POOL", 40),
            ("DELETE_CLUSTER", 30),
            ("DELETE_NODE_POOL", 75),
            ("SET_NODE_POOL_SIZE", 75),
            ("UPGRADE_NODES", 75),
            ("AUTO_REPAIR_NODES", 90),
        ];
        Self {
            quiet: minutes(1),
            recheck: SignedDuration::from_secs(10),
            patrol: minutes(5),
            deadline: Deadlines {
                status: minutes(20),
                errors: minutes(2),
                group: minutes(15),
                churn: minutes(60),
                unobservable: minutes(10),
                operation: minutes(60),
                operation_by_type: by_type.map(|(kind, length)| (kind.to_owned(), minutes(length))).into(),
            },
            accept: Vec::new(),
            mute_until: None,
            labels: BTreeMap::new(),
            ignore: false,
            kubernetes: KubernetesMode::Off,
        }
    }
}

impl TargetPolicy {
    /// The gap after `polls` reads in a row that found nothing new: `recheck`, stretching to six times that.
    pub fn backoff(&self, polls: u32) -> SignedDuration {
        self.recheck * polls.clamp(1, 6).cast_signed()
    }
}
