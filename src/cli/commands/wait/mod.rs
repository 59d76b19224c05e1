//! `allclear wait`

mod backend;
mod conclusion;
mod fleet;
mod news;
mod screen;
mod single;

use std::process::ExitCode;

use anyhow::Result;
use tokio::time::Instant;

pub use self::{
    conclusion::conclude,
    single::{SingleWait, WaitArgs},
};
use crate::cli::{
    exit,
    output::{Format, remark, words},
};

const EXIT_CODES: &str = "Exit codes: 0 done, 1 error, 2 usage, 3 stuck, 4 timed out, 5 deleted or not found.";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES, mut_arg("target", |target| target.index(1).required_unless_present("selector")))]
pub struct Args {
    #[command(flatten)]
    wait: WaitArgs,

    #[command(flatten)]
    fleet: fleet::FleetArgs,

    /// With json, stdout gets the last status and the verdict
    #[arg(long, default_value = "text", help_heading = None)]
    format: Format,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let began = Instant::now();
    let waiting = async {
        if args.fleet.is_given() {
            return fleet::run(args.wait, args.fleet, args.format).await;
        }
        let wait = SingleWait::connect(args.wait).await?;
        conclude(&wait.answer().await?, wait.goal(), &wait.elapsed(), args.format)
    };
    let ended = tokio::select! {
        biased;
        Ok(()) = tokio::signal::ctrl_c() => None,
        ended = waiting => Some(ended),
    };
    ended.unwrap_or_else(|| {
        remark(format!("Interrupted after {}. Nothing was changed.", words::elapsed(began)));
        Ok(exit::INTERRUPTED.into())
    })
}
