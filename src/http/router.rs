//! Which handler answers each request, and what is done to every answer.

use axum::{
    Extension, Json, Router,
    body::to_bytes,
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post, put},
};
use tokio_util::sync::CancellationToken;

use super::{
    access::{self, Access, Role},
    extract::TARGET,
    ingest, mute, read,
    refusal::Refusal,
    status_page, stored_waits, wait,
};
use crate::{
    api::{NO_SUCH_ROUTE, VERSION_HEADER, released},
    engine::Engine,
};

/// Every route of `access.role`.
pub fn router(engine: Engine, access: Access) -> Router {
    closable_router(engine, access, CancellationToken::new())
}

/// The same, but once `closing` is cancelled every wait answers 503, so that the server can drain.
pub fn closable_router(engine: Engine, access: Access, closing: CancellationToken) -> Router {
    let mut guarded = Router::new();
    let mut open = Router::new().route("/health", get(read::health));
    if access.role != Role::Api {
        guarded = guarded
            .route("/", post(ingest::event))
            .route("/check", post(ingest::check))
            .route("/sweep", post(ingest::sweep));
    }
    if access.role != Role::Ingest {
        open = open.merge(status_page::routes());
        guarded = guarded
            .route("/v1/targets", get(read::targets))
            .route("/v1/operations", get(read::all_operations))
            .route("/v1/report", get(read::report))
            .route("/v1/unusable", get(read::unusables))
            .route("/v1/unusable/{id}", get(read::unusable))
            .route(TARGET, get(read::status))
            .route(&format!("{TARGET}/live"), get(read::live))
            .route(&format!("{TARGET}/operations"), get(read::operations))
            .route(&format!("{TARGET}/notices"), get(read::notices))
            .route(&format!("{TARGET}/wait"), get(wait::wait).layer(Extension(closing)))
            .route(&format!("{TARGET}/waits"), post(stored_waits::create_wait))
            .route("/v1/waits/{id}", get(stored_waits::get_wait).delete(stored_waits::cancel_wait))
            .route(
                &format!("{TARGET}/mute"),
                put(mute::mute).delete(mute::unmute).layer(Extension(access.muters.clone())),
            );
    }
    guarded
        .route_layer(middleware::from_fn_with_state(access, access::require_token))
        .with_state(engine)
        .merge(open)
        .fallback(|| async { Refusal::new(StatusCode::NOT_FOUND, NO_SUCH_ROUTE) })
        .method_not_allowed_fallback(|| async {
            Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "this route does not take that method in this service's --role",
            )
        })
        .layer(middleware::from_fn(finish))
}

async fn finish(request: Request, next: Next) -> Response {
    let is_first_release = request.headers().get(header::USER_AGENT).is_some_and(|agent| agent == released::USER_AGENT);
    let mut response = next.run(request).await;
    if is_first_release && response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json") {
        response = downgraded(response).await;
    }
    response.headers_mut().insert(VERSION_HEADER, HeaderValue::from_static(env!("CARGO_PKG_VERSION")));
    response
}

async fn downgraded(response: Response) -> Response {
    let (mut head, body) = response.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let Ok(mut answer) = serde_json::from_slice(&body) else { return (head, body).into_response() };
    released::downgrade(&mut answer);
    head.headers.remove(header::CONTENT_LENGTH);
    (head, Json(answer)).into_response()
}
