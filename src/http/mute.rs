//! The routes that mute and unmute a target.

use axum::{
    Extension, Json,
    extract::{Request, State},
    http::HeaderMap,
};

use super::{
    access::Muters,
    body::receive_parameters,
    extract::{Named, Params, TARGET, TargetPath},
    refusal::Refusal,
};
use crate::{
    api::{MuteRequest, ProblemDetails, UnmuteQuery},
    engine::Engine,
    model::{Mute, Status},
};

/// Mutes a target, in place of any earlier mute
#[utoipa::path(
    put, path = format!("{TARGET}/mute"), params(TargetPath), request_body = MuteRequest,
    responses(
        (status = OK, description = "Its status.", body = Status),
        (status = FORBIDDEN, description = "The caller is not among `--muters`.", body = ProblemDetails, content_type = "application/problem+json"),
        (status = NOT_FOUND, description = "It is not known.", body = ProblemDetails, content_type = "application/problem+json"),
    ),
)]
pub(super) async fn mute(
    State(engine): State<Engine>,
    Extension(muters): Extension<Muters>,
    Named(target): Named,
    request: Request,
) -> Result<Json<Status>, Refusal> {
    let caller = muters.admit(request.headers())?;
    let MuteRequest { length, reason, by } = receive_parameters(request).await?;
    let missing =
        |field| Refusal::bad_request(format_args!("{field} is needed, as in {{\"for\": \"2h\", \"reason\": \"…\"}}"));
    let until = engine.clock().now() + length.ok_or_else(|| missing("for"))?;
    let mute = Mute { until, by: caller.or(by), reason: reason.ok_or_else(|| missing("reason"))? };
    engine.writer.mute(&target, mute).await?.map(Json).ok_or_else(|| Refusal::unknown(engine.config(), &target))
}

/// Ends a mute that was set on this route
#[utoipa::path(
    delete, path = format!("{TARGET}/mute"), params(TargetPath, UnmuteQuery),
    responses(
        (status = OK, description = "Its status. A label or the policy may still mute it.", body = Status),
        (status = FORBIDDEN, description = "The caller is not among `--muters`.", body = ProblemDetails, content_type = "application/problem+json"),
        (status = NOT_FOUND, description = "It is not known.", body = ProblemDetails, content_type = "application/problem+json"),
    ),
)]
pub(super) async fn unmute(
    State(engine): State<Engine>,
    Extension(muters): Extension<Muters>,
    Named(target): Named,
    Params(UnmuteQuery { by }): Params<UnmuteQuery>,
    headers: HeaderMap,
) -> Result<Json<Status>, Refusal> {
    let by = muters.admit(&headers)?.or(by);
    engine.writer.unmute(&target, by).await?.map(Json).ok_or_else(|| Refusal::unknown(engine.config(), &target))
}
