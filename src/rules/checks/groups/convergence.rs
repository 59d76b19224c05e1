//! A group is stable, and has reached its version, its configs and its autoscaler's minimum. [`Lack::of`] tells which it lacks.

use super::common::{each_group, is_background, unless_background};
use crate::{
    model::{Condition, Problem, Reason},
    rules::{
        checks::case::{Case, Deadline, name_of, roughly},
        facts::{GroupFacts, Lack, PoolFacts},
        finding::{Finding, Shown},
    },
};

pub fn have_converged(case: Case<'_>) -> Vec<Finding> {
    each_group(case, |pool, group| {
        let (run, allowed) = (group.stall.as_ref()?, case.policy.deadline.group);
        let goal = match run.value.lacks.iter().find(|lack| !is_judged_elsewhere(**lack, group, case))? {
            Lack::Existence => format!("have its group {}", group.name.name()),
            Lack::Stability => "be stable".to_owned(),
            Lack::Version => "reach its version target".to_owned(),
            Lack::Configs => "make its instance configs effective".to_owned(),
            Lack::Health => "get a verdict from its health check".to_owned(),
            Lack::Size => "grow to its autoscaler's minimum".to_owned(),
            Lack::Topology => "have an ACTIVE accelerator topology".to_owned(),
            Lack::BulkOperation => "finish its bulk operation".to_owned(),
        };
        let (subject, who) = (pool.map(PoolFacts::subject), name_of(pool, "The group"));
        // A pool's groups need not all be stable at one moment, or an autoscaler could put off ready for ever.
        let is_proven = pool.is_some() && group.is_proven(case.facts.window_end(case.policy));
        let sharper: &[_] =
            if pool.is_some() { &[Condition::Instances] } else { &[Condition::Instances, Condition::Health] };
        let waiting =
            Finding::waiting(Condition::Group, subject.as_deref(), format!("{} to {goal}", who.to_lowercase()))
                .counting(group.count)
                .blocking(unless_background(is_proven || is_background(case)))
                .shown(Shown::UnlessBeside(sharper));
        Some(case.within(Deadline { run, allowed, from: group.vms_failing_since() }, waiting, || {
            let what = format!("{who} has failed for {} to {goal}", roughly(run.lasted()));
            Problem::new(Reason::GroupOverdue, subject.as_deref(), &what, &run.value.error)
        }))
    })
}

pub fn have_no_update_pending(case: Case<'_>) -> Vec<Finding> {
    each_group(case, |_, group| {
        let what = "An opportunistic update has not reached every VM";
        (group.version_lags || group.standalone.as_ref().is_some_and(|group| group.configs_lag))
            .then(|| Finding::warning(Condition::Group, Problem::new(Reason::VersionNotReached, None, what, "")))
    })
}

/// Whether a lack is nothing but VMs that are unhealthy or cannot be created. Accepting those must not leave it standing.
fn is_judged_elsewhere(lack: Lack, group: &GroupFacts, case: Case<'_>) -> bool {
    match lack {
        Lack::Health => group.unhealthy.is_some(),
        Lack::Stability => {
            group.stall.as_ref().is_some_and(|run| run.value.only_failing_vms_act)
                && group.failing.as_ref().is_some_and(|run| run.lasted() >= case.policy.deadline.errors)
        }
        _ => false,
    }
}
