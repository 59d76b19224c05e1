//! Requests to the Kubernetes Engine API.

use google_cloud_container_v1::model::{Cluster, ListOperationsResponse, Operation};

use super::call::{Call, Caller, Failure};
use crate::model::Target;

#[derive(Clone)]
pub(super) struct Gke {
    pub caller: Caller,
    pub endpoint: String,
}

impl Gke {
    pub(super) async fn cluster(&self, cluster: &Target) -> Result<Option<Cluster>, Failure> {
        let url = format!("{}/v1/{cluster}", self.endpoint);
        let call = Call::new(format!("get {cluster}"), "container.clusters.get", cluster.project(), url);
        self.caller.found(&call.about(cluster.name())).await
    }

    pub(super) async fn operation(&self, cluster: &Target, id: &str) -> Result<Option<Operation>, Failure> {
        let name = format!("{}/operations/{id}", parent(cluster.project(), cluster.location()));
        let url = format!("{}/v1/{name}", self.endpoint);
        let call = Call::new(format!("get {name}"), "container.operations.get", cluster.project(), url);
        self.caller.found(&call.about(id)).await
    }

    /// Every operation in a cluster's location: the API has no filter.
    pub(super) async fn operations_near(&self, cluster: &Target) -> Result<Vec<Operation>, Failure> {
        let (project, location) = (cluster.project(), cluster.location());
        let call = self.listing_operations(project, location, &parent(project, location));
        let list: ListOperationsResponse = self.caller.answer(&call).await?;
        if !list.missing_zones.is_empty() {
            return Err(Failure::transient(call.step, format!("missingZones: {}", list.missing_zones.join(", "))));
        }
        Ok(list.operations)
    }

    pub(super) async fn clusters<T>(
        &self,
        project: &str,
        parse: impl Fn(&[u8]) -> serde_json::Result<T>,
    ) -> Result<T, Failure> {
        let url = format!("{}/v1/{}/clusters", self.endpoint, parent(project, "-"));
        let call = Call::new(format!("list the clusters of {project}"), "container.clusters.list", project, url);
        parse(&self.caller.body(&call).await?).map_err(|error| call.unreadable(error))
    }

    pub(super) async fn operations(&self, project: &str) -> Result<ListOperationsResponse, Failure> {
        self.caller.answer(&self.listing_operations(project, "-", project)).await
    }

    fn listing_operations<'a>(&self, project: &'a str, location: &str, place: &str) -> Call<'a> {
        let url = format!("{}/v1/{}/operations", self.endpoint, parent(project, location));
        Call::new(format!("list the GKE operations of {place}"), "container.operations.list", project, url)
    }
}

fn parent(project: &str, location: &str) -> String {
    format!("projects/{project}/locations/{location}")
}
