//! The cluster and each pool are RUNNING.

use crate::{
    model::{Condition, Goal, Problem, Reason, gist},
    rules::{
        checks::case::{Case, Deadline, name_of, roughly},
        facts::{NotRunning, PoolFacts, ReportedStatus, Since},
        finding::{Finding, Shown},
    },
};

pub fn cluster_is_running(case: Case<'_>) -> Vec<Finding> {
    let Some(run) = case.facts.cluster().and_then(|cluster| cluster.not_running.as_ref()) else { return Vec::new() };
    let operations = &case.facts.operations;
    let is_reconciling = run.value.current.status == "RECONCILING";
    // GKE shows work on a pool in the cluster's status too. An open operation speaks for itself.
    let cause = operations.open.first().filter(|_| is_reconciling && operations.is_busy());
    let serves = is_reconciling && (cause.is_some() || !case.facts.target.is_zonal());
    let changing = changing(case, None, run).map(|finding| match serves {
        true => finding.down_to(cause.and_then(|open| open.operation.subject.as_deref())),
        false => finding.also_blocking(Goal::Usable),
    });
    unhealthy(None, run).map(|finding| finding.also_blocking(Goal::Usable)).into_iter().chain(changing).collect()
}

pub fn pools_are_running(case: Case<'_>) -> Vec<Finding> {
    let pools = case.facts.pools().filter_map(|pool| Some((Some(pool), pool.not_running.as_ref()?)));
    pools.flat_map(|(pool, run)| [unhealthy(pool, run), changing(case, pool, run)]).flatten().collect()
}

pub fn have_no_conditions(case: Case<'_>) -> Vec<Finding> {
    let cluster = case.facts.cluster().map(|cluster| (None, &cluster.condition));
    let pools = case.facts.pools().map(|pool| (Some(pool), &pool.condition));
    let warning = |(pool, condition): (Option<&PoolFacts>, &String)| {
        let problem = Problem::new(Reason::ConditionReported, pool.map(PoolFacts::subject).as_deref(), "", condition);
        let summary = format!("{} reports {}", name_of(pool, "The cluster"), gist(condition));
        Finding::warning(Condition::Status, Problem { summary, ..problem })
    };
    cluster.into_iter().chain(pools).filter(|(_, condition)| !condition.is_empty()).map(warning).collect()
}

/// It takes RUNNING to show that an unhealthy status has been mended.
fn unhealthy(pool: Option<&PoolFacts>, run: &Since<NotRunning>) -> Option<Finding> {
    let ReportedStatus { status, message } = run.value.unhealthy()?;
    let reason = if pool.is_some() { Reason::NodePoolUnhealthy } else { Reason::ClusterUnhealthy };
    let what = format!("{} is {status}", name_of(pool, "The cluster"));
    let problem = Problem::new(reason, pool.map(PoolFacts::subject).as_deref(), &what, message);
    Some(if pool.is_some_and(|pool| pool.is_auto_provisioned) {
        Finding::warning(Condition::Health, problem)
    } else {
        Finding::problem(Condition::Health, problem, run.arose_after)
    })
}

fn changing(case: Case<'_>, pool: Option<&PoolFacts>, run: &Since<NotRunning>) -> Option<Finding> {
    if pool.is_some_and(|pool| pool.is_auto_provisioned) {
        return None;
    }
    let ReportedStatus { status, message } = Some(&run.value.current).filter(|current| !current.is_unhealthy())?;
    let (subject, who, allowed) =
        (pool.map(PoolFacts::subject), name_of(pool, "The cluster"), case.policy.deadline.status);
    let waiting = format!("{} to be RUNNING (it is {status})", who.to_lowercase());
    let waiting = Finding::waiting(Condition::Status, subject.as_deref(), waiting).withdrawing_ready(true);
    Some(case.within(
        Deadline { run, allowed, from: None },
        waiting.shown(Shown::UnlessBeside(&[Condition::Health])),
        || {
            let what = format!("{who} is still {status} after {}", roughly(run.lasted()));
            Problem::new(Reason::StatusOverdue, subject.as_deref(), &what, message)
        },
    ))
}
