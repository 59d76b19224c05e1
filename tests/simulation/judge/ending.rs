//! What must be so once the faults have stopped and every deadline has had time to pass.

use allclear::internal::{
    engine::Store,
    exit_code,
    model::{Event, Goal, Kind, Outcome, Phase, Reason, Target, Verdict, WaitOptions},
};

use crate::{
    deployment::Deployment,
    dice::Dice,
    judge::Promise,
    support::time::{mins, sleep},
    waits::Mode,
};

impl Deployment {
    /// `None` while the truth itself keeps changing, as when accepted unhealthy VMs are re-created for ever.
    fn rightful_phase(&self, target: &Target) -> Option<Phase> {
        let (history, now) = (self.cloud.history(target), self.cloud.now());
        let truth = history.latest();
        let is_tolerated = self.judge.accepted.contains(&Reason::OperationOverdue) && truth.open_operations > 0;
        (history.during(now - mins(10), now).count() == 1 && !is_tolerated).then(|| match truth.uid {
            None => Phase::Deleted,
            Some(_) if truth.is_settled() => Phase::Ready,
            Some(_) => Phase::Stuck,
        })
    }

    /// The phase is the one that the truth calls for, and subscribers have been told of it.
    pub async fn require_rightful_phase(&self, target: &Target, promise: Promise) {
        let (judge, truth) = (&self.judge, self.cloud.with(|world| world.truth(target)));
        let Some(rightful) = self.rightful_phase(target) else { return judge.count("endings that never came to rest") };
        let stored = self.store.load(target, &[]).await.unwrap().record;
        let Some((record, _)) = stored.filter(|(record, _)| !record.is_blank()) else {
            // Only a sweep finds a target on which nothing has been logged.
            let is_quiet = rightful == Phase::Ready || judge.operations(target).iter().all(|op| !op.logged);
            let is_excused = rightful == Phase::Deleted || is_quiet && !self.weather.climate.has_sweeps;
            return judge.require(promise, is_excused, || format!("{target} was never found: {truth:?}"));
        };
        let is_right = record.phase() == rightful && (truth.uid.is_none() || record.uid() == truth.uid.as_deref());
        judge.require(promise, is_right, || {
            format!("{target} is {:?} {:?}: {truth:?}", record.phase(), record.problems())
        });

        let notices = judge.evidence().notices.get(target).cloned().unwrap_or_default();
        let are_all_here = notices.len() as u64 == record.sequence();
        judge.require(Promise::NothingLost, are_all_here, || format!("{target} has unsent notices"));
        let last = notices.last().map(|notice| notice.event);
        let is_told = match rightful {
            Phase::Stuck => last == Some(Event::Stuck),
            Phase::Ready => last.is_none_or(|event| event == Event::Ready),
            _ => last.is_none_or(|event| event == Event::Deleted),
        };
        judge.require(promise, is_told, || format!("{target} is {rightful:?}, and the last notice is {last:?}"));
        self.require_rightful_pages(target, rightful, record.sequence());

        if rightful == Phase::Ready && target.kind() == Kind::Gke {
            let last_end = judge.work(target).iter().filter(|op| !op.forgotten).filter_map(|op| op.ended).max();
            let readied = judge.evidence().readied.get(target).copied().filter(|_| last.is_some());
            let is_covered = readied >= last_end.map(|end| end + judge.window);
            judge.require(promise, is_covered, || format!("{target} has no ready for its last operation"));
        }
    }

    /// With every entry delivered, each logged operation has its row, which says how it really went.
    pub async fn require_whole_trail(&self, target: &Target) {
        for operation in self.judge.operations(target).iter().filter(|operation| operation.logged) {
            let rows = self.store.load(target, std::slice::from_ref(&operation.id)).await.unwrap().rows;
            let told = rows.first().map(|row| (row.operation.outcome, row.operation.started, row.operation.ended));
            let is_true = told == Some((operation.outcome(), Some(operation.started), operation.ended));
            self.judge.require(Promise::OrderDoesNotMatter, is_true, || format!("{rows:?} stands for {operation:?}"));

            let is_due = self.weather.climate.has_sweeps && operation.outcome() != Outcome::Running;
            let is_exported = self.judge.evidence().exported.contains(&operation.id);
            self.judge
                .require(Promise::NothingLost, is_exported || !is_due, || format!("{operation:?} was not exported"));
        }
    }

    pub async fn require_prompt_answer(self: &std::sync::Arc<Self>, target: &Target) {
        let Some(rightful) = self.rightful_phase(target) else { return };
        // If this wait is the first to find it, its deadlines begin only now.
        let stored = self.store.load(target, &[]).await.unwrap().record;
        let is_unseen = rightful == Phase::Stuck && stored.is_none_or(|(record, _)| record.is_blank());
        let patience = mins(if is_unseen { 12 } else { 1 });
        let ask = async || self.wait(Mode::Server, target, &WaitOptions::default(), patience).await;
        let mut answer = ask().await;
        // A sweep does not show that a ready group's request has failed. With no event, this read is the first to tell.
        let has_failed = answer.status.state.problems.iter().any(|problem| problem.reason == Reason::OperationFailed);
        if (rightful, target.kind(), has_failed) == (Phase::Ready, Kind::Mig, true) {
            self.judge.count("failures of a group that were told late");
            sleep(mins(12)).await;
            answer = ask().await;
        }
        let verdict = answer.verdict;
        let is_right = match rightful {
            Phase::Ready => verdict == Verdict::Done,
            Phase::Stuck => verdict == Verdict::Stuck,
            _ => matches!(verdict, Verdict::Deleted | Verdict::NotFound),
        };
        self.judge.require(Promise::NoSilentHang, is_right, || format!("a last wait on {target} ends as {verdict:?}"));
    }

    /// With nothing changing, the facts are the same for everyone. A wait without a server may need its deadlines to pass first.
    pub async fn require_one_verdict(self: &std::sync::Arc<Self>, target: &Target, dice: &Dice) {
        let options = self.draw_options(target, dice);
        // Of a stuck target, only a server can know that it has never been ready, that a delete failed long ago, or
        // that a problem is older than the overdue operation that would explain it.
        let is_delete = |kind: &str| kind == "DELETE_CLUSTER" || kind.ends_with("GroupManagers.delete");
        let has_failed_delete =
            self.judge.operations(target).iter().any(|op| is_delete(&op.kind) && op.error.is_some());
        let needs_history = options.goal == Goal::Usable
            || options.goal == Goal::Deleted && has_failed_delete
            || options.accept.contains(&Reason::OperationOverdue);
        let Some(rightful) = self.rightful_phase(target) else { return };
        let wait = async |mode| exit_code(self.wait(mode, target, &options, mins(12)).await.verdict);
        let (with, without, stored) = tokio::join!(wait(Mode::Server), wait(Mode::Direct), wait(Mode::Stored));
        let is_held_back = with == exit_code(Verdict::Stuck)
            || options.goal == Goal::Usable && options.through_stuck && with == exit_code(Verdict::TimedOut);
        let is_excused = with != without && needs_history && rightful == Phase::Stuck && is_held_back;
        if is_excused {
            self.judge.note("waits that only a server could call stuck", || format!("EXCUSED: it exits {without}"));
        }
        self.judge.require(Promise::OneVerdict, with == stored && (with == without || is_excused), || {
            format!("{options:?} on {target} exits {with} with a server, {without} without, and {stored} stored")
        });
    }
}
