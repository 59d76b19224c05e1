//! The windows and deadlines that apply to each target, and the file that sets them.

mod file;
mod overrides;
mod receivers;
mod values;

pub use file::{OPERATION_TYPES, PolicyError};
pub use receivers::{Channel, Receiver};
pub use values::{Deadlines, KubernetesMode, Policy, TargetPolicy};
