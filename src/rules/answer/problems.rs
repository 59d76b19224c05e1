//! Which of a target's problems end a wait.

use jiff::Timestamp;

use super::{
    goal::{blockers, goals},
    obstacle::Obstacle,
    state::WaitState,
};
use crate::{
    model::{Goal, Operation, Reason, WaitOptions},
    rules::{
        assess::Assessment,
        checks::{failed_growth_problem, failure_problem},
        facts::{Facts, PoolFacts, RECENT_FAILURE, Tracking},
        finding::{Finding, FindingState, Outlived},
    },
};

/// The findings that block the goal. A problem does not end the wait while a repair may be under way.
pub(super) fn findings(wait: &WaitState, assessment: &Assessment<'_>) -> Vec<Obstacle> {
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

/// A failure ends every wait that it happens during, even one that hears of it only when it has been outlived or retried.
/// A wait for a create or a delete is also about one that failed just before it began, unless that has been tried again.
pub(super) fn nothing_failed_meanwhile(wait: &WaitState, assessment: &Assessment<'_>) -> Option<Obstacle> {
    let (facts, options, began) = (assessment.facts, &wait.options, wait.memory.began?);
    let mut accepted = assessment.policy.accept.iter().chain(&options.accept);
    if options.through_stuck || accepted.any(|reason| *reason == Reason::OperationFailed) {
        return None;
    }
    let operation = facts.operations.known_failures().find(|failure| ends_the_wait(failure, options, began, facts));
    let growth = facts.standalone().and_then(|group| group.failed_growth.as_ref()).map(|run| &run.value);
    let growth = growth.filter(|growth| options.goal == Goal::Ready && growth.at >= began);
    operation.map(failure_problem).or_else(|| growth.map(failed_growth_problem)).map(Obstacle::Problem)
}

fn ends_the_wait(failure: &Operation, options: &WaitOptions, began: Timestamp, facts: &Facts) -> bool {
    let Some(ended) = failure.ended else { return false };
    let (matters, is_awaited) = match options.goal {
        Goal::Deleted => (failure.deletes_target(), true),
        _ => (
            goals(options, facts).contains(Goal::Ready) && options.covers(failure.subject.as_deref()),
            failure.creates_target() && options.allow_missing && !facts.exists(),
        ),
    };
    let open = facts.operations.open.iter().map(|open| open.operation.time());
    let was_followed =
        open.chain(facts.operations.last_success.map(|(started, _)| started)).any(|started| started > ended);
    matters && (ended > began || is_awaited && began.duration_since(ended) <= RECENT_FAILURE && !was_followed)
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
    let succeeded = facts.operations.last_success.filter(takes_effect).map(|(started, _)| started);
    open.map(|open| open.operation.time()).chain(succeeded).max()
}
