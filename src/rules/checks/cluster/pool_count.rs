//! A Standard cluster has a pool, or as many as its label says.

use crate::{
    model::{Condition, Count, Problem, Reason},
    rules::{
        checks::case::{Case, Deadline},
        finding::Finding,
    },
};

pub fn is_enough(case: Case<'_>) -> Vec<Finding> {
    let Some(cluster) = case.facts.cluster() else { return Vec::new() };
    let Some(run) = &cluster.pools_wanted else { return Vec::new() };
    let (found, wanted) = (u32::try_from(cluster.own_pools().count()).unwrap_or(u32::MAX), run.value);
    let message = if wanted == 1 { "a node pool".to_owned() } else { format!("{wanted} node pools") };
    let waiting = Finding::waiting(Condition::NodePools, None, message).counting(Count::of(found, wanted));
    let deadline = Deadline { run, allowed: case.policy.deadline.status, from: None };
    vec![case.within(deadline, waiting.withdrawing_ready(true), || {
        let what = match found {
            0 if cluster.pools.is_empty() => "The cluster has no node pool".to_owned(),
            _ => format!("The cluster has {found} of {wanted} node pools"),
        };
        Problem::new(Reason::NodePoolsMissing, None, &what, "")
    })]
}
