//! What must not cost more as the fleet, a backlog or a crowd grows. The work is counted, and never timed.

mod backlog;
pub mod rig;
mod stockout;
mod sweep;
mod waiters;
