//! A status in words, as `wait` and `status` give it.

use console::Style;
use jiff::{SignedDuration, Timestamp};

use super::terminal::{Paint, harmless};
use crate::model::{Cause, Condition, Outcome, Phase, Problem, State, Status, Waiting, show_duration};

pub const UNVERIFIED: &str = "Not verified: the server judges from events alone, and has not read Google's API.";

pub fn phase(phase: Phase, paint: Paint) -> String {
    let style = match phase {
        Phase::Stuck => Style::new().red().bold(),
        Phase::Busy => Style::new().cyan(),
        Phase::Settling => Style::new().yellow(),
        Phase::Ready => Style::new().green(),
        Phase::Deleted | Phase::Unrecognised(_) => Style::new().dim(),
    };
    paint.apply(style, phase.as_str())
}

pub fn outcome(outcome: Outcome, paint: Paint) -> String {
    let style = match outcome {
        Outcome::Failed | Outcome::Rejected => Style::new().red(),
        Outcome::Running => Style::new().cyan(),
        Outcome::Succeeded | Outcome::Unknown | Outcome::Unrecognised(_) => Style::new(),
    };
    paint.apply(style, outcome.as_str())
}

/// An indented line. Its label keeps logged text from the start of the line, where CI systems look for commands.
pub fn field(label: &str, harmless_text: &str, paint: Paint) -> String {
    format!("  {}{harmless_text}", paint.apply(Style::new().dim(), format!("{label:<10}")))
}

/// A line that says so, if the answer rests on events alone.
pub fn caveat(state: &State, paint: Paint) -> Option<String> {
    (!state.verified).then(|| field("Note", &paint.apply(Style::new().yellow(), UNVERIFIED), paint))
}

/// How it is muted, if it is: a phrase that follows "muted".
pub fn mute(state: &State) -> Option<String> {
    let Some(mute) = &state.mute else {
        return state.muted.then(|| "by its label allclear-mute-until, or by the policy's mute_until.".to_owned());
    };
    let by = mute.by.as_ref().map(|by| format!(" by {by}")).unwrap_or_default();
    Some(harmless(format!("until {}{by}: {}", moment(mute.until), mute.reason)))
}

/// A line for each condition that is not met.
pub fn conditions(status: &Status, paint: Paint) -> Vec<String> {
    let line = |item| field("Waiting", &format!("for {}", waiting(item, Some(status.state.time))), paint);
    status.waiting_for.iter().map(line).collect()
}

/// Every problem and warning, each with its cause, Google's message and the hint.
pub fn findings(state: &State, paint: Paint) -> Vec<String> {
    let problems = state.problems.iter().map(|problem| finding("Problem", Style::new().red(), problem, paint));
    let warnings = state.warnings.iter().map(|warning| finding("Warning", Style::new().yellow(), warning, paint));
    problems.chain(warnings).flatten().collect()
}

fn finding(label: &str, style: Style, problem: &Problem, paint: Paint) -> Vec<String> {
    let codes = match problem.cause {
        Cause::Unknown => problem.reason.as_str().to_owned(),
        cause => format!("{}, cause {}", problem.reason.as_str(), cause.as_str()),
    };
    let mut lines = vec![field(label, &format!("{} ({})", paint.apply(style, &problem.summary), codes), paint)];
    if problem.message != problem.summary {
        lines.push(field("Message", &harmless(&problem.message), paint));
    }
    lines.push(field("Hint", &harmless(&problem.hint), paint));
    lines
}

/// A phrase that follows "waiting for". Given the time, it counts down what will end by itself.
pub fn waiting(waiting: &Waiting, now: Option<Timestamp>) -> String {
    let count = waiting.progress.map(|count| format!("{} of {} done", count.done, count.total));
    let end = waiting.until.filter(|_| matches!(waiting.condition, Condition::Quiet | Condition::Soak));
    let left = end.zip(now).map(|(end, now)| end.duration_since(now)).filter(SignedDuration::is_positive);
    let countdown = left.map(|left| format!("{} left", whole_seconds(left + SignedDuration::from_millis(999))));
    let expected = waiting.expected_end.zip(now).and_then(|(end, now)| roughly(end.duration_since(now)));
    let notes: Vec<_> = count.into_iter().chain(countdown).chain(expected).collect();
    harmless(if notes.is_empty() {
        waiting.message.clone()
    } else {
        format!("{} ({})", waiting.message, notes.join(", "))
    })
}

/// A forecast of the time left, no more exact than it deserves. `None` once that has run out.
fn roughly(left: SignedDuration) -> Option<String> {
    let minutes = (left.as_secs() + 30) / 60;
    let step = match minutes {
        ..10 => 1,
        10..60 => 5,
        60..180 => 30,
        _ => 60,
    };
    let rounded = SignedDuration::from_mins(((minutes + step / 2) / step * step).max(1));
    left.is_positive().then(|| format!("about {} left", whole_seconds(rounded)))
}

/// A length of time in its two largest units.
pub fn whole_seconds(length: SignedDuration) -> String {
    match length.as_secs().max(0) {
        seconds @ ..3_600 => show_duration(SignedDuration::from_secs(seconds)),
        seconds @ ..86_400 => show_duration(SignedDuration::from_mins(seconds / 60)),
        seconds => format!("{}d {}h", seconds / 86_400, seconds % 86_400 / 3_600),
    }
}

pub fn elapsed(began: tokio::time::Instant) -> String {
    whole_seconds(SignedDuration::try_from(began.elapsed()).unwrap_or_default())
}

/// RFC 3339 in UTC, to the second.
pub fn moment(moment: Timestamp) -> String {
    format!("{moment:.0}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Count;

    #[test]
    fn only_what_ends_by_itself_counts_down() {
        let now = Timestamp::UNIX_EPOCH;
        let until = Some(now + SignedDuration::from_millis(41_200));
        let item = |condition, progress| Waiting { until, progress, ..Waiting::new(condition, None, "it") };
        assert_eq!(waiting(&item(Condition::Quiet, None), Some(now)), "it (42s left)");
        assert_eq!(waiting(&item(Condition::Quiet, None), until), "it");
        assert_eq!(waiting(&item(Condition::Quiet, None), None), "it");
        assert_eq!(waiting(&item(Condition::Operation, Count::of(2, 5)), Some(now)), "it (2 of 5 done)");
    }

    #[test]
    fn a_forecast_is_rounded_and_is_dropped_when_it_runs_out() {
        let shown =
            [-1, 5, 200, 1_340, 3_550, 5_000, 7_500, 30_000].map(|left| roughly(SignedDuration::from_secs(left)));
        let expected = ["", "1m", "3m", "20m", "1h", "1h 30m", "2h", "8h"];
        assert_eq!(shown, expected.map(|left| (!left.is_empty()).then(|| format!("about {left} left"))));
    }

    #[test]
    fn long_lengths_lose_their_small_units() {
        let shown = [-5, 61, 3_725, 90_061].map(|seconds| whole_seconds(SignedDuration::from_secs(seconds)));
        assert_eq!(shown, ["0s", "1m 1s", "1h 2m", "1d 1h"]);
    }
}
