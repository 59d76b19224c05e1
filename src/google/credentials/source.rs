//! Where tokens come from, and access tokens from each such place.

use std::{fmt, path::PathBuf, process::Stdio, time::Duration};

use futures::FutureExt;
use gcp_auth::{MetadataServiceAccount, TokenProvider};
use google_cloud_auth::credentials::{self as library, CacheableResource};
use http::{Extensions, HeaderMap, HeaderValue, header::AUTHORIZATION};
use secrecy::{ExposeSecret, SecretString};
use tokio::{process::Command, time::Instant};

use super::error::{CredentialsError, within};
use crate::environment::{is_on_cloud_run, variable};

/// With the second, Kubernetes knows the account by its name and not by a number.
pub(super) const SCOPES: [&str; 2] =
    ["https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"];

pub(super) const NAMED_FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

/// gcloud and the metadata server give a token from their own cache for as long as that has five minutes left.
const REUSE: Duration = Duration::from_mins(4);

/// `File` and `Metadata` are both Application Default Credentials, between which the library chooses by itself.
#[derive(Clone)]
pub(super) enum Source {
    Token(SecretString),
    File(PathBuf),
    Metadata,
    Gcloud,
}

impl Source {
    /// None if only asking can tell.
    pub(super) fn from_env() -> Option<Self> {
        let (home, folder) = if cfg!(windows) { ("APPDATA", "gcloud") } else { ("HOME", ".config/gcloud") };
        let moved = variable("CLOUDSDK_CONFIG").map(PathBuf::from);
        let folder = moved.or_else(|| Some(PathBuf::from(variable(home)?).join(folder)));
        let login = || Some(folder?.join("application_default_credentials.json"));
        None.or_else(|| variable("GOOGLE_OAUTH_ACCESS_TOKEN").map(|token| Self::Token(token.into())))
            .or_else(|| variable(NAMED_FILE).map(|path| Self::File(path.into())))
            .or_else(|| login().filter(|path| path.exists()).map(Self::File))
            // On Cloud Run, a metadata server that is silent is an outage.
            .or_else(|| variable("K_SERVICE").or_else(|| variable("CLOUD_RUN_JOB")).map(|_| Self::Metadata))
    }

    pub(super) async fn access_token(self) -> Result<(AccessToken, HeaderMap), CredentialsError> {
        let token = match self {
            Self::Token(token) => token.expose_secret().to_owned(),
            Self::Gcloud => gcloud_auth("print-access-token").await?,
            // gcp_auth starts no background task, which suits a service that has CPU only during a request.
            Self::Metadata if is_on_cloud_run() && variable("GCE_METADATA_HOST").is_none() => {
                let token = async { MetadataServiceAccount::new().await?.token(&SCOPES).await };
                token.await.map_err(|error| CredentialsError::transient(error.to_string()))?.as_str().to_owned()
            }
            Self::File(_) | Self::Metadata => {
                let credentials = if self.eludes_the_library() {
                    self.credentials()?
                } else {
                    library::Builder::default().with_scopes(SCOPES).build()?
                };
                let headers = headers_of(&credentials).await?;
                return Ok((AccessToken::Renewing(credentials), headers));
            }
        };
        let mut value = HeaderValue::from_str(&format!("Bearer {token}"))
            .ok()
            .filter(|_| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()))
            .ok_or_else(|| CredentialsError::denied("the token is empty, or holds a character that no token has"))?;
        value.set_sensitive(true);
        let headers = HeaderMap::from_iter([(AUTHORIZATION, value)]);
        Ok((AccessToken::Until(Instant::now() + REUSE, headers.clone()), headers))
    }

    /// Bounds a fetch from here, since the library limits neither time nor the size of a file.
    pub(super) async fn attempt<T>(
        &self,
        fetch: impl Future<Output = Result<T, CredentialsError>>,
    ) -> Result<T, CredentialsError> {
        let seconds = match self {
            // The library's error would repeat a key that was pasted in place of its path.
            Self::File(path) => match path.metadata() {
                Ok(file) if file.len() <= 1 << 20 => 4,
                Ok(_) => return Err(CredentialsError::denied("the file is over 1 MiB")),
                Err(error) => return Err(CredentialsError::denied(format!("the file cannot be read: {error}"))),
            },
            Self::Token(_) | Self::Metadata => 3,
            Self::Gcloud => 10,
        };
        within(seconds, fetch).await
    }

    /// Whether a first failure means that this source is not on offer here, rather than down.
    pub(super) fn is_absent(&self, error: &CredentialsError) -> bool {
        error.denied || matches!(self, Self::Metadata) && !error.was_answered
    }

    pub(super) fn remedy(&self) -> &'static str {
        match self {
            Self::Token(_) => "Put a fresh token in GOOGLE_OAUTH_ACCESS_TOKEN, or unset it.",
            Self::File(path) if path.ends_with("application_default_credentials.json") => {
                "Log in again with `gcloud auth application-default login`."
            }
            Self::File(_) => "Set GOOGLE_APPLICATION_CREDENTIALS to the path of a valid key, login or federation file.",
            Self::Metadata => "Attach an enabled service account with the cloud-platform scope to this workload.",
            Self::Gcloud => "Log in again with `gcloud auth login`.",
        }
    }

    pub(super) fn explain(&self, error: CredentialsError) -> CredentialsError {
        error.explained(&format!("cannot get a token with the credentials from {self}"), self.remedy())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Token(_) => f.write_str("GOOGLE_OAUTH_ACCESS_TOKEN"),
            Self::File(path) => match path.to_string_lossy() {
                text if text.len() > 255 || text.contains('"') => {
                    f.write_str("GOOGLE_APPLICATION_CREDENTIALS, which holds a file's contents and not its path")
                }
                text => f.write_str(&text),
            },
            Self::Metadata => f.write_str("the metadata server"),
            Self::Gcloud => f.write_str("gcloud"),
        }
    }
}

pub(super) enum AccessToken {
    Renewing(library::Credentials),
    Until(Instant, HeaderMap),
}

impl AccessToken {
    /// None once it has run out. The library renews in the background, where Cloud Run gives it no CPU, and never
    /// recovers from a refusal. So its renewal is not waited for: the request that needs a token fetches a new one.
    pub(super) fn headers(&self) -> Option<HeaderMap> {
        match self {
            Self::Renewing(credentials) => headers_of(credentials).now_or_never()?.ok(),
            Self::Until(end, headers) => (Instant::now() < *end).then(|| headers.clone()),
        }
    }
}

pub(super) async fn headers_of(credentials: &library::Credentials) -> Result<HeaderMap, CredentialsError> {
    match credentials.headers(Extensions::new()).await? {
        CacheableResource::New { data, .. } => Ok(data),
        CacheableResource::NotModified => Err(CredentialsError::transient("no token was given")),
    }
}

/// What `gcloud auth COMMAND` prints. It has no terminal to ask for a password on.
pub(super) async fn gcloud_auth(command: &str) -> Result<String, CredentialsError> {
    let mut gcloud = Command::new(if cfg!(windows) { "gcloud.cmd" } else { "gcloud" });
    let output = gcloud.args(["auth", command, "--quiet"]).stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.map_err(|error| CredentialsError::denied(format!("it cannot be run: {error}")))?;
    if !output.status.success() {
        return Err(CredentialsError::from_gcloud(&String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
