//! Following one managed instance group from read to read.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::{sighting::Sighting, standalone::standalone_facts};
use crate::{
    model::{Count, Group, Health, MESSAGE_LIMIT, Target, clip},
    policy::TargetPolicy,
    rules::facts::{GroupFacts, Lack, Marks, Since, Stall},
};

/// Adds a read of the group, whose `state` is `None` if it answered 404.
pub(super) fn group_facts(
    name: Target,
    state: Option<&Group>,
    before: Option<&GroupFacts>,
    is_standalone: bool,
    sighting: Sighting<'_>,
) -> GroupFacts {
    let Sighting { policy, at, .. } = sighting;
    let absent = Group::default();
    let group = state.unwrap_or(&absent);
    let mut lacks = state.map_or(vec![Lack::Existence], |group| Lack::of(group, is_standalone));
    let is_stable = group.stable && !lacks.iter().any(|lack| matches!(lack, Lack::Topology | Lack::BulkOperation));
    let (stable_at, proven_at) = match before {
        _ if is_stable => (Some(at), Some(at)),
        Some(before) => (before.stable_at, before.proven_at.filter(|_| !is_in_trouble(before, policy))),
        None => (None, None),
    };
    let errors = errors_since(group, stable_at.max(Some(at - policy.deadline.group)));
    let failed_topology = group.inactive_topology.as_ref().filter(|topology| topology.state == "FAILED");
    let standalone = is_standalone.then(|| Box::new(standalone_facts(group, sighting)));
    let minimum = standalone.as_ref().and_then(|standalone| standalone.minimum).unwrap_or_default();
    let is_queued = standalone.as_ref().is_some_and(|standalone| standalone.queued.is_some());
    let mut facts = GroupFacts {
        name,
        base_name: group.base_name.clone(),
        has_health_check: group.has_health_check,
        version_lags: is_standalone && group.opportunistic && !group.version_reached,
        count: Count::of(done(group), group.target_size.max(minimum)),
        stable_at,
        proven_at,
        stall: None,
        failing: failing(before.and_then(|before| before.failing.as_ref()), group, &errors, sighting),
        unhealthy: unhealthy(before, group, sighting).filter(|_| is_standalone),
        failed_topology: sighting.track(
            before.and_then(|before| before.failed_topology.as_ref()),
            failed_topology.map(|topology| clip(&topology.error, MESSAGE_LIMIT)),
        ),
        standalone,
    };
    lacks.retain(|lack| *lack != Lack::Topology || failed_topology.is_none());
    if is_queued {
        // VMs that wait for capacity leave a group unstable, and log errors, by design.
        (facts.failing, lacks) = (None, Vec::new());
    }
    let explanations = [
        errors.first().map(|(_, message)| *message),
        group.inactive_topology.as_ref().map(|topology| topology.error.as_str()),
        group.autoscaler.as_ref().map(|autoscaler| autoscaler.message.as_str()),
    ];
    let error = explanations.into_iter().flatten().find(|message| !message.is_empty()).unwrap_or_default();
    let stall = stall(before, &facts, group, lacks, error, sighting);
    facts.stall = stall.map(|run| sighting.count_unexplained(run, facts.vms_failing_since()));
    facts
}

/// Whether something has been wrong with it for longer than the policy allows.
pub(super) fn is_in_trouble(group: &GroupFacts, policy: &TargetPolicy) -> bool {
    have_vms_kept_failing(group, policy)
        || group.failed_topology.is_some()
        || group.stall.as_ref().is_some_and(|run| run.unexplained >= policy.deadline.group)
}

pub(super) fn have_vms_kept_failing(group: &GroupFacts, policy: &TargetPolicy) -> bool {
    group.failing.as_ref().is_some_and(|run| run.lasted() >= policy.deadline.errors)
        || group.unhealthy.as_ref().is_some_and(|run| run.lasted() >= policy.deadline.group)
}

