//! allclear tells a pipeline when a GKE cluster or a managed instance group has really settled, and tells an operator
//! when it will not.
//!
//! Its interface is the `allclear` command, the HTTP API and the notices. The library offers only [`main`].

#[doc(hidden)]
pub mod api;
mod app;
mod cli;
mod client;
#[doc(hidden)]
pub mod engine;
mod environment;
#[doc(hidden)]
pub mod google;
#[doc(hidden)]
pub mod http;
#[doc(hidden)]
pub mod intake;
#[doc(hidden)]
pub mod local;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod notify;
#[doc(hidden)]
pub mod policy;
#[doc(hidden)]
pub mod replay;
#[doc(hidden)]
pub mod rules;
mod telemetry;
mod text_file;

pub use cli::main;

/// For this project's own tests and benchmarks. Nothing here is covered by any promise of compatibility.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        api, cli::exit::exit_code, engine, google, http, intake, local, model, notify, policy, replay, rules,
    };
}
