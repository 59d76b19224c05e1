//! What the engine needs from a store.
//!
//! A store is built with a [`Clock`](super::Clock) and a retention. Rows, sent notices, finished waits and unusable payloads expire
//! that long after they were last written, and are never returned once expired. Records, projects and unsent notices are kept.

use async_trait::async_trait;
use futures::stream::BoxStream;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::{
    filters::{RecordFilter, TrailFilter},
    imported::{Imported, Merged},
    page::{PAGE_LIMIT, Page, PageRequest},
    spell::StuckSpell,
    store_error::StoreError,
};
use crate::{
    model::{Event, Notice, Target, TrailRow},
    rules::{Record, StoredWait},
};

/// Durable state. Every call ends within seven seconds, except those for imports and reports.
#[async_trait]
pub trait Store: Send + Sync {
    /// A target's record, and those of its rows that have these ids. The rows are no older than the record.
    async fn load(&self, target: &Target, row_ids: &[String]) -> Result<Loaded, StoreError>;

    /// Writes all of it durably, or none of it.
    async fn commit(&self, commit: Commit) -> Result<(), StoreError>;

    /// Yields soon after any instance commits this target's record. It may yield needlessly, and it may end or go silent.
    async fn watch(&self, target: &Target) -> Result<BoxStream<'static, ()>, StoreError>;

    /// Records, ordered by the target's full name.
    async fn records(&self, filter: &RecordFilter, page: &PageRequest) -> Result<Page<Record>, StoreError>;

    /// Those of a project's records that were last written at `since` or later, in the same order. It may give others
    /// too, and it leaves out what release 0.1.0 wrote.
    async fn records_written_since(
        &self,
        project: &str,
        since: Timestamp,
        page: &PageRequest,
    ) -> Result<Page<Record>, StoreError>;

    /// Rows, newest first by [`Operation::time`](crate::model::Operation::time).
    async fn operations(&self, filter: &TrailFilter, page: &PageRequest) -> Result<Page<TrailRow>, StoreError>;

    /// A target's notices, newest first.
    async fn notices(&self, target: &Target, page: &PageRequest) -> Result<Page<Notice>, StoreError>;

    /// Up to `limit` of a target's notices with a sequence above `after`, oldest first.
    async fn notices_after(&self, target: &Target, after: u64, limit: usize) -> Result<Vec<Notice>, StoreError>;

    /// A target's spells that end after `since`, newest first.
    async fn stuck_spells(&self, target: &Target, since: Timestamp) -> Result<Vec<StuckSpell>, StoreError> {
        // Few at first, since Firestore bills for each.
        let (mut spells, mut ended, mut page) = (Vec::new(), None, PageRequest::first(16));
        loop {
            let Page { items, next } = self.notices(target, &page).await?;
            for Notice { event, state, .. } in items {
                spells.extend((event == Event::Stuck).then(|| StuckSpell::new(&state, ended)));
                if state.time <= since {
                    return Ok(spells);
                }
                ended = Some(state.time);
            }
            if next.is_none() {
                return Ok(spells);
            }
            page = PageRequest { size: (page.size * 2).min(PAGE_LIMIT), token: next };
        }
    }

    /// Merges rows, each of another operation, into the stored ones by [`TrailRow::imported_over`]. They expire by their
    /// age, but no sooner than they would have. Their targets' records get new versions and are otherwise unchanged, so
    /// that a writer that loaded a row before cannot commit over it.
    async fn import_rows(&self, rows: Vec<TrailRow>) -> Result<Merged, StoreError>;

    /// What has been imported, for each project, in any order.
    async fn imports(&self) -> Result<Vec<Imported>, StoreError>;

    /// Replaces what is known of a project's imports.
    async fn save_import(&self, imported: &Imported) -> Result<(), StoreError>;

    /// Up to `limit` of a project's rows that are still to be exported, in any order.
    async fn exports(&self, project: &str, limit: usize) -> Result<Vec<Export>, StoreError>;

