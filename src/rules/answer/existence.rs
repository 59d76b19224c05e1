//! The target is there, or gone, as the wait asks.

use super::{obstacle::Obstacle, state::WaitState};
use crate::{
    model::{Goal, Verdict},
    rules::assess::Assessment,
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
