//! From findings to a phase and notices, by comparing them with what was last said.

mod announced;
mod shown_findings;

use jiff::Timestamp;

pub(super) use self::announced::Announced;
use self::shown_findings::{Lists, is_consequence, present};
use super::{assess::Assessment, facts::Facts};
use crate::{
    model::{Event, Notice, Phase, Problem, State, Trigger},
    policy::TargetPolicy,
};

/// The notices that are due, and what has been said once they are sent.
pub(super) fn announcements(said: &Announced, assessment: &Assessment<'_>) -> (Vec<Notice>, Announced) {
    let facts = assessment.facts;
    let has_new_work = facts.operations.work != said.work;
    let mut news = News { said: said.clone(), assessment, has_new_work, notices: Vec::new() };
    (news.said.work, news.said.deletions) = (facts.operations.work, facts.identity.deletions);
    news.said.operations_are_stale &= !has_new_work;
    if facts.identity.deletions != said.deletions {
        news.of_deletion();
    }
    if facts.exists() {
        news.of_findings();
    }
    (news.notices, news.said)
}

/// Says again that a target is stuck, if `muted` has changed since that was last said. It needs no new assessment.
pub(super) fn mute_announcement(
    said: &mut Announced,
    facts: &Facts,
    policy: &TargetPolicy,
    now: Timestamp,
) -> Option<Notice> {
    if said.phase != Some(Phase::Stuck) {
        return None;
    }
    let is_muted = facts.is_muted(policy, now);
    // Release 0.1.0 did not keep what it said, but it knew of no mute by hand.
    let was_muted = said.muted.replace(is_muted).unwrap_or(is_muted && facts.mute.is_none());
    (is_muted != was_muted).then(|| {
        said.sequence += 1;
        Notice::new(Event::Stuck, said.state(facts, policy, now))
    })
}

struct News<'a> {
    said: Announced,
    assessment: &'a Assessment<'a>,
    has_new_work: bool,
    notices: Vec<Notice>,
}

impl News<'_> {
    fn of_deletion(&mut self) {
        let (facts, policy) = (self.assessment.facts, self.assessment.policy);
        let predecessor = facts.identity.predecessor.clone().filter(|_| facts.exists());
        let was_known = self.said.sequence > 0 || facts.identity.uid.is_some() || self.has_new_work;
        // One read can show that a namesake has both come and gone.
        let is_news = was_known && self.said.phase != Some(Phase::Deleted);
        self.list(Lists::default());
        self.enter(Phase::Deleted);
        (self.said.has_been_ready, self.said.stuck_since_ready) = (false, false);
        if is_news {
            let mut state = self.next_state();
            if let Some(deleted) = predecessor {
                state.labels = deleted.labels.into_iter().chain(policy.labels.clone()).collect();
                (state.uid, state.version, state.operations) = (deleted.uid, deleted.version, deleted.operations);
            }
            self.notices.push(Notice::new(Event::Deleted, state));
        }
    }

    fn of_findings(&mut self) {
        let findings = &self.assessment.findings;
        let ready_stands = self.said.phase == Some(Phase::Ready)
            && !self.has_new_work
            && findings.iter().all(|finding| !finding.withdraws_ready);
        let has_new_problem = self.list(present(findings, ready_stands));
        if !self.said.problems.is_empty() {
            self.said.stuck_since_ready = true;
            self.enter(Phase::Stuck);
            if has_new_problem {
                self.send(Event::Stuck);
            }
        } else if !ready_stands {
            let is_settled = self.assessment.is_settled();
            // Work that was found already finished is still announced.
            if !is_settled || self.has_new_work && self.said.phase != Some(Phase::Stuck) {
                self.of_work();
            }
            if is_settled {
                self.of_ready();
            }
        }
    }

    fn of_work(&mut self) {
        // Merely finding a target is no news.
        let is_news = match self.said.phase() {
            Phase::Busy | Phase::Settling => self.has_new_work && self.said.sequence == 0,
            _ => true,
        };
        self.enter(if self.assessment.facts.operations.is_busy() { Phase::Busy } else { Phase::Settling });
        if is_news {
            self.send(Event::Busy);
        }
    }

    fn of_ready(&mut self) {
        let identity = &self.assessment.facts.identity;
        let is_first = !self.said.has_been_ready && (identity.uid.is_none() || identity.uid != self.said.ready_uid);
        let trigger = match (identity.created_while_watched && is_first, self.said.stuck_since_ready) {
            (true, _) => Trigger::Created,
            (false, true) => Trigger::Recovered,
            (false, false) => Trigger::Changed,
        };
        self.enter(Phase::Ready);
        (self.said.has_been_ready, self.said.stuck_since_ready) = (true, false);
        self.said.ready_uid.clone_from(&identity.uid);
        // Installing allclear must not fire every pipeline.
        if self.said.sequence > 0 || trigger == Trigger::Created {
            self.said.trigger = Some(trigger);
            self.send(Event::Ready);
        }
    }

    /// Takes the lists, and says whether a problem has a new reason or subject, and does not merely follow from another.
    fn list(&mut self, Lists { mut problems, warnings, waiting_for }: Lists) -> bool {
        let said = &mut self.said;
        // New ones have no position, which sorts first.
        let position = |new: &Problem| said.problems.iter().position(|old| old.is(new.reason, new.subject.as_deref()));
        let all = problems.clone();
        problems.sort_by_cached_key(|new| (is_consequence(new, &all, self.assessment.facts), position(new)));
        let has_new_problem = problems.first().is_some_and(|problem| !problem.is_among(&said.problems));
        (said.problems, said.warnings, said.waiting_for) = (problems, warnings, waiting_for);
        has_new_problem
    }

    fn enter(&mut self, phase: Phase) {
        let said = &mut self.said;
        if said.phase != Some(phase) {
            said.operations_are_stale |= said.phase == Some(Phase::Ready) && !self.has_new_work;
            (said.previous, said.phase, said.since, said.trigger) =
                (said.phase, Some(phase), self.assessment.now, None);
        }
    }

    fn send(&mut self, event: Event) {
        let state = self.next_state();
        self.notices.push(Notice::new(event, state));
    }

    fn next_state(&mut self) -> State {
        self.said.sequence += 1;
        let state = self.said.state(self.assessment.facts, self.assessment.policy, self.assessment.now);
        self.said.muted = Some(state.muted);
        state
    }
}
