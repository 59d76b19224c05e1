//! The name of a cluster or of a managed instance group.

use std::{cell::RefCell, cmp::Ordering, fmt, ops::Range, str::FromStr, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use utoipa::ToSchema;

use super::text::{Borrowed, clip};

/// Longer than any project, location or name that Google allows.
const PART_LIMIT: usize = 128;

/// What sort of thing a target is.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// A GKE cluster.
    Gke,
    /// A Compute Engine managed instance group.
    Mig,
}

impl Kind {
    /// The spelling used in notices.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A cluster or a managed instance group. Its parts hold only ASCII letters, digits and `-_.:`,
/// so they are safe in a URL, on a terminal and in a document id.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Target {
    /// Shared between clones, since every operation in a record names its target.
    full_name: Arc<str>,
    kind: Kind,
    /// Where the project, the location and the name lie in it.
    parts: [Range<u16>; 3],
}

/// Text that names no target.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    /// The whole has none of the known forms.
    #[error(
        "{0:?} is not a target; write projects/P/locations/L/clusters/C, \
         projects/P/zones/Z/instanceGroupManagers/M (or regions/R), a self link, or a kubectl context"
    )]
    Form(String),
    /// One part cannot be a name at Google.
    #[error(
        "{value:?} is not a valid {part}: use 1 to {PART_LIMIT} letters, digits or \"-_.:\", starting with a letter or digit"
    )]
    Part {
        /// Which part.
        part: &'static str,
        /// What was given for it.
        value: String,
    },
}

impl Target {
    /// Names a target by its parts.
    pub fn new(kind: Kind, project: &str, location: &str, name: &str) -> Result<Self, TargetError> {
        for (part, value) in [("project", project), ("location", location), ("name", name)] {
            check_part(part, value)?;
        }
        let (scope, collection) = match kind {
            Kind::Gke => ("locations", "clusters"),
            Kind::Mig => (scope_of(location), "instanceGroupManagers"),
        };
        let segments = ["projects", project, scope, location, collection, name];
        let mut start = 0;
        let [_, project, _, location, _, name] = segments.map(|segment| {
            let range = start..start + segment.len() as u16;
            start = range.end + 1;
            range
        });
        Ok(Self { full_name: segments.join("/").into(), kind, parts: [project, location, name] })
    }

    /// Reads a name that a person may have typed. Google allows no capital in any part of one, so a capital can only
    /// mean the small letter.
    pub fn typed(text: &str) -> Result<Self, TargetError> {
        let lower = text.to_ascii_lowercase();
        let mut segments: Vec<_> = lower.split('/').collect();
        let collection = segments.iter_mut().skip_while(|segment| **segment != "projects").nth(4);
        collection
            .into_iter()
            .filter(|name| **name == "instancegroupmanagers")
            .for_each(|name| *name = "instanceGroupManagers");
        segments.join("/").parse().map_err(|error| match error {
            TargetError::Form(_) => TargetError::Form(clip(text.trim(), 200)),
            other => other,
        })
    }

    /// Reads a path or link to a target or to something within it, and returns the node pool if it names one.
    pub fn from_link(link: &str) -> Result<(Self, Option<&str>), TargetError> {
        let (target, mut within) = Self::split_link(link)?;
        let pool = within.next().filter(|collection| *collection == "nodePools").and(within.next());
        Ok((target, pool.filter(|pool| !pool.is_empty())))
    }

    /// The target, and the segments that follow its name.
    fn split_link(link: &str) -> Result<(Self, impl Iterator<Item = &str>), TargetError> {
        let mut segments = link.trim_end_matches('/').split('/').skip_while(|s| *s != "projects").skip(1);
        let (kind, project, location, name) = match std::array::from_fn(|_| segments.next()) {
            [Some(project), Some("locations" | "zones"), Some(location), Some("clusters"), Some(name)] => {
                (Kind::Gke, project, location, name)
            }
            [Some(project), Some(scope), Some(location), Some("instanceGroupManagers"), Some(name)]
                if scope == scope_of(location) =>
            {
                (Kind::Mig, project, location, name)
            }
            _ => return Err(TargetError::Form(clip(link, 200))),
        };
        Ok((Self::new(kind, project, location, name)?, segments))
    }

