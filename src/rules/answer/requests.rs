//! What a wait asks of a target beyond the conditions that hold for everyone.

use super::{
    goal::{blockers, can_run_pods},
    obstacle::Obstacle,
    state::WaitState,
};
use crate::{
    model::{Goal, Kind, Problem, Reason, Verdict},
    rules::{assess::Assessment, facts::LeftOut},
};

pub(super) fn exists_as_asked(wait: &WaitState, Assessment { facts, .. }: &Assessment<'_>) -> Option<Obstacle> {
    Some(match (wait.options.goal, facts.exists(), wait.options.allow_missing) {
        (Goal::Deleted, ..) => Obstacle::request(None, "it to be deleted"),
        // It may be the very operation that creates or deletes the target.
        (Goal::Operation, ..) => return None,
        (_, false, true) => Obstacle::request(None, "it to be created"),
        (_, false, false) if facts.is_blank() => Obstacle::Absent(Verdict::NotFound, None),
        (_, false, false) => Obstacle::Absent(Verdict::Deleted, None),
        (_, true, false) if wait.was_replaced(facts) => {
            Obstacle::Absent(Verdict::Deleted, Some("It has been deleted, and another has its name".to_owned()))
        }
        (_, true, _) => return None,
    })
}

pub(super) fn has_the_pools(wait: &WaitState, Assessment { facts, .. }: &Assessment<'_>) -> Option<Obstacle> {
    let name = wait.options.named_pools().find(|name| facts.pools().all(|pool| pool.name != **name))?;
    Some(Obstacle::request(Some(name), &format!("node pool {name} to exist")))
}

/// Until a cluster is ready its findings say why no Pod can run. After that, only a change to its pools can help.
pub(super) fn has_room_for_pods(wait: &WaitState, assessment: &Assessment<'_>) -> Option<Obstacle> {
    let options = &wait.options;
    if options.goal != Goal::Usable || can_run_pods(options, assessment.facts) {
        return None;
    }
    let may_change = !blockers(options, assessment).is_empty() || has_the_pools(wait, assessment).is_some();
    if may_change || options.through_stuck {
        return Some(Obstacle::request(None, "a node pool that can run Pods"));
    }
    let problem = Problem::new(Reason::NodePoolsMissing, None, "No node pool has a node, or can scale up", "");
    Some(Obstacle::Problem(Problem { hint: "Resize a node pool, or turn on its autoscaler.".to_owned(), ..problem }))
}

/// The pools that stand in for this one's fault may be out of the wait's scope.
pub(super) fn knows_its_pools(wait: &WaitState, Assessment { facts, .. }: &Assessment<'_>) -> Option<Obstacle> {
    let mut asked = facts.pools().filter(|pool| wait.options.only_pools.contains(&pool.name));
    let name = &asked.find(|pool| pool.left_out == Some(LeftOut::Fault))?.name;
    Some(Obstacle::request(Some(name), &format!("node pool {name}, one of very many that are not ready")))
}

pub(super) fn runs_the_version(wait: &WaitState, Assessment { facts, .. }: &Assessment<'_>) -> Option<Obstacle> {
    let options = &wait.options;
    let wanted =
        options.at_version.clone().or(options.min_version.as_ref().map(|least| format!("{least} or later")))?;
    let behind = |pool: Option<&str>, verb: &str, found: Option<&str>| {
        Obstacle::request(
            pool,
            &format!("version {wanted} ({} {verb} {})", pool.unwrap_or("it"), found.unwrap_or("none")),
        )
    };
    if facts.target.kind() == Kind::Mig {
        let is_there = facts.version.as_deref() == wanted.rsplit('/').next();
        let is_rolling = facts.standalone().is_none_or(|group| group.misses_version);
        let verb = if is_there && is_rolling { "is still rolling out" } else { "has" };
        return (!is_there || is_rolling).then(|| behind(None, verb, facts.version.as_deref()));
    }
    let is_there = |found: &str| {
        options.min_version.as_ref().map_or(is_version(found, &wanted), |least| least.is_reached_by(found))
    };
    let emulated = facts.cluster().and_then(|cluster| cluster.emulated_version.as_deref());
    // It gives no patch, so one that is the control plane's own minor version adds nothing.
    let emulated = emulated.filter(|emulated| !facts.version.as_deref().is_some_and(|own| is_version(own, emulated)));
    let is_asked = |name: &String| options.node_pools.is_empty() || options.named_pools().any(|named| named == name);
    let pools = facts.pools().filter(|pool| is_asked(&pool.name) && options.covers(Some(&pool.subject())));
    std::iter::once((None, "has", facts.version.as_deref()))
        .chain(emulated.map(|emulated| (None, "emulates", Some(emulated))))
        .chain(pools.map(|pool| (Some(pool.name.as_str()), "has", pool.version.as_deref())))
        .find(|(.., found)| !found.is_some_and(is_there))
        .map(|(pool, verb, found)| behind(pool, verb, found))
}

/// `1.3` is not a prefix of `1.33`.
fn is_version(found: &str, wanted: &str) -> bool {
    found
        .strip_prefix(wanted.trim_start_matches('v'))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
}
