//! Whether the clusters that the policy looks inside can be read.

use futures::{StreamExt, stream};

use super::checklist::Diagnosis;
use crate::{
    engine::Observer,
    google::GoogleObserver,
    model::{Cluster, Listing, Target},
    policy::{KubernetesMode, Policy},
};

/// How many clusters are read at a time.
const CONCURRENCY: usize = 4;

pub(super) async fn check(observer: &GoogleObserver, listing: &Listing, policy: &Policy) -> Vec<(String, Diagnosis)> {
    let is_asked_for = |target: &Target| {
        let policy = policy.for_target(target);
        !policy.ignore && policy.kubernetes != KubernetesMode::Off
    };
    let clusters = listing.clusters.iter().filter(|(target, _)| is_asked_for(target));
    let checks: Vec<_> = clusters.map(|(target, cluster)| check_cluster(observer, target, cluster)).collect();
    stream::iter(checks).buffered(CONCURRENCY).collect().await
}

async fn check_cluster(observer: &GoogleObserver, target: &Target, cluster: &Cluster) -> (String, Diagnosis) {
    let diagnosis = if cluster.has_control_plane() {
        match observer.kubernetes(&cluster.access).await {
            Ok(_) => Diagnosis::Sound("can read its nodes, system Deployments and extension points".to_owned()),
            Err(failure) => Diagnosis::Fault(failure.message),
        }
    } else {
        Diagnosis::unchecked(&format!("it is {}", cluster.status))
    };
    (format!("Kubernetes of {target}"), diagnosis)
}
