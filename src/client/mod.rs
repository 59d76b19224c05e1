//! A client of the HTTP API.

mod error;
mod identity;
mod lists;
mod request;
mod server;
mod wait;

pub use self::{error::ClientError, identity::Identity, request::Client, server::Server, wait::WaitSoFar};
