//! Asking a fleet's targets whatever the tally wants to know, until it has a verdict or time runs out.

use std::{convert::Infallible, time::Duration};

use anyhow::Result;
use futures::{FutureExt, StreamExt, stream, stream::FuturesUnordered};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep, sleep_until},
};

use super::{
    board::Board,
    tally::{Ask, Tally},
};
use crate::{
    cli::commands::wait::{backend::Backend, news::News, screen::poll_pause},
    client::{ClientError, WaitSoFar},
    engine::{FIRST_LOOK, WaitAnswer},
    model::{Target, Verdict, WaitOptions},
    rules::LOOK_LIMIT,
};

/// Progress costs a server at most one request in this long, however large the fleet.
const POLL_SPACING: Duration = Duration::from_millis(50);
const POLL_CONCURRENCY: usize = 8;

/// Targets that failed are looked at again after a tenth of the wait so far, within these bounds.
const SHORTEST_REVISIT: Duration = Duration::from_secs(2);
const LONGEST_REVISIT: Duration = Duration::from_secs(60);

/// For a look whose read outlasts [`FIRST_LOOK`], as the lists of a large project can.
const SLOW_LOOK: Duration = LOOK_LIMIT.unsigned_abs();

/// The waits of one fleet.
pub struct Rounds<'a> {
    pub backend: Backend,
    pub board: Board<'a>,
    pub targets: &'a [Target],
    pub options: &'a WaitOptions,
    pub needed: usize,
    pub began: Instant,
    pub deadline: Instant,
}

