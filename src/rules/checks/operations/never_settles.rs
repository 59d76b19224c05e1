//! Operations do not keep coming.

use crate::{
    model::{Cause, Condition, Goal, Problem, Reason},
    rules::{
        checks::case::Case,
        finding::{Finding, Recheck},
    },
};

pub fn operations_stop(Case { facts, policy, now }: Case<'_>) -> Vec<Finding> {
    let Some(streak) = &facts.operations.churn.culprit else { return Vec::new() };
    let what = format!(
        "It never settles: {} keeps running {} on {}",
        streak.actor.as_deref().unwrap_or("an unlogged caller"),
        streak.kind.as_deref().unwrap_or("operations"),
        streak.subject.as_deref().unwrap_or("it"),
    );
    let problem = Problem::caused_by(Cause::Unknown, Reason::NeverSettles, streak.subject.as_deref(), &what, "");
    let recheck = facts.churn_ends_at(policy).map_or(Recheck::PatrolFrom(now), Recheck::At);
    let finding = Finding::ongoing_problem(Condition::Quiet, problem).rechecked(recheck);
    // One quiet window is enough to be idle.
    let goes_on = facts.operations.is_busy() || facts.window_end(policy) > Some(now);
    vec![if goes_on { finding.also_blocking(Goal::Idle) } else { finding }]
}
