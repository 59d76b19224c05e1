//! Flags that several commands share.

pub mod connection;
pub mod exports;
pub mod naming;
pub mod policy;
pub mod settings;
pub mod source;
pub mod trail;
mod typed;
pub mod values;
