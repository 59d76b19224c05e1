//! Finding the one target that a bare name stands for.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::{
    cli::{
        args::source::Source,
        direct::Direct,
        exit::{not_found, usage},
    },
    client::Client,
    model::{Kind, Phase, Status, Target},
};

/// How alike two names must be, from 0 to 1, for one to be suggested for the other.
const ALIKE: f64 = 0.7;

/// A target as it was typed.
pub enum Name {
    Full(Target),
    Bare(BareName),
}

/// A name, and whatever else was said to narrow the search for it.
pub struct BareName {
    pub(super) name: String,
    pub(super) kind: Option<Kind>,
    pub(super) location: Option<String>,
    /// None means all that a server knows.
    pub(super) projects: Vec<String>,
}

/// The targets among which a name is looked for.
#[derive(Default)]
struct Known {
    existing: BTreeSet<Target>,
    deleted: BTreeSet<Target>,
    /// What could not be listed, and may hide a namesake.
    gaps: Vec<String>,
    is_of_logs: bool,
}

impl Name {
    pub async fn resolve(self, source: &Source) -> Result<Target> {
        self.among(source, &mut None).await
    }

    /// The distinct targets that the names of one command line stand for. They share their projects, and one list.
    pub async fn resolve_all(names: Vec<Self>, source: &Source) -> Result<BTreeSet<Target>> {
        let (mut targets, mut known) = (BTreeSet::new(), None);
        for name in names {
            targets.insert(name.among(source, &mut known).await?);
        }
        Ok(targets)
    }

    async fn among(self, source: &Source, known: &mut Option<Known>) -> Result<Target> {
        match (self, known) {
            (Self::Full(target), _) => Ok(target),
            (Self::Bare(bare), Some(known)) => bare.among(known),
            (Self::Bare(bare), known) => bare.among(known.insert(Known::around(&bare, source).await?)),
        }
    }

    pub async fn resolve_on(self, client: &Client) -> Result<Target> {
        match self {
            Self::Full(target) => Ok(target),
            Self::Bare(bare) => bare.among(&Known::on_server(client, &bare.projects).await?),
        }
    }

    /// `targets` are those that some exported logs speak of.
    pub fn resolve_in_logs(self, mut targets: BTreeSet<Target>) -> Result<Target> {
        match self {
            Self::Full(target) => Ok(target),
            Self::Bare(bare) => {
                targets
                    .retain(|target| bare.projects.is_empty() || bare.projects.iter().any(|id| id == target.project()));
                bare.among(&Known { existing: targets, is_of_logs: true, ..Known::default() })
            }
        }
    }
}

impl Known {
    async fn around(BareName { name, projects, .. }: &BareName, source: &Source) -> Result<Self> {
        match source {
            Source::Server(client) => Self::on_server(client, projects).await,
            Source::Google(_) if projects.is_empty() => Err(usage(format!(
                "say where to look for {name}: pass --project or --server, or set CLOUDSDK_CORE_PROJECT"
            ))),
            Source::Google(policy) => {
                Self::at_google(&Direct::connect(projects.clone(), (**policy).clone()).await?, projects).await
            }
        }
    }

    async fn at_google(direct: &Direct, projects: &[String]) -> Result<Self> {
        let mut known = Self::default();
        for project in projects {
            let listing = direct.list(project).await?;
            known.existing.extend(listing.clusters.into_keys());
            known.existing.extend(listing.groups.into_keys().filter(|group| !group.belongs_to_gke()));
            known.gaps.extend(listing.gaps);
        }
        Ok(known)
    }

    async fn on_server(client: &Client, projects: &[String]) -> Result<Self> {
        let mut known = Self::default();
        let add = |Status { state, .. }| {
            let set = if state.phase == Phase::Deleted { &mut known.deleted } else { &mut known.existing };
            set.insert(state.target);
        };
        let unwatched = client.statuses(projects, None, add).await?;
        known.gaps = unwatched.iter().map(|project| format!("the server does not watch project {project}")).collect();
        Ok(known)
    }
}

impl BareName {
    /// Never guesses: the wrong cluster's ready would be a false one.
    fn among(&self, known: &Known) -> Result<Target> {
        let name = &self.name;
        let namesakes = |targets| self.candidates(targets).filter(|target| target.name() == name).collect::<Vec<_>>();
        let found = Some(namesakes(&known.existing)).filter(|found| !found.is_empty());
        let found = found.unwrap_or_else(|| namesakes(&known.deleted));
        let listed: Vec<_> = found.iter().map(ToString::to_string).collect();
        match found[..] {
            [_, _, ..] => Err(usage(format!("{name} is ambiguous; write one of {}", listed.join(", ")))),
            _ if !known.gaps.is_empty() => bail!(
                "cannot tell which target {name} is, since the list is not complete ({}); write its full name{}",
                known.gaps.join("; "),
                listed.first().map(|target| format!(", such as {target}")).unwrap_or_default()
            ),
            [target] => Ok(target.clone()),
            [] => Err(not_found(self.why_not_found(known))),
        }
    }

    fn candidates<'a>(&self, targets: &'a BTreeSet<Target>) -> impl Iterator<Item = &'a Target> {
        targets.iter().filter(|target| {
            self.kind.is_none_or(|kind| kind == target.kind())
                && self.location.as_ref().is_none_or(|location| location == target.location())
        })
    }

    fn why_not_found(&self, known: &Known) -> String {
        let likeness = |target| (strsim::jaro(&self.name, Target::name(target)), target);
        let alike = known.existing.iter().map(likeness).filter(|(likeness, _)| *likeness > ALIKE);
        let advice = match alike.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, nearest)) => format!("Did you mean {} ({nearest})?", nearest.name()),
            None => "For one that does not exist yet, or any more, pass --project and --location.".to_owned(),
        };
        let place = if known.is_of_logs {
            "in the logs".to_owned()
        } else if self.projects.is_empty() {
            "on the server".to_owned()
        } else {
            format!("in {}", self.projects.join(", "))
        };
        format!("{} was not found {place}. {advice}", self.name)
    }
}
