//! The route that blocks until a target is ready.

use std::{collections::BTreeMap, time::Duration};

use axum::{
    Extension, Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
};
use tokio_util::sync::CancellationToken;
use utoipa::{
    IntoResponses,
    openapi::{Content, Ref, RefOr, Response, ResponseBuilder},
};

use super::{
    extract::{Named, Params, TARGET, TargetPath},
    refusal::Refusal,
};
use crate::{
    api::{VERDICTS, WAIT_AGE_HEADER, WAIT_HEADER, WaitQuery, answer_to, decode_memory, encode_memory},
    engine::{Engine, Resumed, WaitAnswer},
    model::WaitOptions,
};

/// Blocks until the target is ready, by a read begun after the request
#[utoipa::path(get, path = format!("{TARGET}/wait"), params(TargetPath, WaitQuery, WaitOptions), responses(Verdicts))]
pub(super) async fn wait(
    State(engine): State<Engine>,
    Extension(closing): Extension<CancellationToken>,
    Named(target): Named,
    Params(query): Params<WaitQuery>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Refusal> {
    let hold = query.hold();
    let options = query.options.checked(target.kind(), engine.verifies()).map_err(Refusal::bad_request)?;
    let resumed = resumed(&headers)?;
    let answer = closing.run_until_cancelled(engine.reader.resume_wait(&target, &options, hold, resumed)).await;
    let closed = || Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "this instance is shutting down; ask again");
    let (WaitAnswer { verdict, status }, memory) = answer.ok_or_else(closed)??;
    Ok((answer_to(verdict).0, [(WAIT_HEADER, encode_memory(&memory))], Json(status)))
}

fn resumed(headers: &HeaderMap) -> Result<Option<Resumed>, Refusal> {
    let Some(memory) = headers.get(WAIT_HEADER) else { return Ok(None) };
    let foreign = || Refusal::bad_request(format_args!("{WAIT_HEADER}: send `new`, or what the last answer had in it"));
    let memory = decode_memory(memory.as_bytes()).ok_or_else(foreign)?;
    let age = headers.get(WAIT_AGE_HEADER).map_or(Some(0), |age| age.to_str().ok()?.parse::<u32>().ok());
    let age = age.ok_or_else(|| Refusal::bad_request(format_args!("{WAIT_AGE_HEADER}: send whole seconds")))?;
    Ok(Some(Resumed { memory, age: Duration::from_secs(age.into()) }))
}

struct Verdicts;

impl IntoResponses for Verdicts {
    fn responses() -> BTreeMap<String, RefOr<Response>> {
        let answers = VERDICTS.map(answer_to).map(|(code, meaning)| {
            let status = Content::new(Some(Ref::from_schema_name("Status")));
            let response = ResponseBuilder::new().description(meaning).content("application/json", status);
            (code.as_str().to_owned(), response.into())
        });
        answers.into()
    }
}
