//! What an error from one of Google's APIs means.

use std::error::Error as StdError;

use bytes::Bytes;
use google_cloud_gax::error::{
    Error,
    rpc::{Status, StatusDetails},
};

use super::CredentialsError;
use crate::model::{MESSAGE_LIMIT, clip, is_project_number};

/// Words that come before the name of a project or of a place.
const PARENTS: [&str; 8] = ["project", "projects", "location", "locations", "zone", "zones", "region", "regions"];

/// Compute answers 403 to a caller that is merely too fast.
const RATE_LIMITS: [&str; 5] =
    ["rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED", "quotaExceeded", "dailyLimitExceeded"];

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// The API itself says that the resource does not exist.
    Absent,
    /// It knows no such project or location.
    WrongPlace,
    /// The API is not enabled in the project that was asked about.
    Disabled,
    /// The API is not enabled in the project that is charged for the call. That tells nothing of the other.
    DisabledForQuota,
    /// The caller may not charge calls to its quota project.
    QuotaProjectDenied,
    /// The project has no billing account.
    Unbilled,
    /// The token's OAuth scopes do not cover the API.
    OutOfScope,
    /// A VPC Service Controls perimeter lies between the caller and the project.
    OutsidePerimeter,
    /// There was no token to send.
    NoCredentials,
    /// The token was refused.
    Unauthenticated,
    /// A permission is missing.
    Forbidden,
    /// Anything else. Trying again may help.
    Transient,
}

/// What a call that failed had asked.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    pub project: &'a str,
    /// The short name of the resource, if it was about one.
    pub name: Option<&'a str>,
    /// The project that it named to be charged, if any.
    pub quota_project: Option<&'a str>,
}

impl Fault {
    pub(super) fn of(error: &Error, asked: Asked<'_>) -> Self {
        let name = asked.name;
        if let Some(cause) = credentials_error(error) {
            return if cause.denied { Self::NoCredentials } else { Self::Transient };
        }
        // A proxy's page has no status.
        let message = error.status().map(|status| status.message.to_lowercase());
        let says = |phrase: &str| message.as_ref().is_some_and(|message| message.contains(phrase));
        match (error.http_status_code(), &message) {
            (Some(401), _) => Self::Unauthenticated,
            (Some(403), _) if has_reason(error, &RATE_LIMITS) || says("rate limit") || says("quota exceeded") => {
                Self::Transient
            }
            (Some(403), _) if has_reason(error, &["SERVICE_DISABLED", "accessNotConfigured"]) => {
                if says("quota project") || blames_another_project(error, asked) {
                    Self::DisabledForQuota
                } else {
                    Self::Disabled
                }
            }
            (Some(403), _) if has_reason(error, &["USER_PROJECT_DENIED"]) => Self::QuotaProjectDenied,
            (Some(403), _) if has_reason(error, &["BILLING_DISABLED"]) => Self::Unbilled,
            (Some(403), _) if has_reason(error, &["CONSUMER_INVALID"]) => Self::WrongPlace,
            (Some(403), _)
                if has_reason(error, &["ACCESS_TOKEN_SCOPE_INSUFFICIENT"]) || says("authentication scopes") =>
            {
                Self::OutOfScope
            }
            (Some(403), _) if has_reason(error, &["SECURITY_POLICY_VIOLATED"]) || says("vpcservicecontrols") => {
                Self::OutsidePerimeter
            }
            (Some(403), _) => Self::Forbidden,
            (Some(400 | 404), Some(message)) if blames_parent(message, name) => Self::WrongPlace,
            // "Method not found" is how Google's front end answers for the wrong service.
            (Some(404), Some(_)) if name.is_some() && !says("method not found") => Self::Absent,
            _ => Self::Transient,
        }
    }

    /// Whether someone must act before the call can succeed.
    pub(super) fn is_lasting(self) -> bool {
        !matches!(self, Self::Absent | Self::Transient)
    }
}

/// Whether the same request, sent again at once, may well succeed. A rate limit is not such: it wants a longer pause.
pub(super) fn is_momentary(error: &Error) -> bool {
    let is_unanswered = credentials_error(error).is_none() && (error.is_io() || error.is_timeout());
    is_unanswered || matches!(error.http_status_code(), Some(500 | 502 | 503 | 504))
}

/// The body of a good answer, or else the error that Google's client crates would give.
pub(super) async fn body_of(response: reqwest::Response) -> Result<Bytes, Error> {
    let (status, body) = (response.status(), response.bytes().await.map_err(Error::io)?);
    if status.is_success() {
        return Ok(body);
    }
    Err(match Status::try_from(&body) {
        Ok(told) => Error::service_with_http_metadata(told, Some(status.as_u16()), None),
        Err(_) => Error::http(status.as_u16(), http::HeaderMap::new(), body),
    })
}

/// Google names the project where an API is disabled by id or by number, and one cannot be compared with the other.
/// Then a call that named another project to be charged is taken to have failed there.
fn blames_another_project(error: &Error, asked: Asked<'_>) -> bool {
    let mut details = error.status().into_iter().flat_map(|status| &status.details);
    let consumer = details.find_map(|detail| match detail {
        StatusDetails::ErrorInfo(info) => info.metadata.get("consumer")?.strip_prefix("projects/"),
        _ => None,
    });
    let comparable = consumer.filter(|consumer| is_project_number(consumer) == is_project_number(asked.project));
    comparable.or(asked.quota_project).is_some_and(|blamed| blamed != asked.project)
}

fn credentials_error(error: &Error) -> Option<&CredentialsError> {
    anyhow::Chain::new(error).find_map(|cause| cause.downcast_ref())
}

fn has_reason(error: &Error, reasons: &[&str]) -> bool {
    let mut details = error.status().into_iter().flat_map(|status| &status.details);
    details.any(|detail| matches!(detail, StatusDetails::ErrorInfo(info) if reasons.contains(&info.reason.as_str())))
}

/// Whether a lower-case message speaks of a project or a place, and not of the resource in it.
fn blames_parent(message: &str, name: Option<&str>) -> bool {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_.:".contains(c);
    let words = message.split(|c| !is_in_name(c)).map(|word| word.trim_matches(['.', ':'])).filter(|w| !w.is_empty());
    let mut words = words.peekable();
    let mut names_parent = false;
    while let Some(word) = words.next() {
        if name.is_some_and(|name| name.eq_ignore_ascii_case(word)) {
            return false;
        }
        if PARENTS.contains(&word) {
            names_parent = true;
            // The project's own name, which the resource may share.
            words.next();
        }
    }
    names_parent
}

/// Google's own words if it answered, and otherwise what kept it from answering.
pub(super) fn describe(error: &Error) -> String {
    let text = match (credentials_error(error), error.status(), error.http_status_code()) {
        (Some(cause), ..) => cause.to_string(),
        (_, Some(status), Some(code)) if code != 200 => format!("HTTP {code}: {}", status.message),
        (_, Some(status), _) => format!("{}: {}", status.code.name(), status.message),
        (_, None, Some(code)) => {
            format!("HTTP {code} from something other than the API; check the endpoint and any proxy")
        }
        _ if error.is_timeout() => "no answer in time".to_owned(),
        _ if error.is_deserialization() => format!("the answer is not the API's: {}", root_cause(error)),
        _ => root_cause(error),
    };
    clip(&text, MESSAGE_LIMIT)
}

/// The last error of a chain. The libraries repeat it in each layer above.
pub(super) fn root_cause(error: &(dyn StdError + 'static)) -> String {
    anyhow::Chain::new(error).last().unwrap_or(error).to_string()
}
