//! From what stands in a wait's way to its verdict.

use super::{evidence, existence, failures, obstacle::Obstacle, pools, repairs, state::WaitState, versions};
use crate::{
    model::{Condition, Goal, Verdict, Waiting},
    rules::assess::Assessment,
};

/// How the wait ends, if it does now.
pub fn answer(wait: &WaitState, assessment: &Assessment<'_>) -> Option<Verdict> {
    let obstacles = obstacles(wait, assessment);
    obstacles.iter().find_map(Obstacle::verdict).or(obstacles.is_empty().then_some(Verdict::Done))
}

/// The first obstacle with a verdict gives the answer.
pub(super) fn obstacles(wait: &WaitState, assessment: &Assessment<'_>) -> Vec<Obstacle> {
    type WaitCheck = fn(&WaitState, &Assessment<'_>) -> Option<Obstacle>;
    let run = |checks: &[WaitCheck]| checks.iter().filter_map(|check| check(wait, assessment)).collect::<Vec<_>>();

    let mut found = run(&[evidence::operation_can_be_read, evidence::target_can_be_read]);
    if !wait.is_fresh {
        if found.is_empty() {
            found.push(Obstacle::Waiting(Waiting::new(Condition::Read, None, "a read of Google's API")));
        }
        return found;
    }
    found.extend(run(&[evidence::operation_has_not_failed]));
    if wait.options.goal == Goal::Deleted && (!assessment.facts.exists() || wait.was_replaced(assessment.facts)) {
        found.retain(|obstacle| obstacle.verdict().is_some());
        return found;
    }
    found.extend(run(&[failures::nothing_failed_meanwhile, existence::exists_as_asked]));
    if assessment.facts.exists() || wait.options.goal == Goal::Operation {
        found.extend(run(&[evidence::operation_has_ended]));
        let asked =
            run(&[pools::has_the_pools, pools::has_room_for_pods, pools::knows_its_pools, versions::runs_the_version]);
        // A server may know already that the awaited operation is lost, so any other wait must first find that out.
        let is_undecided = wait.doubts_operation(assessment.facts);
        let of_target = repairs::weigh_findings(wait, assessment).into_iter().chain(asked);
        found.extend(of_target.filter(|obstacle| !is_undecided || obstacle.verdict().is_none()));
    }
    found
}
