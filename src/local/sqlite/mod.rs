//! The embedded store: one SQLite file, written by one server and by any imports.

mod batch;
mod file;
mod import;
mod reads;
mod writes;

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use futures::stream::BoxStream;
use jiff::{SignedDuration, Timestamp};

use self::{
    batch::Batcher,
    file::{Opened, Refusal},
    reads::Unparsed,
    writes::Encoded,
};
use super::watchers::Watchers;
use crate::{
    engine::{
        Cause, Clock, Commit, Export, Imported, Loaded, Merged, Page, PageRequest, Pager, Project, RecordFilter,
        Retention, Store, StoreError, StuckSpell, TrailFilter, Unusable, row_key, sequence_rank,
    },
    model::{Notice, Target, TrailRow},
    rules::{Record, StoredWait},
};

const CALL_LIMIT: Duration = Duration::from_secs(3);

/// One purge stops after this many transactions, and leaves the rest to the next.
const PURGE_ROUNDS: usize = 50;

/// A store in a SQLite file. A commit has been synced to disk when it returns.
pub struct SqliteStore {
    /// Lists have a connection of their own, so that a long one holds up no event.
    lists: Arc<Batcher>,
    main: Arc<Batcher>,
    watchers: Arc<Watchers>,
    retention: Retention,
    path: PathBuf,
}

impl SqliteStore {
    /// Opens or creates the file. One that is damaged, foreign, newer or in use is refused and left as it is.
    pub fn open(path: &Path, clock: Clock, retention: SignedDuration) -> Result<Self, StoreError> {
        Self::new(file::open(path), path, Retention::new(clock, retention))
    }

    /// Opens an existing file for a look, even beside a running server. Every write fails, and watches stay silent.
    pub fn open_read_only(path: &Path, clock: Clock) -> Result<Self, StoreError> {
        Self::new(file::open_read_only(path), path, Retention::new(clock, SignedDuration::ZERO))
    }

    /// Opens or creates the file for an import, even beside a running server. Watches stay silent.
    pub fn open_to_import(path: &Path, clock: Clock, retention: SignedDuration) -> Result<Self, StoreError> {
        Self::new(file::open_to_import(path), path, Retention::new(clock, retention))
    }

    /// An empty store that leaves no file behind, however the process ends.
    pub fn temporary(clock: Clock, retention: SignedDuration) -> Result<Self, StoreError> {
        Self::new(file::temporary(), Path::new("a temporary file"), Retention::new(clock, retention))
    }

    fn new(opened: Result<Opened, Refusal>, path: &Path, retention: Retention) -> Result<Self, StoreError> {
        let Opened { lists, main, lock } = opened.map_err(|refusal| refusal.naming(path))?;
        let main = Batcher::new(main, lock);
        let lists = lists.map_or_else(|| main.clone(), |lists| Batcher::new(lists, None));
        Ok(Self { lists, main, watchers: Arc::default(), retention, path: path.to_owned() })
    }

    fn now(&self) -> i64 {
        self.retention.now().as_microsecond()
    }

    fn expiry(&self) -> i64 {
        self.retention.expiry().as_microsecond()
    }

    async fn call<T>(&self, step: impl Display, work: impl Future<Output = Result<T, Cause>>) -> Result<T, StoreError> {
        let result = tokio::time::timeout(CALL_LIMIT, work).await;
        let result = result.unwrap_or_else(|_| Err(format!("the disk gave no answer in {CALL_LIMIT:?}").into()));
        result.map_err(|cause| self.failed(step, cause))
    }

    fn failed(&self, step: impl Display, cause: Cause) -> StoreError {
        StoreError::failed(format!("{step} in {}", self.path.display()), cause)
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn load(&self, target: &Target, row_ids: &[String]) -> Result<Loaded, StoreError> {
        let (name, now) = (target.to_string(), self.now());
        let keys: Vec<_> = row_ids.iter().map(|id| row_key(target, id)).collect();
        let unparsed = self.main.read(move |db| Unparsed::load(db, &name, &keys, now));
        let step = std::fmt::from_fn(|f| write!(f, "load {target}"));
        self.call(step, async { Ok(unparsed.await?.parse()?) }).await
    }

    async fn commit(&self, commit: Commit) -> Result<(), StoreError> {
        let (watchers, target) =
            (self.watchers.clone(), commit.record.as_ref().map(|(record, _)| record.target().clone()));
        let wake =
            move |is_applied: &bool| target.iter().filter(|_| *is_applied).for_each(|target| watchers.wake(target));
        let write = async {
            let encoded = Encoded::new(commit, self.retention.now(), self.expiry())?;
            self.main.write(move |db| encoded.apply(db), wake).await
        };
        if self.call("commit", write).await? { Ok(()) } else { Err(StoreError::Conflict) }
    }

    async fn watch(&self, target: &Target) -> Result<BoxStream<'static, ()>, StoreError> {
        Ok(self.watchers.watch(target))
    }

    async fn records(&self, filter: &RecordFilter, page: &PageRequest) -> Result<Page<Record>, StoreError> {
        let (pager, filter) = (Pager::records(filter, page)?, filter.clone());
        self.call("list records", self.lists.read(move |db| reads::records(db, &filter, i64::MIN, pager))).await
    }

