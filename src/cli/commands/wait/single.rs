//! The wait for one target, which `wait` and `run` share.

use std::{cell::RefCell, convert::Infallible, time::Duration};

use anyhow::{Result, anyhow};
use jiff::SignedDuration;
use tokio::time::{Instant, sleep};

use super::{
    backend::Backend,
    news::{News, Wording},
    screen::{Screen, poll_pause},
};
use crate::{
    cli::{
        args::{
            naming::{Name, Naming},
            source::SourceArgs,
        },
        exit::usage,
        output::words,
    },
    client::ClientError,
    engine::WaitAnswer,
    model::{Goal, Target, WaitOptions, parse_duration},
};

/// However short the time-out, finding the targets gets this long, since it may list whole projects.
const SHORTEST_LOOKUP: SignedDuration = SignedDuration::from_mins(1);

#[derive(clap::Args)]
#[command(mut_arg("target", |target| target.required_unless_present("context")))]
pub struct WaitArgs {
    #[command(flatten)]
    pub(super) naming: Naming,

    /// Give up after this long; with 0s, look once and answer
    #[arg(long, env = "ALLCLEAR_TIMEOUT", default_value = "60m", value_name = "DURATION", value_parser = parse_duration)]
    pub(super) timeout: SignedDuration,

    #[command(flatten)]
    pub(super) options: WaitOptions,

    #[command(flatten)]
    pub(super) source: SourceArgs,
}

/// Keeps the lookup of a bare name or a selector within the wait's `timeout`.
pub(super) async fn find_within<T>(timeout: SignedDuration, lookup: impl Future<Output = Result<T>>) -> Result<T> {
    let limit = timeout.max(SHORTEST_LOOKUP);
    let late = |_| Err(anyhow!("cannot find what to wait for: the list of targets has not come in {limit:#}"));
    tokio::time::timeout(limit.unsigned_abs(), lookup).await.unwrap_or_else(late)
}

/// Waits for one target, as often as it is asked to, within one time-out.
pub struct SingleWait {
    target: Target,
    options: WaitOptions,
    backend: Backend,
    began: Instant,
    timeout: Duration,
}

impl SingleWait {
    pub async fn connect(args: WaitArgs) -> Result<Self> {
        let (name, began) = (args.naming.one()?, Instant::now());
        let checked = |target: &Target| args.options.clone().checked(target.kind(), true).map_err(usage);
        // A mistake in the command line is told before any other trouble.
        if let Name::Full(target) = &name {
            checked(target)?;
        }
        let source = args.source.choose()?;
        let target = find_within(args.timeout, name.resolve(&source)).await?;
        let options = checked(&target)?;
        let backend = Backend::open(source, std::slice::from_ref(&target)).await?;
        Ok(Self { target, options, backend, began, timeout: args.timeout.unsigned_abs() })
    }

    pub fn goal(&self) -> Goal {
        self.options.goal
    }

    pub fn time_left(&self) -> Duration {
        self.timeout.saturating_sub(self.began.elapsed())
    }

    pub fn elapsed(&self) -> String {
        words::elapsed(self.began)
    }

    /// One wait, with its progress on stderr.
    pub async fn answer(&self) -> Result<WaitAnswer> {
        let (screen, wording) = (Screen::new("{spinner} {wide_msg}", self.began), Wording::new(&self.options));
        let latest = RefCell::new(None);
        let latest_line = |counts_down| latest.borrow().as_ref().map(|news| wording.line(news, counts_down));
        let tell = |news| {
            if latest_line(false) != Some(wording.line(&news, false)) {
                screen.log(&wording.line(&news, true));
            }
            latest.replace(Some(news));
        };
        let on_break = |error: &ClientError| tell(News::Trouble(format!("reconnecting: {error}")));
        let frame = || screen.stamped(latest_line(true).as_deref().unwrap_or("connecting"));
        tokio::select! {
            biased;
            answer = self.backend.wait(&self.target, &self.options, self.time_left(), on_break) => answer,
            never = self.poll(&tell) => match never {},
            never = screen.animate(frame) => match never {},
        }
    }

    async fn poll(&self, tell: impl Fn(News)) -> Infallible {
        loop {
            sleep(poll_pause(self.began)).await;
            if let Backend::Direct(direct) = &self.backend
                && let Some(failure) = direct.failure()
            {
                tell(News::Trouble(format!("waiting for Google's API to answer: {failure}")));
            } else if let Ok(status) = self.backend.status(&self.target).await {
                tell(News::of(status));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_lookup_that_hangs_ends_at_the_time_out_but_gets_a_minute() {
        for (minutes, words) in [(0, "has not come in 1m"), (3, "has not come in 3m")] {
            let lookup = find_within::<()>(SignedDuration::from_mins(minutes), std::future::pending());
            assert!(lookup.await.unwrap_err().to_string().ends_with(words));
        }
    }
}
