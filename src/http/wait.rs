//! The route that blocks until a target is ready.

use std::collections::BTreeMap;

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
    api::{VERDICTS, WAIT_HEADER, WaitQuery, answer_to, decode_memory, encode_memory},
    engine::{Engine, WaitAnswer},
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
    let foreign = || Refusal::bad_request(format_args!("{WAIT_HEADER}: send `new`, or what the last answer had in it"));
    let memory =
        headers.get(WAIT_HEADER).map(|header| decode_memory(header.as_bytes()).ok_or_else(foreign)).transpose()?;
    let answer = closing.run_until_cancelled(engine.reader.resume_wait(&target, &options, hold, memory)).await;
    let closed = || Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "this instance is shutting down; ask again");
    let (WaitAnswer { verdict, status }, memory) = answer.ok_or_else(closed)??;
    Ok((answer_to(verdict).0, [(WAIT_HEADER, encode_memory(&memory))], Json(status)))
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
