//! `allclear wait` for several targets. Each has a wait of its own, and this only counts their verdicts.

mod board;
mod conclusion;
mod quorum;
mod rounds;
mod tally;

use std::process::ExitCode;

use anyhow::Result;
use tokio::time::Instant;

use self::{board::Board, conclusion::FleetAnswer, quorum::Quorum, rounds::Rounds};
use super::{
    backend::Backend,
    single::{WaitArgs, find_within},
};
use crate::{
    cli::{
        args::{
            naming::{Name, Naming, or_gcloud_project, select},
            source::{Source, SourceArgs},
        },
        exit::usage,
        output::{Format, words},
    },
    model::{Kind, Selector, Target, WaitOptions},
};

/// Each target may hold a connection open.
const TARGET_LIMIT: usize = 1_000;

#[derive(clap::Args)]
#[command(next_help_heading = "Several targets")]
pub struct FleetArgs {
    /// More targets, up to 1,000 in all
    #[arg(index = 2, help_heading = None)]
    more: Vec<String>,

    /// Wait for the targets whose labels match, as in env=prod,wave!=2,team,!canary, in --project A,B or on the server
    #[arg(short = 'l', long, conflicts_with_all = ["target", "context"])]
    selector: Option<Selector>,

    /// End as soon as so many targets have reached the goal, such as 27 or 90% [default: all]
    #[arg(long, value_name = "N|P%", allow_negative_numbers = true)]
    min_ready: Option<Quorum>,
}

impl FleetArgs {
    pub fn is_given(&self) -> bool {
        !self.more.is_empty() || self.selector.is_some() || self.min_ready.is_some()
    }

    /// The targets, which are then fixed.
    async fn choose(
        &self,
        naming: &Naming,
        options: &WaitOptions,
        source: SourceArgs,
    ) -> Result<(Vec<Target>, Source)> {
        let Some(selector) = &self.selector else {
            let names = naming.several(&self.more)?;
            within_limit(names.len())?;
            let source = source.choose()?;
            return Ok((Name::resolve_all(names, &source).await?.into_iter().collect(), source));
        };
        if options.operation.is_some() {
            return Err(usage("--operation belongs to one target, so it cannot go with --selector"));
        }
        let (projects, source) = (naming.projects()?, source.choose()?);
        let targets = select(selector, or_gcloud_project(projects, &source)?, &source).await?;
        within_limit(targets.len())?;
        Ok((targets.into_iter().collect(), source))
    }
}

pub async fn run(wait: WaitArgs, fleet: FleetArgs, format: Format) -> Result<ExitCode> {
    let (WaitArgs { naming, timeout, options, source }, began) = (wait, Instant::now());
    // A mistake in the command line is told before any other trouble.
    let options = options.checked(Kind::Gke, true).map_err(usage)?;
    if options.operation.is_some() && !fleet.more.is_empty() {
        return Err(usage("--operation belongs to one target, and several were named"));
    }
    let (targets, source) = find_within(timeout, fleet.choose(&naming, &options, source)).await?;
    for target in &targets {
        options.clone().checked(target.kind(), true).map_err(|why| usage(format!("{target}: {why}")))?;
    }
    let needed = fleet.min_ready.unwrap_or(Quorum::ALL).of(targets.len()).map_err(usage)?;

    allow_many_connections();
    let backend = Backend::open(source, &targets).await?;
    let (board, deadline) = (Board::new(&targets, &options, needed, began), began + timeout.unsigned_abs());
    let rounds = Rounds { backend, board, targets: &targets, options: &options, needed, began, deadline };
    let (verdict, answers) = rounds.run().await?;
    FleetAnswer { verdict, answers, needed, goal: options.goal, elapsed: words::elapsed(began) }.conclude(format)
}

fn within_limit(count: usize) -> Result<()> {
    if count > TARGET_LIMIT {
        return Err(usage(format!("a wait takes at most {TARGET_LIMIT} targets, and this one has {count}")));
    }
    Ok(())
}

/// The usual soft limit on open files is 1,024 on Linux, and 256 on macOS.
fn allow_many_connections() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let (limit, wanted) = (getrlimit(Resource::Nofile), 8 * TARGET_LIMIT as u64);
        let raised = limit.current.map(|current| current.max(wanted.min(limit.maximum.unwrap_or(wanted))));
        // If it stays too low, the connection that fails says so.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: raised, ..limit });
    }
}
