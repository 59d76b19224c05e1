//! `allclear run`

mod child;
mod refusal;
mod relay;

use std::{ffi::OsString, io, process::ExitCode, time::Duration};

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::sleep;

use self::{child::Exit, relay::Signals};
use super::wait::{self, SingleWait, WaitArgs};
use crate::{
    cli::{
        exit,
        output::{Format, remark},
    },
    model::Verdict,
};

const EXIT_CODES: &str = "It exits as the command did. If the wait fails: 1 error, 2 usage, 3 stuck, 4 timed out, \
                          5 deleted or not found. If the command cannot be started: 126, or 127 if it is not found.";

/// Before each new wait, in case the operation in the way is one that the wait cannot see, such as another cluster's.
const PAUSES: ExponentialBuilder =
    ExponentialBuilder::new().with_max_delay(Duration::from_secs(30)).with_jitter().without_max_times();

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES, mut_arg("goal", |goal| goal.default_value("idle")))]
pub struct Args {
    #[command(flatten)]
    wait: WaitArgs,

    /// The program and its arguments; no shell reads them
    #[arg(last = true, required = true, help_heading = None)]
    command: Vec<OsString>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut signals = Signals::catch()?;
    let single = tokio::select! {
        biased;
        signal = signals.next() => return Ok(interrupted(signal)),
        single = SingleWait::connect(args.wait) => single?,
    };
    let (program, arguments) = (&args.command[0], &args.command[1..]);
    for pause in [Duration::ZERO].into_iter().chain(PAUSES.build()) {
        let waiting = async {
            sleep(pause.min(single.time_left())).await;
            single.answer().await
        };
        let answer = tokio::select! {
            biased;
            signal = signals.next() => return Ok(interrupted(signal)),
            answer = waiting => answer?,
        };
        if answer.verdict != Verdict::Done {
            return wait::conclude(&answer, single.goal(), &single.elapsed(), Format::Text);
        }
        // Standard output is the command's alone.
        remark(format!("[{}] running {}", single.elapsed(), program.display()));
        match child::run(program, arguments, &mut signals).await {
            Ok(Exit::Final(code)) => return Ok(code.into()),
            Ok(Exit::Refused) if single.time_left().is_zero() => break,
            Ok(Exit::Refused) => {
                remark(format!("[{}] GKE refused it because of another operation; waiting again", single.elapsed()));
            }
            Err(error) => {
                remark(format!("error: cannot run {}: {error}", program.display()));
                return Ok(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }.into());
            }
        }
    }
    remark(format!("Timed out after {}: GKE still refuses it because of another operation.", single.elapsed()));
    Ok(exit::exit_code(Verdict::TimedOut).into())
}

fn interrupted(signal: i32) -> ExitCode {
    remark("Interrupted while waiting.");
    relay::exit_code(signal).into()
}
