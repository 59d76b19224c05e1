//! `allclear import`

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::{
    app::StoreChoice,
    cli::{
        args::{
            policy::{PolicyArgs, hide_judging},
            settings::projects,
            trail::import_files,
            values::{parse_store, past},
        },
        exit::usage,
        output::{
            coverage, remark,
            words::{moment, whole_seconds},
        },
    },
    engine::{Clock, Config, Coverage, Imported, Merged, Store, TrailFilter, TrailReader},
    google::{Credentials, FirestoreStore},
    local::SqliteStore,
    model::parse_duration,
    replay::{self, ImportOptions},
};

#[derive(clap::Args)]
#[command(mut_args(hide_judging))]
pub struct Args {
    /// Exported logs as YAML, JSON, JSON Lines or CSV, gzipped or not; a folder of them; or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The server's store, which it may be using meanwhile: sqlite:FILE or firestore:PROJECT[/DATABASE]
    #[arg(long, env = "ALLCLEAR_STORE", default_value = "sqlite:allclear.db", value_parser = parse_store)]
    store: StoreChoice,

    /// Import only this project's entries; repeat it or use commas
    #[arg(long, env = "ALLCLEAR_PROJECT", value_name = "ID", value_delimiter = ',')]
    project: Vec<String>,

    /// The age at which imported rows expire; older entries are left out
    #[arg(long, env = "ALLCLEAR_RETENTION", default_value = "400d", value_name = "DURATION", value_parser = parse_duration)]
    retention: SignedDuration,

    /// Vouch that the files together hold every entry from this date, time or age on [default: the first entry]
    #[arg(long, value_name = "WHEN", value_parser = past)]
    covers_since: Option<Timestamp>,

    /// Vouch that they hold every entry up to this, such as when the export was made [default: the last entry]
    #[arg(long, value_name = "WHEN", value_parser = past)]
    covers_until: Option<Timestamp>,

    #[command(flatten)]
    policy: PolicyArgs,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let Args { files, store, project, retention, covers_since, covers_until, policy } = args;
    let clock = Clock::system();
    let now = clock.now();
    if retention.is_zero() {
        return Err(usage("--retention must be longer than 0s"));
    }
    if covers_until > Some(now) {
        return Err(usage("--covers-until is in the future, which no export covers"));
    }
    if covers_since >= covers_until.or(Some(now)) {
        return Err(usage("--covers-since must be in the past, and before --covers-until"));
    }
    let config = Config { policy: policy.load()?, projects: projects(project)?, retention, export_trail: false };
    let store: Box<dyn Store> = match store {
        StoreChoice::Sqlite(path) => Box::new(SqliteStore::open_to_import(&path, clock, retention)?),
        StoreChoice::Firestore { project, database } => {
            Box::new(FirestoreStore::connect(&project, &database, &Credentials::from_env(), clock, retention).await?)
        }
    };
    let trail = TrailReader { store: &*store, config: &config, now };
    let options = ImportOptions { covers_since, covers_until, keeps_numbers: false };
    let summary = import_files(&files, trail, options).inspect_err(|_| {
        remark("The import is not complete. Rows that were written stay, and it is safe to run it again.");
    })?;

    let (out, Merged { added, updated }) = (&mut io::stdout(), summary.merged);
    replay::write_tally(&summary.tally, "imported", out)?;
    writeln!(out, "Rows: {added} added, {updated} updated.")?;
    for covered in trail.coverage(&TrailFilter::default()).await? {
        if let Some(imported) = summary.imports.iter().find(|imported| imported.project == covered.project) {
            writeln!(out, "{}{}", coverage::extent(&covered), gap(&covered, imported).unwrap_or_default())?;
        }
    }
    if summary.too_old > 0 {
        remark(format!(
            "warning: the trail keeps {} (--retention), so what is from before {} was not imported: {} of the \
             entries. To keep them, import again with a longer --retention.",
            whole_seconds(retention).trim_end_matches(" 0h"),
            moment(now - retention),
            summary.too_old,
        ));
    }
    Ok(ExitCode::SUCCESS)
}

/// Why the coverage does not reach back over all that was imported.
fn gap(covered: &Coverage, imported: &Imported) -> Option<String> {
    let before = imported.periods.iter().find(|period| period.until < covered.since)?;
    Some(format!(
        " Earlier rows are in the trail, but nothing shows that the files cover {} to {}. If they do, import them \
         again with --covers-until {}.",
        moment(before.until),
        moment(covered.since),
        covered.until.unwrap_or(covered.since),
    ))
}
