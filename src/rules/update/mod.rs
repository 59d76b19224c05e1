//! Taking events and reads into the facts, in whatever order they come. Nothing else changes the facts.

mod auto_provisioning;
mod change;
mod drains;
mod input;
mod mute;
mod namesakes;
mod operations;
mod progress;
mod read;
mod resource;

use self::change::Change;
pub use self::input::{Context, Input, Watch};
use super::facts::{Churn, Evidence, Facts};
use crate::model::Trail;

/// Applies one input to the facts and the trail, and says whether they need assessing anew.
/// An event that was seen before changes nothing.
pub(super) fn update(facts: &mut Facts, input: Input, trail: &mut Trail, cx: &Context<'_>) -> bool {
    let mut change = Change { facts, trail, cx, needs_assessing: false };
    match input {
        Input::Operation(report) => change.take_event(*report),
        Input::Disruption(disruption, time) => change.take_disruption(*disruption, time),
        Input::Read(read) => change.take_read(*read),
        Input::Prompt => change.prompt(),
        Input::Discover => change.discover(),
        // With an API to read, time alone proves nothing.
        Input::Timer { .. } => change.needs_assessing = !cx.verifies(),
        Input::Mute(mute) => change.take_mute(mute),
        Input::Unmute { by } => change.take_unmute(by),
        Input::Published { .. }
        | Input::PublishFailed
        | Input::Outbox(_)
        | Input::SlowRead { .. }
        | Input::Untracked { .. } => {}
    }
    let Change { facts, needs_assessing, .. } = change;
    if needs_assessing {
        facts.evidence = if cx.verifies() { Evidence::Api } else { Evidence::EventsAlone };
        if let Some(at) = facts.vouched_at(cx.now) {
            facts.operations.ends.retain(|_, end| *end + cx.policy.quiet > at);
        }
        let is_calm = facts.churn_ends_at(cx.policy).is_some_and(|end| facts.vouched_at(cx.now) >= Some(end));
        if is_calm && facts.operations.churn.culprit.is_some() {
            facts.operations.churn = Churn::default();
        }
    }
    needs_assessing && !facts.is_blank()
}

/// Once a target has settled, late news of what came before goes only to the trail.
/// This is all that ever flows back from an assessment into the facts.
pub(super) fn close_the_past(facts: &mut Facts, cx: &Context<'_>) {
    let quiet_from = facts.vouched_at(cx.now).map(|at| at - cx.policy.quiet);
    let failures = std::mem::take(&mut facts.operations.failures);
    let (outlived, failures) = failures.into_iter().partition(|failure| facts.can_outlive(failure));
    if facts.groups().all(|(_, group)| group.stall.is_none()) {
        facts.reads.polls = 0;
    }
    (facts.identity.predecessor, facts.identity.is_established) = (None, true);
    let operations = &mut facts.operations;
    let covered = if cx.verifies() { quiet_from } else { operations.last_end };
    operations.settled_through = operations.settled_through.max(covered);
    operations.failures = failures;
    operations.add_outlived(outlived, cx.now);
    operations.is_spell_over = true;
    operations.churn.note_ready();
}
