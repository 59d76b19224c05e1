//! Which routes a service has, and who may call them. On Cloud Run, IAM has checked the caller already.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use subtle::ConstantTimeEq;

use super::refusal::Refusal;

/// Deployed as two services, so that whoever may wait cannot forge the trail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Role {
    /// Every route
    #[default]
    All,
    /// Only the routes for Eventarc, Cloud Tasks and Cloud Scheduler
    Ingest,
    /// Only the page and the routes under /v1
    Api,
}

/// What a router offers, and to whom.
#[derive(Clone, Debug, Default)]
pub struct Access {
    /// Which routes.
    pub role: Role,
    /// If set, every route but `/health` and the page's own files needs it as a bearer token.
    pub token: Option<SecretString>,
    /// Who may mute.
    pub muters: Muters,
}

pub(super) async fn require_token(State(access): State<Access>, request: Request, next: Next) -> Response {
    let Some(expected) = access.token else { return next.run(request).await };
    let given = request.headers().get(header::AUTHORIZATION).and_then(bearer);
    if given.is_some_and(|token| token.as_bytes().ct_eq(expected.expose_secret().as_bytes()).into()) {
        return next.run(request).await;
    }
    let refusal = Refusal::new(StatusCode::UNAUTHORIZED, "send the server's --token as `Authorization: Bearer …`");
    ([(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))], refusal).into_response()
}

/// Who may mute and unmute.
#[derive(Clone, Debug, Default)]
pub enum Muters {
    /// Whoever may call the server at all. Nothing says who that is.
    #[default]
    AnyCaller,
    /// These addresses, by the ID token that Cloud Run has checked. Nowhere else can that token be trusted.
    OnCloudRun(Vec<String>),
}

impl Muters {
    /// Lets a muter pass, and gives the address that Cloud Run vouches for.
    pub(super) fn admit(&self, headers: &HeaderMap) -> Result<Option<String>, Refusal> {
        let Self::OnCloudRun(muters) = self else { return Ok(None) };
        let refuse = |why: String| Err(Refusal::new(StatusCode::FORBIDDEN, why));
        match checked_caller(headers) {
            Some(email) if muters.iter().any(|muter| muter.eq_ignore_ascii_case(&email)) => Ok(Some(email)),
            Some(email) => refuse(format!("{email} is not among the server's --muters")),
            None => refuse("only --muters may mute, and the request has no ID token with an email".to_owned()),
        }
    }
}

/// Given both headers, Cloud Run checks only the first, and passes it on without its signature. The other may be forged.
fn checked_caller(headers: &HeaderMap) -> Option<String> {
    let name = ["x-serverless-authorization", "authorization"].into_iter().find(|name| headers.contains_key(*name))?;
    let [value] = headers.get_all(name).iter().collect::<Vec<_>>()[..] else { return None };
    let token = bearer(value).filter(|token| !token.contains([',', ' ']))?;
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let claims: Value = serde_json::from_slice(&claims).ok()?;
    claims["email"].as_str().filter(|_| claims["email_verified"] != false).map(str::to_owned)
}

fn bearer(header: &HeaderValue) -> Option<&str> {
    let (scheme, token) = header.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
