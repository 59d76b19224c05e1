//! What the checks of groups share.

use enumset::EnumSet;

use crate::{
    model::Goal,
    rules::{
        checks::case::Case,
        facts::{GroupFacts, PoolFacts},
        finding::Finding,
    },
};

pub fn each_group(case: Case<'_>, check: impl Fn(Option<&PoolFacts>, &GroupFacts) -> Option<Finding>) -> Vec<Finding> {
    case.facts.groups().filter_map(|(pool, group)| check(pool, group)).collect()
}

/// Once a cluster's groups have all settled, what they do is background activity until it passes a deadline.
pub fn is_background(case: Case<'_>) -> bool {
    let settled_at = case.facts.cluster().and_then(|cluster| cluster.groups_settled_at);
    settled_at.is_some() && settled_at >= case.facts.window_end(case.policy)
}

pub fn unless_background(is_background: bool) -> EnumSet<Goal> {
    if is_background { EnumSet::empty() } else { Goal::Ready.into() }
}
