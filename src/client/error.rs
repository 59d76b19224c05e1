//! Why a request brought no answer about a target, and what to do about it.

use reqwest::StatusCode;

use super::{Identity, Server};
use crate::google::CredentialsError;

/// A request that failed.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// There is no ID token to send.
    #[error("{0} If the server has a token of its own, pass --token instead.")]
    Credentials(CredentialsError),
    /// No whole answer came.
    #[error("cannot reach {server}: {why}")]
    Unreachable { server: String, why: String },
    /// Cloud Run or another proxy answered in allclear's place. Such an answer is never about the target.
    #[error("{server} answered {status} before the request reached allclear. {advice}")]
    Proxy { server: String, status: StatusCode, advice: &'static str },
    /// allclear itself answered with an error.
    #[error("{server} answered {status}: {detail}")]
    Api { server: String, status: StatusCode, detail: String },
    /// The server does not track the target, and so cannot say whether it exists.
    #[error("{0}")]
    Untracked(String),
    /// A list does not advance.
    #[error("{server} gave the same page twice; is a cache in front of it?")]
    Repeats { server: String },
    /// allclear's answer is not one that this release knows.
    #[error("cannot read the answer of {server}, which runs allclear {version}; use a client of that release: {why}")]
    Unreadable { server: String, version: String, why: String },
}

impl ClientError {
    /// Whether trying again could help.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Credentials(error) => !error.denied,
            Self::Unreachable { .. } => true,
            Self::Proxy { status, .. } | Self::Api { status, .. } => {
                matches!(status.as_u16(), 408 | 429 | 500 | 502..=504 | 520..=524)
            }
            Self::Untracked(_) | Self::Repeats { .. } | Self::Unreadable { .. } => false,
        }
    }

    pub(super) fn unreachable(server: &Server, error: &reqwest::Error) -> Self {
        let root = anyhow::Chain::new(error).next_back().map(ToString::to_string).unwrap_or_default();
        let why = if error.is_timeout() { "no answer in time".to_owned() } else { root };
        Self::Unreachable { server: server.to_string(), why }
    }

    pub(super) fn proxy(server: &Server, status: StatusCode, identity: &Identity) -> Self {
        let advice = match (status.as_u16(), identity) {
            (401 | 403, Identity::Anonymous) => "It wants credentials: use its https URL, or pass --token.",
            (401, Identity::Token(_)) => "The --token has expired, or is not an ID token for this URL.",
            (401, Identity::Google(_)) => "It refused the ID token: use the service's own URL, or pass --token.",
            (403, _) => {
                "The caller needs roles/run.invoker on the service: add it to api_callers, \
                 or pass --impersonate-service-account with an account that has it."
            }
            (404, _) => "Check the URL, and whether the service admits only internal callers.",
            (300..=399, _) => "Redirects are not followed: give the final URL.",
            (408 | 504, _) => "The request outlasted the proxy's time limit.",
            (429 | 500.., _) => "The service is starting, overloaded or down.",
            _ => "Check that the URL is that of allclear's API.",
        };
        Self::Proxy { server: server.to_string(), status, advice }
    }
}
