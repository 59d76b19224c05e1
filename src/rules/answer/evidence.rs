//! A wait needs evidence of its own: a fresh read of the target, and word of the operation that it names.

use jiff::{SignedDuration, Timestamp};

use super::{obstacle::Obstacle, state::WaitState};
use crate::{
    model::{Condition, Outcome, Problem, ReadFailure, Verdict, Waiting, earliest},
    rules::{
        assess::Assessment,
        checks::{failure_problem, outage_problem},
    },
};

pub(super) fn operation_can_be_read(wait: &WaitState, assessment: &Assessment<'_>) -> Option<Obstacle> {
    let (asked_at, failure) = wait.unfinished_operation().and(wait.asked.as_ref())?;
    let failure = failure.as_ref()?;
    if failure.denied {
        let problem = Problem { summary: failure.message.clone(), ..outage_problem(failure, SignedDuration::ZERO) };
        return Some(Obstacle::Own(Verdict::CannotTell, problem));
    }
    Some(outage(wait, assessment, failure, wait.memory.operation_failing_since?, *asked_at))
}

/// An outage ends a wait even where it leaves a ready standing, or the target has no record.
pub(super) fn target_can_be_read(wait: &WaitState, assessment: &Assessment<'_>) -> Option<Obstacle> {
    let run = assessment.facts.reads.outage.as_ref()?;
    if run.failure.denied {
        return Some(Obstacle::Own(Verdict::Denied, outage_problem(&run.failure, run.until.duration_since(run.since))));
    }
    // Nobody reads a target that is gone between waits, so the failures of an earlier wait say nothing of this one.
    let since =
        earliest(wait.memory.failing_since, assessment.facts.exists().then_some(run.since)).unwrap_or(run.until);
    Some(outage(wait, assessment, &run.failure, since, run.until))
}

fn outage(
    wait: &WaitState,
    assessment: &Assessment<'_>,
    failure: &ReadFailure,
    since: Timestamp,
    until: Timestamp,
) -> Obstacle {
    if until.duration_since(since) >= assessment.policy.deadline.unobservable && !wait.options.through_stuck {
        return Obstacle::Own(Verdict::Stuck, outage_problem(failure, until.duration_since(since)));
    }
    Obstacle::Waiting(Waiting::new(Condition::Read, None, format!("Google's API to answer ({failure})")))
}

pub(super) fn operation_has_not_failed(wait: &WaitState, assessment: &Assessment<'_>) -> Option<Obstacle> {
    let known = wait.operation.as_ref()?;
    let failure = match known.outcome {
        Outcome::Failed | Outcome::Rejected => known,
        // A read may since have found a failure where the log had none.
        _ => assessment.facts.operations.known_failures().find(|failure| failure.id == known.id)?,
    };
    Some(Obstacle::Own(Verdict::Stuck, failure_problem(failure)))
}

/// An operation that Google has forgotten may have ended in any way, so it is not taken for a success.
pub(super) fn operation_has_ended(wait: &WaitState, assessment: &Assessment<'_>) -> Option<Obstacle> {
    let id = wait.options.operation.as_ref()?;
    let is_denied_for_good = matches!((&wait.asked, wait.memory.operation_missing_since), (Some((at, None)), Some(since))
        if at.duration_since(since) >= assessment.policy.quiet);
    let not_found = |summary| Some(Obstacle::Absent(Verdict::NotFound, Some(summary)));
    // The API may still show it running after the log has said that it ended.
    let is_open = assessment.facts.operations.open.iter().any(|open| open.operation.id == *id);
    match (wait.operation.as_ref().map(|known| known.outcome), is_denied_for_good) {
        (None, true) => not_found(format!("There is no operation {id} on it")),
        (Some(Outcome::Unknown), _) | (Some(Outcome::Running), true) => {
            not_found(format!("Google no longer knows the operation {id}, and never said how it ended"))
        }
        (None | Some(Outcome::Running), false) => Some(Obstacle::request(None, &format!("{id} to end"))),
        _ => is_open.then(|| Obstacle::request(None, &format!("{id} to end"))),
    }
}
