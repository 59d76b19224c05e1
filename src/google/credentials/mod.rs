//! Tokens for Google's APIs and for Cloud Run.

mod error;
mod file;
mod id_token;
mod source;

use std::{
    fmt,
    sync::{Arc, LazyLock, OnceLock},
};

use google_cloud_auth::credentials::{self as library, CacheableResource, CredentialsProvider, EntityTag};
use http::{Extensions, HeaderMap, HeaderValue, header::AUTHORIZATION};
use secrecy::SecretString;
use tokio::{sync::Mutex, time::Instant};

pub use self::error::CredentialsError;
use self::source::{AccessToken, Source};
use crate::environment::variable;

const LOG_IN: &str = "Run `gcloud auth login`, or set GOOGLE_APPLICATION_CREDENTIALS to a key or federation file.";

/// Whoever this process is to Google. It contacts nothing until a token is needed, and clones share their tokens.
#[derive(Clone)]
pub struct Credentials(Arc<Shared>);

struct Shared {
    /// Set once, so that an outage never turns this process into somebody else.
    source: OnceLock<Source>,
    quota_project: Option<HeaderValue>,
    /// The latest fetch, and when it ended. Locked meanwhile, so that a burst of requests costs one fetch.
    latest: Mutex<Option<(Instant, Result<AccessToken, CredentialsError>)>>,
}

impl Credentials {
    /// The credentials that are at hand, as `docs/installing.md` sets out. All callers share one search and one token.
    pub fn from_env() -> Self {
        static AT_HAND: LazyLock<Credentials> = LazyLock::new(|| {
            Credentials::new(Source::from_env(), variable("GOOGLE_CLOUD_QUOTA_PROJECT").and_then(|id| id.parse().ok()))
        });
        AT_HAND.clone()
    }

    /// One access token, used as it is.
    pub fn fixed(token: impl Into<String>) -> Self {
        Self::fixed_with_quota_project(token, None)
    }

    /// The same, with the project that pays for quota.
    pub fn fixed_with_quota_project(token: impl Into<String>, project: Option<&str>) -> Self {
        Self::new(Some(Source::Token(token.into().into())), project.and_then(|id| id.parse().ok()))
    }

    fn new(source: Option<Source>, quota_project: Option<HeaderValue>) -> Self {
        let source = source.map(OnceLock::from).unwrap_or_default();
        Self(Arc::new(Shared { source, quota_project, latest: Mutex::default() }))
    }

    /// An OAuth access token. Tokens are cached here, so ask again for each request.
    pub async fn access_token(&self) -> Result<SecretString, CredentialsError> {
        let headers = self.headers().await?;
        let token = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        Ok(token.ok_or_else(|| CredentialsError::transient("Google gave no token"))?.1.into())
    }

    /// A new ID token for `audience`: these credentials' own, or that of the service account `impersonate`.
    /// It lasts up to an hour, and is not cached here.
    pub async fn id_token(&self, audience: &str, impersonate: Option<&str>) -> Result<SecretString, CredentialsError> {
        let token = match impersonate.filter(|account| !self.0.source.get().is_some_and(|own| own.acts_as(account))) {
            Some(account) => id_token::by_impersonation(account, audience, self.headers().await?).await,
            None => self.fetch(|source| id_token::of(source, audience)).await,
        };
        token.map(SecretString::from)
    }

    /// The headers that authorise a request: the token, and any project that pays for quota.
    pub(super) async fn headers(&self) -> Result<HeaderMap, CredentialsError> {
        let asked = Instant::now();
        let mut latest = self.0.latest.lock().await;
        let cached = match &*latest {
            Some((_, Ok(token))) => token.headers(),
            Some((failed, Err(error))) if *failed > asked => return Err(error.clone()),
            _ => None,
        };
        let mut headers = match cached {
            Some(headers) => headers,
            None => {
                let fetched = self.fetch(Source::access_token).await;
                let headers = fetched.as_ref().map(|(_, headers)| headers.clone()).map_err(Clone::clone);
                *latest = Some((Instant::now(), fetched.map(|(token, _)| token)));
                headers?
            }
        };
        if let Some(project) = &self.0.quota_project {
            headers.insert("x-goog-user-project", project.clone());
        }
        Ok(headers)
    }

    /// Asks the source for a token. Until there is a source, asks the metadata server and then gcloud.
    async fn fetch<T, F>(&self, token_from: impl Fn(Source) -> F) -> Result<T, CredentialsError>
    where
        F: Future<Output = Result<T, CredentialsError>>,
    {
        if let Some(source) = self.0.source.get() {
            return source.attempt(token_from(source.clone())).await.map_err(|error| source.explain(error));
        }
        let mut why_not = Vec::new();
        for source in [Source::Metadata, Source::Gcloud] {
            match source.attempt(token_from(source.clone())).await {
                Ok(token) => {
                    self.0.source.get_or_init(|| source);
                    return Ok(token);
                }
                Err(error) if source.is_absent(&error) => why_not.push(format!("{source}: {error}")),
                Err(error) => return Err(source.explain(error)),
            }
        }
        Err(CredentialsError::denied(format!("no Google credentials were found. {LOG_IN} ({})", why_not.join("; "))))
    }

    /// Drops the cached token after a 401. It may have been revoked, or have expired while the machine slept.
    pub(super) fn forget_token(&self) {
        // If the lock is held, a token is being fetched or used, and another 401 will follow if it is the same one.
        if let Ok(mut latest) = self.0.latest.try_lock() {
            *latest = None;
        }
    }

    /// What to do if Google refuses these credentials.
    pub(super) fn remedy(&self) -> &'static str {
        self.0.source.get().map_or(LOG_IN, Source::remedy)
    }

    /// These credentials as Google's client crates take them.
    pub(super) fn for_clients(&self) -> library::Credentials {
        ForClients(self.clone()).into()
    }
}

/// Says where they come from, and nothing secret.
impl fmt::Display for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.source.get() {
            Some(source) => source.fmt(f),
            None => f.write_str("the metadata server or gcloud"),
        }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Credentials({self})")
    }
}

#[derive(Debug)]
struct ForClients(Credentials);

impl CredentialsProvider for ForClients {
    async fn headers(
        &self,
        _: Extensions,
    ) -> Result<CacheableResource<HeaderMap>, google_cloud_auth::errors::CredentialsError> {
        match self.0.headers().await {
            Ok(data) => Ok(CacheableResource::New { entity_tag: EntityTag::new(), data }),
            Err(error) => Err(google_cloud_auth::errors::CredentialsError::from_source(!error.denied, error)),
        }
    }

    async fn universe_domain(&self) -> Option<String> {
        None
    }
}
