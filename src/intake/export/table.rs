//! CSV exports, as Logs Explorer downloads them: a column for each field, named by its dotted path.

use csv::{ReaderBuilder, StringRecord};
use serde_json::{Map, Value};

use super::{
    error::ExportError,
    text::{ENTRY_LIMIT, Emit, Text},
};
use crate::model::clip;

/// Lines above the header, such as a title or Excel's `sep=;`.
const TITLE_LIMIT: usize = 10;
/// Deeper and longer than the path of any field that we read.
const DEPTH_LIMIT: usize = 8;
const HEADING_LIMIT: usize = 256;

/// The fields that we read and that have a capital letter, so that a heading may be in any letter case.
const CAMEL_CASE: &str = "logName insertId receiveTimestamp protoPayload jsonPayload serviceName methodName \
    resourceName authenticationInfo principalEmail principalSubject serviceAccountDelegationInfo requestMetadata \
    callerSuppliedUserAgent validateOnly dryRun operationType startTime endTime targetLink eventType \
    operationStartTime resourceType currentVersion targetVersion disruptionEvent disruptionType pdbBlockedNode \
    pdbBlockedPod";

/// The delimiter, if the file begins with the header of such a table. A spreadsheet may have changed it.
pub fn delimiter(text: &mut Text) -> Option<u8> {
    text.skip_blanks().filter(|first| !b"{[-".contains(first))?;
    let head = String::from_utf8_lossy(text.look(ENTRY_LIMIT));
    head.split(['\r', '\n'])
        .filter(|line| !line.is_empty())
        .take(TITLE_LIMIT + 1)
        .find_map(|line| b",;\t".iter().copied().find(|delimiter| line.split(char::from(*delimiter)).any(names_log)))
}

/// Reads the rows to the end of the file.
pub fn read(text: &mut Text, delimiter: u8, emit: &mut Emit) -> Result<(), ExportError> {
    let lines_above = text.line - 1;
    let mut reader = ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text);
    let (mut columns, mut row) = (Vec::new(), StringRecord::new());
    loop {
        // The reader counts no line that ends in a bare CR.
        let line = lines_above + reader.position().line().max(reader.position().record() + 1) as usize;
        if !reader.read_record(&mut row).map_err(|error| ExportError::new(line, error))? {
            return Ok(());
        }
        if row.iter().any(names_log) {
            // Each appended download brings its own header.
            columns = row.iter().map(path).collect();
        } else if !columns.is_empty() && row.iter().any(|cell| !bare(cell).is_empty()) {
            let (found, wanted) = (row.len(), columns.len());
            if found < wanted || row.iter().skip(wanted).any(|cell| !cell.trim().is_empty()) {
                let problem = format!("the row is cut or damaged: it has {found} fields, and the header {wanted}");
                return Err(ExportError::new(line, problem));
            }
            reader.get_mut().expect_entry(line + 1);
            let entry = entry(&columns, &row);
            check_marks(&entry).map_err(|problem| ExportError::new(line, problem))?;
            emit(line, entry.to_string().as_bytes())?;
        }
    }
}

/// A cell without the blanks, quotes and marks of appended files around it.
fn bare(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\u{feff}' | '\u{1a}'))
}

/// Whether a cell is the heading that marks a header.
fn names_log(cell: &str) -> bool {
    bare(cell).eq_ignore_ascii_case("logName")
}

fn path(heading: &str) -> Vec<String> {
    let spelt = |name: &str| match CAMEL_CASE.split(' ').find(|known| known.eq_ignore_ascii_case(name)) {
        Some(known) => known.to_owned(),
        None if name.starts_with(char::is_lowercase) => name.to_owned(),
        None => name.to_lowercase(),
    };
    clip(bare(heading), HEADING_LIMIT).replace('"', "").split_terminator('.').take(DEPTH_LIMIT).map(spelt).collect()
}

/// A spreadsheet may translate `true`, and a database may write a word in each empty cell. Either shows in these two
/// columns, where taking it for false would turn the starts and ends of operations into something else.
fn check_marks(entry: &Value) -> Result<(), String> {
    let is_boolean = |cell: &str| ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(cell));
    ["first", "last"].iter().try_for_each(|mark| match entry["operation"][mark].as_str() {
        Some(cell) if !is_boolean(cell) => Err(format!(
            "operation.{mark} is {:?}; write true or false there, and leave every cell without a value empty",
            clip(cell, 40)
        )),
        _ => Ok(()),
    })
}

fn entry(columns: &[Vec<String>], row: &StringRecord) -> Value {
    let mut entry = Value::Object(Map::new());
    for (path, cell) in columns.iter().zip(row.iter().map(str::trim)).filter(|(_, cell)| !cell.is_empty()) {
        let field = path.iter().fold(&mut entry, |parent, name| {
            if !parent.is_object() {
                *parent = Value::Null;
            }
            &mut parent[name]
        });
        if field.is_null() {
            // A list, or an object with no fields, is given as JSON in one cell.
            let nested = cell.starts_with(['{', '[']).then(|| serde_json::from_str(cell).ok()).flatten();
            *field = nested.unwrap_or_else(|| cell.into());
        }
    }
    entry
}
