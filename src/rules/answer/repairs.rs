//! Which of a target's problems end a wait, and which it outwaits.

use jiff::Timestamp;

use super::{goal::blockers, obstacle::Obstacle, state::WaitState};
use crate::{
    model::{Goal, WaitOptions},
    rules::{
        assess::Assessment,
        facts::{PoolFacts, Tracking},
        finding::{Finding, FindingState, Outlived},
    },
};

/// The findings that block the goal. A problem does not end the wait while a repair may be under way.
pub(super) fn weigh_findings(wait: &WaitState, assessment: &Assessment<'_>) -> Vec<Obstacle> {
    let findings = blockers(&wait.options, assessment);
    let repair = latest_work_under_way(&wait.options, &findings, assessment);
    // A wait without a server never hears of such a failure, and it clears as soon as the rest does.
    let is_history = |arose: Timestamp| {
        wait.options.goal != Goal::Deleted && Some(arose + assessment.policy.quiet) <= wait.memory.began
    };
    let obstacle = |Finding { state, outlived, .. }| match state {
        FindingState::Problem(_, arose) if outlived != Outlived::Never && is_history(arose) => Obstacle::Pending,
        FindingState::Problem(problem, arose) if !wait.options.through_stuck && repair <= Some(arose) => {
            Obstacle::Problem(problem)
        }
        _ => Obstacle::Pending,
    };
    findings.into_iter().map(obstacle).collect()
}

/// When the latest work began that is still under way, and within its deadline.
fn latest_work_under_way(
    options: &WaitOptions,
    blockers: &[Finding],
    &Assessment { facts, policy, now, .. }: &Assessment<'_>,
) -> Option<Timestamp> {
    let open = facts.operations.open.iter().filter(|open| options.covers(open.operation.subject.as_deref()));
    let open = open.filter(|open| open.tracking != Tracking::Doubted && !facts.deadline_of(open, policy, now).1);
    // An operation's work goes on after it: through the quiet window, and while failures clear and groups follow.
    let takes_effect = |&(_, ended): &(Timestamp, Timestamp)| {
        let has_time =
            |state: &FindingState| matches!(state, FindingState::Waiting(waiting) if waiting.until.is_some());
        let failures = &facts.operations.failures;
        let groups = facts.groups().filter(|(pool, _)| options.covers(pool.map(PoolFacts::subject).as_deref()));
        let stalls = groups.filter_map(|(_, group)| group.stall.as_ref());
        let mut stalls = stalls.filter(|stall| stall.arose_after < Some(ended + policy.quiet));
        facts.reads.complete_at.or(Some(now)) < Some(ended + policy.quiet)
            || blockers.iter().any(|finding| has_time(&finding.state))
            || failures.iter().all(|failure| facts.can_outlive(failure))
                && failures.iter().any(|failure| facts.vouched_at(now) <= Some(failure.noticed))
            || stalls.any(|stall| stall.seen_at < stall.since.max(ended) + policy.deadline.group)
    };
    let last_success = if options.is_scoped() {
        facts.operations.last_success_among(|subject| options.covers(subject))
    } else {
        facts.operations.last_success
    };
    let succeeded = last_success.filter(takes_effect).map(|(started, _)| started);
    open.map(|open| open.operation.time()).chain(succeeded).max()
}
