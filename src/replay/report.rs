//! What a replay prints.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    io::{self, Write},
};

use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;

use super::{
    fit::{FOLLOW_UP, Fit, Spread},
    logs::{Logs, Report},
    tally::Tally,
    timeline::{Moment, Timeline},
};
use crate::{
    model::{Event, Notice, Operation, Outcome, Target, printable, show_duration},
    policy::Policy,
};

/// A ready that lasts no longer than these may have caught a pipeline in the middle of its work.
const WITHDRAWAL_SPANS: [SignedDuration; 3] = [FOLLOW_UP, SignedDuration::from_mins(30), SignedDuration::from_hours(1)];

/// Writes every notice as a line of JSON, in the order of their times.
pub fn write_notices(logs: &Logs, policy: &Policy, out: &mut impl Write) -> io::Result<()> {
    let notices = |(target, reports)| {
        let timeline = Timeline::new(target, Vec::as_slice(reports), policy.for_target(target));
        timeline.filter_map(|moment| if let Moment::Notice(notice) = moment { Some(notice) } else { None }).peekable()
    };
    let mut streams: Vec<_> = logs.reports.iter().map(notices).collect();
    let firsts = streams.iter_mut().enumerate().filter_map(|(at, s)| Some(Reverse((s.peek()?.state.time, at))));
    let mut queue: BinaryHeap<_> = firsts.collect();
    while let Some(Reverse((_, at))) = queue.pop() {
        serde_json::to_writer(&mut *out, &streams[at].next())?;
        writeln!(out)?;
        queue.extend(streams[at].peek().map(|notice| Reverse((notice.state.time, at))));
    }
    Ok(())
}

/// Writes each target's timeline, what the logs show of gaps and durations, and a policy that fits them.
pub fn write_report(logs: &Logs, policy: &Policy, out: &mut impl Write) -> io::Result<()> {
    let Some((first, last)) = logs.span() else {
        return writeln!(out, "These logs hold no operation on a cluster or a managed instance group.");
    };
    let (mut events, mut ready_for) = (Vec::new(), Vec::new());
    // Targets share nothing, so a few are played side by side.
    for targets in Vec::from_iter(&logs.reports).chunks(4 * rayon::current_num_threads()) {
        let play = |&(target, reports): &(&Target, &Vec<Report>)| Played::of(target, reports, policy, last);
        for played in targets.par_iter().map(play).collect::<Vec<_>>() {
            writeln!(out, "{}", played.text)?;
            events.extend(played.events);
            ready_for.extend(played.ready_for);
        }
    }
    let count = |event| events.iter().filter(|sent| **sent == event).count();
    let [busy, ready, stuck, deleted] = [Event::Busy, Event::Ready, Event::Stuck, Event::Deleted].map(count);
    writeln!(out, "From {} to {} UTC, judged from events alone.", clock(first), clock(last))?;
    writeln!(out, "Notices: {busy} busy, {ready} ready, {stuck} stuck, {deleted} deleted.")?;
    if ready > 0 {
        let counts = WITHDRAWAL_SPANS.map(|span| {
            format!("{} within {}", ready_for.iter().filter(|lasted| **lasted <= span).count(), show_duration(span))
        });
        writeln!(out, "Readies withdrawn, of {ready}: {}.", counts.join(", "))?;
    }

    let fit = Fit::of(logs);
    write_gaps(&fit, policy.base.quiet, out)?;
    if !fit.durations.is_empty() {
        write_spreads("Successful operations", fit.durations.iter().map(|(kind, spread)| (&**kind, spread)), out)?;
    }
    write!(out, "\n# A policy that fits these logs. Save it, and give it to --policy.\n{}", fit.policy())
}

/// One target's timeline.
struct Played {
    text: String,
    events: Vec<Event>,
    /// How long each ready lasted that was withdrawn.
    ready_for: Vec<SignedDuration>,
}

impl Played {
    fn of(target: &Target, reports: &[Report], policy: &Policy, end_of_logs: Timestamp) -> Self {
        let (mut text, mut events, mut ready_for) = (format!("{target}\n"), Vec::new(), Vec::new());
        let mut ready_since = None;
        for moment in Timeline::new(target, reports, policy.for_target(target)) {
            let (time, line) = match &moment {
                Moment::Operation(time, operation) => (*time, operation_line(operation)),
                Moment::Notice(notice) => {
                    events.push(notice.event);
                    match notice.event {
                        Event::Ready => ready_since = Some(notice.state.time),
                        _ => ready_for.extend(ready_since.take().map(|since| notice.state.time.duration_since(since))),
                    }
                    (notice.state.time, notice_line(notice, end_of_logs))
                }
            };
            text += &format!("  {}  {}\n", clock(time), printable(&line));
        }
        Self { text, events, ready_for }
    }
}

