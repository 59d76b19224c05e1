//! Where waits run: on a server, or on the same engine in this process.

use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use crate::{
    api::{decode_memory, encode_memory},
    cli::{args::source::Source, direct::Direct},
    client::{Client, ClientError, WaitSoFar},
    engine::{Resumed, WaitAnswer},
    model::{Status, Target, Verdict, WaitOptions},
};

pub enum Backend {
    Server(Box<Client>),
    Direct(Box<Direct>),
}

impl Backend {
    /// A server that is not there now is a mistake to report. One that goes away later is restarting.
    pub async fn open(source: Source, targets: &[Target]) -> Result<Self> {
        Ok(match source {
            Source::Server(client) => client.reach().await.map(|()| Self::Server(client))?,
            Source::Google(policy) => Self::Direct(Direct::following(targets, *policy).await?.into()),
        })
    }

    /// As last seen. This reads no Google API.
    pub async fn status(&self, target: &Target) -> Result<Option<Status>> {
        Ok(match self {
            Self::Server(client) => client.status(target).await?,
            Self::Direct(direct) => direct.engine.reader.status(target).await?,
        })
    }

    /// One whole wait. `on_break` hears of each request to a server that breaks.
    pub async fn wait(
        &self,
        target: &Target,
        options: &WaitOptions,
        timeout: Duration,
        on_break: impl Fn(&ClientError),
    ) -> Result<WaitAnswer> {
        Ok(match self {
            Self::Server(client) => client.wait(target, options, timeout, on_break).await?,
            Self::Direct(direct) => direct.engine.reader.wait(target, options, timeout).await?,
        })
    }

    /// A part of one, which goes on from `state` and keeps that up to date.
    pub async fn resume_wait(
        &self,
        target: &Target,
        options: &WaitOptions,
        deadline: Instant,
        state: &mut WaitSoFar,
        on_break: impl Fn(&ClientError),
    ) -> Result<WaitAnswer> {
        let reader = match self {
            Self::Server(client) => return Ok(client.resume_wait(target, options, deadline, state, on_break).await?),
            Self::Direct(direct) => &direct.engine.reader,
        };
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let resumed = decode_memory(state.memory.as_bytes()).map(|memory| Resumed { memory, age: state.age() });
            let (answer, remembered) = reader.resume_wait(target, options, left, resumed).await?;
            state.memory = encode_memory(&remembered);
            // It times out early when there is more to remember.
            if answer.verdict != Verdict::TimedOut || Instant::now() >= deadline {
                return Ok(answer);
            }
        }
    }
}
