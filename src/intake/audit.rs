//! An audit entry as one report of an operation: what GKE's entries and Compute's have in common.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::{
    changes,
    entry::{Audit, Detail, Entry, Metadata, Status, UNKNOWN_CODE, location_in, segment_after},
    lenient::{self, Text, or_default},
    reading::Skip,
};
use crate::model::{
    Fact, Operation, OperationError, Outcome, Signal, Source, Target, TrailRow, checked_part, clip, pool_subject,
};

/// The most characters kept of a method, a principal or a user agent.
pub const NAME_LIMIT: usize = 256;
const DELEGATE_LIMIT: usize = 8;
/// The longest `insertId` that is used as it stands in the id of a rejected request.
const TAG_LIMIT: usize = 64;

/// The operation that a call returned, from either API.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Response<'a> {
    operation_type: Text<'a>,
    status: Text<'a>,
    start_time: Text<'a>,
    end_time: Text<'a>,
    target_link: Text<'a>,
    error: Option<&'a RawValue>,
}

impl Response<'_> {
    /// GKE's error is a status; Compute's is a list of them.
    fn error(&self) -> Option<OperationError> {
        #[derive(Default, Deserialize)]
        struct List<'a> {
            #[serde(borrow)]
            errors: Vec<Status<'a>>,
        }
        let listed = || lenient::part::<List>(self.error).errors.first()?.error();
        lenient::part::<Status>(self.error).error().or_else(listed)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Principal<'a> {
    principal_email: Text<'a>,
    principal_subject: Text<'a>,
    first_party_principal: Option<Box<Principal<'a>>>,
    #[serde(deserialize_with = "or_default")]
    service_account_delegation_info: Vec<Principal<'a>>,
}

impl Principal<'_> {
    fn name(&self) -> Option<String> {
        let first_party = self.first_party_principal.as_ref().and_then(|principal| principal.principal_email.get());
        let name = self.principal_email.get().or(first_party).or(self.principal_subject.get())?;
        Some(clip(name, NAME_LIMIT))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct RequestMetadata<'a> {
    caller_supplied_user_agent: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct RequestFlags<'a> {
    validate_only: Text<'a>,
    dry_run: Text<'a>,
}

/// A call that changes something, or was meant to.
pub struct Call<'a> {
    entry: &'a Entry<'a>,
    audit: &'a Audit<'a>,
    response: Response<'a>,
    metadata: Metadata<'a>,
    error: Option<OperationError>,
}

impl<'a> Call<'a> {
    /// Skips dry runs, and calls that neither began an operation nor were refused.
    pub fn new(entry: &'a Entry<'a>, audit: &'a Audit<'a>) -> Result<Self, Skip> {
        let (flags, metadata): (RequestFlags, Metadata) = (lenient::part(audit.request), lenient::part(audit.metadata));
        if flags.validate_only.is_true() || flags.dry_run.is_true() || metadata.dry_run.is_true() {
            return Err(Skip::Irrelevant("dry run"));
        }
        let (mark, error) = (&entry.operation, audit.status.error());
        if error.is_none() && mark.id.get().is_none() && !mark.first.is_true() && !mark.last.is_true() {
            return Err(Skip::Irrelevant("no operation"));
        }
        Ok(Self { entry, audit, response: lenient::part(audit.response), metadata, error })
    }

    /// Whether the request was refused, so that nothing began.
    pub fn is_rejected(&self) -> bool {
        self.error.is_some() && !self.entry.operation.last.is_true()
    }

    /// The operation types that the entry states: a first entry has one in its response, a last in its metadata.
    pub fn stated_types(&self) -> impl Iterator<Item = &str> {
        [&self.response.operation_type, &self.metadata.operation_type].into_iter().filter_map(Text::get)
    }

    /// The name that a label gives, or else the one that follows `collection` in a path.
    pub fn named(&self, label: &'a Text, collection: &str) -> Option<&str> {
        label.get().or_else(|| self.paths().find_map(|path| segment_after(path, collection)))
    }

    /// The zone or region, from the labels or else from a path.
    pub fn location(&self) -> Option<&str> {
        self.entry.labels().location.get().or_else(|| self.paths().find_map(location_in))
    }

    fn paths(&self) -> impl Iterator<Item = &str> {
        [&self.audit.resource_name, &self.response.target_link].into_iter().filter_map(Text::get)
    }