    fn part(&self, index: usize) -> &str {
        let Range { start, end } = self.parts[index];
        &self.full_name[start.into()..end.into()]
    }

    /// The same target in another spelling of its project: links often give the number, and we key by id.
    pub fn in_project(&self, project: &str) -> Result<Self, TargetError> {
        if project == self.project() {
            return Ok(self.clone());
        }
        Self::new(self.kind, project, self.location(), self.name())
    }

    /// Cluster or group.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The project's id, or its number if that is how the source gave it.
    pub fn project(&self) -> &str {
        self.part(0)
    }

    /// A zone or a region.
    pub fn location(&self) -> &str {
        self.part(1)
    }

    /// The short name.
    pub fn name(&self) -> &str {
        self.part(2)
    }

    /// Whether the location is a zone.
    pub fn is_zonal(&self) -> bool {
        is_zone(self.location())
    }

    /// Whether this is one of the groups that GKE makes for a node pool. Those are never targets themselves.
    pub fn belongs_to_gke(&self) -> bool {
        let has_pool_hash = |name: &str| {
            let hash = name.strip_suffix("-grp").and_then(|stem| stem.rsplit('-').next());
            hash.is_some_and(|hash| hash.len() == 8 && hash.bytes().all(|b| b.is_ascii_hexdigit()))
        };
        self.kind == Kind::Mig
            && (self.name().starts_with("gk3-") || self.name().starts_with("gke-") && has_pool_hash(self.name()))
    }
}

/// Checks one part of a name, such as a project id given by itself.
pub fn checked_part(part: &'static str, value: &str) -> Result<String, TargetError> {
    check_part(part, value).map(|()| value.to_owned())
}

fn check_part(part: &'static str, value: &str) -> Result<(), TargetError> {
    let is_valid = value.len() <= PART_LIMIT
        && value.starts_with(|c: char| c.is_ascii_alphanumeric())
        && value.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.:".contains(&b));
    if is_valid { Ok(()) } else { Err(TargetError::Part { part, value: clip(value, 200) }) }
}

/// Whether a project is given by number. An id cannot start with a digit.
pub fn is_project_number(project: &str) -> bool {
    !project.is_empty() && project.bytes().all(|b| b.is_ascii_digit())
}

/// The region that holds a zone, or the region itself.
pub fn region_of(location: &str) -> &str {
    location.match_indices('-').nth(1).map_or(location, |(dash, _)| &location[..dash])
}

fn is_zone(location: &str) -> bool {
    region_of(location) != location
}

fn scope_of(location: &str) -> &'static str {
    if is_zone(location) { "zones" } else { "regions" }
}

impl FromStr for Target {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if let Some(context) = text.strip_prefix("gke_")
            && let [project, location, name] = context.split('_').collect::<Vec<_>>()[..]
        {
            return Self::new(Kind::Gke, project, location, name);
        }
        let (target, mut within) = Self::split_link(text)?;
        within.next().map_or(Ok(target), |_| Err(TargetError::Form(clip(text, 200))))
    }
}

impl Ord for Target {
    fn cmp(&self, other: &Self) -> Ordering {
        let [ours, theirs] = [self, other].map(|it| (it.project(), it.location(), it.kind, it.name()));
        ours.cmp(&theirs)
    }
}

impl PartialOrd for Target {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.full_name)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.full_name, f)
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.full_name)
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        thread_local! {
            /// A record names its target once for each of its operations, and is read for every event.
            static LAST: RefCell<Option<Target>> = const { RefCell::new(None) };
        }
        let Borrowed(text) = Borrowed::deserialize(deserializer)?;
        LAST.with_borrow_mut(|last| match last {
            Some(last) if *last.full_name == *text => Ok(last.clone()),
            _ => Ok(last.insert(text.parse().map_err(D::Error::custom)?).clone()),
        })
    }
}

impl TryFrom<String> for Target {
    type Error = TargetError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        target.to_string()
    }
}

#[cfg(test)]
mod tests;
