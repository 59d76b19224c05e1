//! The parameters of each route. A field's comment is its description in the OpenAPI document.

use std::{fmt::Display, str::FromStr, time::Duration};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::IntoParams;

use super::query_string::{Query, parsed};
use crate::{
    engine::{PAGE_LIMIT, PageRequest},
    model::{Phase, Selector, WaitOptions, checked_part, parse_duration},
};

/// Cloud Run cuts a request at an hour. A longer `timeout` is cut to this, and the client asks again.
pub const LONGEST_HOLD: Duration = Duration::from_mins(55);
const DEFAULT_WAIT: Duration = Duration::from_mins(25);
const DEFAULT_PAGE_SIZE: usize = 100;

/// For a wait.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// Such as `90s`. More than 55m is cut to that; `0s` reads once and answers.
    #[serde(serialize_with = "in_milliseconds", deserialize_with = "duration")]
    #[param(value_type = String, default = "25m")]
    pub timeout: Option<Duration>,
    #[serde(flatten)]
    #[param(ignore)]
    pub options: WaitOptions,
}

/// For any list.
#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// The most items in a page.
    #[serde(deserialize_with = "page_size")]
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub page_size: Option<usize>,
    /// The `next_page_token` of the page before.
    pub page_token: Option<String>,
}

/// For the fleet.
#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct TargetsQuery {
    /// Only targets in this phase.
    #[serde(deserialize_with = "known")]
    pub phase: Option<Phase>,
    /// Only this project's.
    #[serde(deserialize_with = "project")]
    pub project: Option<String>,
    /// Only targets whose labels match, as in `env=prod,wave!=2,team,!canary`.
    #[param(value_type = Option<String>)]
    pub selector: Option<Selector>,
    #[serde(flatten)]
    #[param(ignore)]
    pub page: PageQuery,
}

impl Query for WaitQuery {}
impl Query for PageQuery {}
impl Query for TargetsQuery {}

impl WaitQuery {
    /// How long the request is held.
    pub fn hold(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_WAIT).min(LONGEST_HOLD)
    }
}

impl From<PageQuery> for PageRequest {
    fn from(query: PageQuery) -> Self {
        Self { size: query.page_size.unwrap_or(DEFAULT_PAGE_SIZE), token: query.page_token }
    }
}

/// An open set deserializes any text, and a parameter must be a value that this release knows.
pub(super) fn known<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(text: D) -> Result<Option<T>, D::Error> {
    parsed(text, str::parse)
}

fn project<'de, D: Deserializer<'de>>(text: D) -> Result<Option<String>, D::Error> {
    parsed(text, |text| checked_part("project", &text.to_ascii_lowercase()))
}

fn page_size<'de, D: Deserializer<'de>>(text: D) -> Result<Option<usize>, D::Error> {
    parsed(text, |text| {
        let size = text.parse().ok().filter(|size| (1..=PAGE_LIMIT).contains(size));
        size.ok_or(format!("must be a number from 1 to {PAGE_LIMIT}"))
    })
}

fn duration<'de, D: Deserializer<'de>>(text: D) -> Result<Option<Duration>, D::Error> {
    parsed(text, |text| parse_duration(text).map(|duration| duration.unsigned_abs()))
}

/// Rounded up, so that the server's time-out is not before the client's.
fn in_milliseconds<S: Serializer>(duration: &Option<Duration>, serializer: S) -> Result<S::Ok, S::Error> {
    duration.map(|duration| format!("{}ms", duration.as_nanos().div_ceil(1_000_000))).serialize(serializer)
}
