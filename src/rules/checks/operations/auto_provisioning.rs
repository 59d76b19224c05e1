//! GKE's own pools never hold back ready, since it tries elsewhere by itself.

use jiff::{SignedDuration, Timestamp};

use super::failed::failure_problem;
use crate::{
    model::{Cause, Condition, Goal, Problem, Reason},
    rules::{
        checks::case::Case,
        facts::Evidence,
        finding::{Finding, Recheck, Shown},
    },
};

const WARNED_FOR: SignedDuration = SignedDuration::from_hours(1);

/// GKE refuses other operations meanwhile, so this does keep a cluster from being idle.
pub fn is_at_rest(case @ Case { facts, policy, now }: Case<'_>) -> Vec<Finding> {
    let activity = &facts.operations.auto_provisioning;
    let waiting = Finding::waiting(Condition::Operation, None, "node auto-provisioning to end");
    let waiting = waiting.blocking(Goal::Idle).shown(Shown::Never);
    if !activity.open.is_empty() {
        return open(case, waiting);
    }
    let window_end = activity.last_end.map(|end| end + policy.quiet).filter(|end| facts.vouched_at(now) < Some(*end));
    // While the facts cannot be vouched for, other checks see to the next read.
    let recheck = |end| if end > now || facts.vouched_at(now).is_some() { Recheck::At(end) } else { Recheck::Never };
    Vec::from_iter(window_end.map(|end| waiting.rechecked(recheck(end))))
}

/// One that hangs ends a wait for idle, and is no other news.
fn open(Case { facts, policy, now }: Case<'_>, waiting: Finding) -> Vec<Finding> {
    let activity = &facts.operations.auto_provisioning;
    let allowed = policy.deadline.for_operation(Some("CREATE_NODE_POOL"));
    let is_overdue = |(id, reported): &(&String, &Timestamp)| match facts.evidence {
        Evidence::Api => activity.overdue.contains(id),
        Evidence::EventsAlone => **reported + allowed <= now,
    };
    // With an API to read, it is polled.
    let deadlines = activity.open.values().map(|reported| *reported + allowed).filter(|deadline| *deadline > now);
    let deadline = deadlines.min().filter(|_| facts.evidence == Evidence::EventsAlone);
    let waiting = deadline.into_iter().fold(waiting, Finding::until);
    let problems = activity.open.iter().filter(is_overdue).map(|(id, _)| {
        let what = "Node auto-provisioning has run past its deadline";
        let problem = Problem::caused_by(Cause::Unknown, Reason::OperationOverdue, None, what, "").of_operation(id);
        let finding = Finding::ongoing_problem(Condition::Operation, problem);
        finding.blocking(Goal::Idle).withdrawing_ready(false).shown(Shown::Never)
    });
    problems.chain([waiting]).collect()
}

pub fn has_not_failed(Case { facts, now, .. }: Case<'_>) -> Vec<Finding> {
    let warning = facts.operations.auto_provisioning.failure.as_deref().and_then(|failure| {
        let until = Some(failure.ended? + WARNED_FOR).filter(|until| *until > now)?;
        Some(Finding::warning(Condition::Operation, failure_problem(failure)).rechecked(Recheck::At(until)))
    });
    Vec::from_iter(warning)
}
