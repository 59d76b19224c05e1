//! What a receiver's answer means. Its URL is a secret, and its body may repeat one, so neither is quoted.

use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::{Response, StatusCode, header::RETRY_AFTER};
use secrecy::ExposeSecret;

use super::address::Address;
use crate::{
    engine::{Clock, Undelivered},
    rules::Setback,
};

/// A longer `Retry-After` is cut to this, so that one wrong header cannot silence a receiver for days.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(1);

pub(super) fn for_now(why: impl ToString) -> Undelivered {
    Undelivered::ForNow(Setback::new(why.to_string()))
}

/// There is no `receiver` for the callback of a stored wait.
pub(super) async fn read(
    answer: reqwest::Result<Response>,
    receiver: Option<&Address>,
    clock: &Clock,
) -> Result<(), Undelivered> {
    let mut response = answer.map_err(|error| for_now(no_answer(&error)))?;
    let status = response.status();
    if status.is_success() {
        return Ok(());
    }
    let header = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
    let not_before = header.and_then(|text| retry_after(text, clock.now()));
    let body = response.chunk().await.ok().flatten().unwrap_or_default();
    let body = String::from_utf8_lossy(body.trim_ascii());
    let is_word =
        |text: &str| (1..=64).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
    // PagerDuty answers a wrong key as it does a wrong event.
    let is_wrong_key =
        matches!(receiver, Some(Address::PagerDuty { .. })) && body.to_ascii_lowercase().contains("routing");
    let why = match receiver {
        _ if status.is_redirection() => format!("it answered {status}, and redirects are not followed"),
        _ if is_wrong_key => format!("it answered {status}: the integration key is wrong"),
        // Slack names what is wrong in one word, such as `channel_is_archived`.
        Some(Address::Slack { url }) if is_word(&body) && !url.expose_secret().contains(&*body) => {
            format!("it answered {status}: {body}")
        }
        _ => format!("it answered {status}"),
    };
    let is_final = match receiver {
        None => matches!(status, StatusCode::NOT_FOUND | StatusCode::GONE),
        // These are about the message. Any other, such as that of a revoked webhook, can be mended.
        Some(_) => {
            !is_wrong_key
                && matches!(
                    status,
                    StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY
                )
        }
    };
    Err(if is_final { Undelivered::ForGood(why) } else { Undelivered::ForNow(Setback { why, not_before }) })
}

fn no_answer(error: &reqwest::Error) -> &'static str {
    if error.is_connect() {
        "no connection could be made: check its name, port and certificate"
    } else {
        "the connection broke before it answered"
    }
}

/// The header holds seconds or a date.
fn retry_after(text: &str, now: Timestamp) -> Option<Timestamp> {
    let seconds = text.trim().parse::<u32>().map(|seconds| SignedDuration::from_secs(seconds.into()));
    let pause = seconds.or_else(|_| DateTimeParser::new().parse_timestamp(text).map(|date| date.duration_since(now)));
    Some(now + pause.ok()?.clamp(SignedDuration::ZERO, LONGEST_PAUSE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_seconds_or_a_date_and_at_most_an_hour() {
        let now = "2026-03-01T10:00:00Z".parse().unwrap();
        let pause = |text| retry_after(text, now).map(|at| at.duration_since(now).as_secs());
        let headers = ["30", "Sun, 01 Mar 2026 10:02:00 GMT", "Sun, 01 Mar 2026 09:00:00 GMT", "86400", "soon", "-1"];
        assert_eq!(headers.map(pause), [Some(30), Some(120), Some(0), Some(3_600), None, None]);
    }
}
