//! The HTTP interface: routes that take events in, and routes that say where targets stand.

mod access;
mod body;
mod connections;
mod extract;
mod ingest;
mod mute;
pub mod openapi;
mod read;
mod refusal;
mod router;
mod status_page;
mod stored_waits;
mod wait;

pub use access::{Access, Muters, Role};
pub use connections::serve;
pub use router::{closable_router, router};
