//! The flags that name a server, and say who is calling it.

use anyhow::Result;
use secrecy::SecretString;

use super::typed::Typed;
use crate::{
    cli::exit::usage,
    client::{Client, Identity, Server},
    environment::not_blank,
    google::Credentials,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct Connection {
    #[command(flatten)]
    typed: Typed,

    /// The URL of allclear's API
    #[arg(long, env = "ALLCLEAR_SERVER", value_name = "URL")]
    server: Option<Server>,

    /// A bearer token to send as it is: the server's own --token, or an ID token
    #[arg(long, env = "ALLCLEAR_TOKEN", value_name = "SECRET", hide_env_values = true)]
    token: Option<String>,

    /// Get ID tokens as this service account; federated credentials have none of their own
    #[arg(long, env = "ALLCLEAR_IMPERSONATE_SERVICE_ACCOUNT", value_name = "EMAIL")]
    impersonate_service_account: Option<String>,
}

impl Connection {
    /// Whether any of them was given on the command line, and not just left in the environment.
    pub fn was_typed(&self) -> bool {
        ["server", "token", "impersonate_service_account"].iter().any(|field| self.typed.has(field))
    }

    /// `None` if no server was named.
    pub fn client(self) -> Result<Option<Client>> {
        let (token, account) = (self.token.and_then(not_blank), self.impersonate_service_account.and_then(not_blank));
        let Some(server) = self.server else {
            if token.is_some() && self.typed.has("token") || account.is_some() {
                return Err(usage(
                    "--token and --impersonate-service-account are for calling a --server. To choose the credentials \
                     for Google's API, set GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_OAUTH_ACCESS_TOKEN",
                ));
            }
            return Ok(None);
        };
        if token.as_ref().is_some_and(|token| !token.bytes().all(|b| (b' '..=b'~').contains(&b))) {
            return Err(usage("--token must be one line of ASCII"));
        }
        let identity = Identity::choose(&server, token.map(SecretString::from), account, Credentials::from_env());
        Ok(Some(Client::new(server, identity.map_err(usage)?)?))
    }

    /// For what only a server has; `what` names it.
    pub fn required_client(self, what: &str) -> Result<Client> {
        self.client()?.ok_or_else(|| usage(format!("only a server keeps {what}: pass --server or set ALLCLEAR_SERVER")))
    }
}
