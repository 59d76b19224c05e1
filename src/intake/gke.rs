//! GKE's audit entries, in every version of its API and for the operations that it starts itself.

use super::{
    audit::Call,
    entry::{Audit, Entry},
    reading::Skip,
};
use crate::model::{Kind, Signal, Target};

const READ_ONLY_VERBS: [&str; 5] = ["Get", "List", "Check", "Fetch", "Test"];

/// Any method counts unless it is known not to: GKE's internal ones are not all documented.
pub fn read(entry: &Entry, audit: &Audit) -> Result<Signal, Skip> {
    let method = audit.method_name.get().and_then(|name| name.rsplit('.').next()).unwrap_or_default();
    if is_read_only(method) {
        return Err(Skip::Irrelevant("read-only call"));
    }
    let call = Call::new(entry, audit)?;
    let labels = entry.labels();
    let cluster = call.named(&labels.cluster_name, "clusters");
    // These steer an operation that is already running; their own end is not its end.
    let is_steering = matches!(method, "CancelOperation" | "CompleteNodePoolUpgrade");
    if is_steering && !(call.is_rejected() && cluster.is_some()) {
        return Err(Skip::Irrelevant("no operation"));
    }
    let (Some(cluster), Some(location)) = (cluster, call.location()) else {
        return Err(Skip::Unusable("neither resource.labels nor resourceName names a cluster".to_owned()));
    };
    let target = Target::new(Kind::Gke, &entry.project()?, location, cluster)?;
    let pool = call.named(&labels.nodepool_name, "nodePools");
    let kind = call.stated_types().find(|kind| is_type_name(kind)).or_else(|| implied_type(method));
    call.report(target, pool, kind)
}

fn is_read_only(method: &str) -> bool {
    let mut rests = READ_ONLY_VERBS.iter().filter_map(|verb| method.strip_prefix(verb));
    rests.any(|rest| !rest.starts_with(char::is_lowercase))
}

fn is_type_name(kind: &str) -> bool {
    kind != "TYPE_UNSPECIFIED" && kind.starts_with(|c: char| c.is_ascii_alphabetic())
}

/// Only these methods have one type each. `UpdateCluster`, say, has at least three.
fn implied_type(method: &str) -> Option<&'static str> {
    match method {
        "CreateCluster" => Some("CREATE_CLUSTER"),
        "DeleteCluster" => Some("DELETE_CLUSTER"),
        "CreateNodePool" => Some("CREATE_NODE_POOL"),
        "DeleteNodePool" => Some("DELETE_NODE_POOL"),
        _ => None,
    }
}