/// Writes how many entries were read, and how many were skipped for each reason. `done` says what became of the rest.
pub fn write_tally(tally: &Tally, done: &str, out: &mut impl Write) -> io::Result<()> {
    let skipped: usize = tally.skipped.values().sum();
    writeln!(out, "Entries: {} read, {} {done}, {skipped} skipped.", tally.entries, tally.entries - skipped)?;
    for (why, count) in &tally.skipped {
        writeln!(out, "{count:>9}  {why}")?;
    }
    tally.first_unusable.iter().try_for_each(|first| writeln!(out, "The first unusable entry: {}", printable(first)))
}

fn operation_line(operation: &Operation) -> String {
    let verb = if operation.outcome == Outcome::Running { "started" } else { operation.outcome.as_str() };
    let detail = match (operation.outcome, operation.actor_name(), operation.started, operation.ended) {
        (Outcome::Running | Outcome::Rejected, Some(actor), ..) => format!(" by {actor}"),
        (Outcome::Succeeded | Outcome::Failed, _, Some(start), Some(end)) if start < end => {
            format!(" after {}", show_duration(end.duration_since(start)))
        }
        _ => String::new(),
    };
    let message = operation.error.as_ref().map(|error| &error.message).filter(|message| !message.is_empty());
    let error = message.map(|message| format!(": {message}")).unwrap_or_default();
    format!("{verb:<9}  {}{detail}{error}", operation.title())
}

fn notice_line(notice: &Notice, end_of_logs: Timestamp) -> String {
    let state = &notice.state;
    let problem =
        state.problems.first().map(|problem| format!("{}, {}", problem.reason.as_str(), problem.cause.as_str()));
    let detail = problem.or(state.trigger.map(|trigger| trigger.as_str().to_owned()));
    let detail = detail.map(|detail| format!(" ({detail})")).unwrap_or_default();
    let caveat = if state.time > end_of_logs { " [after the logs end]" } else { "" };
    format!("NOTICE     {}{detail}: {}{caveat}", notice.event.as_str(), state.summary)
}

fn write_gaps(fit: &Fit, quiet: SignedDuration, out: &mut impl Write) -> io::Result<()> {
    let (done, followed) = (fit.done, fit.gaps.count());
    if done == 0 {
        return Ok(());
    }
    writeln!(
        out,
        "\n\"The operation is done\" was followed by another within {}: {followed} of {done} times ({:.0}%).",
        show_duration(FOLLOW_UP),
        100.0 * followed as f64 / done as f64,
    )?;
    if followed == 0 {
        return Ok(());
    }
    write_spreads("Gaps", [("until the next start", &fit.gaps)], out)?;
    let mut windows = [0, 15, 30, 120].map(SignedDuration::from_secs).to_vec();
    windows.extend([quiet, fit.quiet()]);
    windows.sort_unstable();
    windows.dedup();
    writeln!(out, "\n{:<26}{:>16}", "Quiet window", "ready too early")?;
    for window in windows {
        let remark = match window {
            _ if window == quiet => " (this replay)",
            SignedDuration::ZERO => " (a poller)",
            _ => "",
        };
        writeln!(out, "  {:<24}{:>16}", show_duration(window) + remark, fit.gaps.count_from(window))?;
    }
    Ok(())
}

fn write_spreads<'a>(
    title: &str,
    rows: impl IntoIterator<Item = (&'a str, &'a Spread)>,
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(out, "\n{title:<26}{:>8}{:>12}{:>12}{:>12}{:>12}", "count", "shortest", "median", "95%", "longest")?;
    for (name, spread) in rows {
        let lengths = [0, 50, 95, 100].map(|percent| format!(" {:>11}", show_duration(spread.percentile(percent))));
        writeln!(out, "  {:<24}{:>8}{}", printable(name), spread.count(), lengths.concat())?;
    }
    Ok(())
}

fn clock(time: Timestamp) -> impl std::fmt::Display {
    time.strftime("%F %T")
}
