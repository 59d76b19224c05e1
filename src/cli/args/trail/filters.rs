//! The flags that choose rows of the trail.

use anyhow::Result;
use jiff::Timestamp;

use crate::{
    cli::{
        args::{
            naming::{Name, Naming, Scope},
            values::{one_of, past},
        },
        exit::usage,
        output::words::moment,
    },
    engine::{TrailFilter, TrailSearch},
    model::{ActorKind, Outcome, Patterns, Selector},
};

#[derive(clap::Args)]
#[command(mut_arg("project", |project| {
    project.help("The project of a bare name; with no target, the projects to look at, with commas between them")
}))]
pub struct FilterArgs {
    #[command(flatten)]
    naming: Naming,

    /// Only targets with these labels: env=prod,wave!=2,team
    #[arg(short = 'l', long, value_name = "LABELS")]
    selector: Option<Selector>,

    /// Only what began at or after this: 2026-03-01 (midnight UTC), an RFC 3339 time, or an age like 7d
    #[arg(long, value_name = "WHEN", value_parser = past)]
    pub since: Option<Timestamp>,

    /// Only what began before this; for all of March, write 2026-04-01
    #[arg(long, value_name = "WHEN", value_parser = past)]
    until: Option<Timestamp>,

    /// Only what these accounts asked for, in any letter case; * stands for any text: '*@example.com,ci@*'
    #[arg(long, value_name = "EMAIL,…")]
    actor: Vec<String>,

    /// Only what these kinds of caller asked for
    #[arg(long, value_name = "KIND,…", value_delimiter = ',', value_parser = one_of(&ActorKind::ALL, ActorKind::as_str))]
    actor_kind: Vec<ActorKind>,

    /// Only these types of operation, written like --actor: 'UPGRADE_*,*.resize'
    #[arg(long = "type", value_name = "TYPE,…")]
    types: Vec<String>,

    /// Only what stands like this
    #[arg(long, value_parser = one_of(&Outcome::ALL, Outcome::as_str))]
    outcome: Option<Outcome>,
}

fn patterns(flag: &str, lists: &[String]) -> Result<Option<Patterns>> {
    let parsed = (!lists.is_empty()).then(|| lists.join(",").parse());
    parsed.transpose().map_err(|error: String| usage(format!("{flag}: {error}")))
}

impl FilterArgs {
    /// The search lacks its target, since it may take the trail to tell which one the name stands for.
    pub(super) fn search(self) -> Result<(Option<Name>, TrailSearch)> {
        let (name, projects) = match self.naming.scope()? {
            Scope::One(name) => (Some(name), Vec::new()),
            Scope::Fleet(projects) => (None, projects),
        };
        if let (Some(since), Some(until)) = (self.since, self.until)
            && since >= until
        {
            return Err(usage(format!("--since ({}) must be before --until ({})", moment(since), moment(until))));
        }
        let filter = TrailFilter {
            target: None,
            projects,
            since: self.since,
            until: self.until,
            actors: patterns("--actor", &self.actor)?,
            actor_kinds: self.actor_kind,
            types: patterns("--type", &self.types)?,
            outcome: self.outcome,
        };
        Ok((name, TrailSearch { filter, selector: self.selector }))
    }
}
