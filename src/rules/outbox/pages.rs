//! Which notices each receiver gets, and how far it has got through them.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, DeliveryFailure, Lease, Setback};
use crate::{
    model::{Event, Notice, State},
    policy::{Channel, Receiver},
};

/// By the receiver's name. One that is owed nothing, and awaits the end of nothing, has no entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pages(BTreeMap<String, Progress>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Progress {
    reported: Option<Reported>,
    backlog: Option<Backlog>,
    /// Its last page was refused for good.
    refusal: Option<DeliveryFailure>,
}

/// What a receiver has been told of, and has not yet heard the end of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reported {
    /// That work has begun.
    Work,
    /// That the target is stuck.
    Stuck,
    /// That it is stuck, and has since been muted.
    Muted,
}

/// The notices that a receiver has yet to get through. They are in the store, so the record does not grow with them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Backlog {
    /// It begins after this sequence.
    pub after: u64,
    /// The next try.
    pub attempt: Attempt,
}

/// What came of working on a backlog.
#[derive(Clone, Debug, PartialEq)]
pub enum PageOutcome {
    /// The notices up to `through` have been dealt with.
    Passed {
        /// The last one's sequence.
        through: u64,
        /// What the receiver has been told by then.
        reported: Option<Reported>,
        /// Why the receiver will never take the last one, if it did not.
        refusal: Option<String>,
    },
    /// The first page must be tried again.
    Failed(Setback),
}

/// The first of these notices that a receiver is to get, and what it will then have been told.
///
/// `current` is the target as it stands. A create can fail before the cluster's first read, which brings its labels.
pub fn next_page<'a>(
    receiver: &Receiver,
    reported: Option<Reported>,
    notices: &'a [Notice],
    current: &State,
) -> Option<(&'a Notice, Option<Reported>)> {
    notices.iter().find_map(|notice| {
        let is_still_stuck = notice.event == Event::Stuck && notice.state.sequence == current.sequence;
        let is_subscribed = receiver.subscribes_to(notice.event, &notice.state.labels)
            || is_still_stuck && receiver.subscribes_to(notice.event, &current.labels);
        // A target may lose the label that it was chosen by, and its incident goes on.
        let is_wanted = is_subscribed || matches!(reported, Some(Reported::Stuck | Reported::Muted));
        // A webhook is a program, and can read `muted` for itself.
        let is_silenced = notice.state.muted && !matches!(receiver.channel, Channel::Webhook { .. });
        let is_chat = matches!(receiver.channel, Channel::Slack { .. });
        let told = match notice.event {
            Event::Ready | Event::Deleted if is_subscribed || reported.is_some() => None,
            Event::Stuck if is_wanted && !is_silenced => Some(Reported::Stuck),
            Event::Stuck if is_chat && reported == Some(Reported::Stuck) => Some(Reported::Muted),
            Event::Busy if is_subscribed && !is_silenced => reported.or(Some(Reported::Work)),
            _ => return None,
        };
        Some((notice, told))
    })
}

impl Pages {
    /// Each receiver that has a backlog, and what it has been told before that.
    pub fn backlogs(&self) -> impl Iterator<Item = (&str, &Backlog, Option<Reported>)> {
        self.0.iter().filter_map(|(name, entry)| Some((name.as_str(), entry.backlog.as_ref()?, entry.reported)))
    }

    /// Each receiver whose last try failed, or whose last page was refused within the last day.
    pub fn failures(&self, now: Timestamp) -> impl Iterator<Item = (&str, &DeliveryFailure)> {
        self.0.iter().filter_map(move |(name, entry)| {
            let refused = entry.refusal.as_ref().filter(|refusal| now < refusal.since + SignedDuration::from_hours(24));
            let failing = entry.backlog.as_ref().and_then(|backlog| backlog.attempt.failure.as_ref());
            Some((name.as_str(), failing.or(refused)?))
        })
    }

    pub(super) fn next_due(&self) -> Option<Timestamp> {
        self.backlogs().map(|(_, backlog, _)| backlog.attempt.due).min()
    }

    /// Begins a backlog for each receiver that is to get one of these new notices.
    pub(in crate::rules) fn add(&mut self, notices: &[Notice], receivers: &[Receiver], now: Timestamp) {
        let Some(first) = notices.first() else { return };
        let backlog = || Backlog { after: first.state.sequence - 1, attempt: Attempt::at(now) };
        for receiver in receivers {
            let reported = self.0.get(&receiver.name).and_then(|entry| entry.reported);
            if next_page(receiver, reported, notices, &first.state).is_some() {
                self.0.entry(receiver.name.clone()).or_default().backlog.get_or_insert_with(backlog);
            }
        }
        // During a deploy, another instance may know a receiver that this one does not.
        for (_, entry) in self.0.iter_mut().filter(|(name, _)| receivers.iter().all(|known| known.name != **name)) {
            entry.backlog.get_or_insert_with(backlog);
        }
    }

    /// Owes the last notice of a `stuck` target to each receiver that has come to want it: by a label, or by being new.
    pub(in crate::rules) fn catch_up(&mut self, stuck: &State, receivers: &[Receiver], now: Timestamp) {
        let wants_it = |receiver: &&Receiver| !stuck.muted && receiver.subscribes_to(Event::Stuck, &stuck.labels);
        for receiver in receivers.iter().filter(wants_it) {
            let entry = self.0.entry(receiver.name.clone()).or_default();
            if matches!(entry.reported, None | Some(Reported::Work)) {
                entry.backlog.get_or_insert(Backlog { after: stuck.sequence - 1, attempt: Attempt::at(now) });
            }
        }
    }

    pub(super) fn take_due(&mut self, lease: Lease, now: Timestamp) {
        for backlog in self.0.values_mut().filter_map(|entry| entry.backlog.as_mut()) {
            backlog.attempt.take_to_send(lease, now);
        }
    }

    pub(super) fn note(&mut self, lease: Lease, name: &str, outcome: &PageOutcome, sequence: u64, now: Timestamp) {
        let Some(entry) = self.0.get_mut(name) else { return };
        let Some(backlog) = entry.backlog.as_mut().filter(|backlog| backlog.attempt.is_held_by(lease)) else { return };
        match outcome {
            PageOutcome::Failed(setback) => backlog.attempt.put_off(lease, setback, now),
            PageOutcome::Passed { through, reported: None, refusal: None } if *through >= sequence => {
                drop(self.0.remove(name))
            }
            PageOutcome::Passed { through, reported, refusal } => {
                *entry = Progress {
                    reported: *reported,
                    backlog: (*through < sequence).then(|| Backlog { after: *through, attempt: Attempt::at(now) }),
                    refusal: refusal.as_ref().map(|why| DeliveryFailure::new(now, why)),
                };
            }
        }
    }
}
