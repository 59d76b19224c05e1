//! The store on Google Cloud: any number of instances share one Firestore database by compare-and-set.
//!
//! Transactions would hold locks across a round trip, and collapse when a burst of events meets on one target.

mod connection;
mod documents;
mod import;
mod queries;

use std::{fmt::Display, time::Duration};

use async_trait::async_trait;
use futures::stream::BoxStream;
use gcloud_sdk::{
    google::firestore::v1::{Document, Write},
    tonic::Code,
};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use self::{
    connection::{CallError, Connection, deadline},
    documents::{Stored, decode, has_expired, record_id, version},
    queries::Query,
};
use super::Credentials;
use crate::{
    engine::{
        Cause, Clock, Commit, Export, Imported, Listed, Loaded, Merged, Page, PageRequest, Pager, Position, Project,
        RecordFilter, Retention, Store, StoreError, TrailFilter, Unusable, row_key, sequence_rank,
    },
    environment::variable,
    model::{Notice, Target, TrailRow},
    rules::{Record, StoredWait},
};

/// The most documents asked for at once, which bounds the time and memory of one query.
const QUERY_LIMIT: usize = 250;

/// A page makes no further query after this long, and is given as it stands.
const PAGE_PATIENCE: Duration = Duration::from_secs(1);

/// A store in a Firestore database of its own.
pub struct FirestoreStore {
    connection: Connection,
    retention: Retention,
}

impl FirestoreStore {
    /// Uses Google's service, or the emulator if `FIRESTORE_EMULATOR_HOST` is set. It contacts neither until it is used.
    pub async fn connect(
        project: &str,
        database: &str,
        credentials: &Credentials,
        clock: Clock,
        retention: SignedDuration,
    ) -> Result<Self, StoreError> {
        match variable("FIRESTORE_EMULATOR_HOST") {
            Some(host) => Self::on_emulator(&host, project, database, clock, retention),
            None => Self::new(Connection::to_google(project, database, credentials), "Firestore", clock, retention),
        }
    }

    /// Uses the emulator at `host`, an address and port. Call it within a Tokio runtime.
    pub fn on_emulator(
        host: &str,
        project: &str,
        database: &str,
        clock: Clock,
        retention: SignedDuration,
    ) -> Result<Self, StoreError> {
        let service = format!("the emulator at FIRESTORE_EMULATOR_HOST={host:?}");
        Self::new(Connection::to_emulator(host, project, database), &service, clock, retention)
    }

    fn new(
        connection: Result<Connection, Cause>,
        service: &str,
        clock: Clock,
        retention: SignedDuration,
    ) -> Result<Self, StoreError> {
        let connection = connection.map_err(|cause| StoreError::failed(format!("use {service}"), cause))?;
        Ok(Self { connection, retention: Retention::new(clock, retention) })
    }

    fn database(&self) -> &str {
        &self.connection.database
    }

    fn failed(&self, step: impl Display, error: CallError) -> StoreError {
        StoreError::failed(format!("{step} in {}", self.database()), error)
    }

    async fn get<T: Stored>(&self, id: &str, deadline: Instant) -> Result<Option<Document>, StoreError> {
        let found = self.connection.get(vec![documents::name::<T>(self.database(), id)], deadline).await;
        let mut found = found.map_err(|error| self.failed(format_args!("read {}/{id}", T::COLLECTION), error))?;
        Ok(found.pop().filter(|document| !has_expired(document, self.retention.now())))
    }

    async fn write(&self, writes: Vec<Write>, deadline: Instant) -> Result<(), StoreError> {
        if writes.is_empty() {
            return Ok(());
        }
        let is_conditional = writes.iter().any(|write| write.current_document.is_some());
        self.connection.commit(writes, deadline).await.map_err(|error| match error.code() {
            Some(Code::Aborted) => StoreError::Conflict,
            Some(Code::FailedPrecondition | Code::AlreadyExists | Code::NotFound) if is_conditional => {
                StoreError::Conflict
            }
            _ => self.failed("commit", error),
        })
    }

