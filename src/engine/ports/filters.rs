//! Which records and rows a list is to hold.

use jiff::Timestamp;

use crate::{
    model::{ActorKind, Outcome, Patterns, Phase, Target, TrailRow},
    rules::Record,
};

/// Which records to list.
#[derive(Clone, Debug, Default)]
pub struct RecordFilter {
    /// Only this project's.
    pub project: Option<String>,
    /// Only those in this phase.
    pub phase: Option<Phase>,
}

/// Which rows to list.
#[derive(Clone, Debug, Default)]
pub struct TrailFilter {
    /// Only this target's.
    pub target: Option<Target>,
    /// Only these projects', if any is given.
    pub projects: Vec<String>,
    /// Only those whose time is this or later.
    pub since: Option<Timestamp>,
    /// Only those whose time is before this.
    pub until: Option<Timestamp>,
    /// Only those whose actor fits, by its address or as it is shown.
    pub actors: Option<Patterns>,
    /// Only those with these kinds of actor, if any is given.
    pub actor_kinds: Vec<ActorKind>,
    /// Only those whose type fits.
    pub types: Option<Patterns>,
    /// Only those with this outcome.
    pub outcome: Option<Outcome>,
}

impl RecordFilter {
    /// All of one project's records.
    pub fn of_project(project: &str) -> Self {
        Self { project: Some(project.to_owned()), ..Self::default() }
    }

    /// Whether the record belongs in the list.
    pub fn admits(&self, record: &Record) -> bool {
        self.project.as_ref().is_none_or(|project| project == record.target().project())
            && self.phase.is_none_or(|phase| phase == record.phase())
    }

    /// Two texts that the full names of the project's targets, and no others, lie strictly between.
    pub fn name_range(&self) -> (String, String) {
        // No target holds a space, so a project given with a slash in it matches none.
        let stem = self.project.as_ref().map_or("projects".into(), |id| format!("projects/{}", id.replace('/', " ")));
        // '0' is the character after '/'.
        (format!("{stem}/"), format!("{stem}0"))
    }
}

impl TrailFilter {
    /// Whether the row belongs in the list.
    pub fn admits(&self, row: &TrailRow) -> bool {
        let operation = &row.operation;
        self.target.as_ref().is_none_or(|target| *target == operation.target)
            && self.concerns(operation.target.project())
            && self.ranks().contains(&operation.time().as_microsecond())
            && self.takes_work(row)
    }

    /// Whether the row's actor, type and outcome are wanted.
    pub fn takes_work(&self, row: &TrailRow) -> bool {
        let operation = &row.operation;
        let names = || operation.actor.as_deref().into_iter().chain(row.actor_name());
        self.outcome.is_none_or(|outcome| outcome == operation.outcome)
            && self.actors.as_ref().is_none_or(|actors| names().any(|name| actors.matches(name)))
            && self.types.as_ref().is_none_or(|types| operation.kind.as_ref().is_some_and(|kind| types.matches(kind)))
            && (self.actor_kinds.is_empty() || row.actor_kind().is_some_and(|kind| self.actor_kinds.contains(&kind)))
    }

    /// Whether it asks for no actor, type or outcome in particular.
    pub fn takes_any_work(&self) -> bool {
        self.outcome.is_none() && self.actors.is_none() && self.types.is_none() && self.actor_kinds.is_empty()
    }

    /// Whether the list may hold rows of this project.
    pub fn concerns(&self, project: &str) -> bool {
        self.target.as_ref().is_none_or(|target| target.project() == project)
            && (self.projects.is_empty() || self.projects.iter().any(|wanted| wanted == project))
    }

    /// The projects that were asked for, by themselves or as a target's.
    pub fn named_projects(&self) -> Vec<&str> {
        let listed = || self.projects.iter().map(String::as_str).collect();
        self.target.as_ref().map_or_else(listed, |target| vec![target.project()])
    }

    /// The project, if just one is listed.
    pub fn sole_project(&self) -> Option<&str> {
        if let [project] = &self.projects[..] { Some(project) } else { None }
    }

    /// The ranks that `since` and `until` allow.
    pub fn ranks(&self) -> std::ops::Range<i64> {
        let since = self.since.map_or(i64::MIN, |since| since.as_microsecond());
        since..self.until.map_or(i64::MAX, |until| until.as_microsecond())
    }
}
