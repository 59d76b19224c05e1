//! How the wait for a fleet ended: how many are there, and who is not and why.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use crate::{
    cli::{
        commands::wait::conclusion::{self, Conclusion},
        output::{Format, Paint, harmless, words},
    },
    engine::WaitAnswer,
    model::{Goal, Verdict},
};

pub struct FleetAnswer {
    pub verdict: Verdict,
    pub answers: Vec<WaitAnswer>,
    pub needed: usize,
    pub goal: Goal,
    pub elapsed: String,
}

/// What `--format json` prints.
#[derive(Serialize)]
struct FleetConclusion<'a> {
    verdict: &'static str,
    done: usize,
    needed: usize,
    targets: Vec<Conclusion<'a>>,
}

impl FleetAnswer {
    /// Prints it, and gives its exit code.
    pub fn conclude(&self, format: Format) -> Result<ExitCode> {
        let targets = self.answers.iter().map(|WaitAnswer { verdict, status }| {
            let is_cut_short = *verdict == Verdict::TimedOut && self.verdict != Verdict::TimedOut;
            Conclusion { verdict: if is_cut_short { "waiting" } else { verdict.as_str() }, status }
        });
        let conclusion = FleetConclusion {
            verdict: self.verdict.as_str(),
            done: self.done().count(),
            needed: self.needed,
            targets: targets.collect(),
        };
        let words = self.in_words(conclusion::paint_for(self.verdict, format)).join("\n");
        conclusion::deliver(self.verdict, &words, &conclusion, format)
    }

    fn done(&self) -> impl Iterator<Item = &WaitAnswer> {
        self.answers.iter().filter(|answer| answer.verdict == Verdict::Done)
    }

    /// The headline comes last, where a long list does not push it out of sight.
    fn in_words(&self, paint: Paint) -> Vec<String> {
        let mut lines = Vec::new();
        for answer in self.done().filter(|answer| self.goal != Goal::Deleted && has_findings(answer)) {
            lines.extend(conclusion::in_words(answer, self.goal, &self.elapsed, paint));
        }
        for answer in self.answers.iter().filter(|answer| answer.verdict != Verdict::Done) {
            lines.extend(self.why_not(answer, paint));
        }
        lines.extend(self.done().any(|answer| !answer.status.state.verified).then(|| words::UNVERIFIED.to_owned()));
        lines.push(self.headline());
        lines
    }

    fn why_not(&self, answer: &WaitAnswer, paint: Paint) -> Vec<String> {
        let (status, state) = (&answer.status, &answer.status.state);
        match conclusion::error_in(answer) {
            Some(error) => vec![format!("error: {}", harmless(error))],
            None if answer.verdict == Verdict::TimedOut => {
                let opening = format!("{} is not {} yet.", state.target, self.reached());
                [vec![opening], words::conditions(status, paint), words::findings(state, paint)].concat()
            }
            None => conclusion::in_words(answer, self.goal, &self.elapsed, paint),
        }
    }

    fn headline(&self) -> String {
        let (done, total, elapsed) = (self.done().count(), self.answers.len(), &self.elapsed);
        let needed = if self.needed < total { format!(" ({} needed)", self.needed) } else { String::new() };
        let (noun, verb) = (if total == 1 { "target" } else { "targets" }, if done == 1 { "is" } else { "are" });
        let score = format!("{done} of {total} {noun} {verb} {}{needed}", self.reached());
        match self.verdict {
            Verdict::Done => format!("{score}, after {elapsed}."),
            Verdict::TimedOut => format!("Timed out after {elapsed}: {score}."),
            _ => {
                let waiting = self.answers.iter().filter(|answer| answer.verdict == Verdict::TimedOut).count();
                format!("Gave up after {elapsed}: {score}, and {} cannot get there.", total - done - waiting)
            }
        }
    }

    fn reached(&self) -> &'static str {
        match self.goal {
            Goal::Ready => "ready",
            Goal::Deleted => "gone",
            Goal::Usable => "usable",
            Goal::Idle => "idle",
            Goal::Operation => "done",
        }
    }
}

fn has_findings(WaitAnswer { status, .. }: &WaitAnswer) -> bool {
    !status.state.problems.is_empty() || !status.state.warnings.is_empty()
}
