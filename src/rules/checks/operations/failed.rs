//! No operation has failed that the target has not outlived.

use crate::{
    model::{Cause, Condition, Goal, Operation, Problem, Reason},
    rules::{
        checks::case::Case,
        facts::Failure,
        finding::{Finding, Outlived, Recheck},
    },
};

/// Newest first, so that it is the one which speaks for its subject.
pub fn none_has_failed(case: Case<'_>) -> Vec<Finding> {
    case.facts.operations.failures.iter().rev().map(|failure| judge(case, failure)).collect()
}

fn judge(Case { facts, policy, now }: Case<'_>, failure: &Failure) -> Finding {
    let Failure { operation, noticed } = failure;
    let blocks = match operation {
        _ if operation.deletes_target() => Goal::Ready | Goal::Deleted,
        _ if operation.creates_target() => Goal::Ready | Goal::Usable,
        _ => Goal::Ready.into(),
    };
    let finding = Finding::problem(Condition::Operation, failure_problem(operation), operation.ended).blocking(blocks);
    let finding = finding.rechecked(Recheck::PatrolFrom(*noticed));
    if !facts.can_outlive(failure) {
        return finding;
    }
    let finding = Finding { outlived: Outlived::AfterARead, ..finding };
    match facts.vouched_at(now) {
        Some(at) if at > *noticed => Finding { outlived: Outlived::WithTheRest, ..finding },
        // The read that found it cannot also clear it, or nobody would hear of it.
        Some(at) if Some(at) >= facts.window_end(policy) => finding.rechecked(Recheck::At(*noticed + policy.recheck)),
        _ => finding,
    }
}

/// The problem that a failed operation is.
pub fn failure_problem(failure: &Operation) -> Problem {
    let cause = failure.error.as_ref().map_or(Cause::Unknown, Cause::from_error);
    let message = failure.error.as_ref().map_or("", |error| &error.message);
    let what = format!("{} failed", failure.title());
    Problem::caused_by(cause, Reason::OperationFailed, failure.subject.as_deref(), &what, message)
        .of_operation(&failure.id)
}
