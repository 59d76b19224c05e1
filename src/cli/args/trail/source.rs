//! Whose trail a command reads: a server's, or one made for the occasion from exported logs.

use std::path::PathBuf;

use anyhow::{Result, bail};
use futures::TryStreamExt;
use jiff::{SignedDuration, Timestamp};
use tokio::runtime::Handle;

use super::filters::FilterArgs;
use crate::{
    cli::{
        args::{
            connection::Connection,
            exports::read_exports,
            policy::{PolicyArgs, hide_judging},
        },
        exit::usage,
        output::remark,
    },
    client::Client,
    engine::{Clock, Config, Coverage, Grouping, PAGE_LIMIT, Report, TrailReader, TrailSearch, pages},
    local::SqliteStore,
    model::TrailRow,
    replay::{self, ImportOptions, ImportSummary, Importer},
};

/// No entry is dated before 1970.
const FOR_EVER: SignedDuration = SignedDuration::from_hours(24 * 365 * 1_000);

#[derive(clap::Args)]
#[command(mut_args(hide_judging))]
pub struct TrailArgs {
    /// Read these exported logs, as `replay` does, and ask no server
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    policy: PolicyArgs,
}

/// A trail, and the part of it that is asked about.
pub struct Trail {
    pub search: TrailSearch,
    source: TrailSource,
}

enum TrailSource {
    Server(Box<Client>),
    Files(Box<Files>),
}

struct Files {
    store: SqliteStore,
    config: Config,
    now: Timestamp,
    /// When the earliest operation in them began.
    first: Option<Timestamp>,
}

impl Files {
    fn reader(&self) -> TrailReader<'_> {
        TrailReader { store: &self.store, config: &self.config, now: self.now }
    }
}

/// Reads files into a trail. Their coverage is stored only if all were read to the end.
pub fn import_files(files: &[PathBuf], trail: TrailReader<'_>, options: ImportOptions) -> Result<ImportSummary> {
    tokio::task::block_in_place(|| {
        let mut importer = Importer::new(trail, options, Handle::current())?;
        read_exports(files, |mut files| (&mut files).try_for_each(|(name, file)| importer.read(&name, file)))?;
        importer.finish()
    })
}

impl TrailArgs {
    pub async fn open(self, filters: FilterArgs) -> Result<Trail> {
        let (name, mut search) = filters.search()?;
        if self.from.is_empty() {
            if self.policy.was_typed() {
                return Err(usage("--policy goes with --from; a server has its own"));
            }
            let advice =
                "say whose trail to read: pass --server or set ALLCLEAR_SERVER, or give exported logs to --from";
            let client = self.connection.client()?.ok_or_else(|| usage(advice))?;
            if let Some(name) = name {
                search.filter.target = Some(name.resolve_on(&client).await?);
            }
            return Ok(Trail { search, source: TrailSource::Server(client.into()) });
        }
        if self.connection.was_typed() {
            return Err(usage("--from asks no server, and so cannot go with --server or its credentials"));
        }
        let (clock, projects) = (Clock::system(), search.filter.projects.clone());
        let config = Config { policy: self.policy.load()?, projects, retention: FOR_EVER, export_trail: false };
        let mut files =
            Files { now: clock.now(), first: None, store: SqliteStore::temporary(clock, FOR_EVER)?, config };
        let options = ImportOptions { keeps_numbers: true, ..ImportOptions::default() };
        let summary = import_files(&self.from, files.reader(), options)?;
        replay::write_tally(&summary.tally, "used", &mut std::io::stderr())?;
        files.first = summary.first;
        search.filter.target = name.map(|name| name.resolve_in_logs(summary.targets)).transpose()?;
        Ok(Trail { search, source: TrailSource::Files(files.into()) })
    }
}

impl Trail {
    /// Hands `each` the rows, newest first and a page at a time, for as long as it answers true.
    pub async fn list(&self, mut each: impl FnMut(Vec<TrailRow>) -> Result<bool>) -> Result<Vec<Coverage>> {
        match &self.source {
            TrailSource::Server(client) => client.operations(self.search.clone(), each).await,
            TrailSource::Files(files) => {
                let reader = files.reader();
                let mut rows = pages(PAGE_LIMIT, |page| async move { reader.operations(&self.search, &page).await });
                while let Some(rows) = rows.try_next().await? {
                    if !each(rows)? {
                        break;
                    }
                }
                Ok(reader.coverage(&self.search.filter).await?)
            }
        }
    }

    pub async fn report(&self, by: Grouping) -> Result<Report> {
        let mut search = self.search.clone();
        match &self.source {
            TrailSource::Server(client) => Ok(client.report(search, by).await?),
            TrailSource::Files(files) => {
                // However old the export is, all of it is meant.
                let first = files.first.map(|first| first.min(search.filter.until.unwrap_or(files.now)));
                search.filter.since = search.filter.since.or(first);
                Ok(files.reader().report(search, by).await?)
            }
        }
    }

    /// An empty answer about a project that the server knows nothing of must not pass for "nothing changed".
    pub fn check_known(&self, coverage: &[Coverage]) -> Result<()> {
        let named = self.search.filter.named_projects();
        match &self.source {
            TrailSource::Server(client) if coverage.is_empty() && !named.is_empty() => {
                bail!("{} has never watched project {}, and so has no trail of it", client.server, named.join(" or "))
            }
            _ => Ok(()),
        }
    }

    /// Says what may be behind an empty answer.
    pub async fn explain_emptiness(&self) -> Result<()> {
        if let (TrailSource::Server(client), Some(target)) = (&self.source, &self.search.filter.target)
            && client.status(target).await?.is_none()
        {
            remark(format!("The server has no record of {target}: check its name."));
        }
        Ok(())
    }

    /// Says where labels come from, if that may be a surprise.
    pub fn explain_labels(&self) {
        if matches!(self.source, TrailSource::Files(_)) {
            remark("Logs do not show what labels a target has now, so it has only those that a --policy gives it.");
        }
    }
}
