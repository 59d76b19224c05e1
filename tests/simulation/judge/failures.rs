//! Which failed operations must end a wait, and which must not. The same is asked with a server and without.

use allclear::internal::model::{Goal, Reason, State, Status};
use jiff::Timestamp;

use crate::{
    judge::{CLOCK_ERROR, Judge, Promise},
    support::cloud::OperationState,
    waits::{Wait, is_covered, is_fresh},
};

impl Judge {
    /// However a wait learns of it, and whatever its clock says, an operation that fails under its eyes ends it.
    pub fn require_no_failure_meanwhile(&self, wait: &Wait, state: &State) {
        let Some(((from, _), to)) = wait.first_told.as_ref().zip(state.checked_at) else { return };
        let failed = self.failures_between(*from, to, wait, state).pop();
        self.require(Promise::OneVerdict, failed.is_none(), || format!("a wait is done in spite of {failed:?}"));
    }

    /// A wait does not go on past a read that shows a failure within its quiet window, unless work has begun since.
    pub fn require_no_recent_failure(&self, wait: &Wait, status: &Status) {
        // The target's problems end no wait whose own operation is in doubt.
        let is_judged = is_fresh(status) && wait.options.operation.is_none() && status.state.uid.is_some();
        let Some(to) = status.state.checked_at.filter(|_| is_judged) else { return };
        let last_start = self.operations(&wait.target).iter().map(|op| op.started).max();
        let mut failures = self.failures_between(to - self.window, to, wait, &status.state).into_iter();
        let failed = failures.find(|op| !op.forgotten && op.ended > last_start);
        self.require(Promise::OneVerdict, failed.is_none(), || format!("a wait goes on in spite of {failed:?}"));
    }

    /// Only a server could know of an older one, so it ends no wait. Creates and deletes leave something to be seen.
    pub fn require_failure_to_be_recent(&self, wait: &Wait, state: &State) {
        let problem = state.problems.first().filter(|problem| problem.reason == Reason::OperationFailed);
        let id = problem.and_then(|problem| problem.operation.as_ref());
        let Some(failed) = self.operations(&wait.target).into_iter().find(|op| Some(&op.id) == id) else { return };
        let is_asked_about = wait.options.goal == Goal::Deleted
            || wait.options.operation.as_ref() == id
            || failed.kind.starts_with("CREATE_")
            || failed.kind.ends_with("GroupManagers.insert");
        let is_recent = failed.ended >= Some(wait.asked - self.window - CLOCK_ERROR * 2 - wait.skew);
        self.require(Promise::OneVerdict, is_asked_about || is_recent, || format!("a wait is ended by {failed:?}"));
    }

    /// Those on the present bearer of the name that bear on the wait.
    fn failures_between(&self, from: Timestamp, to: Timestamp, wait: &Wait, state: &State) -> Vec<OperationState> {
        let (options, history) = (&wait.options, self.cloud.history(&wait.target));
        let is_accepted = self.accepted.iter().chain(&options.accept).any(|reason| *reason == Reason::OperationFailed);
        let is_between = |ended| {
            (from + CLOCK_ERROR..to - CLOCK_ERROR).contains(&ended)
                && history.during(ended, ended).all(|truth| truth.uid == state.uid)
        };
        let mut failures = self.work(&wait.target);
        failures.retain(|op| op.error.is_some() && is_covered(options, op) && op.ended.is_some_and(is_between));
        if options.through_stuck || options.goal != Goal::Ready || is_accepted { Vec::new() } else { failures }
    }
}
