//! The routes of waits that hold no connection, and call their caller back.

use axum::{
    Json,
    extract::{Path, Request, State, rejection::PathRejection},
    http::{StatusCode, header},
    response::IntoResponse,
};

use super::{
    body::receive_parameters,
    extract::{Named, TARGET, TargetPath, stored_id},
    refusal::Refusal,
};
use crate::{
    api::{ProblemDetails, WaitAccepted, WaitRequest, WaitView},
    engine::{Engine, NewWait, WaitRefusal},
};

/// Stores a wait, whose ending is posted to its `callback_url`
#[utoipa::path(
    post, path = format!("{TARGET}/waits"), operation_id = "createWait", params(TargetPath), request_body = WaitRequest,
    responses(
        (status = ACCEPTED, description = "It is stored.", body = WaitAccepted),
        (status = UNPROCESSABLE_ENTITY, description = "The server does not track the target.", body = ProblemDetails, content_type = "application/problem+json"),
        (status = TOO_MANY_REQUESTS, description = "The target has 100 stored waits.", body = ProblemDetails, content_type = "application/problem+json"),
    ),
)]
pub(super) async fn create_wait(
    State(engine): State<Engine>,
    Named(target): Named,
    request: Request,
) -> Result<impl IntoResponse, Refusal> {
    let has_query = request.uri().query().is_some_and(|query| !query.is_empty());
    let request: WaitRequest = receive_parameters(request).await?;
    // One in the URL would be a condition that is silently dropped.
    if has_query {
        return Err(Refusal::bad_request("this route takes its parameters in the body, and none in the URL"));
    }
    let wait = NewWait {
        timeout: request.timeout(),
        callback_url: request.callback_url.ok_or_else(|| Refusal::bad_request("callback_url is needed"))?,
        options: request.options.checked(target.kind(), engine.verifies()).map_err(Refusal::bad_request)?,
    };
    let id = engine.dispatcher.begin_wait(&target, wait).await.map_err(|refusal| match refusal {
        WaitRefusal::Url(_) => Refusal::bad_request(refusal),
        WaitRefusal::Untracked(_) => Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, refusal),
        WaitRefusal::Full => Refusal::new(StatusCode::TOO_MANY_REQUESTS, refusal),
        WaitRefusal::Failed(error) => error.into(),
    })?;
    Ok((StatusCode::ACCEPTED, [(header::LOCATION, format!("/v1/waits/{id}"))], Json(WaitAccepted { id })))
}

/// One stored wait
#[utoipa::path(
    get, path = "/v1/waits/{id}", operation_id = "getWait",
    params(("id" = String, Path, description = "As it was given when the wait was stored.")),
    responses(
        (status = OK, description = "How it stands.", body = WaitView),
        (status = NOT_FOUND, description = "It is not kept.", body = ProblemDetails, content_type = "application/problem+json"),
    ),
)]
pub(super) async fn get_wait(
    State(engine): State<Engine>,
    id: Result<Path<String>, PathRejection>,
) -> Result<Json<WaitView>, Refusal> {
    let found = engine.dispatcher.find_wait(&stored_id(id).ok_or_else(missing)?).await?;
    found.map(|(wait, failure)| Json(WaitView::new(wait, failure))).ok_or_else(missing)
}

/// Cancels a stored wait
#[utoipa::path(
    delete, path = "/v1/waits/{id}", operation_id = "cancelWait",
    params(("id" = String, Path, description = "As it was given when the wait was stored.")),
    responses(
        (status = NO_CONTENT, description = "It is gone, and no callback begins after this."),
        (status = NOT_FOUND, description = "It is not kept.", body = ProblemDetails, content_type = "application/problem+json"),
    ),
)]
pub(super) async fn cancel_wait(
    State(engine): State<Engine>,
    id: Result<Path<String>, PathRejection>,
) -> Result<StatusCode, Refusal> {
    let was_there = engine.dispatcher.cancel_wait(&stored_id(id).ok_or_else(missing)?).await?;
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(missing)
}

fn missing() -> Refusal {
    Refusal::new(
        StatusCode::NOT_FOUND,
        "no wait is kept under that id: it was never stored, was cancelled, or has expired",
    )
}
