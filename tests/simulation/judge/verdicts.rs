//! Holds each wait's verdict to what really happened while it waited. The same is asked with a server and without.

use allclear::internal::{
    engine::WaitAnswer,
    model::{Goal, Phase, Reason, State, Verdict},
};

use crate::{
    judge::{CompleteRead, Judge, Promise},
    support::cloud::OperationState,
    waits::{Mode, Wait, is_covered, is_fresh},
};

impl Judge {
    pub fn wait_answered(&self, wait: &Wait, WaitAnswer { verdict, status }: &WaitAnswer) {
        let (Wait { target, options, mode, asked, .. }, state) = (wait, &status.state);
        let length = self.cloud.now().duration_since(*asked);
        let what = if *verdict == Verdict::Done { "waits done" } else { "waits not done" };
        self.note(what, || {
            format!(
                "WAIT {mode:?} on {} ends as {verdict:?} after {length:#}: {} {options:?}",
                state.name, state.summary
            )
        });
        let awaited = options.operation.as_ref().map(|id| self.operations(target).into_iter().find(|op| op.id == *id));
        let was_absent = self.cloud.history(target).during(*asked, self.cloud.now()).any(|truth| truth.uid.is_none());
        match (options.goal, verdict) {
            (Goal::Deleted, Verdict::Done) | (_, Verdict::Deleted) => {
                self.require(Promise::NoFalseReady, was_absent, || format!("{target} was there all along"));
            }
            (goal, Verdict::Done) => {
                if goal == Goal::Ready && !options.is_scoped() {
                    self.require_settled(target, state.uid.as_deref(), *mode != Mode::Direct, |began, _| {
                        began >= *asked
                    });
                }
                let has_succeeded = |op: OperationState| op.ended.is_some() && op.error.is_none() && !op.forgotten;
                let is_met = awaited.is_none_or(|op| op.is_some_and(has_succeeded));
                self.require(Promise::NoFalseReady, is_met, || format!("{options:?} is done, but not its operation"));
                self.require_goal_reached(wait, state);
                self.require_no_failure_meanwhile(wait, state);
            }
            (_, Verdict::Stuck) => self.require_failure_to_be_recent(wait, state),
            (_, Verdict::NotFound) => {
                let is_lost = awaited.is_some_and(|op| op.is_none_or(|op| op.forgotten));
                self.require(Promise::OneVerdict, was_absent || is_lost, || format!("{target} was there all along"));
            }
            (Goal::Deleted, Verdict::TimedOut) => {
                let first_uid = wait.first_told.as_ref().and_then(|(_, uid)| uid.as_ref());
                let has_gone =
                    state.phase == Phase::Deleted || first_uid.is_some_and(|uid| Some(uid) != state.uid.as_ref());
                self.require(Promise::OneVerdict, !(is_fresh(status) && has_gone), || {
                    format!("a reconnect forgot {first_uid:?}")
                });
            }
            (_, Verdict::Denied | Verdict::CannotTell) => {
                self.require(Promise::OneVerdict, false, || format!("a single 401 ended a wait on {target}"));
            }
            _ => {}
        }
    }

    fn require_goal_reached(&self, Wait { target, options, asked, .. }: &Wait, state: &State) {
        let reads = self.evidence().reads.get(target).cloned().unwrap_or_default();
        let operations = if options.goal == Goal::Idle { self.operations(target) } else { self.work(target) };
        let was_quiet_before = |moment| {
            let mut earlier =
                operations.iter().filter(|op| op.started < moment && !op.forgotten && is_covered(options, op));
            earlier.all(|op| op.ended.is_some_and(|ended| ended <= moment - self.window))
        };
        let has_had_a_window = || {
            let born =
                operations.iter().rfind(|op| op.kind == "CREATE_CLUSTER" && Some(op.started) <= state.checked_at);
            let gaps = operations.iter().map(|op| op.started).chain([self.cloud.now()]);
            born.is_none_or(|born| gaps.filter(|moment| *moment > born.started).any(was_quiet_before))
        };
        let bears_it_out = |read: &CompleteRead| {
            let accepts_broken_pools = self.accepted.contains(&Reason::NodePoolUnhealthy);
            read.snapshots.iter().any(|snapshot| snapshot.meets(options, accepts_broken_pools))
                && match options.goal {
                    Goal::Idle => was_quiet_before(read.began),
                    Goal::Ready if options.is_scoped() => was_quiet_before(read.began),
                    Goal::Usable => has_had_a_window(),
                    _ => true,
                }
        };
        let is_reached = reads.iter().filter(|read| read.began >= *asked).any(bears_it_out);
        self.require(Promise::NoFalseReady, is_reached, || format!("{target} never was as {options:?} asks"));
    }
}
