//! No operation is open, and one that is makes progress.

use crate::{
    model::{Cause, Condition, Count, Goal, Kind, Operation, Problem, Reason, checked_part},
    rules::{
        checks::case::{Case, roughly},
        facts::{NodeDrain, OpenOperation, Tracking},
        finding::{Finding, Recheck},
    },
};

pub fn none_is_open(case: Case<'_>) -> Vec<Finding> {
    case.facts.operations.open.iter().flat_map(|open| judge(case, open)).flatten().collect()
}

fn judge(case: Case<'_>, open: &OpenOperation) -> [Option<Finding>; 2] {
    let operation = &open.operation;
    let (condition, what) =
        if open.soaking { (Condition::Soak, "finish its soak") } else { (Condition::Operation, "end") };
    let recheck = match (open.tracking, open.vanished_at) {
        (Tracking::Logged, None) => Recheck::PatrolFrom(open.noticed),
        _ => Recheck::Poll,
    };
    let held = held_drain(case, open).map(|drain| format!(" (a disruption budget holds {})", drain.describe()));
    let message = format!("{} to {what}{}", operation.title(), held.unwrap_or_default());
    let waiting = Finding::waiting(condition, operation.subject.as_deref(), message)
        .counting(Count::of(open.progress.nodes_done, open.progress.nodes_total))
        .withdrawing_ready(open.tracking != Tracking::Doubted)
        .rechecked(recheck);
    let (deadline, is_overdue) = case.facts.deadline_of(open, case.policy, case.now);
    let is_overdue = is_overdue && open.tracking != Tracking::Doubted;
    let waiting = match open.vanished_at {
        Some(since) => waiting.until(since + case.policy.quiet),
        None if open.tracking == Tracking::Doubted => waiting.until(open.noticed),
        // Accepting the problem stops the paging, but an open operation is never ready.
        None if is_overdue => waiting,
        None => waiting.until(deadline),
    };
    let mut blocks = Goal::Ready | Goal::Idle;
    if stops_the_control_plane(operation) {
        blocks |= Goal::Usable;
    }
    let waiting = waiting.blocking(blocks);
    if operation.deletes_target() {
        blocks |= Goal::Deleted;
    }
    let problem = is_overdue.then(|| {
        let problem = overdue(case, open);
        let hint = format!("{} Run: {}", problem.hint, describe_command(operation));
        Finding::problem(condition, Problem { hint, ..problem }, Some(deadline))
    });
    [problem.map(|problem| problem.blocking(blocks).rechecked(recheck)), Some(waiting)]
}

/// A regional control plane has replicas, and serves throughout. Of a zonal one, only a few kinds of work are known to spare it.
fn stops_the_control_plane(operation: &Operation) -> bool {
    const SPARE_IT: [&str; 4] = ["UPGRADE_NODES", "AUTO_REPAIR_NODES", "SET_LABELS", "SET_MAINTENANCE_POLICY"];
    let spares_it =
        operation.subject.is_some() || operation.kind.as_deref().is_some_and(|kind| SPARE_IT.contains(&kind));
    operation.creates_target() || operation.deletes_target() || operation.target.is_zonal() && !spares_it
}

fn held_drain<'a>(case: Case<'a>, open: &OpenOperation) -> Option<&'a NodeDrain> {
    case.facts.operations.drains.holding(&open.operation, open.advanced_at, case.policy.patrol)
}

fn overdue(case: Case<'_>, open: &OpenOperation) -> Problem {
    let operation = &open.operation;
    let lasted = open.confirmed_at.unwrap_or(case.now).duration_since(open.advanced_at);
    let what = format!("{} has made no progress for {}", operation.title(), roughly(lasted));
    let subject = operation.subject.as_deref();
    let pools = case.facts.pools().filter(|pool| subject.is_none_or(|subject| subject == pool.subject()));
    let failing = pools.flat_map(|pool| &pool.groups).find_map(|group| group.failing.as_ref());
    if let Some(drain) = held_drain(case, open).filter(|_| failing.is_none()) {
        let message = format!("A Pod disruption budget holds the drain of {}", drain.describe());
        return Problem::caused_by(Cause::DisruptionBudget, Reason::OperationOverdue, subject, &what, &message)
            .of_operation(&operation.id);
    }
    let message = failing.map_or(&open.progress.detail, |failing| &failing.value);
    let cause = match Cause::from_message(message) {
        Cause::Unknown if open.progress.held_by_budget => Cause::DisruptionBudget,
        // "Cluster is being health-checked" is a stage of every create, not a diagnosis.
        Cause::HealthCheck => Cause::Unknown,
        cause => cause,
    };
    Problem::caused_by(cause, Reason::OperationOverdue, subject, &what, message).of_operation(&operation.id)
}

fn describe_command(Operation { id, target, .. }: &Operation) -> String {
    // An id may come from a log entry, and this will be pasted into a shell.
    let id = checked_part("operation", id).unwrap_or_else(|_| "OPERATION".to_owned());
    let (service, flag) = match (target.kind(), target.is_zonal()) {
        (Kind::Gke, _) => ("container", "location"),
        (Kind::Mig, true) => ("compute", "zone"),
        (Kind::Mig, false) => ("compute", "region"),
    };
    format!("gcloud {service} operations describe {id} --{flag} {} --project {}", target.location(), target.project())
}
