//! What a check has to say when its condition is not met.

use enumset::EnumSet;
use jiff::Timestamp;

use crate::model::{Condition, Count, Goal, Problem, Reason, Waiting};

/// One unmet condition.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub condition: Condition,
    pub state: FindingState,
    /// The pool that it is down to, or `None` for the target itself.
    pub subject: Option<String>,
    /// The goals that are not reached while this stands.
    pub blocks: EnumSet<Goal>,
    /// Whether it also takes back a ready that has been announced.
    pub withdraws_ready: bool,
    pub outlived: Outlived,
    pub recheck: Recheck,
    pub shown: Shown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FindingState {
    Waiting(Waiting),
    /// With the moment after which it arose. Work that begins later may be a repair.
    Problem(Problem, Timestamp),
    Warning(Problem),
    /// All is well, but no event would tell us if that changed.
    Met,
}

/// Whether a failure is over once all else is well.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outlived {
    Never,
    /// Yes, but first a current read must have begun after it was noticed.
    AfterARead,
    /// It stands only while something else does.
    WithTheRest,
}

/// When to read next. The deadline of what is waited for is always a reason too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recheck {
    Never,
    At(Timestamp),
    /// No event will tell: every `recheck`, stretching.
    Poll,
    /// An event should tell: a `patrol` after this moment or the last read, whichever is later.
    PatrolFrom(Timestamp),
}

/// Whether people are told of a finding. This never changes what it blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shown {
    Always,
    /// Unless one of these says more about the same subject, and is as grave.
    UnlessBeside(&'static [Condition]),
    /// An open operation, or the want of a read, is the reason and is shown instead.
    Never,
}

impl Finding {
    fn new(condition: Condition, state: FindingState, blocks: EnumSet<Goal>, recheck: Recheck) -> Self {
        let withdraws_ready = matches!(state, FindingState::Problem(..));
        let subject = match &state {
            FindingState::Waiting(waiting) => waiting.subject.clone(),
            FindingState::Problem(problem, _) | FindingState::Warning(problem) => problem.subject.clone(),
            FindingState::Met => None,
        };
        Self {
            condition,
            state,
            subject,
            blocks,
            withdraws_ready,
            outlived: Outlived::Never,
            recheck,
            shown: Shown::Always,
        }
    }

    /// It holds back a new ready, and is polled. `message` follows "waiting for".
    pub fn waiting(condition: Condition, subject: Option<&str>, message: impl Into<String>) -> Self {
        let waiting = Waiting::new(condition, subject, message);
        Self::new(condition, FindingState::Waiting(waiting), Goal::Ready.into(), Recheck::Poll)
    }

    /// It withdraws ready, and is polled. `arose_after` is `None` if it was there when we first looked.
    pub fn problem(condition: Condition, problem: Problem, arose_after: Option<Timestamp>) -> Self {
        let state = FindingState::Problem(problem, arose_after.unwrap_or(Timestamp::MIN));
        Self::new(condition, state, Goal::Ready.into(), Recheck::Poll)
    }

    /// A problem that no operation can be a repair of.
    pub fn ongoing_problem(condition: Condition, problem: Problem) -> Self {
        Self::problem(condition, problem, Some(Timestamp::MAX))
    }

    pub fn warning(condition: Condition, warning: Problem) -> Self {
        Self::new(condition, FindingState::Warning(warning), EnumSet::empty(), Recheck::Never)
    }

    pub fn met(condition: Condition, recheck: Recheck) -> Self {
        Self::new(condition, FindingState::Met, EnumSet::empty(), recheck)
    }

    /// Sets when the waiting ends by itself, or turns into a problem.
    pub fn until(mut self, deadline: Timestamp) -> Self {
        if let FindingState::Waiting(waiting) = &mut self.state {
            waiting.until = Some(deadline);
        }
        self
    }

    pub fn counting(mut self, progress: Option<Count>) -> Self {
        if let FindingState::Waiting(waiting) = &mut self.state {
            waiting.progress = progress;
        }
        self
    }

    pub fn blocking(self, goals: impl Into<EnumSet<Goal>>) -> Self {
        Self { blocks: goals.into(), ..self }
    }

    pub fn also_blocking(self, goals: impl Into<EnumSet<Goal>>) -> Self {
        Self { blocks: self.blocks | goals.into(), ..self }
    }

    pub fn down_to(self, subject: Option<&str>) -> Self {
        Self { subject: subject.map(str::to_owned), ..self }
    }

    pub fn withdrawing_ready(self, withdraws_ready: bool) -> Self {
        Self { withdraws_ready, ..self }
    }

    pub fn rechecked(self, recheck: Recheck) -> Self {
        Self { recheck, ..self }
    }

    pub fn shown(self, shown: Shown) -> Self {
        Self { shown, ..self }
    }

    /// Something else accounts for it, and sees to the next read.
    pub fn explained(self) -> Self {
        self.shown(Shown::Never).rechecked(Recheck::Never)
    }

    /// Turns a problem whose reason is among `accepted` into a warning.
    pub fn accepting(self, accepted: &[Reason]) -> Self {
        match self.state {
            FindingState::Problem(problem, _) if accepted.contains(&problem.reason) => {
                Self { outlived: self.outlived, shown: self.shown, ..Self::warning(self.condition, problem) }
            }
            _ => self,
        }
    }

    pub fn is_problem(&self) -> bool {
        matches!(self.state, FindingState::Problem(..))
    }
}

/// Drops the failures that can be outlived, if nothing else stands in the way of `goals`.
pub fn drop_outlived(findings: &mut Vec<Finding>, goals: EnumSet<Goal>) {
    let is_outlived = |finding: &Finding| finding.outlived == Outlived::WithTheRest;
    if findings.iter().all(|finding| is_outlived(finding) || finding.blocks.is_disjoint(goals)) {
        findings.retain(|finding| !is_outlived(finding));
    }
}
