//! The order of each list, and its page tokens: the same in every store.
//!
//! A token holds the position of the last item looked at, so writes between pages neither repeat nor hide other items.

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};

use super::{
    filters::{RecordFilter, TrailFilter},
    page::{PAGE_LIMIT, Page, PageRequest},
    store::{Unusable, digest},
    store_error::StoreError,
};
use crate::{
    model::{Notice, Target, TrailRow},
    rules::Record,
};

const CHECK_LENGTH: usize = 8;

/// A place in a list. Records are listed in this order, and everything else in its reverse.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// A time in microseconds, or a notice's sequence.
    pub rank: i64,
    /// Orders items of equal rank.
    pub key: String,
}

/// Something that has a place in a list.
pub trait Listed {
    /// That place.
    fn position(&self) -> Position;
}

impl Listed for Record {
    fn position(&self) -> Position {
        Position { rank: 0, key: self.target().to_string() }
    }
}

impl Listed for TrailRow {
    fn position(&self) -> Position {
        let operation = &self.operation;
        Position { rank: operation.time().as_microsecond(), key: row_key(&operation.target, &operation.id) }
    }
}

impl Listed for Notice {
    fn position(&self) -> Position {
        Position { rank: sequence_rank(self.state.sequence), key: String::new() }
    }
}

impl Listed for Unusable {
    fn position(&self) -> Position {
        Position { rank: self.received.as_microsecond(), key: self.id.clone() }
    }
}

/// Names a row among those of all targets, whatever characters its id holds.
pub fn row_key(target: &Target, id: &str) -> String {
    digest(format!("{target} {id}").as_bytes())
}

/// A sequence as databases hold it.
pub fn sequence_rank(sequence: u64) -> i64 {
    i64::try_from(sequence).unwrap_or(i64::MAX)
}

/// Fills one page from the items that a store finds, in order, beyond [`Pager::after`].
#[derive(Debug)]
pub struct Pager<T> {
    list: String,
    size: usize,
    after: Option<Position>,
    items: Vec<T>,
    has_more: bool,
}

impl<T> Pager<T> {
    /// For [`Store::records`](super::Store::records).
    pub fn records(filter: &RecordFilter, page: &PageRequest) -> Result<Self, StoreError> {
        Self::new(format!("records {:?} {:?}", filter.project, filter.phase), page)
    }

    /// For [`Store::operations`](super::Store::operations). The times are no part of the list's identity,
    /// since "the last seven days" moves between one page and the next.
    pub fn operations(filter: &TrailFilter, page: &PageRequest) -> Result<Self, StoreError> {
        let TrailFilter { target, projects, actors, actor_kinds, types, outcome, since: _, until: _ } = filter;
        let target = target.as_ref().map(Target::to_string);
        Self::new(format!("operations {target:?} {projects:?} {actors:?} {actor_kinds:?} {types:?} {outcome:?}"), page)
    }

    /// For [`Store::notices`](super::Store::notices).
    pub fn notices(target: &Target, page: &PageRequest) -> Result<Self, StoreError> {
        Self::new(format!("notices {target}"), page)
    }

    /// For [`Store::unusables`](super::Store::unusables).
    pub fn unusables(page: &PageRequest) -> Result<Self, StoreError> {
        Self::new("unusables".to_owned(), page)
    }

    fn new(list: String, page: &PageRequest) -> Result<Self, StoreError> {
        let after =
            page.token.as_ref().map(|token| decode(&list, token).ok_or(StoreError::BadPageToken)).transpose()?;
        Ok(Self { list, size: page.size.clamp(1, PAGE_LIMIT), after, items: Vec::new(), has_more: false })
    }

    /// The last position looked at, on this page or an earlier one.
    pub fn after(&self) -> Option<&Position> {
        self.after.as_ref()
    }

    /// How many more items would fill the page and show whether another follows.
    pub fn wanted(&self) -> usize {
        if self.has_more { 0 } else { self.size + 1 - self.items.len() }
    }

    /// Takes the next thing found: `None` if it has expired or does not match. Stop once nothing is [wanted](Self::wanted).
    pub fn offer(&mut self, position: Position, item: Option<T>) {
        self.has_more |= item.is_some() && self.items.len() == self.size;
        if !self.has_more {
            self.items.extend(item);
            self.after = Some(position);
        }
    }

    /// Ends the page early, before the store has looked at everything.
    pub fn cut_short(&mut self) {
        self.has_more = true;
    }

    /// The page.
    pub fn finish(self) -> Page<T> {
        let next = self.after.filter(|_| self.has_more).map(|position| encode(&self.list, &position));
        Page { items: self.items, next }
    }
}

fn encode(list: &str, position: &Position) -> String {
    let text = format!("{} {}", position.rank, position.key);
    check(list, &text) + &BASE64_URL_SAFE_NO_PAD.encode(text)
}

fn decode(list: &str, token: &str) -> Option<Position> {
    let (given, encoded) = token.split_at_checked(CHECK_LENGTH)?;
    let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()?;
    let (rank, key) = text.split_once(' ').filter(|_| given == check(list, &text))?;
    Some(Position { rank: rank.parse().ok()?, key: key.to_owned() })
}

/// Catches a token that was cut, or taken from another list. It is no secret: a token grants nothing.
fn check(list: &str, text: &str) -> String {
    digest(format!("{list}\n{text}").as_bytes())[..CHECK_LENGTH].to_owned()
}
