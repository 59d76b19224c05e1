//! A failure during a wait ends it, whatever has happened since.

use jiff::Timestamp;

use super::{goal::goals, obstacle::Obstacle, state::WaitState};
use crate::{
    model::{Goal, Operation, Reason, WaitOptions},
    rules::{
        assess::Assessment,
        checks::{failed_growth_problem, failure_problem},
        facts::{Facts, RECENT_FAILURE},
    },
};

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
