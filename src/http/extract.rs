//! What a handler is given: the target in its path, and its parameters.

use axum::{
    extract::{FromRequestParts, Path, rejection::PathRejection},
    http::request::Parts,
};
use utoipa::IntoParams;

use super::refusal::Refusal;
use crate::{
    api::Query,
    engine::Engine,
    model::{Target, is_project_number},
};

pub(super) const TARGET: &str = "/v1/projects/{project}/{scope}/{location}/{collection}/{name}";

#[derive(serde::Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct TargetPath {
    /// The project's id.
    project: String,
    /// `locations` for a cluster; `zones` or `regions` for a group.
    #[param(pattern = "^(locations|zones|regions)$")]
    scope: String,
    /// A zone or a region.
    location: String,
    /// The kind of target.
    #[param(pattern = "^(clusters|instanceGroupManagers)$")]
    collection: String,
    /// Its short name.
    name: String,
}

/// The target that a path names, with a known project number replaced by the id.
pub(super) struct Named(pub Target);

impl FromRequestParts<Engine> for Named {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Result<Self, Refusal> {
        let path = Path::from_request_parts(parts, engine).await;
        let Path(TargetPath { project, scope, location, collection, name }) =
            path.map_err(|rejection| Refusal::bad_request(rejection.body_text()))?;
        let full_name = format!("projects/{project}/{scope}/{location}/{collection}/{name}");
        let target = Target::typed(&full_name).map_err(Refusal::bad_request)?;
        if is_project_number(target.project())
            && let Some(id) = engine.projects().numbered(target.project()).await?
        {
            return target.in_project(&id).map(Self).map_err(Refusal::bad_request);
        }
        Ok(Self(target))
    }
}

/// The id in a path, if it is one that a store could hold.
pub(super) fn stored_id(id: Result<Path<String>, PathRejection>) -> Option<String> {
    id.ok().map(|Path(id)| id).filter(|id| id.len() <= 64 && id.bytes().all(|b| b.is_ascii_hexdigit()))
}

/// A route's parameters.
pub(super) struct Params<Q>(pub Q);

impl<Q: Query> FromRequestParts<Engine> for Params<Q> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Engine) -> Result<Self, Refusal> {
        Q::from_query_string(parts.uri.query().unwrap_or_default()).map(Self).map_err(Refusal::bad_request)
    }
}
