//! Taking a read of Google's API into the facts.

use jiff::Timestamp;

use super::{
    change::Change,
    input::Watch,
    operations::Reporter,
    progress::follow_progress,
    resource::{Sighting, last_read},
};
use crate::{
    model::{
        Observation, ObservedOperation, Operation, Outcome, Pool, Read, ReadFailure, ReadStart, Resource, Source,
        TrailRow, pool_subject,
    },
    rules::facts::{Outage, RECENT_FAILURE, Tracking},
};

impl Change<'_> {
    pub(super) fn take_read(&mut self, Read { start, result }: Read) {
        let is_sound = start.fence == self.facts.fence;
        let reads = &mut self.facts.reads;
        reads.last = reads.last.max(Some(start.at));
        reads.polls = reads.polls.saturating_add(1);
        match result {
            Ok(observation) => self.take_observation(observation, start, is_sound),
            Err(failure) => self.take_failure(failure, start.at),
        }
        self.needs_assessing = true;
    }

    fn take_failure(&mut self, failure: ReadFailure, at: Timestamp) {
        let (policy, is_polled) = (self.cx.policy, self.facts.exists());
        let reads = &mut self.facts.reads;
        if reads.complete_at > Some(at) {
            return;
        }
        // Failures with a long silence between them are no outage, unless they were one already and we were just late.
        let is_unbroken = |before: &Outage| {
            at <= before.until + policy.deadline.unobservable.max(policy.backoff(u32::MAX) * 2)
                || is_polled && (before.was_denied || before.until >= before.since + policy.deadline.unobservable)
        };
        reads.outage = Some(Outage::after(reads.outage.take().filter(is_unbroken), failure, at, self.cx.now));
    }

    fn take_observation(&mut self, observation: Observation, start: ReadStart, is_sound: bool) {
        let Observation { mut resource, operations, vanished } = observation;
        let reads = &mut self.facts.reads;
        reads.outage = None;
        if is_sound {
            reads.sound = Some(start);
            reads.prompted.take_if(|prompted| *prompted <= start.at);
        }
        // A 404 proves nothing about a create that was open when it was given.
        let observed = || operations.iter().map(|observed| &observed.row.operation);
        let is_being_created = (self.facts.operations.open.iter().map(|open| &open.operation).chain(observed()))
            .any(|operation| operation.creates_target() && operation.ended.is_none_or(|ended| ended >= start.at));
        let is_absent = resource == Resource::Missing && !is_being_created;
        let has_just_failed = |operation: &Operation| {
            operation.creates_target()
                && operation.outcome == Outcome::Failed
                && operation.ended >= Some(start.at - RECENT_FAILURE)
        };
        if is_absent && self.facts.is_blank() && !observed().any(has_just_failed) {
            return;
        }

        if is_sound && let Some((uid, created)) = resource.identity() {
            // Only the reads up to the one that identifies it are given the whole list.
            let is_first = self.facts.identity.uid.is_none();
            self.identify(uid, created, start.at);
            if is_first {
                self.establish(&operations, pools_of(&resource), start.at);
            }
        }
        let reporter = if is_sound { Reporter::SoundRead } else { Reporter::OvertakenRead };
        let is_auto_provisioning = self.take_operations(operations, &resource, reporter, start.at);
        if let Resource::Cluster(cluster) = &mut resource
            && is_auto_provisioning
            && cluster.status == "RECONCILING"
        {
            "RUNNING".clone_into(&mut cluster.status);
        }
        for id in vanished {
            self.take_vanished(&id, start.at);
        }
        self.facts.reads.complete_at = self.facts.reads.complete_at.max(Some(start.at));

        if is_sound {
            self.facts.fence += 1;
        }
        if is_sound && is_absent {
            self.delete(start.at, start.at);
        } else if self.facts.is_deleted() {
            if !is_absent {
                self.prompt();
            }
        } else if is_sound || self.may_learn_from(&resource, start.at) {
            self.take_resource(resource, start.at, is_sound);
        }
    }

    /// A target that was there before us is past its first settling if the list shows a quiet window since its creation.
    fn establish(&mut self, listed: &[ObservedOperation], pools: &[Pool], at: Timestamp) {
        if self.facts.identity.created_while_watched {
            return;
        }
        let work = listed.iter().map(|observed| &observed.row).filter(|row| !self.is_auto_provisioning(row, pools));
        let mut spans: Vec<_> = work.map(|row| (row.operation.time(), row.operation.ended)).collect();
        spans.sort_unstable();
        let identity = &mut self.facts.identity;
        let mut busy_until = identity.created.unwrap_or(Timestamp::UNIX_EPOCH);
        for (started, ended) in spans.into_iter().chain([(at, None)]) {
            identity.is_established |= started.duration_since(busy_until) >= self.cx.policy.quiet;
            busy_until = busy_until.max(ended.unwrap_or(Timestamp::MAX));
        }
    }

    /// An overtaken read is still the best that we have, unless one as recent has been applied.
    fn may_learn_from(&self, resource: &Resource, at: Timestamp) -> bool {
        let is_same_bearer = resource.identity().is_some_and(|(uid, _)| uid == self.facts.identity.uid.as_ref());
        is_same_bearer && self.facts.last_read.as_ref().is_none_or(|last| !last.is_current && last.at < at)
    }

    /// Says whether auto-provisioning was at work during the read, and within its deadline, which explains RECONCILING.
    fn take_operations(
        &mut self,
        mut operations: Vec<ObservedOperation>,
        resource: &Resource,
        reporter: Reporter,
        at: Timestamp,
    ) -> bool {
        let pools = pools_of(resource);
        let (mut is_auto_provisioning, mut overdue) = (false, Vec::new());
        operations.sort_by_key(|observed| observed.row.operation.time());
        let earlier_failures = self.failures_in_hindsight(&operations, pools, at);
        for ObservedOperation { mut row, progress } in operations {
            let Operation { id, outcome, ended, .. } = &mut row.operation;
            let id = id.clone();
            if *outcome != Outcome::Running && ended.is_none() {
                *ended = self.trail.get(&id).and_then(|row| row.operation.ended).or(Some(self.cx.now));
            }
            let (ended, started, subject) = (*ended, row.operation.time(), row.operation.subject.clone());
            self.facts.operations.drains.advance(&row.operation, progress.nodes_done, at);
            self.merge(row, reporter, pools);
            if let Some(row) = self.trail.get(&id).filter(|row| self.is_auto_provisioning(row, pools)) {
                let deadline = started + self.cx.policy.deadline.for_operation(row.operation.kind.as_deref());
                is_auto_provisioning |= ended.is_none_or(|ended| ended >= at) && at < deadline;
                overdue.extend((row.operation.outcome == Outcome::Running && at >= deadline).then_some(id));
                continue;
            }
            // Even if the row is old news: no listed end may fall inside the window of a ready.
            if let Some(ended) = ended.filter(|ended| self.cx.may_have_passed(*ended)) {
                self.facts.operations.restart_window(subject.as_deref(), ended);
            }
            if let Some(open) = self.facts.operations.find_open(&id) {
                follow_progress(open, progress, pools, at);
            }
        }
        let auto_provisioning = &mut self.facts.operations.auto_provisioning;
        auto_provisioning.open.retain(|_, known_to_run| *known_to_run >= at);
        overdue.retain(|id| auto_provisioning.open.contains_key(id));
        auto_provisioning.overdue = overdue;
        for failure in earlier_failures {
            if failure.ended > Some(at - self.cx.policy.quiet) || !self.facts.operations.has_success_after(&failure) {
                self.facts.operations.add_recent(&failure);
                // A server would have learnt of it then, and may since have seen it outlived.
                self.facts.operations.add_failure(&failure, self.cx.dated(failure.ended));
            }
        }
        is_auto_provisioning
    }

    /// The failures from before a command began that a server would still hold against the target: any within its quiet
    /// window, and a create whose subject is still there. That may well show RUNNING, and only the operation tells otherwise.
    fn failures_in_hindsight(&self, listed: &[ObservedOperation], pools: &[Pool], at: Timestamp) -> Vec<Operation> {
        let Watch::Verified { hindsight: Some(hindsight), .. } = self.cx.watch else { return Vec::new() };
        let exists = |subject: &String| pools.iter().any(|pool| pool_subject(&pool.name) == *subject);
        let stands = |failure: &Operation| {
            let left_its_subject = failure.creates_subject() && failure.subject.as_ref().is_none_or(exists);
            failure.ended > Some(at - self.cx.policy.quiet) || left_its_subject && failure.ended >= Some(at - hindsight)
        };
        (listed.iter().map(|observed| &observed.row))
            .filter(|row| row.operation.outcome == Outcome::Failed && !self.is_auto_provisioning(row, pools))
            .map(|row| &row.operation)
            .filter(|failure| stands(failure) && self.concerns_this_bearer(failure))
            .cloned()
            .collect()
    }

    /// Ends an operation as unknown once 404s for it have spanned the quiet window.
    fn take_vanished(&mut self, id: &str, at: Timestamp) {
        let Some(open) = self.facts.operations.find_open(id) else { return };
        // Not `at`: it may have run on while the read was under way.
        let since = *open.vanished_at.get_or_insert(self.cx.now);
        if at < since + self.cx.policy.quiet {
            return;
        }
        // One that was probably over long ago must not count as new work now.
        let ended = if open.tracking == Tracking::Doubted { open.advanced_at } else { since };
        let operation = Operation { outcome: Outcome::Unknown, ended: Some(ended), ..open.operation.clone() };
        self.merge(TrailRow::new(operation, Source::Api), Reporter::OvertakenRead, &[]);
    }

    fn take_resource(&mut self, resource: Resource, at: Timestamp, is_sound: bool) {
        let version = match &resource {
            Resource::Missing => self.facts.version.clone(),
            Resource::Cluster(cluster) => {
                self.facts.labels.clone_from(&cluster.labels);
                cluster.version.clone()
            }
            Resource::Group(group) => {
                let version = group.version();
                let was_rolled = self.facts.version.is_some() && self.facts.version != version;
                let window_end = self.facts.window_end(self.cx.policy);
                if was_rolled
                    && self.facts.last_read.as_ref().is_some_and(|last| last.is_current && Some(last.at) >= window_end)
                {
                    // No operation explains it, so this is all we see of one whose events are late or lost.
                    self.note_work();
                    self.facts.operations.restart_window(None, self.cx.now);
                }
                version
            }
        };
        self.facts.version = version;
        self.facts.last_read =
            Some(last_read(resource, Sighting { before: self.facts, policy: self.cx.policy, at, is_sound }));
    }
}

fn pools_of(resource: &Resource) -> &[Pool] {
    match resource {
        Resource::Cluster(cluster) => &cluster.pools,
        _ => &[],
    }
}
