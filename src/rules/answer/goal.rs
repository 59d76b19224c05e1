//! A goal, and the pools that a wait leaves out, are a filter over the findings.

use enumset::EnumSet;

use crate::{
    model::{Condition, Goal, WaitOptions},
    rules::{
        assess::Assessment,
        facts::Facts,
        finding::{Finding, FindingState, drop_outlived},
    },
};

/// The findings that stand between a wait and its goal.
pub(super) fn blockers(options: &WaitOptions, assessment: &Assessment<'_>) -> Vec<Finding> {
    let goals = goals(options, assessment.facts);
    let bears_on_goal = |finding: &Finding| {
        // Whoever names the pools that count has said how many there must be.
        let is_waived = options.is_scoped() && finding.condition == Condition::NodePools;
        !finding.blocks.is_disjoint(goals) && options.covers(finding.subject.as_deref()) && !is_waived
    };
    // The wait goes on until that operation ends, whatever its goal and scope.
    let is_of_awaited_operation = |finding: &Finding| {
        matches!(&finding.state, FindingState::Problem(problem, _)
            if problem.operation.is_some() && problem.operation == options.operation)
    };
    let findings =
        assessment.findings.iter().filter(|finding| bears_on_goal(finding) || is_of_awaited_operation(finding));
    let accepted = findings.cloned().map(|finding| finding.accepting(&options.accept));
    let mut blockers = accepted.filter(|finding| !finding.blocks.is_empty()).collect();
    // A failed delete is not made good by the target's being ready.
    if options.goal != Goal::Deleted {
        drop_outlived(&mut blockers, goals);
    }
    blockers
}

/// A cluster that is new, or has nowhere to run a Pod, becomes usable by becoming ready.
pub(super) fn goals(options: &WaitOptions, facts: &Facts) -> EnumSet<Goal> {
    match options.goal {
        Goal::Usable if !facts.identity.is_established || !can_run_pods(options, facts) => Goal::Usable | Goal::Ready,
        goal => goal.into(),
    }
}

pub(super) fn can_run_pods(options: &WaitOptions, facts: &Facts) -> bool {
    options.control_plane_only
        || facts.cluster().is_some_and(|cluster| cluster.autopilot)
        || facts.pools().any(|pool| pool.can_run_pods() && options.covers(Some(&pool.subject())))
}
