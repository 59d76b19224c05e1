//! `allclear report`

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::Result;
use jiff::SignedDuration;

use crate::{
    cli::{
        args::trail::{FilterArgs, TrailArgs},
        exit::usage,
        output::{
            Paint, Table, TableFormat, coverage, harmless, json, remark,
            spreadsheet::{self, Column},
            words::{moment, whole_seconds},
        },
    },
    engine::{Clock, Grouping, Report, ReportGroup, TrailFilter},
};

const COLUMNS: &[Column<ReportGroup>] = &[
    ("key", |group| Some(group.key.clone())),
    ("count", |group| Some(group.count.to_string())),
    ("failures", |group| Some(group.failures.to_string())),
    ("median_seconds", |group| group.median_seconds.map(|seconds| seconds.to_string())),
    ("p90_seconds", |group| group.p90_seconds.map(|seconds| seconds.to_string())),
    ("stuck_seconds", |group| Some(group.stuck_seconds.to_string())),
    ("rejected", |group| Some(group.rejected.to_string())),
];

#[derive(clap::Args)]
#[command(mut_arg("since", |since| {
    since.help("From when: 2026-03-01 (midnight UTC), an RFC 3339 time, or an age like 7d [default: 30d; with --from, all]")
}))]
pub struct Args {
    #[command(flatten)]
    filters: FilterArgs,

    /// What to give a line each: type, target, cause or label:KEY
    #[arg(long, default_value_t, value_name = "WHAT")]
    by: Grouping,

    /// How to print it
    #[arg(long, default_value = "table")]
    format: TableFormat,

    #[command(flatten)]
    trail: TrailArgs,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    if args.filters.since > Some(Clock::system().now()) {
        return Err(usage("--since is in the future"));
    }
    let trail = args.trail.open(args.filters).await?;
    let report = trail.report(args.by).await?;
    if report.groups.is_empty() {
        trail.check_known(&report.coverage)?;
    }
    let out = &mut io::BufWriter::new(io::stdout().lock());
    match args.format {
        TableFormat::Table => write_table(&report, out)?,
        TableFormat::Json => writeln!(out, "{}", json(&report)?)?,
        TableFormat::Csv => out.write_all(&spreadsheet::csv(COLUMNS, &report.groups, true)?)?,
    }
    out.flush()?;

    notes(&report, &trail.search.filter).into_iter().for_each(remark);
    if trail.search.selector.is_some() || matches!(report.by, Grouping::Label(_)) {
        trail.explain_labels();
    }
    if report.groups.is_empty() {
        trail.explain_emptiness().await?;
    }
    Ok(ExitCode::SUCCESS)
}

fn write_table(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let by = match &report.by {
        Grouping::Label(key) => key.to_uppercase(),
        other => other.to_string().to_uppercase(),
    };
    let length = |seconds: Option<f64>| {
        seconds
            .and_then(|seconds| SignedDuration::try_from_secs_f64(seconds).ok())
            .map_or("-".to_owned(), whole_seconds)
    };
    let cells = |group: &ReportGroup| {
        let counts = [group.count, group.failures, group.rejected].map(|count| count.to_string());
        let stuck = Some(group.stuck_seconds).filter(|seconds| *seconds > 0.0);
        let lengths = [group.median_seconds, group.p90_seconds, stuck].map(length);
        [harmless(&group.key)].into_iter().chain(counts).chain(lengths).collect()
    };
    let heading = [&by, "COUNT", "FAILED", "REJECTED", "MEDIAN", "90%", "STUCK"];
    Table::new(&heading, Paint::for_stream(&io::stdout())).write(out, report.groups.iter().map(cells))
}

fn notes(report: &Report, filter: &TrailFilter) -> Vec<String> {
    let count: u64 = report.groups.iter().map(|group| group.count).sum();
    let (plural, since, until) = (if count == 1 { "" } else { "s" }, moment(report.since), moment(report.until));
    let mut notes = vec![format!("{count} operation{plural} from {since} before {until}.")];
    let range = TrailFilter { since: Some(report.since), until: Some(report.until), ..filter.clone() };
    notes.extend(coverage::notes(&report.coverage, &range));
    if report.coverage.iter().any(|covered| covered.until.is_some() || covered.watched_since > Some(report.since)) {
        notes.push("Logs do not show time spent stuck, so it counts only while a server was watching.".to_owned());
    }
    notes
}
