//! The statements that change the database.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params, params_from_iter, types::Value};
use serde::Serialize;

use crate::{
    engine::{Cause, Commit, Listed, Position, Project, Unusable, Version, sequence_rank},
    model::{Notice, TrailRow},
    rules::Record,
};

/// The most rows that one transaction purges from a table, so that commits get their turn.
const PURGE_LIMIT: usize = 1_000;

/// A [`Commit`] with its JSON written, which callers do in parallel before they queue for the one connection.
pub(super) struct Encoded {
    /// Writes the record, if it is at the expected version.
    swap: Option<Statement>,
    rows: Vec<(TrailRow, String, String)>,
    rest: Vec<Statement>,
    expires: i64,
}

type Statement = (&'static str, Vec<Value>);

impl Encoded {
    pub fn new(commit: Commit, now: Timestamp, expires: i64) -> serde_json::Result<Self> {
        let place = |Notice { state, .. }: &Notice| [text(&state.target), sequence_rank(state.sequence).into()];
        let mut rest = Vec::new();
        for notice in &commit.notices {
            let [target, sequence] = place(notice);
            rest.push(("REPLACE INTO notices VALUES (?, ?, NULL, ?)", vec![target, sequence, json(notice)?]));
        }
        for [target, sequence] in commit.sent.iter().map(place) {
            let sql = "UPDATE notices SET expires = ? WHERE target = ? AND sequence = ?";
            rest.push((sql, vec![expires.into(), target, sequence]));
        }
        for export in &commit.exports {
            let project = text(export.row.operation.target.project());
            rest.push(("REPLACE INTO exports VALUES (?, ?, ?)", vec![project, text(&export.id), json(export)?]));
        }
        for wait in &commit.waits {
            let expires = wait.is_over().then_some(expires).into();
            rest.push(("REPLACE INTO waits VALUES (?, ?, ?)", vec![text(&wait.id), expires, json(wait)?]));
        }
        let rows = commit.rows.into_iter().map(|row| {
            let key = row.position().key;
            serde_json::to_string(&row).map(|body| (row, key, body))
        });
        let swap = commit.record.map(|(record, expected)| swap(&record, expected, now)).transpose()?;
        Ok(Self { swap, rows: rows.collect::<Result<_, _>>()?, rest, expires })
    }

    /// False, with nothing written, if the record is not at the expected version.
    pub fn apply(&self, connection: &Connection) -> Result<bool, Cause> {
        let run = |(sql, values): &Statement| connection.prepare_cached(sql)?.execute(params_from_iter(values));
        if self.swap.as_ref().map(run).transpose()? == Some(0) {
            return Ok(false);
        }
        for (row, key, body) in &self.rows {
            put_row(connection, row, key, self.expires, body)?;
        }
        for statement in &self.rest {
            run(statement)?;
        }
        Ok(true)
    }
}

fn swap(record: &Record, expected: Option<Version>, now: Timestamp) -> serde_json::Result<Statement> {
    let sql = match expected {
        None => "INSERT OR IGNORE INTO records VALUES (?1, ?2, ?3, ?4)",
        Some(_) => "UPDATE records SET version = ?2, phase = ?3, body = ?4 WHERE target = ?1 AND version = ?5",
    };
    let version = Version::after(expected, now).0.into();
    let mut values = vec![text(record.target()), version, text(record.phase().as_str()), json(record)?];
    values.extend(expected.map(|version| version.0.into()));
    Ok((sql, values))
}

fn text(text: impl ToString) -> Value {
    text.to_string().into()
}

fn json(item: &impl Serialize) -> serde_json::Result<Value> {
    serde_json::to_string(item).map(Value::from)
}

pub(super) fn put_row(
    connection: &Connection,
    row: &TrailRow,
    key: &str,
    expires: i64,
    body: &str,
) -> Result<(), Cause> {
    let operation = &row.operation;
    let (target, time) = (operation.target.to_string(), operation.time().as_microsecond());
    let values = params![key, target, time, operation.actor, operation.outcome.as_str(), expires, body];
    // An operation's end seldom moves its time, and then three of the row's four indexes need not be written.
    let update = "UPDATE operations SET actor = ?4, outcome = ?5, expires = ?6, body = ?7 WHERE key = ?1 AND time = ?3";
    if connection.prepare_cached(update)?.execute(values)? == 0 {
        connection.prepare_cached("REPLACE INTO operations VALUES (?, ?, ?, ?, ?, ?, ?)")?.execute(values)?;
    }
    Ok(())
}

/// Each is a project and an id.
pub(super) fn remove_exports(connection: &Connection, exports: &[(String, String)]) -> Result<(), Cause> {
    for (project, id) in exports {
        connection.prepare_cached("DELETE FROM exports WHERE project = ? AND id = ?")?.execute([project, id])?;
    }
    Ok(())
}

pub(super) fn save_project(connection: &Connection, project: Project) -> Result<Project, Cause> {
    let mut select = connection.prepare_cached("SELECT body FROM projects WHERE id = ?")?;
    let stored: Option<String> = select.query_row([&project.id], |row| row.get(0)).optional()?;
    let saved = project.saved_over(stored.as_deref().map(serde_json::from_str).transpose()?);
    let body = serde_json::to_string(&saved)?;
    if stored.as_ref() != Some(&body) {
        connection.prepare_cached("REPLACE INTO projects VALUES (?, ?)")?.execute([&saved.id, &body])?;
    }
    Ok(saved)
}

pub(super) fn keep_unusable(connection: &Connection, payload: &Unusable, expires: i64) -> Result<(), Cause> {
    let (Position { rank, key }, body) = (payload.position(), serde_json::to_string(payload)?);
    connection
        .prepare_cached("REPLACE INTO unusables VALUES (?, ?, ?, ?)")?
        .execute(params![key, rank, expires, body])?;
    Ok(())
}

/// Deletes some of what has expired, and says whether more may be left.
pub(super) fn purge(connection: &Connection, now: i64) -> Result<bool, Cause> {
    let mut has_more = false;
    for table in ["operations", "notices", "unusables", "waits"] {
        let expired = format!("SELECT rowid FROM {table} WHERE expires <= ? LIMIT {PURGE_LIMIT}");
        has_more |=
            connection.execute(&format!("DELETE FROM {table} WHERE rowid IN ({expired})"), [now])? == PURGE_LIMIT;
    }
    Ok(has_more)
}
