//! What an answer says apart from its body.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::StatusCode;

use crate::{model::Verdict, rules::WaitMemory};

/// On every answer of ours, so that a client can tell them from those of Cloud Run or a proxy.
pub const VERSION_HEADER: &str = "x-allclear";

/// Carries a wait's memory to the client and back. It is a header so that an older server passes over it.
pub const WAIT_HEADER: &str = "x-allclear-wait";

/// Beside [`NEW_WAIT`]: how many seconds ago the wait began, if earlier requests have brought no answer.
pub const WAIT_AGE_HEADER: &str = "x-allclear-wait-age";

/// What a client sends in [`WAIT_HEADER`] before it has been handed anything.
pub const NEW_WAIT: &str = "new";

/// The detail of the one 404 that is not about a target or a payload.
pub const NO_SUCH_ROUTE: &str = "there is no such route in this service's --role";

/// The verdicts that have a code of their own.
pub const VERDICTS: [Verdict; 6] =
    [Verdict::Done, Verdict::NotFound, Verdict::TimedOut, Verdict::Stuck, Verdict::Deleted, Verdict::CannotTell];

/// The code that a wait answers with, and what it means.
pub fn answer_to(verdict: Verdict) -> (StatusCode, &'static str) {
    match verdict {
        Verdict::Done => (StatusCode::OK, "Done: it has reached the goal."),
        Verdict::NotFound => (StatusCode::NOT_FOUND, "There is no such target, or no such operation on it."),
        Verdict::TimedOut => (StatusCode::REQUEST_TIMEOUT, "Time ran out. Ask again to wait longer."),
        // It is the server's credentials that Google refuses, not the caller's.
        Verdict::Stuck | Verdict::Denied => (StatusCode::CONFLICT, "It is stuck."),
        Verdict::Deleted => (StatusCode::GONE, "It has been deleted."),
        Verdict::CannotTell => {
            (StatusCode::UNPROCESSABLE_ENTITY, "The server does not track it, or may not read the operation.")
        }
    }
}

/// The verdict that a code stands for, if its body is a status.
pub fn verdict_of(code: StatusCode) -> Option<Verdict> {
    VERDICTS.into_iter().find(|verdict| answer_to(*verdict).0 == code)
}

/// A wait's memory as [`WAIT_HEADER`] holds it. It is no secret, and can mislead only the wait of whoever sends it.
pub fn encode_memory(memory: &WaitMemory) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(memory).to_string())
}

/// `None` if it is not what [`encode_memory`] gave.
pub fn decode_memory(header: &[u8]) -> Option<WaitMemory> {
    match header {
        _ if header == NEW_WAIT.as_bytes() => Some(WaitMemory::default()),
        _ if header.len() > 1_024 => None,
        _ => serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(header).ok()?).ok(),
    }
}
