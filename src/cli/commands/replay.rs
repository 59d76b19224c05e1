//! `allclear replay`.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result};

use crate::{
    cli::{
        args::{exports::read_exports, policy::PolicyArgs},
        output::unless_closed,
    },
    replay,
};

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// Exported logs as YAML, JSON, JSON Lines or CSV, gzipped or not; a folder of them; or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    #[command(flatten)]
    policy: PolicyArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Timelines, gaps and durations, and a policy that fits them
    #[value(alias = "table")]
    Text,
    /// The notices, one a line
    Json,
}

pub fn run(args: &ReplayArgs) -> Result<ExitCode> {
    let policy = args.policy.load()?;
    let logs = read_exports(&args.files, |files| replay::load(files, &policy))?;
    let mut out = BufWriter::new(io::stdout().lock());
    let written = match args.format {
        Format::Text => replay::write_report(&logs, &policy, &mut out),
        Format::Json => replay::write_notices(&logs, &policy, &mut out),
    };
    unless_closed(written.and_then(|()| out.flush())).context("cannot write to standard output")?;
    replay::write_tally(&logs.tally, "replayed", &mut io::stderr())?;
    Ok(ExitCode::SUCCESS)
}
