//! Opening the database file, and refusing one that is damaged, foreign, newer or in use without changing it.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read},
    path::{Path, PathBuf},
    time::Duration,
};

use backon::{BlockingRetryable, ConstantBuilder};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::{engine::StoreError, rules::FORMAT};

/// "AllC", in the header of every file of ours.
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"AllC");
const SCHEMA: &str = include_str!("schema.sql");
/// Those that every format has.
const TABLES: [&str; 6] = ["records", "operations", "notices", "exports", "projects", "unusables"];

/// Every page of a file up to this size is checked. Beyond it that would slow start-up, so only each table's ends are.
const FULL_CHECK_LIMIT: u64 = 8 << 20;

/// How long to wait for another process: one that is just exiting, or someone's `sqlite3` shell.
const PATIENCE: Duration = Duration::from_secs(2);

/// Nobody waits on an import, so it outwaits a busy server.
const IMPORT_PATIENCE: Duration = Duration::from_secs(60);

/// Keys are hashes, so an import works all over their index. 64 MiB hold that of a million rows.
const IMPORT_CACHE: &str = "PRAGMA cache_size = -65536";

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it is not an allclear database; give --store another path")]
    Foreign,
    #[error("it is damaged ({0}); restore it from a backup, or move it away to start afresh")]
    Damaged(String),
    #[error("it has format {0}")]
    Newer(u32),
    #[error("another allclear is serving from it; stop that one, or give --store another path")]
    InUse,
    #[error("there is no database there yet")]
    Absent,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(rusqlite::Error),
}

impl From<rusqlite::Error> for Refusal {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.to_string()),
            _ => Self::Sqlite(error),
        }
    }
}

impl Refusal {
    pub fn naming(self, path: &Path) -> StoreError {
        match self {
            Self::Newer(found) => StoreError::NewerFormat { what: path.display().to_string(), found },
            other => StoreError::failed(format!("open {}", path.display()), other),
        }
    }
}

/// The open file. Fields drop in this order: the last connection to close must be the one that can fold the log in.
pub(super) struct Opened {
    /// A second connection, where one can be had.
    pub lists: Option<Connection>,
    pub main: Connection,
    pub lock: Option<File>,
}

/// Opens the file for this process alone to write, creating it if need be.
pub(super) fn open(path: &Path) -> Result<Opened, Refusal> {
    let path = &resolve(path)?;
    // A journal is left only by a crash while the file was being created, and opening it to write rolls that back.
    if has_our_header(path)? && !beside(path, "-journal").exists() {
        inspect(&connect_to_read(path)?, path)?;
    }
    let lock = lock(path)?;
    let main = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
    main.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -4096")?;
    // An older file is marked too: records are converted as they are read, and its release could not read them after that.
    let marks = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};");
    let marks = if format_of(&main)? < FORMAT { &marks } else { "" };
    // Before the switch to a write-ahead log, so that the file's own header always says whose it is. Until then each
    // transaction takes four syncs, so there is only one.
    main.execute_batch(&format!("BEGIN; {marks} {SCHEMA} COMMIT"))?;
    // A checkpoint writes a page once however often it has changed, so the log may reach 32 MiB before one.
    main.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 33554432",
    )?;
    // The first read creates the log, by which readers know that the file may change.
    format_of(&main)?;
    Ok(Opened { lists: Some(connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?), main, lock: Some(lock) })
}

/// Opens the file to add rows to it, whether or not a server is writing it, and keeps none from starting.
pub(super) fn open_to_import(path: &Path) -> Result<Opened, Refusal> {
    let is_current = match open_read_only(path) {
        Err(Refusal::Absent) => false,
        opened => format_of(&opened?.main)? == FORMAT,
    };
    if !is_current {
        // This takes the lock, so that no file is upgraded under a server of an earlier release.
        drop(open(path)?);
    }
    let path = &resolve(path)?;
    let main = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    main.busy_timeout(IMPORT_PATIENCE)?;
    main.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 16000")?;
    main.execute_batch(IMPORT_CACHE)?;
    main.execute_batch(SCHEMA)?;
    Ok(Opened { lists: Some(connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?), main, lock: None })
}

