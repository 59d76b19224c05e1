//! Following what is read only of a group that is a target.

use jiff::SignedDuration;

use super::sighting::Sighting;
use crate::{
    model::{Group, MESSAGE_LIMIT, ResizeState, clip},
    rules::facts::{FailedGrowth, Since, StandaloneFacts},
};

const QUEUED_LIMIT: usize = 32;

/// A request's own operation may be dated just after the request, and must not pass for a later one.
const REQUEST_MARGIN: SignedDuration = SignedDuration::from_secs(2);

pub(super) fn standalone_facts(group: &Group, sighting: Sighting<'_>) -> StandaloneFacts {
    let before = sighting.before.standalone();
    let down = group.down.first().filter(|_| group.repairs_off).map(|first| {
        format!("{} of {} instances do not run, among them {first}", group.down.len(), group.instances.len())
    });
    let queued = group.resize_requests.iter().filter(|request| request.state == ResizeState::Queued);
    let queued: Vec<_> = queued.take(QUEUED_LIMIT).map(|request| clip(&request.name, 64)).collect();
    let queued = Some(queued).filter(|requests| !requests.is_empty() || group.pending > 0);
    StandaloneFacts {
        repairs_off: group.repairs_off,
        configs_lag: group.opportunistic && !group.configs_effective,
        has_reached_version: group.version_reached,
        minimum: group.has_autoscaler.then(|| group.autoscaler.as_ref().map_or(0, |autoscaler| autoscaler.minimum)),
        down: sighting.track(before.and_then(|before| before.down.as_ref()), down),
        queued: sighting.track(before.and_then(|before| before.queued.as_ref()), queued),
        failed_growth: failed_growth(before, group, sighting),
        denied_permissions: group.denied_permissions.clone(),
    }
}

fn failed_growth(
    before: Option<&StandaloneFacts>,
    group: &Group,
    sighting: Sighting<'_>,
) -> Option<Since<FailedGrowth>> {
    let was_queued = before.and_then(|before| before.queued.as_ref());
    let requests = group.resize_requests.iter().filter_map(|request| {
        let ResizeState::Failed(message) = &request.state else { return None };
        let last_seen_queued = was_queued.filter(|run| run.value.contains(&request.name)).map(|run| run.seen_at);
        let at = request.created.map(|created| created + REQUEST_MARGIN).max(last_seen_queued)?;
        Some((at, Some(&request.name), message))
    });
    // Google keeps the errors of a namesake that came before.
    let errors = group.final_errors.iter().filter(|error| Some(error.time) >= group.created);
    let latest = requests.chain(errors.map(|error| (error.time, None, &error.message))).max();
    let known = before.and_then(|before| before.failed_growth.as_ref());
    match latest.filter(|(at, ..)| known.is_none_or(|known| known.value.at < *at)) {
        Some((at, request, message)) => {
            let request = request.map(|name| clip(name, 64));
            sighting.track(None, Some(FailedGrowth { request, at, message: clip(message, MESSAGE_LIMIT) }))
        }
        None => sighting.track(known, known.map(|known| known.value.clone())),
    }
}
