//! How a target stands for one wait, in a line.

use jiff::Timestamp;
use tokio::time::Instant;

use crate::{
    cli::output::{Paint, harmless, words},
    model::{Goal, Phase, Status, WaitOptions},
};

pub enum News {
    /// With the moment it came. `None` if the target is not known.
    Status(Option<Box<Status>>, Instant),
    /// What stands between this process and an answer.
    Trouble(String),
}

/// Puts news into words.
pub struct Wording<'a> {
    options: &'a WaitOptions,
    pub paint: Paint,
}

impl News {
    pub fn of(status: Option<Status>) -> Self {
        Self::Status(status.map(Box::new), Instant::now())
    }
}

impl<'a> Wording<'a> {
    /// For stderr.
    pub fn new(options: &'a WaitOptions) -> Self {
        Self { options, paint: Paint::for_stream(&std::io::stderr()) }
    }

    /// Two lines differ without their countdowns only if something has changed.
    pub fn line(&self, news: &News, counts_down: bool) -> String {
        match news {
            News::Trouble(what) => harmless(what),
            News::Status(Some(status), came) => {
                // The server's clock, since ours may be wrong.
                let now = status.state.time.checked_add(came.elapsed()).ok();
                self.describe(status, now.filter(|_| counts_down))
            }
            News::Status(None, _) => self.asked_for(false),
        }
    }

    fn describe(&self, status: &Status, now: Option<Timestamp>) -> String {
        let phase = words::phase(status.state.phase, self.paint);
        let conditions: Vec<_> = status.waiting_for.iter().map(|waiting| words::waiting(waiting, now)).collect();
        match status.state.phase {
            Phase::Stuck => format!("{phase}: {}", harmless(&status.state.summary)),
            Phase::Deleted => self.asked_for(false),
            // A stored ready may be stale, and a line that says "ready" would be believed.
            Phase::Ready if conditions.is_empty() => self.asked_for(true),
            Phase::Ready => format!("waiting for {}", conditions.join("; ")),
            _ if conditions.is_empty() => format!("{phase}: {}", harmless(&status.state.summary)),
            _ => format!("{phase}: waiting for {}", conditions.join("; ")),
        }
    }

    /// What this waiter wants beyond the target's own conditions. A status does not know it.
    fn asked_for(&self, exists: bool) -> String {
        let options = self.options;
        let pools: Vec<_> = options.named_pools().cloned().collect();
        let wants = match (exists, options.goal) {
            (true, Goal::Deleted) => vec!["it to be deleted".to_owned()],
            (false, goal) if goal != Goal::Deleted && options.allow_missing => vec!["it to be created".to_owned()],
            (false, _) => Vec::new(),
            (true, _) => [
                options.operation.as_ref().map(|id| format!("operation {id}")),
                (!pools.is_empty()).then(|| format!("node pools {}", pools.join(", "))),
                options.min_version.as_ref().map(|version| format!("version {version} or later")),
                options.at_version.as_ref().map(|version| format!("version {version}")),
            ]
            .into_iter()
            .flatten()
            .collect(),
        };
        harmless(format!("waiting for {}", if wants.is_empty() { "a fresh look".to_owned() } else { wants.join("; ") }))
    }
}
