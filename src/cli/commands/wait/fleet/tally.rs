//! Counting the verdicts of a fleet's targets, and deciding whom to ask next. It has no clock and does no I/O.
//!
//! A target that reached the goal an hour ago may have left it, and one that was stuck may have recovered. So when
//! the answers add up to a verdict, their targets are read again, and only those that answer the same are counted.

use crate::model::Verdict;

/// Which of several verdicts speaks for a fleet that cannot reach the goal.
const FAILURES: [Verdict; 5] =
    [Verdict::Stuck, Verdict::Denied, Verdict::CannotTell, Verdict::Deleted, Verdict::NotFound];

/// What a target's own wait is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ask {
    /// Read it and answer at once, with [`Verdict::TimedOut`] if there is no verdict yet.
    Look,
    /// Answer when there is a verdict.
    Wait,
}

/// What one target's wait has told the tally.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Vote {
    Asked,
    /// What it was asked brought no verdict.
    Undecided,
    Answered(Verdict),
    /// It is being read again. A round lasts while any target is.
    Confirming(Verdict),
    /// It has answered the same in this round, or has given its last answer.
    Confirmed(Verdict),
}

pub struct Tally {
    needed: usize,
    votes: Vec<Vote>,
}

impl Tally {
    /// Every target has been asked to look.
    pub fn new(total: usize, needed: usize) -> Self {
        Self { needed, votes: vec![Vote::Asked; total] }
    }

    pub fn take(&mut self, index: usize, verdict: Verdict) {
        self.votes[index] = match verdict {
            Verdict::TimedOut => Vote::Undecided,
            _ if self.votes[index] == Vote::Confirming(verdict) => Vote::Confirmed(verdict),
            _ => Vote::Answered(verdict),
        };
    }

    /// For a look that may have sat out new work on its target. The others were read long before, so it confirms nothing.
    pub fn take_afresh(&mut self, index: usize, verdict: Verdict) {
        self.votes[index] = Vote::Asked;
        self.take(index, verdict);
    }

    /// For an answer that came when the wait was over, so that none can be newer.
    pub fn take_last(&mut self, index: usize, verdict: Verdict) {
        self.votes[index] = Vote::Confirmed(verdict);
    }

    /// The fleet's verdict, if the confirmed answers give one.
    pub fn verdict(&self) -> Option<Verdict> {
        self.add_up(Vote::Confirmed)
    }

    /// What to ask now, while there is neither a verdict nor an end to the time.
    pub fn next(&mut self) -> Vec<(usize, Ask)> {
        let mut asks = self.ask(Ask::Wait, |vote| (vote == Vote::Undecided).then_some(Vote::Asked));
        if self.votes.iter().any(|vote| matches!(vote, Vote::Confirming(_))) {
            return asks;
        }
        for vote in &mut self.votes {
            if let Vote::Confirmed(verdict) = *vote {
                *vote = Vote::Answered(verdict);
            }
        }
        if self.add_up(Vote::Answered).is_some() {
            asks.extend(self.ask(Ask::Look, |vote| match vote {
                Vote::Answered(verdict) => Some(Vote::Confirming(verdict)),
                _ => None,
            }));
        }
        asks
    }

    /// Has the targets that failed look again, since one that has recovered counts.
    pub fn revisit(&mut self) -> Vec<(usize, Ask)> {
        let has_failed = |vote| matches!(vote, Vote::Answered(verdict) if verdict != Verdict::Done);
        self.ask(Ask::Look, |vote| has_failed(vote).then_some(Vote::Asked))
    }

    /// Has every target look whose answer is not confirmed, in place of whatever it was asked.
    pub fn last_call(&mut self) -> Vec<(usize, Ask)> {
        self.ask(Ask::Look, |vote| (!matches!(vote, Vote::Confirmed(_))).then_some(Vote::Asked))
    }

