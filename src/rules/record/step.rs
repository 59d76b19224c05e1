//! The one way in which a record changes.

use jiff::{SignedDuration, Timestamp};

use super::Record;
use crate::{
    model::{Notice, Phase, Trail, earliest},
    rules::{
        announcements::{announcements, mute_announcement},
        assess::assess,
        outbox::StoredWait,
        update::{Context, Input, close_the_past, update},
        wakeups::{prompted_read, wakeups},
    },
};

/// Longer than nearly any read. If the instance dies meanwhile, the read is made again after this long.
const SLOW_READ_LEASE: SignedDuration = SignedDuration::from_mins(2);

/// What must be committed together with the record and its trail.
#[derive(Debug, Default)]
pub struct Effects {
    /// The notices that are now due.
    pub notices: Vec<Notice>,
    /// The stored waits that are new, or have changed.
    pub waits: Vec<StoredWait>,
}

/// Applies one input to a record and its trail.
///
/// Afterwards [`Record::timer`] is the wake-up that must exist. An input that was seen before changes nothing.
pub fn step(record: &mut Record, input: Input, trail: &mut Trail, cx: &Context<'_>) -> Effects {
    let mut effects = Effects::default();
    match input {
        Input::Published { through } => {
            record.published_through = record.published_through.max(through);
            record.republish_at = record.republish_at.filter(|_| record.has_unsent());
        }
        Input::PublishFailed => {
            record.republish_at = record.republish_at.filter(|at| *at > cx.now).or(Some(cx.now + cx.policy.recheck));
        }
        Input::Outbox(input) => effects.waits = record.outbox.update(*input, record.said.sequence, cx.policy, cx.now),
        // A check that is due may have begun already, and then it cannot answer another prompt. Any other will.
        Input::Prompt | Input::Discover
            if record.facts.reads.prompted.is_some() && record.next_check >= Some(cx.now) =>
        {
            return effects;
        }
        news => {
            spend_timer(record, &news, cx.now);
            effects.notices = take_news(record, news, trail, cx);
        }
    }
    record.timer.cover(next_wake(record, cx));
    effects
}

fn spend_timer(record: &mut Record, input: &Input, now: Timestamp) {
    match *input {
        Input::Timer { generation } => {
            record.timer.spend(generation);
            record.republish_at.take_if(|at| *at <= now);
        }
        Input::SlowRead { generation } if record.timer().is_some_and(|timer| timer.generation == generation) => {
            record.timer.spend(generation);
            record.next_check = record.next_check.map(|_| now + SLOW_READ_LEASE);
        }
        Input::Untracked { generation } => {
            record.timer.spend(generation);
            (record.next_check, record.republish_at) = (None, None);
        }
        _ => {}
    }
}

/// Updates the facts, and gives the notices that follow.
fn take_news(record: &mut Record, news: Input, trail: &mut Trail, cx: &Context<'_>) -> Vec<Notice> {
    let prompted = record.facts.reads.prompted;
    let needs_assessing = update(&mut record.facts, news, trail, cx);
    let mut notices = if needs_assessing { reassess(record, cx) } else { Vec::new() };
    if !needs_assessing && record.facts.reads.prompted != prompted {
        record.next_check = earliest(record.next_check, prompted_read(&record.facts, cx.policy));
    }
    notices.extend(mute_announcement(&mut record.said, &record.facts, cx.policy, cx.now));
    record.outbox.pages.add(&notices, cx.receivers, cx.now);
    if needs_assessing && record.phase() == Phase::Stuck && !cx.receivers.is_empty() {
        record.outbox.pages.catch_up(&record.said.state(&record.facts, cx.policy, cx.now), cx.receivers, cx.now);
    }
    notices
}

fn reassess(record: &mut Record, cx: &Context<'_>) -> Vec<Notice> {
    let assessment = assess(&record.facts, cx.policy, cx.now);
    let (notices, said) = announcements(&record.said, &assessment);
    if said.has_moved_on_from(&record.said) {
        record.outbox.waits.stir(cx.now);
    }
    (record.said, record.next_check, record.assessed_at) = (said, wakeups(&assessment).next(), cx.now);
    if assessment.is_settled() {
        close_the_past(&mut record.facts, cx);
    }
    notices
}

/// The one timer serves the rules' next read, and three things that need none.
fn next_wake(record: &Record, cx: &Context<'_>) -> Option<Timestamp> {
    let mute_runs_out = record.said.mute_runs_out(&record.facts, cx.policy);
    [record.next_check, record.republish_at, mute_runs_out, record.outbox.next_due()].into_iter().flatten().min()
}