/// A database that only this connection sees. What outgrows its cache goes to a file with no name.
pub(super) fn temporary() -> Result<Opened, Refusal> {
    let main = connect("", OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
    main.execute_batch(&format!("{IMPORT_CACHE}; PRAGMA journal_mode = MEMORY; {SCHEMA}"))?;
    Ok(Opened { lists: None, main, lock: None })
}

/// Opens the file to read, whether or not a server is writing it.
pub(super) fn open_read_only(path: &Path) -> Result<Opened, Refusal> {
    let path = &resolve(path)?;
    if !has_our_header(path)? {
        return Err(Refusal::Absent);
    }
    let main = connect_to_read(path)?;
    inspect(&main, path)?;
    Ok(Opened { lists: Some(connect_to_read(path)?), main, lock: None })
}

/// SQLite keeps its log beside a link's destination, and gives meanings to relative names such as `:memory:`.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// False if the file is absent or empty. Read by hand, since SQLite would recover another program's crashed database.
fn has_our_header(path: &Path) -> Result<bool, Refusal> {
    // <https://sqlite.org/fileformat2.html#the_database_header>
    const MAGIC: &[u8] = b"SQLite format 3\0";
    const ID_OFFSET: usize = 68;
    let mut header = Vec::new();
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        file => file?.take(100).read_to_end(&mut header)?,
    };
    match header.get(ID_OFFSET..ID_OFFSET + 4) {
        _ if header.is_empty() => Ok(false),
        Some(id) if id == APPLICATION_ID.to_be_bytes() => Ok(true),
        None if header.starts_with(MAGIC) => Err(Refusal::Damaged("it ends within its header".to_owned())),
        _ => Err(Refusal::Foreign),
    }
}

fn connect(path: impl AsRef<Path>, flags: OpenFlags) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(32);
    Ok(connection)
}

/// Even a read-only connection creates a log if there is none, unless it is told that the file cannot change.
fn connect_to_read(path: &Path) -> rusqlite::Result<Connection> {
    if beside(path, "-wal").exists() {
        return connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY);
    }
    let escaped: String = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    connect(format!("file:{escaped}?immutable=1"), OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
}

fn format_of(connection: &Connection) -> Result<u32, Refusal> {
    let found: i32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    match found.cast_unsigned() {
        found if found > FORMAT => Err(Refusal::Newer(found)),
        found => Ok(found),
    }
}

fn inspect(connection: &Connection, path: &Path) -> Result<(), Refusal> {
    if format_of(connection)? == 0 {
        return Err(Refusal::Damaged("it has no format number".to_owned()));
    }
    for table in TABLES {
        if !connection.table_exists(None, table)? {
            return Err(Refusal::Damaged(format!("it has no table {table}")));
        }
        let ends = format!("SELECT (SELECT min(rowid) FROM {table}), (SELECT max(rowid) FROM {table})");
        connection.query_row(&ends, [], |_| Ok(()))?;
    }
    if fs::metadata(path)?.len() <= FULL_CHECK_LIMIT {
        let finding: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if finding != "ok" {
            return Err(Refusal::Damaged(finding.lines().last().unwrap_or_default().to_owned()));
        }
    }
    Ok(())
}

/// Timers and waiters live in the process, so a second one would miss the first one's work.
/// The lock is on a file of its own because on some systems it would clash with SQLite's.
fn lock(path: &Path) -> Result<File, Refusal> {
    const TRIES: u32 = 100;
    let file = File::options().create(true).write(true).truncate(false).open(beside(path, "-lock"))?;
    let pauses = ConstantBuilder::new().with_delay(PATIENCE / TRIES).with_max_times(TRIES as usize);
    match (|| file.try_lock()).retry(pauses).sleep(std::thread::sleep).call() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Refusal::InUse),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
