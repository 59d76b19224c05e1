//! Lists, a page at a time, so that one of any length takes little memory.

use anyhow::Result;
use serde::{Deserialize, de::DeserializeOwned};

use super::{Client, ClientError};
use crate::{
    api::{PageQuery, Query, SearchQuery, TargetsQuery, TrailQuery},
    engine::{Coverage, PAGE_LIMIT, TrailSearch, Unusable},
    model::{Phase, Status, TrailRow},
};

const LARGEST_PAGE: PageQuery = PageQuery { page_size: Some(PAGE_LIMIT), page_token: None };

/// One page of any list.
#[derive(Deserialize)]
struct Batch<T> {
    /// May be empty even if more follows.
    #[serde(alias = "targets", alias = "operations", alias = "unusable")]
    items: Vec<T>,
    #[serde(default)]
    coverage: Vec<Coverage>,
    #[serde(default)]
    unwatched: bool,
    next_page_token: Option<String>,
}

impl Client {
    /// Hands `each` the targets of `projects` or, if there are none, of all. Gives the projects that are not watched.
    pub async fn statuses(
        &self,
        projects: &[String],
        phase: Option<Phase>,
        mut each: impl FnMut(Status),
    ) -> Result<Vec<String>> {
        let mut unwatched = Vec::new();
        let filters = if projects.is_empty() { vec![None] } else { projects.iter().cloned().map(Some).collect() };
        for project in filters {
            let query = TargetsQuery { project: project.clone(), phase, selector: None, page: LARGEST_PAGE };
            let take = |batch: Batch<Status>| {
                batch.items.into_iter().for_each(&mut each);
                unwatched.extend(project.clone().filter(|_| batch.unwatched));
                Ok(!batch.unwatched)
            };
            self.list("/v1/targets", &query, take).await?;
        }
        Ok(unwatched)
    }

    /// Hands `each` the audit trail, newest first, for as long as it answers true. Gives from when the trail is complete.
    pub async fn operations(
        &self,
        search: TrailSearch,
        mut each: impl FnMut(Vec<TrailRow>) -> Result<bool>,
    ) -> Result<Vec<Coverage>> {
        let ((search, target), mut coverage) = (SearchQuery::of(search), Vec::new());
        let path = target.map_or("/v1/operations".to_owned(), |target| format!("/v1/{target}/operations"));
        let take = |batch: Batch<TrailRow>| {
            coverage = batch.coverage;
            each(batch.items)
        };
        self.list(&path, &TrailQuery { search, page: LARGEST_PAGE }, take).await?;
        Ok(coverage)
    }

    /// The payloads that the server could not use, newest first. Each may be 64 KiB, so pages keep their usual size.
    pub async fn unusables(&self, mut each: impl FnMut(Vec<Unusable>) -> Result<()>) -> Result<()> {
        self.list("/v1/unusable", &PageQuery::default(), |batch| each(batch.items).map(|()| true)).await
    }

    /// Reads pages for as long as `each` answers true.
    async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &impl Query,
        mut each: impl FnMut(Batch<T>) -> Result<bool>,
    ) -> Result<()> {
        let mut page = PageQuery::default();
        loop {
            let query = [query.to_pairs(), page.to_pairs()].concat();
            let mut batch: Batch<T> = self.fetch(|| self.get(path).query(&query)).await?;
            let token = batch.next_page_token.take().filter(|token| !token.is_empty());
            // A cache that ignores the query would give the first page for ever.
            if token.is_some() && token == page.page_token {
                return Err(ClientError::Repeats { server: self.server.to_string() }.into());
            }
            if !each(batch)? || token.is_none() {
                return Ok(());
            }
            page.page_token = token;
        }
    }
}
