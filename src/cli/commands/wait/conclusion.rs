//! How the wait for one target ended, in words and as JSON.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow};
use serde::Serialize;

use crate::{
    cli::{
        exit,
        output::{Format, Paint, harmless, json, unless_closed, words},
    },
    engine::WaitAnswer,
    model::{Goal, Phase, Status, Verdict},
};

/// What `--format json` prints.
#[derive(Serialize)]
pub struct Conclusion<'a> {
    pub verdict: &'static str,
    #[serde(flatten)]
    pub status: &'a Status,
}

/// Prints how a wait ended, and gives its exit code.
pub fn conclude(answer: &WaitAnswer, goal: Goal, elapsed: &str, format: Format) -> Result<ExitCode> {
    let WaitAnswer { verdict, status } = answer;
    if let Some(error) = error_in(answer) {
        return Err(anyhow!(error));
    }
    let words = in_words(answer, goal, elapsed, paint_for(*verdict, format)).join("\n");
    deliver(*verdict, &words, &Conclusion { verdict: verdict.as_str(), status }, format)
}

/// Colours the words for the stream that [`deliver`] will put them on.
pub fn paint_for(verdict: Verdict, format: Format) -> Paint {
    if is_result(verdict, format) { Paint::for_stream(&io::stdout()) } else { Paint::for_stream(&io::stderr()) }
}

fn is_result(verdict: Verdict, format: Format) -> bool {
    format == Format::Text && verdict == Verdict::Done
}

/// Standard output gets the JSON, or the words of a success. Any other words go to standard error.
pub fn deliver(verdict: Verdict, words: &str, conclusion: &impl Serialize, format: Format) -> Result<ExitCode> {
    let is_result = is_result(verdict, format);
    if !is_result {
        let _ = writeln!(io::stderr(), "{words}");
    }
    // The exit code is the answer, and a reader that has gone away must not change it.
    unless_closed(match format {
        Format::Json => writeln!(io::stdout(), "{}", json(conclusion)?),
        Format::Text if is_result => writeln!(io::stdout(), "{words}"),
        Format::Text => Ok(()),
    })
    .context("cannot write to stdout")?;
    Ok(exit::exit_code(verdict).into())
}

/// Why the answer says nothing of the target, if it does not.
pub fn error_in(WaitAnswer { verdict, status: Status { state, .. } }: &WaitAnswer) -> Option<String> {
    match verdict {
        Verdict::CannotTell => Some(format!("cannot wait for {}: {}", state.target, state.summary)),
        Verdict::Denied => {
            let why = state.problems.first().map_or(&state.summary, |problem| &problem.message);
            Some(format!("cannot read {}: {why}", state.target))
        }
        _ => None,
    }
}

pub fn in_words(WaitAnswer { verdict, status }: &WaitAnswer, goal: Goal, elapsed: &str, paint: Paint) -> Vec<String> {
    let state = &status.state;
    let (target, phase) = (&state.target, words::phase(state.phase, paint));
    let passes_over = goal != Goal::Ready || state.phase != Phase::Ready;
    let mut lines = vec![match verdict {
        Verdict::Done if goal == Goal::Deleted => format!("{target} is gone, after {elapsed}."),
        Verdict::Done if passes_over => format!("{target}, after {elapsed}: {}.", harmless(&state.summary)),
        Verdict::TimedOut => format!("Timed out after {elapsed} of waiting for {target}."),
        Verdict::NotFound if state.uid.is_some() => format!("{target}: {}.", harmless(&state.summary)),
        Verdict::NotFound => format!("{target} was not found. Check its name, or pass --allow-missing to wait for it."),
        Verdict::Deleted => format!("{target} has been deleted."),
        _ => format!("{target} is {phase}, after {elapsed}."),
    }];
    if *verdict == Verdict::TimedOut {
        lines.extend(words::conditions(status, paint));
    }
    if matches!(verdict, Verdict::Stuck | Verdict::TimedOut) || goal != Goal::Deleted && *verdict == Verdict::Done {
        lines.extend(words::findings(state, paint));
    }
    lines.extend(words::caveat(state, paint));
    lines
}