    async fn records_written_since(
        &self,
        project: &str,
        since: Timestamp,
        page: &PageRequest,
    ) -> Result<Page<Record>, StoreError> {
        let filter = RecordFilter::of_project(project);
        let (pager, since) = (Pager::records(&filter, page)?, since.as_microsecond());
        self.call("list records", self.lists.read(move |db| reads::records(db, &filter, since, pager))).await
    }

    async fn operations(&self, filter: &TrailFilter, page: &PageRequest) -> Result<Page<TrailRow>, StoreError> {
        let (pager, filter, now) = (Pager::operations(filter, page)?, filter.clone(), self.now());
        self.call("list operations", self.lists.read(move |db| reads::operations(db, &filter, pager, now))).await
    }

    async fn notices(&self, target: &Target, page: &PageRequest) -> Result<Page<Notice>, StoreError> {
        let (pager, name, now) = (Pager::notices(target, page)?, target.to_string(), self.now());
        self.call("list notices", self.lists.read(move |db| reads::notices(db, &name, pager, now))).await
    }

    async fn notices_after(&self, target: &Target, after: u64, limit: usize) -> Result<Vec<Notice>, StoreError> {
        let (name, after, now) = (target.to_string(), sequence_rank(after), self.now());
        self.call("read notices", self.main.read(move |db| reads::notices_after(db, &name, after, limit, now))).await
    }

    async fn stuck_spells(&self, target: &Target, since: Timestamp) -> Result<Vec<StuckSpell>, StoreError> {
        let (name, now) = (target.to_string(), self.now());
        self.call("list notices", self.lists.read(move |db| reads::stuck_spells(db, &name, since, now))).await
    }

    async fn import_rows(&self, mut rows: Vec<TrailRow>) -> Result<Merged, StoreError> {
        let mut merged = Merged::default();
        loop {
            let retention = self.retention.clone();
            let turn = self.main.write(move |db| Ok((import::merge(db, &mut rows, &retention)?, rows)), |_| ());
            let (some, rest) = turn.await.map_err(|cause| self.failed("import rows", cause))?;
            merged += some;
            if rest.is_empty() {
                return Ok(merged);
            }
            rows = rest;
            tokio::time::sleep(import::PAUSE).await;
        }
    }

    async fn imports(&self) -> Result<Vec<Imported>, StoreError> {
        self.call("list imports", self.lists.read(reads::imports)).await
    }

    async fn save_import(&self, imported: &Imported) -> Result<(), StoreError> {
        let imported = imported.clone();
        let saved = self.main.write(move |db| import::save(db, &imported), |()| ()).await;
        saved.map_err(|cause| self.failed("save what was imported", cause))
    }

    async fn exports(&self, project: &str, limit: usize) -> Result<Vec<Export>, StoreError> {
        let project = project.to_owned();
        self.call("list exports", self.lists.read(move |db| reads::exports(db, &project, limit))).await
    }

    async fn remove_exports(&self, exports: &[Export]) -> Result<(), StoreError> {
        let key = |export: &Export| (export.row.operation.target.project().to_owned(), export.id.clone());
        let keys: Vec<_> = exports.iter().map(key).collect();
        self.call("remove exports", self.main.write(move |db| writes::remove_exports(db, &keys), |()| ())).await
    }

    async fn projects(&self) -> Result<Vec<Project>, StoreError> {
        self.call("list projects", self.main.read(reads::projects)).await
    }

    async fn save_project(&self, project: Project) -> Result<Project, StoreError> {
        let step = format!("save project {}", project.id);
        self.call(step, self.main.write(move |db| writes::save_project(db, project), |_| ())).await
    }

    async fn keep_unusable(&self, payload: Unusable) -> Result<(), StoreError> {
        let expires = self.expiry();
        self.call("keep a payload", self.main.write(move |db| writes::keep_unusable(db, &payload, expires), |()| ()))
            .await
    }

    async fn unusables(&self, page: &PageRequest) -> Result<Page<Unusable>, StoreError> {
        let (pager, now) = (Pager::unusables(page)?, self.now());
        self.call("list payloads", self.lists.read(move |db| reads::unusables(db, pager, now))).await
    }

    async fn unusable(&self, id: &str) -> Result<Option<Unusable>, StoreError> {
        let (id, now) = (id.to_owned(), self.now());
        self.call("read a payload", self.lists.read(move |db| reads::unusable(db, &id, now))).await
    }

    async fn wait(&self, id: &str) -> Result<Option<StoredWait>, StoreError> {
        let (id, now) = (id.to_owned(), self.now());
        self.call("read a wait", self.main.read(move |db| reads::wait(db, &id, now))).await
    }

    async fn purge_expired(&self) -> Result<(), StoreError> {
        let now = self.now();
        for _ in 0..PURGE_ROUNDS {
            if !self.call("purge", self.main.write(move |db| writes::purge(db, now), |_| ())).await? {
                break;
            }
        }
        Ok(())
    }
}
