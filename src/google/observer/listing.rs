//! Makes one listing of a project's three lists, any of which may have failed.
//!
//! Google's types take tens of kilobytes for a cluster, so each item is cut down to what is wanted as soon as it is read.

use google_cloud_compute_v1::model::{
    InstanceGroupManager, InstanceGroupManagerAggregatedList, instance_group_managers_scoped_list::warning::Code,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{call::Failure, compute::Compute, convert, gke::Gke};
use crate::{
    google::failure::Fault,
    model::{Cluster, Kind, ListingOf, ReadFailure, Target, is_project_number},
};

/// What one of the three lists holds.
type Part<C, G> = Result<ListingOf<C, G>, Failure>;

/// GKE gives all of a project's clusters in one answer.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClusterList<'a> {
    #[serde(borrow)]
    clusters: Option<Vec<&'a RawValue>>,
    missing_zones: Option<Vec<String>>,
}

pub(super) fn assemble<C, G>([clusters, groups, operations]: [Part<C, G>; 3]) -> Result<ListingOf<C, G>, ReadFailure> {
    if let (Err(first), Err(second), Err(third)) = (&clusters, &groups, &operations) {
        // A disabled API says least about why the project cannot be read.
        let telling = [first, second, third].into_iter().find(|failure| failure.fault != Fault::Disabled);
        return Err(telling.unwrap_or(first).clone().into());
    }
    let mut listing = ListingOf::default();
    let results = [clusters, groups, operations].map(|part| part.map(|part| add(&mut listing, part)));

    // "Disabled" may be about a service account's own project, named only by number. Signs of GKE give that away.
    let uses_gke = !listing.clusters.is_empty() || listing.groups.keys().any(Target::belongs_to_gke);
    let failures = results.into_iter().filter_map(Result::err);
    let failures = failures.filter(|failure| failure.fault != Fault::Disabled || uses_gke);
    listing.gaps.extend(failures.map(|failure| ReadFailure::from(failure).message));
    listing.gaps.sort();
    listing.gaps.dedup();
    Ok(listing)
}

pub(super) async fn clusters<C, G>(gke: &Gke, project: &str, keep: fn(Cluster) -> C) -> Part<C, G> {
    gke.clusters(project, |body| parse_clusters(body, project, keep)).await
}

fn parse_clusters<C, G>(body: &[u8], project: &str, keep: fn(Cluster) -> C) -> serde_json::Result<ListingOf<C, G>> {
    let ClusterList { clusters, missing_zones } = serde_json::from_slice(body)?;
    let mut listing = ListingOf { gaps: missing_zones.unwrap_or_default(), ..ListingOf::default() };
    for json in clusters.into_iter().flatten() {
        let cluster: &google_cloud_container_v1::model::Cluster = &serde_json::from_str(json.get())?;
        note_number(&mut listing, &cluster.self_link);
        match convert::cluster_name(cluster, project).and_then(|name| Ok((name, convert::cluster(cluster, project)?))) {
            Ok((name, cluster)) => drop(listing.clusters.insert(name, keep(cluster))),
            Err(error) => listing.gaps.push(format!("cannot read a listed cluster: {error}")),
        }
    }
    Ok(listing)
}

pub(super) async fn groups<C, G>(
    compute: &Compute,
    project: &str,
    keep: fn(&Target, &InstanceGroupManager) -> G,
) -> Part<C, G> {
    let mut listing = ListingOf::default();
    for page in compute.groups(project, |page| page_of_groups(page, project, keep)).await? {
        add(&mut listing, page);
    }
    Ok(listing)
}

fn page_of_groups<C, G>(
    page: InstanceGroupManagerAggregatedList,
    project: &str,
    keep: fn(&Target, &InstanceGroupManager) -> G,
) -> ListingOf<C, G> {
    let mut listing = ListingOf { gaps: page.unreachables, ..ListingOf::default() };
    for (scope, list) in page.items {
        let warning = list.warning.and_then(|warning| warning.code);
        if warning.is_some_and(|code| matches!(code, Code::Unreachable | Code::PartialSuccess)) {
            listing.gaps.push(scope.clone());
        }
        for group in &list.instance_group_managers {
            let name = group.name.as_deref().unwrap_or_default();
            match Target::new(Kind::Mig, project, convert::short_name(&scope), name) {
                Ok(name) => drop(listing.groups.insert(name.clone(), keep(&name, group))),
                Err(error) => listing.gaps.push(format!("cannot read a listed group: {error}")),
            }
        }
    }
    listing
}

pub(super) async fn operations<C, G>(gke: &Gke, project: &str) -> Part<C, G> {
    let list = gke.operations(project).await?;
    let mut listing = ListingOf { gaps: list.missing_zones, ..ListingOf::default() };
    for operation in &list.operations {
        note_number(&mut listing, &operation.target_link);
        note_number(&mut listing, &operation.self_link);
        listing.operations.extend(convert::gke_operation(operation, project));
    }
    Ok(listing)
}

fn add<C, G>(listing: &mut ListingOf<C, G>, part: ListingOf<C, G>) {
    listing.clusters.extend(part.clusters);
    listing.groups.extend(part.groups);
    listing.operations.extend(part.operations);
    listing.project_number = listing.project_number.take().or(part.project_number);
    listing.gaps.extend(part.gaps);
}

fn note_number<C, G>(listing: &mut ListingOf<C, G>, link: &str) {
    if listing.project_number.is_none() {
        let project = link.split('/').skip_while(|segment| *segment != "projects").nth(1);
        listing.project_number = project.filter(|project| is_project_number(project)).map(str::to_owned);
    }
}
