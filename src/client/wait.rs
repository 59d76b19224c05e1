//! One wait, over as many requests as it takes.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::{Instant, sleep, timeout_at};

use super::{Client, ClientError};
use crate::{
    api::{LONGEST_HOLD, NEW_WAIT, Query, WAIT_AGE_HEADER, WAIT_HEADER, WaitQuery, verdict_of},
    engine::WaitAnswer,
    model::{Target, Verdict, WaitOptions},
};

/// How long after a time-out the server's answer may still come.
const GRACE: Duration = Duration::from_secs(20);

const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(Duration::from_secs(3))
    .with_jitter()
    .without_max_times();

/// A request that lasted this long had a working server, so the pauses start afresh.
const HEALTHY_REQUEST: Duration = Duration::from_secs(10);

/// What is kept of one wait between its requests.
pub struct WaitSoFar {
    /// As the last answer gave it.
    pub memory: String,
    began: Instant,
}

impl WaitSoFar {
    pub fn begin() -> Self {
        Self { memory: NEW_WAIT.to_owned(), began: Instant::now() }
    }

    /// How long it has lasted, unless its memory says when it began.
    pub fn age(&self) -> Duration {
        if self.memory == NEW_WAIT { self.began.elapsed() } else { Duration::ZERO }
    }
}

impl Client {
    /// One whole wait, on a server that has been reached. See [`Self::resume_wait`].
    pub async fn wait(
        &self,
        target: &Target,
        options: &WaitOptions,
        timeout: Duration,
        on_break: impl Fn(&ClientError),
    ) -> Result<WaitAnswer, ClientError> {
        self.resume_wait(target, options, Instant::now() + timeout, &mut WaitSoFar::begin(), on_break).await
    }

    /// Waits through restarts, proxies' time limits and the expiry of tokens; `on_break` hears of each broken request.
    ///
    /// Only the server says [`Verdict::TimedOut`]. If it is not back in time, that is an error.
    pub async fn resume_wait(
        &self,
        target: &Target,
        options: &WaitOptions,
        deadline: Instant,
        state: &mut WaitSoFar,
        on_break: impl Fn(&ClientError),
    ) -> Result<WaitAnswer, ClientError> {
        let left = || deadline.saturating_duration_since(Instant::now());
        let attempts = async {
            let mut pauses = PAUSES.build();
            loop {
                let (began, is_last) = (Instant::now(), left().is_zero());
                let hold = left().min(LONGEST_HOLD);
                match self.wait_once(target, options, state, hold).await {
                    // Early, because there is more to remember or one request cannot last as long as the whole wait.
                    Ok(answer) if answer.verdict == Verdict::TimedOut && !left().is_zero() => {}
                    Err(error) if error.is_passing() && !is_last => on_break(&error),
                    outcome => return outcome,
                }
                if began.elapsed() > HEALTHY_REQUEST {
                    pauses = PAUSES.build();
                }
                sleep(pauses.next().unwrap_or_default().min(left())).await;
            }
        };
        timeout_at(deadline.max(Instant::now()) + GRACE, attempts).await.unwrap_or_else(|_| {
            Err(ClientError::Unreachable { server: self.server.to_string(), why: "no answer in time".to_owned() })
        })
    }

    async fn wait_once(
        &self,
        target: &Target,
        options: &WaitOptions,
        state: &mut WaitSoFar,
        hold: Duration,
    ) -> Result<WaitAnswer, ClientError> {
        let query = WaitQuery { timeout: Some(hold), options: options.clone() };
        let request = || {
            let request = self.get(&format!("/v1/{target}/wait")).query(&query.to_pairs());
            request.header(WAIT_HEADER, &state.memory).header(WAIT_AGE_HEADER, state.age().as_secs())
        };
        let answer = self.send(|| request().timeout(hold + GRACE)).await?;
        if let Some(remembered) = &answer.memory {
            state.memory.clone_from(remembered);
        }
        // The same code on a problem document is about the request: an unknown route, say.
        match verdict_of(answer.status).filter(|_| !answer.is_problem) {
            Some(verdict) => Ok(WaitAnswer { verdict, status: self.parse(&answer)? }),
            None => Err(self.refusal(&answer)),
        }
    }
}
