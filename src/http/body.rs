//! Receiving a request's body, within a size and a time.

use std::time::Duration;

use axum::{
    body::Bytes,
    extract::{DefaultBodyLimit, FromRequest, Request},
    http::{HeaderMap, StatusCode, header},
};
use futures::TryStreamExt;

use super::refusal::Refusal;
use crate::api::Query;

/// A size in bytes, and the same for people.
#[derive(Clone, Copy)]
pub(super) struct Limit(usize, &'static str);

/// For events and tasks.
pub(super) const EVENT_LIMIT: Limit = Limit(1 << 20, "1 MiB");

/// For the routes under `/v1`.
const REQUEST_LIMIT: Limit = Limit(16 << 10, "16 KiB");

const DEADLINE: Duration = Duration::from_secs(10);

/// The parameters of a route that takes them as JSON.
pub(super) async fn receive_parameters<Q: Query>(request: Request) -> Result<Q, Refusal> {
    let (_, body) = receive(request, REQUEST_LIMIT).await?;
    Q::from_json(&body).map_err(Refusal::bad_request)
}

pub(super) async fn receive(mut request: Request, Limit(limit, words): Limit) -> Result<(HeaderMap, Bytes), Refusal> {
    let too_large =
        || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format_args!("the body is over the limit of {words}"));
    let headers = std::mem::take(request.headers_mut());
    let declared = headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if let Some(length) = declared.filter(|length| *length > limit) {
        // A sender that is cut off in mid-write sees a reset, not our answer. So a body on its way gets a moment to end.
        if length <= 16 * EVENT_LIMIT.0 && !headers.contains_key(header::EXPECT) {
            let discard = request.into_body().into_data_stream().try_for_each(|_| async { Ok(()) });
            let _ = tokio::time::timeout(Duration::from_millis(250), discard).await;
        }
        return Err(too_large());
    }
    DefaultBodyLimit::max(limit).apply(&mut request);
    let late = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, format_args!("the body did not end within {DEADLINE:?}"));
    match tokio::time::timeout(DEADLINE, Bytes::from_request(request, &())).await.map_err(late)? {
        Ok(body) => Ok((headers, body)),
        Err(rejection) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => Err(too_large()),
        Err(rejection) => Err(Refusal::bad_request(rejection.body_text())),
    }
}
