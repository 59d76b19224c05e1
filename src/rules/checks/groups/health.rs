//! A group's VMs run, and pass its health check.

use super::common::each_group;
use crate::{
    model::{Cause, Condition, Problem, Reason},
    rules::{
        checks::case::{Case, roughly},
        finding::{Finding, Recheck},
    },
};

pub fn pass_their_health_check(case: Case<'_>) -> Vec<Finding> {
    each_group(case, |pool, group| {
        let Some(run) = &group.unhealthy else {
            let patrol = Recheck::PatrolFrom(case.facts.reads.complete_at?);
            return (pool.is_none() && group.has_health_check).then(|| Finding::met(Condition::Health, patrol));
        };
        let allowed = case.policy.deadline.group;
        if run.lasted() >= allowed {
            let what = format!("The group's VMs have been unhealthy for {}", roughly(run.lasted()));
            let problem = Problem::caused_by(Cause::HealthCheck, Reason::InstancesUnhealthy, None, &what, &run.value);
            return Some(Finding::problem(Condition::Health, problem, run.arose_after));
        }
        let waiting = Finding::waiting(Condition::Health, None, "every VM to pass its health check");
        Some(waiting.counting(group.count).until(run.since + allowed))
    })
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
