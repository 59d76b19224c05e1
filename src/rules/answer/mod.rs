//! Whether one wait is over. This is the only judge of that, with a server or without.

mod evidence;
mod existence;
mod explanation;
mod failures;
mod goal;
mod obstacle;
mod pools;
mod repairs;
mod state;
mod verdict;
mod versions;

pub use self::{
    explanation::explain,
    state::{WaitMemory, WaitState},
    verdict::answer,
};