    /// Forgets exports that have been published.
    async fn remove_exports(&self, exports: &[Export]) -> Result<(), StoreError>;

    /// Every project that has been watched, ordered by id.
    async fn projects(&self) -> Result<Vec<Project>, StoreError>;

    /// Stores a project and returns what is then stored. A stored `watched_since` never changes, and a stored number is never blanked.
    async fn save_project(&self, project: Project) -> Result<Project, StoreError>;

    /// Keeps a payload, replacing any with the same id.
    async fn keep_unusable(&self, payload: Unusable) -> Result<(), StoreError>;

    /// Kept payloads, newest first.
    async fn unusables(&self, page: &PageRequest) -> Result<Page<Unusable>, StoreError>;

    /// One kept payload.
    async fn unusable(&self, id: &str) -> Result<Option<Unusable>, StoreError>;

    /// One stored wait. Its id is hexadecimal.
    async fn wait(&self, id: &str) -> Result<Option<StoredWait>, StoreError>;

    /// Frees the space of what has expired, where the store does not do so itself.
    async fn purge_expired(&self) -> Result<(), StoreError>;
}

/// Names one state of a stored record. Only its store knows what the number means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub i64);

impl Version {
    /// For a store that versions a record by the time of its last write, in microseconds.
    pub fn after(expected: Option<Self>, now: Timestamp) -> Self {
        Self(expected.map_or(1, |version| version.0 + 1).max(now.as_microsecond()))
    }
}

/// What [`Store::load`] found.
#[derive(Clone, Debug, Default)]
pub struct Loaded {
    /// `None` if the target has no record.
    pub record: Option<(Record, Version)>,
    /// The rows that exist, in any order.
    pub rows: Vec<TrailRow>,
}

/// One atomic write, all about one target.
#[derive(Clone, Debug, Default)]
pub struct Commit {
    /// The new record, and the version that must still be stored (`None`: there must be no record).
    /// Absent, and so unconditional, only for rejected requests on a target that has no record.
    pub record: Option<(Record, Option<Version>)>,
    /// Rows to insert or replace, by target and id.
    pub rows: Vec<TrailRow>,
    /// New notices. They do not expire.
    pub notices: Vec<Notice>,
    /// Stored notices that have now been published, and so begin to expire.
    pub sent: Vec<Notice>,
    /// Rows to hold until they have been exported.
    pub exports: Vec<Export>,
    /// Waits to insert or replace, by id. One begins to expire when it [is over](StoredWait::is_over).
    pub waits: Vec<StoredWait>,
}

/// A row on its way to long-term keeping.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Export {
    /// Hexadecimal, and different for each state of each row.
    pub id: String,
    /// The row as it stood.
    pub row: TrailRow,
}

impl From<TrailRow> for Export {
    fn from(row: TrailRow) -> Self {
        let row = row.shown();
        Self { id: digest(format!("{row:?}").as_bytes()), row }
    }
}

/// 32 hexadecimal digits that stand for `bytes`.
pub fn digest(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}

/// A project that has been watched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Project {
    /// Its id.
    pub id: String,
    /// Its number, once a link has given it.
    pub number: Option<String>,
    /// When we began to watch it.
    pub watched_since: Timestamp,
}

impl Project {
    /// What [`Store::save_project`] keeps when this is saved over `stored`.
    pub fn saved_over(self, stored: Option<Self>) -> Self {
        match stored {
            Some(stored) => Self { number: self.number.or(stored.number), ..stored },
            None => self,
        }
    }
}

/// A sound envelope whose payload could not be used, kept for inspection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Unusable {
    /// Hexadecimal, and the same for a redelivery.
    pub id: String,
    /// When it last arrived.
    pub received: Timestamp,
    /// What was wrong with it.
    pub reason: String,
    /// The payload as text, without request bodies, cut to 64 KiB.
    pub payload: String,
}
