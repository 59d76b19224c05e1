//! Kubernetes answers, and its own parts work. Both checks are silent unless the policy asks for them.

use crate::{
    model::{Cause, Condition, Goal, Problem, Reason, pool_subject},
    policy::KubernetesMode,
    rules::{
        checks::case::{Case, Deadline},
        facts::{Fault, Part, Since},
        finding::{Finding, Recheck, Shown},
    },
};

/// With `require`, not having looked is never a pass.
pub fn answers(Case { facts, policy, .. }: Case<'_>) -> Vec<Finding> {
    let Some(cluster) = facts.cluster().filter(|_| policy.kubernetes != KubernetesMode::Off) else { return Vec::new() };
    let patrol = facts.reads.complete_at.map(|at| Finding::met(Condition::Kubernetes, Recheck::PatrolFrom(at)));
    let is_required = policy.kubernetes == KubernetesMode::Require;
    let waiting = |message: String| Finding::waiting(Condition::Kubernetes, None, message).also_blocking(Goal::Usable);
    let finding = match cluster.kubernetes.as_ref().map(|inside| &inside.outage) {
        None if is_required => {
            let waiting = waiting("a read of Kubernetes".to_owned());
            Some(if cluster.not_running.is_some() { waiting.explained() } else { waiting })
        }
        None | Some(None) => None,
        Some(Some(outage)) => {
            let deadline = outage.since + policy.deadline.unobservable;
            let cause = if outage.failure.denied { Cause::Permission } else { Cause::Unknown };
            let problem = problem(
                Reason::KubernetesUnreachable,
                cause,
                None,
                "Kubernetes cannot be read",
                &outage.failure.message,
            );
            Some(if !is_required {
                Finding::warning(Condition::Kubernetes, problem)
            } else if outage.until < deadline {
                waiting(format!("Kubernetes to answer ({})", outage.failure)).until(deadline)
            } else {
                // It may be only our way there that is broken, so a ready is left standing.
                Finding::ongoing_problem(Condition::Kubernetes, problem)
                    .also_blocking(Goal::Usable)
                    .withdrawing_ready(false)
            })
        }
    };
    finding.into_iter().chain(patrol).collect()
}

pub fn works(case: Case<'_>) -> Vec<Finding> {
    let inside = case.facts.cluster().and_then(|cluster| cluster.kubernetes.as_ref());
    let Some(inside) = inside.filter(|_| case.policy.kubernetes != KubernetesMode::Off) else { return Vec::new() };
    inside.faults.iter().map(|run| judge(case, run, inside.outage.is_some())).collect()
}

fn judge(case: Case<'_>, run: &Since<Fault>, is_stale: bool) -> Finding {
    let fault = &run.value;
    let (condition, reason, cause, subject) = match &fault.part {
        Part::Nodes(pool) => (Condition::Nodes, Reason::NodesNotReady, Cause::NodesUnhealthy, Some(pool_subject(pool))),
        _ => (Condition::Kubernetes, Reason::KubernetesUnhealthy, Cause::Unknown, None),
    };
    let problem = || problem(reason, cause, subject.as_deref(), &fault.summary, &fault.message);
    // The pipeline that waits may be the one that repairs the user's own webhook.
    if case.policy.kubernetes == KubernetesMode::Warn || fault.part == Part::UsersExtensions {
        return Finding::warning(condition, problem());
    }
    let waiting = Finding::waiting(condition, subject.as_deref(), fault.awaited.clone()).counting(fault.count);
    // The parts need not all work at one moment, or an autoscaler could put off ready for ever.
    let is_background = fault.worked_at.is_some() && fault.worked_at >= case.facts.window_end(case.policy);
    let waiting = match fault.part {
        Part::ApiServer => waiting.also_blocking(Goal::Usable),
        _ if is_background => waiting.blocking(enumset::EnumSet::<Goal>::empty()),
        _ => waiting,
    };
    let waiting = if subject.is_some() { waiting.shown(Shown::UnlessBeside(&[Condition::Instances])) } else { waiting };
    let finding = case.within(Deadline { run, allowed: case.policy.deadline.status, from: None }, waiting, problem);
    match fault.part {
        // Its time stands still while nobody can see it.
        _ if is_stale && !finding.is_problem() => finding.explained(),
        Part::GkesExtensions => finding.accepting(&[reason]),
        _ => finding,
    }
}

/// The hint is the reason's, since those of causes speak of Google's API.
fn problem(reason: Reason, cause: Cause, subject: Option<&str>, what: &str, message: &str) -> Problem {
    Problem { cause, ..Problem::caused_by(Cause::Unknown, reason, subject, what, message) }
}
