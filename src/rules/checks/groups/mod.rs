//! The checks of a managed instance group, standalone or a node pool's.

mod common;
pub mod convergence;
pub mod creating_vms;
pub mod health;
