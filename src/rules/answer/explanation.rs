//! The status that goes with a wait's verdict.

use super::{goal::blockers, obstacle::Obstacle, state::WaitState, verdict::obstacles};
use crate::{
    model::{Goal, Phase, Problem, Status, Waiting},
    rules::{assess::Assessment, finding::FindingState},
};

/// The target's status, with what ends this wait put first or with what it is still waiting for.
pub fn explain(wait: &WaitState, assessment: &Assessment<'_>, mut status: Status) -> Status {
    let (ending, pending): (Vec<_>, Vec<_>) =
        obstacles(wait, assessment).into_iter().partition(|obstacle| obstacle.verdict().is_some());
    let is_first_already = |obstacle: &Obstacle| match (obstacle, status.state.problems.first()) {
        (Obstacle::Problem(problem), Some(first)) => {
            problem.is(first.reason, first.subject.as_deref()) && problem.operation == first.operation
        }
        _ => false,
    };
    match ending.first() {
        Some(Obstacle::Problem(_)) if ending.iter().any(is_first_already) => {}
        Some(Obstacle::Problem(problem) | Obstacle::Own(_, problem)) => blame(&mut status, problem.clone()),
        Some(Obstacle::Absent(_, Some(summary))) => status.state.summary.clone_from(summary),
        Some(_) => {}
        None if pending.is_empty() && wait.options.goal == Goal::Deleted && assessment.facts.exists() => {
            "Deleted, and another has its name".clone_into(&mut status.state.summary);
        }
        None if pending.is_empty() => pass_over(&mut status, wait.options.goal),
        None => {
            if !status.state.problems.is_empty() || status.waiting_for.is_empty() {
                name_what_holds(&mut status, wait, assessment, &pending);
            }
            for obstacle in pending {
                if let Obstacle::Waiting(waiting) = obstacle {
                    hold(&mut status, waiting);
                }
            }
        }
    }
    status
}

/// Says of a success what it did not wait for.
fn pass_over(status: &mut Status, goal: Goal) {
    let reached = match goal {
        Goal::Deleted => return,
        Goal::Ready if status.state.phase == Phase::Ready => return,
        Goal::Ready => "Ready, as far as was asked",
        Goal::Usable => "Usable",
        Goal::Idle => "Idle",
        Goal::Operation => "The operation has ended",
    };
    let problems = status.state.problems.iter().map(|problem| format!("passed over: {}", problem.summary));
    let waiting = status.waiting_for.iter().map(|waiting| {
        let count = waiting.progress.map(|count| format!(", {} of {}", count.done, count.total)).unwrap_or_default();
        format!("not waiting for {}{count}", waiting.message)
    });
    let passed: Vec<_> = problems.chain(waiting).collect();
    status.state.summary = match &passed[..] {
        [] => reached.to_owned(),
        [only] => format!("{reached}; {only}"),
        [first, rest @ ..] => format!("{reached}; {first} (and {} more)", rest.len()),
    };
}

/// Neither a ready nor a problem that this wait passes over may look like the reason that it goes on.
fn name_what_holds(status: &mut Status, wait: &WaitState, assessment: &Assessment<'_>, pending: &[Obstacle]) {
    let mut awaited = Vec::new();
    for finding in blockers(&wait.options, assessment) {
        match finding.state {
            FindingState::Problem(..) => return,
            FindingState::Waiting(waiting) => awaited.push(waiting.message),
            FindingState::Warning(_) | FindingState::Met => {}
        }
    }
    let own = pending.iter().filter_map(|obstacle| match obstacle {
        Obstacle::Waiting(waiting) => Some(&waiting.message),
        _ => None,
    });
    if let Some(message) = awaited.iter().chain(own).next().filter(|_| wait.is_fresh) {
        status.state.summary = format!("Waiting for {message}");
    }
}

/// Adds what only this wait is waiting for to its status.
fn hold(status: &mut Status, waiting: Waiting) {
    if status.waiting_for.is_empty() && status.state.problems.is_empty() {
        status.state.summary = format!("Waiting for {}", waiting.message);
    }
    if status.waiting_for.iter().all(|other| other.message != waiting.message) {
        status.waiting_for.push(waiting);
    }
}

/// Puts the problem that ends this wait first in its status.
fn blame(status: &mut Status, problem: Problem) {
    let state = &mut status.state;
    state.summary.clone_from(&problem.summary);
    state.warnings.retain(|other| !other.is(problem.reason, problem.subject.as_deref()));
    state.problems.retain(|other| !other.is(problem.reason, problem.subject.as_deref()));
    state.problems.insert(0, problem);
    // Nobody who reads only the phase may take this answer for a ready.
    state.phase = Phase::Stuck;
}