fn stall(
    before: Option<&GroupFacts>,
    now: &GroupFacts,
    group: &Group,
    lacks: Vec<Lack>,
    error: &str,
    sighting: Sighting<'_>,
) -> Option<Since<Stall>> {
    let Sighting { before: facts, policy, .. } = sighting;
    let then = before.and_then(|before| before.stall.as_ref());
    let marks =
        Marks { most_done: done(group), fewest_acting: group.acting, after_operation: facts.operations.last_end };
    let to_beat = then.map(|then| then.value.best).filter(|best| best.after_operation == marks.after_operation);
    let best = to_beat.map_or(marks, |best| Marks {
        most_done: best.most_done.max(marks.most_done),
        fewest_acting: best.fewest_acting.min(marks.fewest_acting),
        ..marks
    });
    let found = (!lacks.is_empty()).then(|| Stall {
        lacks,
        only_failing_vms_act: now.failing.is_some() && group.acting <= group.creating,
        error: clip(error, MESSAGE_LIMIT),
        best,
    });
    let mut run = sighting.track(then, found)?;
    let has_progressed = before.is_some_and(|before| {
        // An autoscaler that keeps moving the goal of a settled group is at work, not stalled.
        let has_settled = now.standalone.is_none() || facts.operations.is_spell_over;
        let was_rescaled = has_settled
            && now.is_proven(facts.window_end(policy))
            && !run.value.lacks.iter().any(|lack| matches!(lack, Lack::Version | Lack::Configs))
            && before.count.map(|count| count.total) != now.count.map(|count| count.total);
        was_rescaled || have_vms_kept_failing(before, policy) && !have_vms_kept_failing(now, policy)
    });
    if has_progressed || to_beat.is_some_and(|beaten| beaten != best) {
        sighting.restart(&mut run);
    }
    Some(run)
}

fn done(group: &Group) -> u32 {
    if group.instances.is_empty() {
        return group.idle;
    }
    let done =
        group.instances.iter().filter(|vm| vm.settled && matches!(vm.health, Health::Passing | Health::NotChecked));
    u32::try_from(done.count()).unwrap_or(u32::MAX)
}

/// Newest first. Google keeps errors for eight days, so their age matters.
fn errors_since(group: &Group, since: Option<Timestamp>) -> Vec<(Timestamp, &str)> {
    let recent = group.errors.iter().filter(|error| Some(error.time) > since);
    let mut errors: Vec<_> = recent.map(|error| (error.time, error.message.as_str())).collect();
    errors.sort_by_key(|(time, _)| Reverse(*time));
    errors
}

fn failing(
    before: Option<&Since<String>>,
    group: &Group,
    errors: &[(Timestamp, &str)],
    sighting: Sighting<'_>,
) -> Option<Since<String>> {
    let allowed = sighting.policy.deadline.errors;
    // Walk back through the errors for as long as they leave no gap as long as the deadline.
    let (mut since, mut newest) = (sighting.at, None);
    for (time, message) in errors {
        if since.duration_since(*time) >= allowed {
            break;
        }
        since = since.min(*time);
        newest = newest.or(Some(*message));
    }
    let last_attempt = group.instances.iter().find_map(|vm| vm.creation_error.as_deref());
    // Compute backs off between attempts, so a gap in the errors does not end a long run while VMs are still wanted.
    let held = before.filter(|before| before.lasted() >= allowed).map(|before| before.value.as_str());
    let message = last_attempt.or(newest.or(held).filter(|_| group.creating > 0)).filter(|_| !group.stable);
    let bulk_error = group.bulk_operation.as_ref().map(|bulk| bulk.error.as_str()).filter(|error| !error.is_empty());
    let message = message.or(bulk_error);
    let run = sighting.track(before, message.map(|message| clip(message, MESSAGE_LIMIT)))?;
    let since = run.since.min(since);
    // Errors are dated, so this is known better than the reads could tell.
    Some(Since { since, arose_after: Some(since), ..run })
}

/// It lasts until every VM passes: being re-created, or not yet judged, does not make one healthy.
fn unhealthy(before: Option<&GroupFacts>, group: &Group, sighting: Sighting<'_>) -> Option<Since<String>> {
    let with = |health| group.instances.iter().filter(move |vm| vm.health == health);
    let then = before.and_then(|before| before.unhealthy.as_ref());
    let message = match with(Health::Failing).next() {
        Some(first) => {
            let (failing, all) = (with(Health::Failing).count(), group.instances.len());
            Some(format!("{failing} of {all} instances fail their health check, among them {}", first.name))
        }
        None if with(Health::Pending).next().is_some() || group.creating > 0 => then.map(|then| then.value.clone()),
        None => None,
    };
    let mut run = sighting.track(then, message)?;
    // In a long roll some new VM is always still starting. That is progress, unless it has gone on too long already.
    let has_gained =
        before.and_then(|before| before.stall.as_ref()).is_some_and(|stall| done(group) > stall.value.best.most_done);
    if has_gained && then.is_some_and(|then| then.lasted() < sighting.policy.deadline.group) {
        sighting.restart(&mut run);
    }
    Some(run)
}
