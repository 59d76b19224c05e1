//! Where a wait shows its progress: redrawn in place if stderr is a terminal, and elsewhere as a line for each change.

use std::{
    convert::Infallible,
    io::{self, Write},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::{Instant, sleep};

use crate::cli::output::{is_screen, words};

/// A wait that is answered sooner than this shows no progress at all.
const SHORTEST_POLL: Duration = Duration::from_millis(250);
const LONGEST_POLL: Duration = Duration::from_secs(5);
const FRAME: Duration = Duration::from_millis(120);

/// How long to leave it before asking for news again: longer as the wait grows long.
pub fn poll_pause(began: Instant) -> Duration {
    (began.elapsed() / 10).clamp(SHORTEST_POLL, LONGEST_POLL)
}

pub struct Screen {
    began: Instant,
    /// `None` unless stderr is a terminal. It clears itself when it is dropped.
    live: Option<ProgressBar>,
}

impl Screen {
    /// `template` is indicatif's.
    pub fn new(template: &str, began: Instant) -> Self {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        Self { began, live: is_screen(&io::stderr()).then(|| ProgressBar::new_spinner().with_style(style)) }
    }

    /// With the time so far before it.
    pub fn stamped(&self, text: &str) -> String {
        format!("[{}] {text}", words::elapsed(self.began))
    }

    /// Tells of a change, unless this is a terminal.
    pub fn log(&self, change: &str) {
        if self.live.is_none() {
            let _ = writeln!(io::stderr(), "{}", self.stamped(change));
        }
    }

    /// Keeps drawing `frame`, if this is a terminal.
    pub async fn animate(&self, frame: impl Fn() -> String) -> Infallible {
        let Some(live) = &self.live else { return std::future::pending().await };
        loop {
            sleep(FRAME).await;
            live.set_message(frame());
            live.tick();
        }
    }
}
