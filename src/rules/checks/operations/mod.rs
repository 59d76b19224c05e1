//! The checks of a target's operations.

pub mod auto_provisioning;
pub mod failed;
pub mod never_settles;
pub mod open_or_overdue;
