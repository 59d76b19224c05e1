//! A group gets the VMs that it is asked for.

use jiff::SignedDuration;

use super::common::{each_group, is_background, unless_background};
use crate::{
    model::{Cause, Condition, Problem, Reason, gist},
    rules::{
        checks::case::{Case, name_of, roughly},
        facts::{FailedGrowth, LONGEST_WAIT, PoolFacts, RECENT_FAILURE},
        finding::{Finding, Recheck},
    },
};

const WARNED_FOR: SignedDuration = SignedDuration::from_hours(24);

pub fn create_their_vms(case: Case<'_>) -> Vec<Finding> {
    each_group(case, |pool, group| {
        let (run, allowed) = (group.failing.as_ref()?, case.policy.deadline.errors);
        let (subject, who) = (pool.map(PoolFacts::subject), name_of(pool, "The group"));
        if run.lasted() >= allowed {
            let what = format!("{who} cannot create VMs in {}", group.name.location());
            let problem = Problem::new(Reason::InstancesFailing, subject.as_deref(), &what, &run.value);
            return Some(Finding::problem(Condition::Instances, problem, run.arose_after));
        }
        let message = format!("{} to create its VMs ({})", who.to_lowercase(), gist(&run.value));
        let waiting = Finding::waiting(Condition::Instances, subject.as_deref(), message).counting(group.count);
        Some(waiting.until(run.since + allowed).blocking(unless_background(is_background(case))))
    })
}

pub fn have_no_failed_topology(case: Case<'_>) -> Vec<Finding> {
    each_group(case, |pool, group| {
        let run = group.failed_topology.as_ref()?;
        let what = format!("{} has a FAILED accelerator topology", name_of(pool, "The group"));
        let problem = Problem::new(Reason::TopologyFailed, pool.map(PoolFacts::subject).as_deref(), &what, &run.value);
        Some(Finding::problem(Condition::Instances, problem, run.arose_after))
    })
}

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
