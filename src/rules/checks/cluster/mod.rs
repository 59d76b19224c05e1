//! The checks of a cluster, its node pools and what runs inside it.

pub mod kubernetes;
pub mod pool_count;
pub mod statuses;
