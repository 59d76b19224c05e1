//! The ways to name a target, or a part of the fleet, on a command line.

mod kubeconfig;
mod lookup;
mod selection;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use self::lookup::BareName;
pub use self::{lookup::Name, selection::select};
use super::{source::Source, typed::Typed};
use crate::{
    cli::exit::usage,
    model::{Kind, Target, checked_part},
};

#[derive(clap::Args)]
pub struct Naming {
    #[command(flatten)]
    typed: Typed,

    /// A bare name, projects/P/locations/L/clusters/C, projects/P/zones/Z/instanceGroupManagers/M (or regions/R),
    /// a self link, or gke_P_L_C
    target: Option<String>,

    /// The cluster of this kubeconfig context, or of the current one
    #[arg(long, value_name = "NAME", conflicts_with = "target", value_parser = NonEmptyStringValueParser::new())]
    context: Option<Option<String>>,

    /// The project of a bare name [default: $CLOUDSDK_CORE_PROJECT]
    #[arg(long, env = "ALLCLEAR_PROJECT", value_name = "P")]
    project: Option<String>,

    /// The zone or region of a bare name
    #[arg(long, env = "ALLCLEAR_LOCATION", value_name = "L", visible_aliases = ["zone", "region"])]
    location: Option<String>,

    /// The bare name is that of a managed instance group, not of a cluster
    #[arg(long)]
    mig: bool,
}

/// What a command is about.
pub enum Scope {
    One(Name),
    /// The targets of these projects or, if there are none, of all.
    Fleet(Vec<String>),
}

impl Naming {
    /// Asks nobody: a bare name is looked up later, by [`Name::resolve`].
    pub fn scope(&self) -> Result<Scope> {
        match (&self.target, &self.context) {
            (Some(text), _) => self.name(text.trim()).map(Scope::One),
            (None, Some(context)) => self.full(&kubeconfig::cluster_of(context.as_deref())?).map(Scope::One),
            (None, None) if self.mig || self.typed.has("location") => {
                Err(usage("--location and --mig are parts of a target's name, and no target was given"))
            }
            (None, None) => projects(self.project.as_deref()).map(Scope::Fleet),
        }
    }

    /// The projects in which a selector is to choose targets or, if there are none, all.
    pub fn projects(&self) -> Result<Vec<String>> {
        self.project.as_deref().map(typed_projects).transpose()?;
        match self.scope()? {
            Scope::Fleet(projects) => Ok(projects),
            Scope::One(_) => Err(usage("--selector chooses the targets, so none can be named")),
        }
    }

    /// For a command that needs one target.
    pub fn one(&self) -> Result<Name> {
        match self.scope()? {
            Scope::One(name) => Ok(name),
            Scope::Fleet(_) => Err(usage("name a target, or pass --context")),
        }
    }

    /// The target and `others`, which the same flags apply to.
    pub fn several(&self, others: &[String]) -> Result<Vec<Name>> {
        std::iter::once(self.one()).chain(others.iter().map(|text| self.name(text.trim()))).collect()
    }

    fn name(&self, text: &str) -> Result<Name> {
        // No bare name holds an underscore, and every context that gcloud names does.
        if text.contains(['/', '_']) { self.full(&Target::typed(text).map_err(usage)?) } else { self.bare(text) }
    }

    fn full(&self, target: &Target) -> Result<Name> {
        let target = in_lower_case(target.kind(), target.project(), target.location(), target.name())?;
        let differs = |field, given: &Option<String>, actual| {
            let mut listed = given.iter().flat_map(|given| given.split(','));
            self.typed.has(field) && !listed.any(|given| given.trim().eq_ignore_ascii_case(actual))
        };
        let conflicts = [
            ("--project", differs("project", &self.project, target.project())),
            ("--location", differs("location", &self.location, target.location())),
            ("--mig", self.mig && target.kind() != Kind::Mig),
        ];
        match conflicts.into_iter().find(|(_, conflicts)| *conflicts) {
            Some((flag, _)) => Err(usage(format!("{flag} contradicts {target}"))),
            None => Ok(Name::Full(target)),
        }
    }

    fn bare(&self, name: &str) -> Result<Name> {
        let name = part("name", name)?;
        let location = self.location.as_deref().map(|location| part("location", location)).transpose()?;
        let projects = match &self.project {
            Some(list) => typed_projects(list)?,
            None => gcloud_project()?,
        };
        let kind = self.mig.then_some(Kind::Mig);
        match (&projects[..], &location) {
            ([project], Some(location)) => {
                in_lower_case(kind.unwrap_or(Kind::Gke), project, location, &name).map(Name::Full)
            }
            _ => Ok(Name::Bare(BareName { name, kind, location, projects })),
        }
    }
}

/// With no projects and no server, gcloud's project is meant. It never narrows the list of a server's fleet.
pub fn or_gcloud_project(projects: Vec<String>, source: &Source) -> Result<Vec<String>> {
    if projects.is_empty() && matches!(source, Source::Google(_)) { gcloud_project() } else { Ok(projects) }
}

/// The project that gcloud would use, if the environment names one.
fn gcloud_project() -> Result<Vec<String>> {
    projects(std::env::var("CLOUDSDK_CORE_PROJECT").ok().as_deref())
}

/// An empty one is most often an unset shell variable, and must neither widen a search nor narrow a fleet.
fn typed_projects(list: &str) -> Result<Vec<String>> {
    list.split(',').map(|project| part("project", project)).collect()
}

fn projects(list: Option<&str>) -> Result<Vec<String>> {
    let listed = list.unwrap_or_default().split(',').filter(|project| !project.trim().is_empty());
    let mut projects = listed.map(|project| part("project", project)).collect::<Result<Vec<_>>>()?;
    projects.sort();
    projects.dedup();
    Ok(projects)
}

/// Google allows no capital in any part of a name, so one that was typed can only mean the small letter.
fn part(what: &'static str, text: &str) -> Result<String> {
    Ok(checked_part(what, text.trim()).map_err(usage)?.to_ascii_lowercase())
}

fn in_lower_case(kind: Kind, project: &str, location: &str, name: &str) -> Result<Target> {
    Target::new(kind, &part("project", project)?, &part("location", location)?, &part("name", name)?).map_err(usage)
}
