//! `allclear history`

mod columns;

use std::{
    io::{self, Write},
    num::NonZeroUsize,
    process::ExitCode,
};

use anyhow::Result;
use jiff::Timestamp;

use self::columns::COLUMNS;
use crate::{
    cli::{
        args::trail::{FilterArgs, TrailArgs},
        output::{JsonArray, Paint, Table, TableFormat, coverage, harmless, remark, spreadsheet, words},
    },
    engine::TrailFilter,
    model::{Outcome, TrailRow},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filters: FilterArgs,

    /// Stop after the newest N
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,

    /// How to print it; json and csv hold every field
    #[arg(long, default_value = "table")]
    format: TableFormat,

    #[command(flatten)]
    trail: TrailArgs,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let trail = args.trail.open(args.filters).await?;
    let (filter, limit) = (&trail.search.filter, args.limit.map_or(usize::MAX, NonZeroUsize::get));
    let (names_targets, paint) = (filter.target.is_none(), Paint::for_stream(&io::stdout()));
    let mut heading = vec!["STARTED", "OPERATION", "ACTOR", "OUTCOME", "TOOK", "DETAIL"];
    if names_targets {
        heading.insert(1, "TARGET");
    }
    let (mut table, mut array) = (Table::new(&heading, paint), JsonArray::default());
    let (mut count, mut is_first) = (0, true);
    let print = |mut rows: Vec<TrailRow>| {
        rows.truncate(limit - count);
        count += rows.len();
        let out = &mut io::BufWriter::new(io::stdout().lock());
        match args.format {
            TableFormat::Table => table.write(out, rows.iter().map(|row| cells(row, names_targets, paint)))?,
            TableFormat::Json => array.write(out, &rows)?,
            TableFormat::Csv => out.write_all(&spreadsheet::csv(COLUMNS, &rows, std::mem::take(&mut is_first))?)?,
        }
        out.flush()?;
        Ok(count < limit)
    };
    let covered = trail.list(print).await?;
    if count == 0 {
        trail.check_known(&covered)?;
    }
    if let TableFormat::Json = args.format {
        array.finish(&mut io::stdout())?;
    }

    remark(tally(count, count == limit, filter));
    coverage::notes(&covered, filter).into_iter().for_each(remark);
    if trail.search.selector.is_some() {
        trail.explain_labels();
    }
    if count == 0 {
        trail.explain_emptiness().await?;
    }
    Ok(ExitCode::SUCCESS)
}

fn tally(count: usize, is_cut: bool, filter: &TrailFilter) -> String {
    let bound = |word, moment: Option<Timestamp>| moment.map(|moment| format!(" {word} {}", words::moment(moment)));
    let range: String = [bound("from", filter.since), bound("before", filter.until)].into_iter().flatten().collect();
    let cut = if is_cut { ", which is the --limit" } else { "" };
    format!("{count} operation{}{range}{cut}.", if count == 1 { "" } else { "s" })
}

fn cells(row: &TrailRow, names_target: bool, paint: Paint) -> Vec<String> {
    let operation = &row.operation;
    let target = &operation.target;
    let actor = row.actor_name().unwrap_or("-");
    let actor = match row.delegated_by.as_slice() {
        [] => actor.to_owned(),
        principals => format!("{actor} for {}", principals.join(", ")),
    };
    let took =
        operation.started.zip(operation.ended).filter(|_| row.is_operation() && operation.outcome != Outcome::Rejected);
    let error = operation.error.as_ref().map(|error| format!("error: {}", error.message));
    let detail: Vec<_> = [columns::changes(row)].into_iter().chain(error).filter(|part| !part.is_empty()).collect();
    let mut cells = vec![
        words::moment(operation.time()),
        harmless(operation.title()),
        harmless(actor),
        words::outcome(operation.outcome, paint),
        took.map_or("-".to_owned(), |(started, ended)| words::whole_seconds(ended.duration_since(started))),
        harmless(detail.join("; ")),
    ];
    if names_target {
        cells.insert(1, format!("{}/{}/{}", target.project(), target.location(), target.name()));
    }
    cells
}
