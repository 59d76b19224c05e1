//! The time, by Google's clock.

use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};

use crate::engine::lock::lock;

/// A `Date` header is cut to whole seconds, and a server may go on using one for a second more.
const DATE_LAG: SignedDuration = SignedDuration::from_secs(2);

/// No certificate would be valid on a machine that was further off, so the header is what is wrong.
const LARGEST_OFFSET: SignedDuration = SignedDuration::from_hours(365 * 24);

/// The machine's clock, plus an offset that Google's answers keep right. Clones share the offset.
///
/// Operations are dated by Google, so on any other clock a quiet window would come out short or long.
#[derive(Clone)]
pub struct Clock {
    machine: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    /// `None` until Google has answered.
    offset: Arc<Mutex<Option<SignedDuration>>>,
}

/// A moment by the machine's clock, to be dated later, when the offset may be better known.
#[derive(Clone, Copy, Debug)]
pub struct Mark(Timestamp);

impl Mark {
    /// The moment that came so much before.
    pub fn earlier_by(self, length: std::time::Duration) -> Self {
        Self(self.0 - length)
    }
}

impl Clock {
    /// On the machine's own clock.
    #[expect(clippy::disallowed_methods, reason = "this is the one place that reads it")]
    pub fn system() -> Self {
        Self::from_fn(Timestamp::now)
    }

    /// A clock that reads `origin` now, and then runs with Tokio's.
    pub fn starting_at(origin: Timestamp) -> Self {
        let start = tokio::time::Instant::now();
        Self::from_fn(move || origin + start.elapsed())
    }

    /// A clock on a machine that reads whatever `now` gives.
    pub fn from_fn(now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { machine: Arc::new(now), offset: Arc::default() }
    }

    /// The time.
    pub fn now(&self) -> Timestamp {
        self.time_of(self.mark())
    }

    /// Marks this moment.
    pub fn mark(&self) -> Mark {
        Mark((self.machine)())
    }

    /// When a mark was made.
    pub fn time_of(&self, mark: Mark) -> Timestamp {
        mark.0 + lock(&self.offset).unwrap_or_default()
    }

    /// Whether any answer of Google's has been held against it.
    pub fn is_checked(&self) -> bool {
        lock(&self.offset).is_some()
    }

    /// Takes the `Date` of an answer that has just come, to a request that was `sent` then.
    ///
    /// A clock that agrees with it is left alone. Any other is set to the earliest time that it can be.
    pub fn check_against(&self, sent: Mark, date: Timestamp) {
        let (least, most) = (date.duration_since(self.mark().0), date.duration_since(sent.0) + DATE_LAG);
        if least.abs() <= LARGEST_OFFSET {
            let mut offset = lock(&self.offset);
            *offset = Some(offset.unwrap_or_default()).filter(|held| (least..most).contains(held)).or(Some(least));
        }
    }

    /// Returns once this clock has reached `moment`.
    pub async fn sleep_until(&self, moment: Timestamp) {
        // A wall clock can jump, as when a laptop wakes, so look at it again every so often.
        const LONGEST_NAP: std::time::Duration = std::time::Duration::from_secs(30);
        while let left = moment.duration_since(self.now())
            && left.is_positive()
        {
            tokio::time::sleep(left.unsigned_abs().min(LONGEST_NAP)).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_is_moved_only_if_googles_date_rules_it_out() {
        let google = Timestamp::constant(1_800_000_000, 0);
        for (ahead, error) in [(0, 0), (900, 900), (2_000, 0), (90_000, 0), (-1, 0), (-300_000, 0)] {
            let clock = Clock::from_fn(move || google + SignedDuration::from_millis(ahead));
            let sent = clock.mark();
            clock.check_against(sent, google);
            clock.check_against(sent, Timestamp::MAX);
            assert_eq!(clock.time_of(sent).duration_since(google).as_millis(), error, "{ahead} ms ahead");
        }
    }
}
