//! One target's reports folded through the rules, with a clock that jumps to whatever comes next.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;

use super::logs::Report;
use crate::{
    model::{Notice, Operation, Target, Timer, Trail, TrailRow},
    policy::TargetPolicy,
    rules::{Context, Input, Record, Watch, step},
};

/// Something that happened, or that allclear would have said.
pub(super) enum Moment {
    /// An operation appeared, or its outcome changed.
    Operation(Timestamp, Box<Operation>),
    Notice(Box<Notice>),
}

/// A target's moments, in order. Time runs on after the last report for as long as the rules want a look.
pub(super) struct Timeline<'a> {
    record: Record,
    policy: &'a TargetPolicy,
    reports: &'a [Report],
    /// The rows that later reports will add to.
    rows: HashMap<&'a str, TrailRow>,
    due: VecDeque<Moment>,
    now: Timestamp,
}

impl<'a> Timeline<'a> {
    pub fn new(target: &Target, reports: &'a [Report], policy: &'a TargetPolicy) -> Self {
        let now = reports.first().map_or(Timestamp::UNIX_EPOCH, |report| report.time);
        Self {
            record: Record::new(target.clone(), now),
            policy,
            reports,
            rows: HashMap::new(),
            due: VecDeque::new(),
            now,
        }
    }

    fn play(&mut self, report: &'a Report) {
        let stored = self.rows.remove(&*report.id);
        let before = stored.as_ref().map(|row| row.operation.outcome);
        let mut trail = Trail::new(stored);
        let input = Input::Operation(Box::new(report.row(self.record.target())));
        self.step(input, &mut trail, report.time);
        let Some(row) = trail.get(&report.id) else { return };
        if before != Some(row.operation.outcome) {
            self.due.push_front(Moment::Operation(report.time, Box::new(row.operation.clone())));
        }
        if !report.is_final {
            self.rows.insert(&report.id, row.clone());
        }
    }

    fn step(&mut self, input: Input, trail: &mut Trail, at: Timestamp) {
        self.now = self.now.max(at);
        let context = Context { policy: self.policy, receivers: &[], watch: Watch::EventsOnly, now: self.now };
        let notices = step(&mut self.record, input, trail, &context).notices;
        self.record.published_through = self.record.sequence();
        self.due.extend(notices.into_iter().map(|notice| Moment::Notice(Box::new(notice))));
    }
}

impl Iterator for Timeline<'_> {
    type Item = Moment;

    fn next(&mut self) -> Option<Moment> {
        while self.due.is_empty() {
            let next = self.reports.first();
            // Past the last report only the rules' own timer is followed, and not the end of a mute.
            let is_due =
                |timer: &Timer| next.map_or(self.record.next_check.is_some(), |report| timer.at <= report.time);
            match self.record.timer().filter(is_due) {
                Some(timer) => {
                    self.step(Input::Timer { generation: timer.generation }, &mut Trail::default(), timer.at)
                }
                None => {
                    self.play(next?);
                    self.reports = &self.reports[1..];
                }
            }
        }
        self.due.pop_front()
    }
}
