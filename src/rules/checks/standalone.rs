//! A group that is a target has got the VMs that were asked for, and they run.

use jiff::SignedDuration;

use super::case::{Case, roughly};
use crate::{
    model::{Cause, Condition, Problem, Reason},
    rules::{
        facts::{FailedGrowth, LONGEST_WAIT, RECENT_FAILURE},
        finding::{Finding, Recheck},
    },
};

const WARNED_FOR: SignedDuration = SignedDuration::from_hours(24);

/// The group has shrunk back and is stable, so this counts as a failed operation would: for long enough that the
/// pipeline which asked hears of it, and then as a warning. A later operation that succeeds ends both.
pub fn has_not_given_up_on_vms(Case { facts, .. }: Case<'_>) -> Vec<Finding> {
    let Some(run) = facts.standalone().and_then(|group| group.failed_growth.as_ref()) else { return Vec::new() };
    let at = &run.value.at;
    // Google does not date a request's end, so one that has failed since the last read counts from this one.
    let counts_from = if run.arose_after.is_some_and(|last_read| last_read <= *at) { run.since } else { *at };
    if facts.operations.last_success.is_some_and(|(started, _)| started > *at)
        || run.seen_at >= counts_from + WARNED_FOR
    {
        return Vec::new();
    }
    let (problem, until) = (failed_growth_problem(&run.value), counts_from + RECENT_FAILURE);
    vec![if run.seen_at < until {
        Finding::problem(Condition::Operation, problem, Some(*at)).rechecked(Recheck::At(until))
    } else {
        Finding::warning(Condition::Operation, problem)
    }]
}

/// The problem that giving up on VMs is.
pub fn failed_growth_problem(FailedGrowth { request, message, .. }: &FailedGrowth) -> Problem {
    let what = match request {
        Some(name) => format!("The resize request {name} failed"),
        None => "The group gave up on creating a VM".to_owned(),
    };
    Problem::new(Reason::OperationFailed, None, &what, message)
}

pub fn is_not_queued(Case { facts, .. }: Case<'_>) -> Vec<Finding> {
    let Some(run) = facts.standalone().and_then(|group| group.queued.as_ref()) else { return Vec::new() };
    let asker = run.value.first().map_or("its flex-start VMs".to_owned(), |name| format!("the resize request {name}"));
    let waiting = Finding::waiting(Condition::Instances, None, format!("capacity for {asker}"));
    if run.lasted() < LONGEST_WAIT {
        return vec![waiting.until(run.since + LONGEST_WAIT)];
    }
    let what = format!("The group has waited {} for {asker}", roughly(run.lasted()));
    let problem = Problem::caused_by(Cause::Stockout, Reason::GroupOverdue, None, &what, "");
    vec![Finding::problem(Condition::Instances, problem, run.arose_after), waiting]
}

/// Nothing will repair them, so the only reason to wait is that someone may be restarting them.
pub fn has_no_vm_down(Case { facts, policy, .. }: Case<'_>) -> Vec<Finding> {
    let Some(group) = facts.standalone().filter(|group| group.repairs_off) else { return Vec::new() };
    let Some(run) = &group.down else {
        return Vec::from_iter(
            facts.reads.complete_at.map(|at| Finding::met(Condition::Health, Recheck::PatrolFrom(at))),
        );
    };
    vec![if run.lasted() >= policy.deadline.errors {
        let what = format!("The group has repairs off, and VMs have been down for {}", roughly(run.lasted()));
        let problem = Problem::caused_by(Cause::Unknown, Reason::InstancesDown, None, &what, &run.value);
        Finding::problem(Condition::Health, problem, run.arose_after)
    } else {
        Finding::waiting(Condition::Health, None, "every VM to run").until(run.since + policy.deadline.errors)
    }]
}

pub fn can_be_read_in_full(Case { facts, .. }: Case<'_>) -> Vec<Finding> {
    let denied = facts.standalone().map(|group| &group.denied_permissions).filter(|denied| !denied.is_empty());
    Vec::from_iter(denied.map(|denied| {
        let what = format!("It was judged without {}", denied.join(" and "));
        let problem = Problem::caused_by(Cause::Unknown, Reason::PermissionMissing, None, &what, "");
        Finding::warning(Condition::Read, Problem { cause: Cause::Permission, ..problem })
    }))
}