    /// What one query finds, each with whether it is still unexpired.
    async fn find<T: Stored>(
        &self,
        query: Query<'_>,
        after: Option<&Position>,
        limit: usize,
        deadline: Instant,
    ) -> Result<Vec<(T, bool)>, StoreError> {
        let Some(query) = query.build(self.database(), after, limit) else { return Ok(Vec::new()) };
        let found = self.connection.query(query, deadline).await;
        let found = found.map_err(|error| self.failed(format_args!("list {}", T::COLLECTION), error))?;
        let now = self.retention.now();
        found.iter().map(|document| Ok((decode(document)?, !has_expired(document, now)))).collect()
    }

    /// For collections in which nothing expires.
    async fn find_kept<T: Stored>(&self, query: Query<'_>, limit: usize) -> Result<Vec<T>, StoreError> {
        Ok(self.find(query, None, limit, deadline()).await?.into_iter().map(|(item, _)| item).collect())
    }

    async fn fill<T: Stored + Listed>(
        &self,
        mut pager: Pager<T>,
        query: Query<'_>,
        admits: impl Fn(&T) -> bool,
    ) -> Result<Page<T>, StoreError> {
        let (began, deadline) = (Instant::now(), deadline());
        let mut limit = pager.wanted().min(QUERY_LIMIT);
        while pager.wanted() > 0 {
            let found = self.find::<T>(query, pager.after(), limit, deadline).await?;
            let is_last = found.len() < limit;
            for (item, is_live) in found {
                pager.offer(item.position(), Some(item).filter(|item| is_live && admits(item)));
            }
            if is_last {
                break;
            }
            if began.elapsed() > PAGE_PATIENCE {
                pager.cut_short();
            }
            limit = (limit * 4).min(QUERY_LIMIT);
        }
        Ok(pager.finish())
    }

    async fn find_by_id<T: Stored>(&self, id: &str) -> Result<Option<T>, StoreError> {
        // The id comes from a URL, and goes into a document's path.
        if !(1..=128).contains(&id.len()) || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        self.get::<T>(id, deadline()).await?.as_ref().map(decode).transpose()
    }
}

#[async_trait]
impl Store for FirestoreStore {
    async fn load(&self, target: &Target, row_ids: &[String]) -> Result<Loaded, StoreError> {
        let record_name = documents::name::<Record>(self.database(), &record_id(target));
        let row_names = row_ids.iter().map(|id| documents::name::<TrailRow>(self.database(), &row_key(target, id)));
        let found = self.connection.get(row_names.chain([record_name.clone()]).collect(), deadline()).await;
        let (mut loaded, now) = (Loaded::default(), self.retention.now());
        for document in found.map_err(|error| self.failed(format_args!("load {target}"), error))? {
            if document.name == record_name {
                loaded.record = Some((decode(&document)?, version(&document)));
            } else if !has_expired(&document, now) {
                loaded.rows.push(decode(&document)?);
            }
        }
        Ok(loaded)
    }

    async fn commit(&self, commit: Commit) -> Result<(), StoreError> {
        let (database, expires) = (self.database(), Some(self.retention.expiry()));
        let swaps = commit.record.iter().map(|(record, expected)| documents::swap(database, record, *expected));
        let writes = (swaps.map(|swap| swap.map(documents::dated)))
            .chain(commit.rows.iter().map(|row| documents::put(database, row, expires)))
            .chain(commit.notices.iter().map(|notice| documents::put(database, notice, None)))
            .chain(commit.sent.iter().map(|notice| documents::put(database, notice, expires)))
            .chain(commit.exports.iter().map(|export| documents::put(database, export, None)))
            .chain(commit.waits.iter().map(|wait| documents::put(database, wait, expires.filter(|_| wait.is_over()))))
            .collect::<Result<_, _>>()?;
        self.write(writes, deadline()).await
    }