    /// What this entry says of its operation.
    pub fn report(&self, target: Target, pool: Option<&str>, kind: Option<&str>) -> Result<Signal, Skip> {
        let Self { entry, audit, .. } = self;
        let time = entry.time()?;
        let caller: Principal = lenient::part(audit.authentication_info);
        let (started, ended) = self.span(time);
        let error = ended.and_then(|_| self.failure());
        let outcome = match (ended, &error) {
            _ if self.is_rejected() => Outcome::Rejected,
            (None, _) => Outcome::Running,
            (Some(_), None) => Outcome::Succeeded,
            (Some(_), Some(_)) => Outcome::Failed,
        };
        let operation = Operation {
            id: if self.is_rejected() { self.rejection_id(time) } else { operation_id(entry.operation.id.get())? },
            target,
            kind: kind.map(|kind| clip(kind, NAME_LIMIT)),
            subject: subject(pool),
            actor: caller.name(),
            started,
            ended,
            outcome,
            error,
        };
        let mut row = TrailRow::new(operation, Source::Log);
        if entry.detail == Detail::Full {
            let text = |text: &Text| text.get().map(|text| clip(text, NAME_LIMIT));
            let delegates = caller.service_account_delegation_info.iter().filter_map(Principal::name);
            row.method = text(&audit.method_name);
            row.changes = changes::asked_for(audit, entry.split.is_none());
            row.delegated_by = delegates.take(DELEGATE_LIMIT).collect();
            row.user_agent = text(&lenient::part::<RequestMetadata>(audit.request_metadata).caller_supplied_user_agent);
            row.insert_ids.extend(text(&entry.insert_id));
        }
        let project_number = entry.project_number(self.response.target_link.get());
        Ok(Signal { time, project_number, fact: Fact::Operation(Box::new(row)) })
    }

    /// The start and the end, as far as this entry knows them.
    fn span(&self, time: Timestamp) -> (Option<Timestamp>, Option<Timestamp>) {
        let Self { entry, response, .. } = self;
        let started = Some(response.start_time.time().unwrap_or(time));
        match (entry.operation.first.is_true(), entry.operation.last.is_true()) {
            _ if self.is_rejected() => (Some(time), Some(time)),
            (true, true) => (started, Some(time)),
            (false, true) => (None, Some(time)),
            _ if response.status.get() == Some("DONE") => (started, Some(response.end_time.time().unwrap_or(time))),
            _ => (started, None),
        }
    }

    /// An end logged as an error is never taken for a success, even without a code.
    fn failure(&self) -> Option<OperationError> {
        let by_severity = || {
            let message = self.audit.status.message.get().unwrap_or("Logged as an error, with no detail");
            (self.entry.severity.get() == Some("ERROR")).then(|| OperationError::new(UNKNOWN_CODE, message))
        };
        self.error.clone().or_else(|| self.response.error()).or_else(by_severity)
    }

    /// The same for every delivery and every piece of one entry, and never the id of a live operation.
    fn rejection_id(&self, time: Timestamp) -> String {
        let Self { entry, audit, .. } = self;
        let tag = entry.split.as_ref().and_then(|split| split.uid.get()).or(entry.insert_id.get());
        let is_plain = |tag: &&str| {
            tag.len() <= TAG_LIMIT && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        let tag = tag.filter(is_plain).map(str::to_owned).unwrap_or_else(|| {
            let parts = [tag, audit.method_name.get(), audit.resource_name.get(), audit.status.message.get()];
            hex::encode(&Sha256::digest(parts.map(Option::unwrap_or_default).join("\n"))[..10])
        });
        format!("rejected-{}-{tag}", time.as_millisecond())
    }
}

/// Checks an operation's id, which becomes part of document ids and URLs.
pub fn operation_id(id: Option<&str>) -> Result<String, Skip> {
    let id = id.ok_or_else(|| Skip::Unusable("the operation has no id".to_owned()))?;
    Ok(checked_part("operation id", id.rsplit_once("/operations/").map_or(id, |(_, name)| name))?)
}

/// The subject for a pool. Its name is only clipped: a request may have been refused for that very name.
pub fn subject(pool: Option<&str>) -> Option<String> {
    pool.map(|pool| pool_subject(&clip(pool, NAME_LIMIT)))
}
