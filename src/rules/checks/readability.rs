//! Google's API answers, and shows all that is asked of it.

use enumset::EnumSet;
use jiff::SignedDuration;

use super::case::{Case, roughly};
use crate::{
    model::{Cause, Condition, Kind, Problem, ReadFailure, Reason},
    rules::finding::{Finding, Shown},
};

pub fn google_answers(Case { facts, policy, .. }: Case<'_>) -> Vec<Finding> {
    let Some(outage) = &facts.reads.outage else { return Vec::new() };
    let deadline = outage.since + policy.deadline.unobservable;
    let waiting = Finding::waiting(Condition::Read, None, format!("Google's API to answer ({})", outage.failure));
    let waiting = waiting.blocking(EnumSet::all());
    if !outage.was_denied && facts.reads.last < Some(deadline) {
        return vec![waiting.until(deadline)];
    }
    // A ready is left standing, so that an outage at Google does not fire every pipeline when it ends.
    let problem = Finding::ongoing_problem(
        Condition::Read,
        outage_problem(&outage.failure, outage.until.duration_since(outage.since)),
    );
    vec![problem.withdrawing_ready(false), waiting.shown(Shown::UnlessBeside(&[Condition::Read]))]
}

/// The problem that failing reads are, once they are one.
pub fn outage_problem(failure: &ReadFailure, lasted: SignedDuration) -> Problem {
    let message = &failure.message;
    if failure.denied {
        return Problem::caused_by(Cause::Permission, Reason::Unobservable, None, "It cannot be read", message);
    }
    let cause = Some(Cause::from_message(message)).filter(|cause| *cause == Cause::Quota).unwrap_or(Cause::Unknown);
    let what = format!("Reads have failed for {}", roughly(lasted));
    Problem::caused_by(cause, Reason::Unobservable, None, &what, message)
}

/// A group's operation ends when the work is accepted, so its events cannot show that the work is done.
pub fn group_can_be_read(case: Case<'_>) -> Vec<Finding> {
    let waiting = Finding::waiting(Condition::Read, None, "a read of the group, which needs --project");
    let is_next = !case.facts.operations.is_busy() && Some(case.now) >= case.facts.window_end(case.policy);
    let finding = if is_next { waiting } else { waiting.explained() };
    Vec::from_iter((case.facts.target.kind() == Kind::Mig).then_some(finding.withdrawing_ready(true)))
}

pub fn group_can_be_read_in_full(Case { facts, .. }: Case<'_>) -> Vec<Finding> {
    let denied = facts.standalone().map(|group| &group.denied_permissions).filter(|denied| !denied.is_empty());
    Vec::from_iter(denied.map(|denied| {
        let what = format!("It was judged without {}", denied.join(" and "));
        let problem = Problem::caused_by(Cause::Unknown, Reason::PermissionMissing, None, &what, "");
        Finding::warning(Condition::Read, Problem { cause: Cause::Permission, ..problem })
    }))
}