    /// Asks the targets for which `next` gives a new vote.
    fn ask(&mut self, ask: Ask, next: impl Fn(Vote) -> Option<Vote>) -> Vec<(usize, Ask)> {
        let asked = self.votes.iter_mut().enumerate().filter_map(|(index, vote)| {
            *vote = next(*vote)?;
            Some((index, ask))
        });
        asked.collect()
    }

    fn add_up(&self, counted: fn(Verdict) -> Vote) -> Option<Verdict> {
        let count = |verdict| self.votes.iter().filter(|vote| **vote == counted(verdict)).count();
        if count(Verdict::Done) >= self.needed {
            return Some(Verdict::Done);
        }
        let is_lost = FAILURES.into_iter().map(count).sum::<usize>() > self.votes.len() - self.needed;
        FAILURES.into_iter().find(|verdict| is_lost && count(*verdict) > 0)
    }
}

#[cfg(test)]
mod tests {
    use Ask::{Look, Wait};
    use Verdict::{Done, NotFound, Stuck, TimedOut};

    use super::*;

    /// After a first look with these answers, and with what is then asked.
    fn after(answers: &[Verdict], needed: usize) -> (Tally, Vec<(usize, Ask)>) {
        let mut tally = Tally::new(answers.len(), needed);
        answers.iter().enumerate().for_each(|(index, verdict)| tally.take(index, *verdict));
        let asks = tally.next();
        (tally, asks)
    }

    #[test]
    fn a_look_that_sat_out_new_work_begins_another_round() {
        let (mut tally, _) = after(&[Done, Done], 2);
        tally.take(0, Done);
        tally.take_afresh(1, Done);
        assert_eq!((tally.verdict(), tally.next()), (None, vec![(0, Look), (1, Look)]));
    }

    #[test]
    fn answers_count_once_they_are_confirmed() {
        for (answers, needed, verdict) in [
            (&[Done, TimedOut, Done][..], 2, Some(Done)),
            (&[Done, Done, Stuck], 3, Some(Stuck)),
            (&[NotFound, TimedOut, Stuck], 2, Some(Stuck)),
            (&[NotFound, TimedOut], 2, Some(NotFound)),
            (&[Stuck, TimedOut, Done], 2, None),
        ] {
            let (mut tally, asks) = after(answers, needed);
            assert_eq!(tally.verdict(), None);
            asks.into_iter().filter(|(_, ask)| *ask == Look).for_each(|(index, _)| tally.take(index, answers[index]));
            assert_eq!(tally.verdict(), verdict, "{answers:?}");
        }
    }

    #[test]
    fn targets_that_take_turns_at_the_goal_are_never_all_there() {
        let (mut tally, _) = after(&[Done, TimedOut], 2);
        for (arrives, left) in [(1, 0), (0, 1), (1, 0)] {
            tally.take(arrives, Done);
            assert_eq!((tally.verdict(), tally.next()), (None, vec![(0, Look), (1, Look)]));
            tally.take(arrives, Done);
            tally.take(left, TimedOut);
            assert_eq!((tally.verdict(), tally.next()), (None, vec![(left, Wait)]));
        }
    }

    #[test]
    fn a_target_that_arrives_during_a_round_waits_for_the_next() {
        let (mut tally, _) = after(&[Done, Done, TimedOut], 2);
        tally.take(0, Done);
        tally.take(2, Done);
        assert_eq!((tally.verdict(), tally.next()), (None, vec![]));
        tally.take(1, TimedOut);
        assert_eq!((tally.verdict(), tally.next()), (None, vec![(1, Wait), (0, Look), (2, Look)]));
    }

    #[test]
    fn a_target_that_has_recovered_is_not_counted_as_stuck() {
        let (mut tally, _) = after(&[Stuck, Stuck, TimedOut], 2);
        tally.take(0, Done);
        tally.take(1, Stuck);
        assert_eq!((tally.verdict(), tally.next()), (None, vec![]));
        assert_eq!(tally.revisit(), [(1, Look)]);
        assert_eq!(tally.last_call(), [(0, Look), (1, Look), (2, Look)]);
    }
}
