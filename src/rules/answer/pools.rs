//! The cluster has the pools that the wait names, and one that can run Pods if it must be usable.

use super::{
    goal::{blockers, can_run_pods},
    obstacle::Obstacle,
    state::WaitState,
};
use crate::{
    model::{Goal, Problem, Reason},
    rules::{assess::Assessment, facts::LeftOut},
};

pub(super) fn has_the_pools(wait: &WaitState, Assessment { facts, .. }: &Assessment<'_>) -> Option<Obstacle> {
    let name = wait.options.named_pools().find(|name| facts.pools().all(|pool| pool.name != **name))?;
    Some(Obstacle::request(Some(name), &format!("node pool {name} to exist")))
}

/// Until a cluster is ready its findings say why no Pod can run. After that, only a change to its pools can help.
pub(super) fn has_room_for_pods(wait: &WaitState, assessment: &Assessment<'_>) -> Option<Obstacle> {
    let options = &wait.options;
    if options.goal != Goal::Usable || can_run_pods(options, assessment.facts) {
        return None;
    }
    let may_change = !blockers(options, assessment).is_empty() || has_the_pools(wait, assessment).is_some();
    if may_change || options.through_stuck {
        return Some(Obstacle::request(None, "a node pool that can run Pods"));
    }
    let problem = Problem::new(Reason::NodePoolsMissing, None, "No node pool has a node, or can scale up", "");
    Some(Obstacle::Problem(Problem { hint: "Resize a node pool, or turn on its autoscaler.".to_owned(), ..problem }))
}

/// The pools that stand in for this one's fault may be out of the wait's scope.
pub(super) fn knows_its_pools(wait: &WaitState, Assessment { facts, .. }: &Assessment<'_>) -> Option<Obstacle> {
    let mut asked = facts.pools().filter(|pool| wait.options.only_pools.contains(&pool.name));
    let name = &asked.find(|pool| pool.left_out == Some(LeftOut::Fault))?.name;
    Some(Obstacle::request(Some(name), &format!("node pool {name}, one of very many that are not ready")))
}