    async fn watch(&self, target: &Target) -> Result<BoxStream<'static, ()>, StoreError> {
        let name = documents::name::<Record>(self.database(), &record_id(target));
        self.connection.listen(name).await.map_err(|error| self.failed(format_args!("watch {target}"), error))
    }

    async fn records(&self, filter: &RecordFilter, page: &PageRequest) -> Result<Page<Record>, StoreError> {
        self.fill(Pager::records(filter, page)?, Query::Records(filter), |record| filter.admits(record)).await
    }

    async fn records_written_since(
        &self,
        project: &str,
        since: Timestamp,
        page: &PageRequest,
    ) -> Result<Page<Record>, StoreError> {
        let filter = &RecordFilter::of_project(project);
        let query = Query::RecordsWrittenSince(filter, since);
        match self.fill(Pager::records(filter, page)?, query, |record| filter.admits(record)).await {
            // The service is deployed without waiting for its indexes to be built.
            Err(StoreError::Failed { cause, .. })
                if cause.downcast_ref().and_then(CallError::code) == Some(Code::FailedPrecondition) =>
            {
                tracing::warn!(error = %cause, "every record is read until the index of targets.written is built");
                self.records(filter, page).await
            }
            result => result,
        }
    }

    async fn operations(&self, filter: &TrailFilter, page: &PageRequest) -> Result<Page<TrailRow>, StoreError> {
        self.fill(Pager::operations(filter, page)?, Query::Operations(filter), |row| filter.admits(row)).await
    }

    async fn notices(&self, target: &Target, page: &PageRequest) -> Result<Page<Notice>, StoreError> {
        self.fill(Pager::notices(target, page)?, Query::NewestNotices(target), |_| true).await
    }

    async fn notices_after(&self, target: &Target, after: u64, limit: usize) -> Result<Vec<Notice>, StoreError> {
        let (mut notices, deadline) = (Vec::new(), deadline());
        let mut after = Position { rank: sequence_rank(after), key: String::new() };
        while let wanted @ 1.. = (limit - notices.len()).min(QUERY_LIMIT) {
            let found = self.find::<Notice>(Query::OldestNotices(target), Some(&after), wanted, deadline).await?;
            let last = found.get(wanted - 1).map(|(notice, _)| notice.position());
            notices.extend(found.into_iter().filter_map(|(notice, is_live)| is_live.then_some(notice)));
            let Some(last) = last else { break };
            after = last;
        }
        Ok(notices)
    }

    async fn import_rows(&self, rows: Vec<TrailRow>) -> Result<Merged, StoreError> {
        import::merge(&self.connection, rows, &self.retention).await
    }

    async fn imports(&self) -> Result<Vec<Imported>, StoreError> {
        self.find_kept(Query::Imports, usize::MAX).await
    }

    async fn save_import(&self, imported: &Imported) -> Result<(), StoreError> {
        self.write(vec![documents::put(self.database(), imported, None)?], deadline()).await
    }

    async fn exports(&self, project: &str, limit: usize) -> Result<Vec<Export>, StoreError> {
        self.find_kept(Query::Exports(project), limit).await
    }

    async fn remove_exports(&self, exports: &[Export]) -> Result<(), StoreError> {
        self.write(exports.iter().map(|export| documents::delete(self.database(), export)).collect(), deadline()).await
    }

    async fn projects(&self) -> Result<Vec<Project>, StoreError> {
        let mut projects: Vec<Project> = self.find_kept(Query::Projects, usize::MAX).await?;
        projects.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(projects)
    }

    async fn save_project(&self, project: Project) -> Result<Project, StoreError> {
        let deadline = deadline();
        loop {
            let document = self.get::<Project>(&project.id(), deadline).await?;
            let stored = document.as_ref().map(decode).transpose()?;
            let saved = project.clone().saved_over(stored.clone());
            if stored.as_ref() == Some(&saved) {
                return Ok(saved);
            }
            let swap = documents::swap(self.database(), &saved, document.as_ref().map(version))?;
            match self.write(vec![swap], deadline).await {
                Err(StoreError::Conflict) => tokio::time::sleep(Duration::from_millis(fastrand::u64(..20))).await,
                result => return result.map(|()| saved),
            }
        }
    }

    async fn keep_unusable(&self, payload: Unusable) -> Result<(), StoreError> {
        self.write(vec![documents::put(self.database(), &payload, Some(self.retention.expiry()))?], deadline()).await
    }

    async fn unusables(&self, page: &PageRequest) -> Result<Page<Unusable>, StoreError> {
        self.fill(Pager::unusables(page)?, Query::Unusables, |_| true).await
    }

    async fn unusable(&self, id: &str) -> Result<Option<Unusable>, StoreError> {
        self.find_by_id(id).await
    }

    async fn wait(&self, id: &str) -> Result<Option<StoredWait>, StoreError> {
        self.find_by_id(id).await
    }

    /// Firestore's TTL policies do this.
    async fn purge_expired(&self) -> Result<(), StoreError> {
        Ok(())
    }
}
