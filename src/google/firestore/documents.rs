//! What is stored, as Firestore documents: the JSON in one field, beside the few fields that queries need.
//!
//! Every id is a hash, so that writes spread evenly however targets and operations are named.

use gcloud_sdk::{
    google::firestore::v1::{
        Document, DocumentMask, Precondition, Value, Write,
        document_transform::{
            FieldTransform,
            field_transform::{ServerValue, TransformType},
        },
        precondition::ConditionType,
        value::ValueType,
        write,
    },
    prost_types,
};
use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    engine::{Export, Imported, Listed, Project, StoreError, Unusable, Version, digest, row_key, sequence_rank},
    model::{Notice, Target, TrailRow},
    rules::{FORMAT, Record, StoredWait, from_stored},
};

/// An index that ends in a rising time takes 500 writes a second for each value of the fields before it.
/// So fleet-wide indexes begin with a shard, and their queries ask for all shards at once.
pub(super) const SHARDS: i64 = 8;

const MICROS: i64 = 1_000_000;

/// Something that is stored as one document.
pub(super) trait Stored: Serialize + DeserializeOwned {
    const COLLECTION: &str;

    fn id(&self) -> String;

    fn query_fields(&self) -> Vec<(&'static str, Value)> {
        Vec::new()
    }
}

pub(super) fn record_id(target: &Target) -> String {
    digest(target.to_string().as_bytes())
}

impl Stored for Record {
    const COLLECTION: &str = "targets";

    fn id(&self) -> String {
        record_id(self.target())
    }

    fn query_fields(&self) -> Vec<(&'static str, Value)> {
        vec![("target", text(self.target())), ("phase", text(self.phase().as_str()))]
    }
}

impl Stored for TrailRow {
    const COLLECTION: &str = "operations";

    fn id(&self) -> String {
        row_key(&self.operation.target, &self.operation.id)
    }

    fn query_fields(&self) -> Vec<(&'static str, Value)> {
        let operation = &self.operation;
        let mut fields = timeline_fields(self);
        fields.push(("target", text(&operation.target)));
        fields.push(("project", text(operation.target.project())));
        fields.push(("outcome", text(operation.outcome.as_str())));
        fields
    }
}

impl Stored for Notice {
    const COLLECTION: &str = "notices";

    fn id(&self) -> String {
        digest(format!("{} {}", self.state.target, self.state.sequence).as_bytes())
    }

    fn query_fields(&self) -> Vec<(&'static str, Value)> {
        vec![("target", text(&self.state.target)), ("sequence", integer(sequence_rank(self.state.sequence)))]
    }
}

impl Stored for Export {
    const COLLECTION: &str = "exports";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn query_fields(&self) -> Vec<(&'static str, Value)> {
        vec![("project", text(self.row.operation.target.project()))]
    }
}

impl Stored for Project {
    const COLLECTION: &str = "projects";

    fn id(&self) -> String {
        digest(self.id.as_bytes())
    }
}

impl Stored for Imported {
    const COLLECTION: &str = "imports";

    fn id(&self) -> String {
        digest(self.project.as_bytes())
    }
}

impl Stored for Unusable {
    const COLLECTION: &str = "unusables";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn query_fields(&self) -> Vec<(&'static str, Value)> {
        timeline_fields(self)
    }
}

impl Stored for StoredWait {
    const COLLECTION: &str = "waits";

    fn id(&self) -> String {
        self.id.clone()
    }
}

/// The time is a number of microseconds, since a log entry may give a year that Firestore's own type refuses.
fn timeline_fields(item: &impl Listed) -> Vec<(&'static str, Value)> {
    let position = item.position();
    let shard = position.key.bytes().map(i64::from).sum::<i64>() % SHARDS;
    vec![("shard", integer(shard)), ("time", integer(position.rank))]
}

pub(super) fn value(value_type: ValueType) -> Value {
    Value { value_type: Some(value_type) }
}

pub(super) fn text(text: impl ToString) -> Value {
    value(ValueType::StringValue(text.to_string()))
}

pub(super) fn integer(number: i64) -> Value {
    value(ValueType::IntegerValue(number))
}

pub(super) fn timestamp(time: Timestamp) -> Value {
    value(ValueType::TimestampValue(from_micros(time.as_microsecond())))
}

fn from_micros(micros: i64) -> prost_types::Timestamp {
    prost_types::Timestamp { seconds: micros.div_euclid(MICROS), nanos: micros.rem_euclid(MICROS) as i32 * 1_000 }
}

