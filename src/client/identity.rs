//! Who the client says that it is.

use std::time::Duration;

use secrecy::SecretString;
use tokio::{sync::Mutex, time::Instant};

use super::Server;
use crate::google::{Credentials, CredentialsError};

/// An ID token lasts up to an hour. One that came from a cache may last much less; a refusal then renews it.
const REUSE: Duration = Duration::from_mins(10);

/// What goes in the `Authorization` header.
#[derive(Debug)]
pub enum Identity {
    /// Nothing.
    Anonymous,
    /// The caller's own token, as it is.
    Token(SecretString),
    /// Google ID tokens.
    Google(IdTokens),
}

impl Identity {
    /// A token if there is one. Otherwise Google's ID tokens over https, and over plain http only to this machine and
    /// only where `impersonate` asks for them.
    pub fn choose(
        server: &Server,
        token: Option<SecretString>,
        impersonate: Option<String>,
        credentials: Credentials,
    ) -> Result<Self, &'static str> {
        match (token, &impersonate) {
            (Some(token), _) => Ok(Self::Token(token)),
            (None, None) if !server.is_https() => Ok(Self::Anonymous),
            (None, Some(_)) if !server.is_https() && !server.is_loopback() => {
                Err("Google credentials are never sent over plain http to another machine; give --server an https URL")
            }
            (None, _) => {
                let audience = server.audience();
                Ok(Self::Google(IdTokens { credentials, audience, impersonate, held: Mutex::default() }))
            }
        }
    }

    pub(super) async fn bearer(&self) -> Result<Option<SecretString>, CredentialsError> {
        match self {
            Self::Anonymous => Ok(None),
            Self::Token(token) => Ok(Some(token.clone())),
            Self::Google(tokens) => tokens.get().await.map(Some),
        }
    }

    /// Drops the token that was refused, and says whether the next may be another.
    pub(super) async fn renew(&self) -> bool {
        let Self::Google(tokens) = self else { return false };
        *tokens.held.lock().await = None;
        true
    }
}

/// A supply of ID tokens for one server.
#[derive(Debug)]
pub struct IdTokens {
    credentials: Credentials,
    audience: String,
    impersonate: Option<String>,
    held: Mutex<Option<(Instant, SecretString)>>,
}

impl IdTokens {
    async fn get(&self) -> Result<SecretString, CredentialsError> {
        let mut held = self.held.lock().await;
        if let Some((minted, token)) = &*held
            && minted.elapsed() < REUSE
        {
            return Ok(token.clone());
        }
        let token = self.credentials.id_token(&self.audience, self.impersonate.as_deref()).await?;
        *held = Some((Instant::now(), token.clone()));
        Ok(token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn google_credentials_never_leave_the_machine_in_the_clear() {
        for (server, token, impersonate, expected) in [
            ("https://example.com", None, None, "google"),
            ("https://example.com", None, Some("a@b"), "google"),
            ("https://example.com", Some("t"), Some("a@b"), "token"),
            ("http://example.com", Some("t"), None, "token"),
            ("http://example.com", None, None, "anonymous"),
            ("http://example.com", None, Some("a@b"), "refused"),
            ("http://localhost", None, None, "anonymous"),
            ("http://localhost", None, Some("a@b"), "google"),
        ] {
            let (token, impersonate) = (token.map(SecretString::from), impersonate.map(str::to_owned));
            let chosen = match Identity::choose(&server.parse().unwrap(), token, impersonate, Credentials::fixed("x")) {
                Ok(Identity::Anonymous) => "anonymous",
                Ok(Identity::Token(_)) => "token",
                Ok(Identity::Google(_)) => "google",
                Err(_) => "refused",
            };
            assert_eq!(chosen, expected, "{server}");
        }
    }
}
