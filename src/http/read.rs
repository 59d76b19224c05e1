//! The routes that answer from the store. A handler's comment is its summary in the OpenAPI document.

use axum::{
    Json,
    extract::{Path, State, rejection::PathRejection},
    http::StatusCode,
};
use serde_json::{Value, json};

use super::{
    extract::{Named, Params, TARGET, TargetPath, stored_id},
    refusal::Refusal,
};
use crate::{
    api::{
        NoticeList, OperationList, PageQuery, ProblemDetails, ReportQuery, SearchQuery, TargetList, TargetsQuery,
        TrailQuery, UnusableList,
    },
    engine::{Engine, Page, RecordFilter, Report, Unusable},
    model::{Status, Target},
};

type Answer<T> = Result<Json<T>, Refusal>;

/// Whether the process is up
#[utoipa::path(get, path = "/health", security(()), responses((status = OK, description = "It is.", body = Object)))]
pub(super) async fn health() -> Json<Value> {
    Json(json!({"status": "ok"}))
}

/// The fleet
#[utoipa::path(
    get, path = "/v1/targets", operation_id = "listTargets", params(TargetsQuery, PageQuery),
    responses((status = OK, description = "A page of it.", body = TargetList)),
)]
pub(super) async fn targets(
    State(engine): State<Engine>,
    Params(TargetsQuery { project, phase, selector, page }): Params<TargetsQuery>,
) -> Answer<TargetList> {
    let unwatched = project.as_deref().is_some_and(|project| !engine.config().watches(project));
    let (filter, page) = (RecordFilter { project, phase }, page.into());
    let Page { items, next } = match &selector {
        Some(selector) => engine.reader.selected(&filter, selector, &page).await?,
        None => engine.reader.statuses(&filter, &page).await?,
    };
    Ok(Json(TargetList { targets: items, next_page_token: next, unwatched }))
}

/// One target, as last seen
#[utoipa::path(
    get, path = TARGET, operation_id = "getStatus", params(TargetPath),
    responses(
        (status = OK, description = "Its status.", body = Status),
        (status = NOT_FOUND, description = "It is not known.", body = ProblemDetails, content_type = "application/problem+json"),
    ),
)]
pub(super) async fn status(State(engine): State<Engine>, Named(target): Named) -> Answer<Status> {
    engine.reader.status(&target).await?.map(Json).ok_or_else(|| Refusal::unknown(engine.config(), &target))
}

/// One target, read again first if it has an open operation and its last read is older than `recheck`
#[utoipa::path(
    get, path = format!("{TARGET}/live"), operation_id = "getLiveStatus", params(TargetPath),
    responses(
        (status = OK, description = "Its status.", body = Status),
        (status = NOT_FOUND, description = "It is not known.", body = ProblemDetails, content_type = "application/problem+json"),
    ),
)]
pub(super) async fn live(State(engine): State<Engine>, Named(target): Named) -> Answer<Status> {
    engine.reader.live_status(&target).await?.map(Json).ok_or_else(|| Refusal::unknown(engine.config(), &target))
}

/// The fleet's audit trail
#[utoipa::path(
    get, path = "/v1/operations", operation_id = "listAllOperations", params(SearchQuery, PageQuery),
    responses((status = OK, description = "A page of it.", body = OperationList)),
)]
pub(super) async fn all_operations(
    State(engine): State<Engine>,
    Params(query): Params<TrailQuery>,
) -> Answer<OperationList> {
    trail(&engine, None, query).await
}

/// One target's audit trail
#[utoipa::path(
    get, path = format!("{TARGET}/operations"), operation_id = "listOperations", params(TargetPath, SearchQuery, PageQuery),
    responses((status = OK, description = "A page of it.", body = OperationList)),
)]
pub(super) async fn operations(
    State(engine): State<Engine>,
    Named(target): Named,
    Params(query): Params<TrailQuery>,
) -> Answer<OperationList> {
    trail(&engine, Some(target), query).await
}

async fn trail(engine: &Engine, target: Option<Target>, query: TrailQuery) -> Answer<OperationList> {
    let (trail, page) = (engine.trail(), query.page.into());
    let search = query.search.resolve(target, trail.now).map_err(Refusal::bad_request)?;
    let (rows, coverage) = tokio::try_join!(trail.operations(&search, &page), trail.coverage(&search.filter))?;
    Ok(Json(OperationList { operations: rows.items, coverage, next_page_token: rows.next }))
}

/// Counts, durations and time spent stuck
#[utoipa::path(
    get, path = "/v1/report", operation_id = "getReport", params(ReportQuery, SearchQuery),
    responses((status = OK, description = "The report.", body = Report)),
)]
pub(super) async fn report(State(engine): State<Engine>, Params(query): Params<ReportQuery>) -> Answer<Report> {
    let trail = engine.trail();
    let search = query.search.resolve(query.target, trail.now).map_err(Refusal::bad_request)?;
    if search.filter.until.is_none() && search.filter.since > Some(trail.now) {
        return Err(Refusal::bad_request("since is in the future"));
    }
    Ok(Json(trail.report(search, query.by).await?))
}

/// One target's notices
#[utoipa::path(
    get, path = format!("{TARGET}/notices"), operation_id = "listNotices", params(TargetPath, PageQuery),
    responses((status = OK, description = "A page of them.", body = NoticeList)),
)]
pub(super) async fn notices(
    State(engine): State<Engine>,
    Named(target): Named,
    Params(page): Params<PageQuery>,
) -> Answer<NoticeList> {
    let Page { items, next } = engine.store().notices(&target, &page.into()).await?;
    Ok(Json(NoticeList { notices: items, next_page_token: next }))
}

/// Payloads that could not be used
#[utoipa::path(
    get, path = "/v1/unusable", operation_id = "listUnusable", params(PageQuery),
    responses((status = OK, description = "A page of them.", body = UnusableList)),
)]
pub(super) async fn unusables(State(engine): State<Engine>, Params(page): Params<PageQuery>) -> Answer<UnusableList> {
    let Page { items, next } = engine.store().unusables(&page.into()).await?;
    Ok(Json(UnusableList { unusable: items, next_page_token: next }))
}

/// One such payload
#[utoipa::path(
    get, path = "/v1/unusable/{id}", operation_id = "getUnusable",
    params(("id" = String, Path, description = "As the list gives it.")),
    responses(
        (status = OK, description = "The payload.", body = Unusable),
        (status = NOT_FOUND, description = "It is not kept.", body = ProblemDetails, content_type = "application/problem+json"),
    ),
)]
pub(super) async fn unusable(
    State(engine): State<Engine>,
    id: Result<Path<String>, PathRejection>,
) -> Answer<Unusable> {
    let missing = || Refusal::new(StatusCode::NOT_FOUND, "no payload is kept under that id");
    let id = stored_id(id).ok_or_else(missing)?;
    engine.store().unusable(&id).await?.map(Json).ok_or_else(missing)
}
