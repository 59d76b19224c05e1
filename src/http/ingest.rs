//! The routes that Eventarc, Cloud Tasks and Cloud Scheduler call. A 2xx is sent only when all the work is durable.

use std::time::Duration;

use axum::{
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    body::{EVENT_LIMIT, receive},
    refusal::Refusal,
};
use crate::{
    engine::{Engine, Ingested},
    intake::{self, Reading},
    model::Target,
};

/// Eventarc gives up after ten seconds, and an expired deadline slows the whole subscription more than a 503 does.
const EVENT_DEADLINE: Duration = Duration::from_secs(8);

pub(super) async fn event(State(engine): State<Engine>, request: Request) -> Result<Response, Refusal> {
    let work = async {
        let (headers, body) =
            receive(request, EVENT_LIMIT).await.inspect_err(|_| engine.writer.count_event("refused"))?;
        let reading = intake::read_request(&headers, &body).inspect_err(|_| engine.writer.count_event("refused"));
        take(&engine, reading.map_err(Refusal::bad_request)?).await
    };
    let late = |_| Err(Refusal::try_again(format_args!("the event was not stored within {EVENT_DEADLINE:?}")));
    tokio::time::timeout(EVENT_DEADLINE, work).await.unwrap_or_else(late)
}

async fn take(engine: &Engine, reading: Reading) -> Result<Response, Refusal> {
    let (reason, payload) = match reading {
        Reading::Signal(signal) => match engine.writer.ingest(signal).await? {
            Ingested::Unusable { reason, payload } => (reason, payload),
            _ => return Ok(StatusCode::NO_CONTENT.into_response()),
        },
        Reading::Irrelevant(why) => {
            tracing::debug!(why, "an irrelevant event");
            engine.writer.count_event("irrelevant");
            return Ok(StatusCode::NO_CONTENT.into_response());
        }
        Reading::Unusable { reason, payload } => {
            engine.writer.count_event("unusable");
            (reason, payload)
        }
    };
    let id = engine.writer.keep_unusable(reason.clone(), payload).await?;
    Ok((StatusCode::ACCEPTED, axum::Json(serde_json::json!({"reason": reason, "id": id}))).into_response())
}

#[derive(Deserialize)]
struct CheckTask {
    target: Target,
    generation: u64,
}

pub(super) async fn check(State(engine): State<Engine>, request: Request) -> Result<StatusCode, Refusal> {
    let CheckTask { target, generation } = parse(&receive(request, EVENT_LIMIT).await?.1)?;
    engine.wake(&target, generation).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Default, Deserialize)]
struct SweepTask {
    project: Option<String>,
}

pub(super) async fn sweep(State(engine): State<Engine>, request: Request) -> Result<StatusCode, Refusal> {
    let (_, body) = receive(request, EVENT_LIMIT).await?;
    let SweepTask { project } = if body.trim_ascii().is_empty() { SweepTask::default() } else { parse(&body)? };
    match project {
        None => engine.writer.start_sweeps().await?,
        Some(id) if engine.projects().all().await?.iter().any(|project| project.id == id) => {
            drop(engine.writer.sweep(&id).await?)
        }
        // A task from before the project was dropped. An error would only have it sent again.
        Some(_) => {}
    }
    Ok(StatusCode::NO_CONTENT)
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    serde_json::from_slice(body).map_err(|error| Refusal::bad_request(format_args!("the body is not a task: {error}")))
}