fn to_micros(time: &prost_types::Timestamp) -> i64 {
    time.seconds * MICROS + i64::from(time.nanos / 1_000)
}

/// The full name of a document.
pub(super) fn name<T: Stored>(database: &str, id: &str) -> String {
    format!("{database}/documents/{}/{id}", T::COLLECTION)
}

/// Inserts or replaces a document.
pub(super) fn put<T: Stored>(database: &str, item: &T, expires: Option<Timestamp>) -> Result<Write, StoreError> {
    let name = name::<T>(database, &item.id());
    let body = serde_json::to_string(item).map_err(|error| StoreError::failed(format!("encode {name}"), error))?;
    let mut fields = item.query_fields();
    fields.extend([("format", integer(FORMAT.into())), ("body", value(ValueType::StringValue(body)))]);
    fields.extend(expires.map(|time| ("expires", timestamp(time))));
    let fields = fields.into_iter().map(|(path, value)| (path.to_owned(), value)).collect();
    Ok(Write {
        operation: Some(write::Operation::Update(Document { name, fields, ..<_>::default() })),
        ..<_>::default()
    })
}

/// Writes a document that never expires, on condition that it is at this version, or does not exist.
pub(super) fn swap<T: Stored>(database: &str, item: &T, expected: Option<Version>) -> Result<Write, StoreError> {
    Ok(expecting(put(database, item, None)?, expected))
}

/// Puts that condition on any write.
pub(super) fn expecting(write: Write, expected: Option<Version>) -> Write {
    let condition = match expected {
        Some(Version(micros)) => ConditionType::UpdateTime(from_micros(micros)),
        None => ConditionType::Exists(false),
    };
    Write { current_document: Some(Precondition { condition_type: Some(condition) }), ..write }
}

/// Gives a document that exists a new version, by way of a field that nothing reads.
pub(super) fn touch(name: String) -> Write {
    const FIELD: &str = "touched";
    let fields = [(FIELD.to_owned(), integer(fastrand::i64(..)))].into();
    Write {
        operation: Some(write::Operation::Update(Document { name, fields, ..<_>::default() })),
        update_mask: Some(DocumentMask { field_paths: vec![FIELD.to_owned()] }),
        current_document: Some(Precondition { condition_type: Some(ConditionType::Exists(true)) }),
        ..<_>::default()
    }
}

/// Has Firestore put the time of the write in the field `written`, by the one clock that all instances share.
pub(super) fn dated(write: Write) -> Write {
    let transform_type = Some(TransformType::SetToServerValue(ServerValue::RequestTime.into()));
    Write { update_transforms: vec![FieldTransform { field_path: "written".to_owned(), transform_type }], ..write }
}

pub(super) fn delete<T: Stored>(database: &str, item: &T) -> Write {
    Write { operation: Some(write::Operation::Delete(name::<T>(database, &item.id()))), ..<_>::default() }
}

/// A document's version is the time of its last write.
pub(super) fn version(document: &Document) -> Version {
    Version(document.update_time.as_ref().map_or(0, to_micros))
}

/// Firestore deletes a document up to a day after it has expired, and serves it meanwhile.
pub(super) fn has_expired(document: &Document, now: Timestamp) -> bool {
    expiry(document).is_some_and(|expires| expires <= now)
}

pub(super) fn expiry(document: &Document) -> Option<Timestamp> {
    let Some(ValueType::TimestampValue(time)) = field(document, "expires") else { return None };
    Timestamp::from_microsecond(to_micros(time)).ok()
}

/// Every write follows a read of what it replaces, so refusing a newer format here keeps it from being overwritten.
pub(super) fn decode<T: Stored>(document: &Document) -> Result<T, StoreError> {
    let failed = |cause: String| StoreError::failed(format!("read {}", document.name), cause);
    match (field(document, "format"), field(document, "body")) {
        (Some(&ValueType::IntegerValue(found)), _) if found > FORMAT.into() => {
            Err(StoreError::NewerFormat { what: document.name.clone(), found: found.try_into().unwrap_or(u32::MAX) })
        }
        (Some(ValueType::IntegerValue(_)), Some(ValueType::StringValue(body))) => {
            from_stored(body).map_err(|error| failed(format!("it is damaged: {error}")))
        }
        _ => Err(failed("allclear did not write it; give allclear a database of its own".to_owned())),
    }
}

fn field<'a>(document: &'a Document, path: &str) -> Option<&'a ValueType> {
    document.fields.get(path)?.value_type.as_ref()
}
