//! The command line.

mod args;
mod commands;
mod direct;
pub(crate) mod exit;
mod output;
mod signals;

use std::{io::Write, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser};

use self::{
    args::settings,
    commands::{
        completions, demo, doctor, history, import, mute, notify_test, replay, report, run, serve, status, unusable,
        wait,
    },
};
use crate::telemetry;

/// Says when a GKE cluster or a managed instance group has really settled, and why if it will not
#[derive(Parser)]
#[command(name = "allclear", version)]
enum Command {
    /// Play two example incidents into the service, in a few seconds
    Demo(demo::DemoArgs),
    /// Run exported logs through the rules, and suggest a policy that fits them
    Replay(replay::ReplayArgs),
    /// Run the service
    Serve(Box<settings::SettingsArgs>),
    /// Check an installation, given the settings of `serve`, and name what is missing
    Doctor(Box<settings::SettingsArgs>),
    /// Block until a cluster or group is ready
    Wait(wait::Args),
    /// Run a command once a cluster is idle, and again if GKE refuses it for another operation
    Run(run::Args),
    /// Show the fleet, or what one target is waiting for
    Status(status::Args),
    /// Print the audit trail: who changed what, and whether it worked
    History(history::Args),
    /// Sum the trail up: how many operations, how many failed, how long they took, and how long targets were stuck
    Report(report::Args),
    /// Add exported logs to the audit trail
    Import(import::Args),
    /// Page nobody for a target, for a while
    Mute(mute::MuteArgs),
    /// End a mute before it runs out
    Unmute(mute::UnmuteArgs),
    /// Send a sample page to one of the policy's receivers
    NotifyTest(notify_test::Args),
    /// List or read the payloads that the server could not use
    Unusable(unusable::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    async fn run(self) -> Result<ExitCode> {
        match self {
            Self::Demo(args) => demo::run(args).await,
            Self::Replay(args) => replay::run(&args),
            Self::Serve(args) => serve::run(*args).await,
            Self::Doctor(args) => doctor::run(*args).await,
            Self::Wait(args) => wait::run(args).await,
            Self::Run(args) => run::run(args).await,
            Self::Status(args) => output::ends_with_reader(status::run(args).await),
            Self::History(args) => output::ends_with_reader(history::run(args).await),
            Self::Report(args) => output::ends_with_reader(report::run(args).await),
            Self::Import(args) => import::run(args).await,
            Self::Mute(args) => output::ends_with_reader(mute::mute(args).await),
            Self::Unmute(args) => output::ends_with_reader(mute::unmute(args).await),
            Self::NotifyTest(args) => output::ends_with_reader(notify_test::run(args).await),
            Self::Unusable(args) => output::ends_with_reader(unusable::run(args).await),
            Self::Completions(args) => completions::run(&args, Self::command()),
        }
    }
}

/// Runs the `allclear` command with this process's arguments and environment.
pub fn main() -> ExitCode {
    let matches = without_blank_variables(Command::command()).get_matches();
    crate::google::restart_with_roots_if_needed();
    run(Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())).unwrap_or_else(|error| {
        // If standard error is closed, the exit code is all that is left to tell.
        let _ = writeln!(std::io::stderr(), "error: {}", output::harmless(format!("{error:#}")));
        exit::code_of(&error).into()
    })
}

/// Templates and CI systems set a variable to nothing when they mean to leave it out.
fn without_blank_variables(command: clap::Command) -> clap::Command {
    let is_blank = |name| std::env::var(name).is_ok_and(|value| value.trim().is_empty());
    command
        .mut_args(|arg| if arg.get_env().map(ToOwned::to_owned).is_some_and(is_blank) { arg.env(None) } else { arg })
        .mut_subcommands(without_blank_variables)
}

fn run(command: Command) -> Result<ExitCode> {
    if !matches!(command, Command::Serve(_)) {
        telemetry::init_command()?;
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command.run());
    // A thread that is blocked on a full pipe or on a name lookup must not keep the process alive.
    runtime.shutdown_timeout(std::time::Duration::from_millis(500));
    result
}
