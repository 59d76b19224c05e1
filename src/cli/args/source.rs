//! Where `wait` and `status` get their answers: from a server, or straight from Google.

use anyhow::Result;

use super::{connection::Connection, policy::PolicyArgs};
use crate::{cli::exit::usage, client::Client, policy::Policy};

#[derive(clap::Args)]
pub struct SourceArgs {
    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    policy: PolicyArgs,
}

pub enum Source {
    Server(Box<Client>),
    Google(Box<Policy>),
}

impl SourceArgs {
    pub fn choose(self) -> Result<Source> {
        let Some(client) = self.connection.client()? else { return Ok(Source::Google(self.policy.load()?.into())) };
        // Passing over a longer --quiet in silence would give a ready sooner than was asked for.
        if self.policy.was_typed() {
            return Err(usage("--policy, --quiet and --kubernetes cannot go with --server, whose own policy applies"));
        }
        Ok(Source::Server(client.into()))
    }
}
