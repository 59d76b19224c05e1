//! The target runs the version that `--at-version` or `--min-version` asks for.

use super::{obstacle::Obstacle, state::WaitState};
use crate::{model::Kind, rules::assess::Assessment};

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
        let is_rolling = facts.standalone().is_none_or(|group| !group.has_reached_version);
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
