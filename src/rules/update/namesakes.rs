//! Telling a target from its namesakes: a cluster that is deleted and created again is a new cluster.

use jiff::Timestamp;

use super::change::Change;
use crate::{
    model::{Operation, Outcome, earliest},
    rules::facts::{Churn, Deletion, Identity, Predecessor},
};

/// Whether `operation` can only have run on a bearer of the name that came after `deletion`.
fn follows(operation: &Operation, deletion: Deletion) -> bool {
    let started_after = |moment| operation.started > Some(moment);
    let succeeded_later = operation.outcome == Outcome::Succeeded && operation.ended > Some(deletion.ended);
    if operation.creates_target() {
        // Google may log the end of a delete after it has begun the next create.
        started_after(deletion.began) || succeeded_later
    } else {
        started_after(deletion.ended) && !operation.deletes_target()
    }
}

/// Whether `operation` ran on a namesake of the target that was made at `created`.
/// With an API to ask, other open operations are left for it to settle.
fn predates(operation: &Operation, created: Option<Timestamp>, verified: bool) -> bool {
    let is_before = |moment: Option<Timestamp>| moment.is_some() && moment < created;
    is_before(operation.ended) || is_before(operation.started) && (operation.deletes_target() || !verified)
}

impl Change<'_> {
    /// Whether `operation` concerns the present bearer of the name.
    pub(super) fn concerns_this_bearer(&self, operation: &Operation) -> bool {
        let identity = &self.facts.identity;
        identity.deletion.is_none() && !predates(operation, identity.created, self.cx.verifies())
    }

    /// Draws what follows for the target's existence from an operation, before the operation is counted.
    pub(super) fn follow_create(&mut self, operation: &Operation, is_seen_running: bool) {
        if let Some(deletion) = self.facts.identity.deletion {
            if follows(operation, deletion) || is_seen_running && operation.creates_target() {
                self.begin_bearer(earliest(Some(deletion.ended), operation.started));
            } else if operation.creates_target() && operation.ended.is_none() {
                self.prompt();
            }
        }
        if !self.cx.verifies() {
            self.follow_create_unverified(operation);
        } else if operation.creates_target()
            && operation.outcome == Outcome::Succeeded
            && self.concerns_this_bearer(operation)
        {
            // `createTime` is cut to whole seconds, so it alone can miss a cluster made just after we began.
            self.facts.identity.created_while_watched |= operation.started >= self.cx.watched_since();
        }
        self.claim_ends(operation.started.filter(|_| operation.creates_target()));
    }

    /// Gives a new bearer the ends that were reported before it was seen, since a second report of an end is no news.
    /// What ended before `create_began` ran on another.
    fn claim_ends(&mut self, create_began: Option<Timestamp>) {
        if self.facts.is_deleted() {
            return;
        }
        for operation in std::mem::take(&mut self.facts.operations.unclaimed) {
            if operation.ended >= create_began {
                self.close(&operation, self.cx.dated(operation.ended), None);
            }
        }
    }

    fn follow_create_unverified(&mut self, operation: &Operation) {
        let time = Some(operation.time());
        let is_known_create = self.facts.identity.created_by.as_ref() == Some(&operation.id);
        if self.facts.identity.deletion.is_some() || !is_known_create && !self.concerns_this_bearer(operation) {
            return;
        }
        if operation.creates_target() {
            let Identity { first_activity, last_activity, created_by, .. } = self.facts.identity.clone();
            if !is_known_create && first_activity.is_some() && first_activity < time {
                self.end_bearer(operation.time(), operation.time());
                self.begin_bearer(time);
                self.facts.identity.last_activity = last_activity;
            } else if !is_known_create && created_by.is_some() {
                return;
            }
            self.facts.identity.created_by = Some(operation.id.clone());
            self.facts.identity.created_while_watched = true;
            self.set_created(time);
        }
        let identity = &mut self.facts.identity;
        identity.first_activity = earliest(identity.first_activity, time);
        identity.last_activity = identity.last_activity.max(operation.started);
    }

    /// Acts on a delete that has succeeded, after it has been counted. With an API to ask, only a 404 is proof.
    pub(super) fn follow_delete(&mut self, delete: &Operation) {
        let Some(ended) = delete.ended.filter(|_| self.concerns_this_bearer(delete)) else { return };
        if self.cx.verifies() {
            return self.prompt();
        }
        let Identity { first_activity, last_activity, created_by, .. } = self.facts.identity.clone();
        let is_overlapped_by =
            |create: &Operation| Some(&create.id) == created_by.as_ref() && create.ended.is_none_or(|end| end > ended);
        if delete.started.is_none() && self.facts.operations.recent.iter().any(|other| is_overlapped_by(other)) {
            // Until its first entry says otherwise, this is the end of the delete that made way for that create.
            return;
        }
        if last_activity <= Some(ended) {
            return self.delete(delete.time(), ended);
        }
        if first_activity < Some(delete.time()) {
            self.end_bearer(delete.time(), ended);
            self.begin_bearer(Some(ended));
        }
        self.set_created(Some(ended));
        (self.facts.identity.first_activity, self.facts.identity.last_activity) = (last_activity, last_activity);
    }

    /// Takes the identity that a read has found, if nothing overtook that read.
    pub(super) fn identify(&mut self, uid: Option<&String>, created: Option<Timestamp>, at: Timestamp) {
        let known_uid = self.facts.identity.uid.clone();
        if !self.facts.is_deleted() && known_uid.is_some() && known_uid.as_ref() != uid {
            self.end_bearer(at, at);
        }
        let is_new = self.facts.is_deleted();
        if is_new {
            self.begin_bearer(None);
        }
        if is_new || known_uid.is_none() {
            let created = created.map(|created| self.cx.dated(Some(created)));
            self.set_created(created);
            created.into_iter().for_each(|created| self.facts.operations.restart_window(None, created));
            let identity = &mut self.facts.identity;
            identity.uid = uid.cloned();
            identity.created_while_watched |= created >= self.cx.watched_since();
            self.claim_ends(created);
        }
    }

    /// Marks the target as gone, with nothing left to wait for.
    pub(super) fn delete(&mut self, began: Timestamp, ended: Timestamp) {
        self.facts.operations.unclaimed.retain(|operation| operation.ended >= Some(began));
        if !self.facts.is_deleted() {
            self.facts.operations.open.clear();
            self.facts.operations.failures.clear();
            self.end_bearer(began, ended);
        }
    }

    fn end_bearer(&mut self, began: Timestamp, ended: Timestamp) {
        self.facts.identity.deletion = Some(Deletion { began, ended });
        self.facts.identity.deletions += 1;
        self.facts.operations.churn = Churn::default();
        self.facts.last_read = None;
        self.outdate_reads();
    }

    fn begin_bearer(&mut self, created: Option<Timestamp>) {
        let facts = &mut *self.facts;
        let predecessor = Some(Box::new(Predecessor {
            uid: facts.identity.uid.take(),
            labels: std::mem::take(&mut facts.labels),
            version: facts.version.take(),
            operations: if facts.operations.is_spell_over { Vec::new() } else { facts.operations.copies_of_recent() },
        }));
        facts.identity = Identity { deletions: facts.identity.deletions, predecessor, ..Identity::default() };
        facts.operations.recent.retain(|operation| !operation.deletes_target());
        self.set_created(created);
        self.note_work();
    }

    fn set_created(&mut self, created: Option<Timestamp>) {
        let verified = self.cx.verifies();
        self.facts.identity.created = created;
        self.facts.operations.forget(|operation| predates(operation, created, verified));
    }
}
