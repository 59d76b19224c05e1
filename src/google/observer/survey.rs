//! Tries every permission that the observer needs on a project, for `doctor`.

use super::{GoogleObserver, call::Failure, convert, listing};
use crate::{
    google::failure::Fault,
    model::{Kind, Listing, Target, TargetError, region_of},
};

/// Google checks the permission before it looks for the resource, so a 404 for this name shows that we hold it.
const NOBODY: &str = "allclear-doctor";

impl GoogleObserver {
    /// Lists a project and tries each other kind of read in it. An error names all the permissions that are missing,
    /// or else what could not be listed.
    pub async fn survey(&self, project: &str) -> Result<Listing, String> {
        let (clusters, groups, operations) = tokio::join!(
            listing::clusters(&self.gke, project, |cluster| cluster),
            listing::groups(&self.compute, project, |_, group| convert::group(group)),
            listing::operations(&self.gke, project),
        );
        let lists = [clusters.as_ref().err(), groups.as_ref().err(), operations.as_ref().err()];
        let mut failures: Vec<_> = lists.into_iter().flatten().cloned().collect();
        let listing = listing::assemble([clusters, groups, operations]);
        failures.extend(self.probe(project, listing.as_ref().ok()).await.map_err(|error| error.to_string())?);

        failures.retain(|failure| failure.fault == Fault::Forbidden);
        if let Some(first) = failures.first() {
            let missing: Vec<_> = failures.iter().map(|failure| failure.permission).collect();
            return Err(format!(
                "lacks {}. Grant the module's observer role on {project}, or roles/container.viewer and \
                 roles/compute.viewer. The first refusal: {}",
                missing.join(", "),
                first.message
            ));
        }
        let listing = listing.map_err(|failure| failure.message)?;
        if listing.gaps.is_empty() {
            Ok(listing)
        } else {
            Err(format!("cannot list all of it: {}", listing.gaps.join("; ")))
        }
    }

    async fn probe(&self, project: &str, listing: Option<&Listing>) -> Result<Vec<Failure>, TargetError> {
        // A policy may shut the project out of other places, so stay where it already has something.
        let known = listing.iter().flat_map(|listing| listing.groups.keys().chain(listing.clusters.keys()));
        let place = known.max_by_key(|target| target.is_zonal());
        let region = place.map_or("us-central1", |target| region_of(target.location()));
        let zone = place.filter(|target| target.is_zonal()).map_or(format!("{region}-b"), |t| t.location().to_owned());
        let cluster = Target::new(Kind::Gke, project, region, NOBODY)?;
        let zonal = Target::new(Kind::Mig, project, &zone, NOBODY)?;
        let regional = Target::new(Kind::Mig, project, region, NOBODY)?;
        let (a, b, c, d, e, f, g, h) = tokio::join!(
            self.gke.cluster(&cluster),
            self.gke.operation(&cluster, NOBODY),
            self.compute.group(&zonal),
            self.compute.operation(&zonal, NOBODY),
            self.compute.operation(&regional, NOBODY),
            self.compute.operations(&zonal),
            self.compute.operations(&regional),
            self.compute.autoscaler(&zonal, NOBODY),
        );
        Ok([a.err(), b.err(), c.err(), d.err(), e.err(), f.err(), g.err(), h.err()].into_iter().flatten().collect())
    }
}
