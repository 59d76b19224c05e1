//! Exit codes, and the errors that have one of their own.

use std::fmt::Display;

use crate::model::Verdict;

const DONE: u8 = 0;
const ERROR: u8 = 1;
const USAGE: u8 = 2;
const STUCK: u8 = 3;
const TIMED_OUT: u8 = 4;
/// Deleted, or not found.
pub const ABSENT: u8 = 5;
/// What a shell reports for SIGINT.
pub const INTERRUPTED: u8 = 130;

/// What `wait` exits with.
pub fn exit_code(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Done => DONE,
        Verdict::Denied | Verdict::CannotTell => ERROR,
        Verdict::Stuck => STUCK,
        Verdict::TimedOut => TIMED_OUT,
        Verdict::Deleted | Verdict::NotFound => ABSENT,
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{1}")]
struct Failure(u8, String);

/// A mistake in the command line that its parser cannot see.
pub fn usage(message: impl Display) -> anyhow::Error {
    Failure(USAGE, message.to_string()).into()
}

/// No target has a bare name, or matches a selector.
pub fn not_found(message: String) -> anyhow::Error {
    Failure(ABSENT, message).into()
}

/// What a command exits with if it fails so.
pub fn code_of(error: &anyhow::Error) -> u8 {
    error.downcast_ref().map_or(ERROR, |Failure(code, _)| *code)
}
