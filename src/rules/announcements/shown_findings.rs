//! Which findings people are shown. Nothing here changes what is blocked.

use std::collections::HashSet;

use crate::{
    model::{Cause, Problem, Reason, Waiting},
    rules::{
        facts::Facts,
        finding::{Finding, FindingState, Shown},
    },
};

/// The most problems, warnings or waits in a status, of each.
const LIMIT: usize = 50;

/// Findings as a status lists them: one problem or warning for each reason and subject.
#[derive(Default)]
pub struct Lists {
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub waiting_for: Vec<Waiting>,
}

/// While a ready stands, a problem that leaves it standing is told as a warning.
pub fn present(findings: &[Finding], ready_stands: bool) -> Lists {
    let is_warning =
        |finding: &Finding| matches!(finding.state, FindingState::Warning(_)) || finding.is_problem() && ready_stands;
    let sharp = findings.iter().filter(|finding| finding.shown == Shown::Always && finding.state != FindingState::Met);
    let sharp: HashSet<_> = sharp
        .filter(|finding| !is_warning(finding))
        .map(|finding| (finding.condition, finding.subject.as_deref(), finding.is_problem()))
        .collect();
    let is_shown = |finding: &&Finding| match finding.shown {
        Shown::Always => true,
        Shown::Never => false,
        Shown::UnlessBeside(conditions) => !conditions.iter().any(|condition| {
            [true, finding.is_problem()]
                .into_iter()
                .any(|is_problem| sharp.contains(&(*condition, finding.subject.as_deref(), is_problem)))
        }),
    };
    let mut lists = Lists::default();
    for finding in findings.iter().filter(is_shown) {
        match &finding.state {
            FindingState::Problem(problem, _) | FindingState::Warning(problem) => {
                let list = if is_warning(finding) { &mut lists.warnings } else { &mut lists.problems };
                if list.len() < LIMIT && !problem.is_among(list) {
                    list.push(problem.clone());
                }
            }
            FindingState::Waiting(waiting) if lists.waiting_for.len() < LIMIT => {
                lists.waiting_for.push(waiting.clone())
            }
            FindingState::Waiting(_) | FindingState::Met => {}
        }
    }
    lists
}

/// Whether a problem only follows from VMs that cannot be created, which is then the one to lead with and to page for.
pub fn is_consequence(problem: &Problem, all: &[Problem], facts: &Facts) -> bool {
    use Reason::{ClusterUnhealthy, InstancesFailing, NodePoolUnhealthy, OperationFailed, OperationOverdue};
    let mut recent = facts.operations.recent.iter();
    let is_about_every_pool = problem.reason == ClusterUnhealthy
        || recent.any(|operation| operation.creates_target() && problem.operation.as_ref() == Some(&operation.id));
    matches!(problem.reason, OperationFailed | OperationOverdue | NodePoolUnhealthy | ClusterUnhealthy)
        && all.iter().any(|root| {
            root.reason == InstancesFailing
                && (root.subject == problem.subject || is_about_every_pool)
                && root.cause != Cause::Unknown
                && [root.cause, Cause::Unknown, Cause::NodesUnhealthy].contains(&problem.cause)
        })
}