impl Rounds<'_> {
    /// The fleet's verdict, and each target's last answer, in their order.
    pub async fn run(self) -> Result<(Verdict, Vec<WaitAnswer>)> {
        tokio::select! {
            biased;
            ended = self.count() => ended,
            never = self.poll() => match never {},
            never = self.board.animate() => match never {},
        }
    }

    async fn count(&self) -> Result<(Verdict, Vec<WaitAnswer>)> {
        // Each target's wait goes on from where it was, so that a namesake, or a failure between two asks, is not missed.
        let memories: Vec<_> = self.targets.iter().map(|_| Mutex::new(WaitSoFar::begin())).collect();
        let (mut tally, mut answers) = (Tally::new(memories.len(), self.needed), vec![None; memories.len()]);
        let start = |(index, ask): (usize, Ask)| {
            let slow_from = Instant::now() + FIRST_LOOK;
            self.ask(index, &memories[index], ask, self.deadline).map(move |answered| (answered, slow_from))
        };
        let mut asked: FuturesUnordered<_> = (0..memories.len()).map(|index| start((index, Ask::Look))).collect();
        let mut revisit_at = self.next_revisit();
        while tally.verdict().is_none() {
            if self.has_time() {
                asked.extend(tally.next().into_iter().map(start));
            }
            let next = tokio::select! {
                next = asked.next() => next,
                () = sleep_until(revisit_at), if revisit_at < self.deadline => {
                    asked.extend(tally.revisit().into_iter().map(start));
                    revisit_at = self.next_revisit();
                    continue;
                }
            };
            let Some(((index, answer), slow_from)) = next else { break };
            match answer {
                Ok(answer) if self.has_time() => {
                    let (verdict, work) = (answer.verdict, latest_work(&answer));
                    let before = answers[index].replace(answer).as_ref().map(latest_work);
                    if Instant::now() >= slow_from && before != Some(work) {
                        tally.take_afresh(index, verdict);
                    } else {
                        tally.take(index, verdict);
                    }
                }
                Ok(answer) => tally.take_last(index, answers[index].insert(answer).verdict),
                // A look is one request. The wait that follows outlasts a restart of the server.
                Err(error) if is_passing(&error) && self.has_time() => tally.take(index, Verdict::TimedOut),
                Err(error) => return Err(error),
            }
        }
        drop(asked);

        // Whoever is not there is reported as it stands now.
        let last_look = |(index, ask): (usize, Ask)| self.ask(index, &memories[index], ask, Instant::now());
        let mut asked: FuturesUnordered<_> = tally.last_call().into_iter().map(last_look).collect();
        while let Some((index, answer)) = asked.next().await {
            match answer {
                Ok(answer) => tally.take_last(index, answers[index].insert(answer).verdict),
                // The verdict does not rest on this target.
                Err(_) if tally.verdict().is_some() && answers[index].is_some() => {}
                Err(error) => return Err(error),
            }
        }
        Ok((tally.verdict().unwrap_or(Verdict::TimedOut), answers.into_iter().flatten().collect()))
    }

    async fn ask(
        &self,
        index: usize,
        memory: &Mutex<WaitSoFar>,
        ask: Ask,
        deadline: Instant,
    ) -> (usize, Result<WaitAnswer>) {
        let (target, memory) = (&self.targets[index], &mut *memory.lock().await);
        let on_break = |error: &ClientError| self.board.tell(index, News::Trouble(format!("reconnecting: {error}")));
        let answer = match ask {
            Ask::Look => self.look(target, memory, deadline).await,
            Ask::Wait => self.backend.resume_wait(target, self.options, deadline, memory, on_break).await,
        };
        if let Ok(answer) = &answer {
            self.board.answer(index, answer);
        }
        (index, answer)
    }

    /// Reads the target and answers. A read that was too slow gets longer, as far as `deadline` allows.
    async fn look(&self, target: &Target, memory: &mut WaitSoFar, deadline: Instant) -> Result<WaitAnswer> {
        let mut wait_until = async |end| self.backend.resume_wait(target, self.options, end, memory, |_| ()).await;
        let began = Instant::now();
        let answer = wait_until(began).await?;
        let now = Instant::now();
        if answer.verdict == Verdict::TimedOut && now >= began + FIRST_LOOK && now < deadline {
            return wait_until(deadline.min(now + SLOW_LOOK)).await;
        }
        Ok(answer)
    }

    /// Keeps the board up to date with the targets that have no verdict.
    async fn poll(&self) -> Infallible {
        loop {
            sleep(poll_pause(self.began).max(POLL_SPACING * self.board.waiting().len() as u32)).await;
            let poll = async |index: usize| {
                if let Ok(Some(status)) = self.backend.status(&self.targets[index]).await {
                    self.board.tell(index, News::of(Some(status)));
                }
            };
            stream::iter(self.board.waiting()).for_each_concurrent(POLL_CONCURRENCY, poll).await;
        }
    }

    fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }

    fn next_revisit(&self) -> Instant {
        Instant::now() + (self.began.elapsed() / 10).clamp(SHORTEST_REVISIT, LONGEST_REVISIT)
    }
}

/// Differs between two answers if there was work in between. Work on a target that is not ready sends no notice.
fn latest_work(answer: &WaitAnswer) -> (u64, Option<String>) {
    let state = &answer.status.state;
    (state.sequence, state.operations.first().map(|operation| operation.id.clone()))
}

fn is_passing(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(ClientError::is_passing)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::{from_value, json};

    use super::*;
    use crate::{policy::Policy, rules::Record};

    #[test]
    fn work_that_sends_no_notice_shows_between_two_answers() {
        let target: Target = "projects/acme/locations/europe-west1/clusters/web".parse().unwrap();
        let record = Record::new(target.clone(), Timestamp::UNIX_EPOCH);
        let status = record.status(Policy::default().for_target(&target), Timestamp::UNIX_EPOCH);
        let before = WaitAnswer { verdict: Verdict::Done, status };
        let mut after = before.clone();
        after.status.state.checked_at = Some(Timestamp::MAX);
        assert_eq!(latest_work(&before), latest_work(&after));
        after.status.state.operations =
            from_value(json!([{"id": "a", "target": target, "outcome": "succeeded"}])).unwrap();
        assert_ne!(latest_work(&before), latest_work(&after));
    }
}
