//! YAML exports: one document for each entry, as `gcloud logging read` prints them.

use std::{
    cell::RefCell,
    io::{self, Read},
};

use serde_json::Value;
use serde_saphyr::{Error, Spanned, options::NonFiniteFloatPolicy};

use super::{
    error::ExportError,
    text::{Emit, Text},
};
use crate::intake::lenient::BOM;

/// Several times the keys and values of the largest entry. Short values cost far more than their bytes suggest.
const NODE_LIMIT: usize = 100_000;
const ENTRY_MARKS: [&str; 3] = ["insertId", "logName", "jsonPayload"];

/// Reads documents up to the end, or up to an appended file. Each is an entry, a list of them, or a reply.
pub fn read(text: &mut Text, emit: &mut Emit) -> Result<(), ExportError> {
    let options = serde_saphyr::options! {
        // A cluster may be called `on` or `y`, and an id may look like `1e999`.
        strict_booleans: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_reader_input_bytes: None, max_nodes: NODE_LIMIT },
    };
    let (first_line, head) = (text.line, String::from_utf8_lossy(text.look(64 * 1024)));
    let holds_logs = ENTRY_MARKS.iter().any(|key| head.contains(&format!("{key}:")));
    let line_of = |place: serde_saphyr::Location| first_line + place.line().saturating_sub(1) as usize;
    let text = RefCell::new(text);
    let mut file = UntilAppended { text: &text, is_at_line_start: false };
    for document in serde_saphyr::read_with_options::<_, Spanned<Value>>(&mut file, options) {
        let document = document.map_err(|error| {
            let line = error.location().map_or(first_line, line_of);
            match error {
                _ if !holds_logs => ExportError::foreign(first_line),
                Error::Budget { .. } => ExportError::new(
                    line,
                    format!("this is too deep or too large for an entry, which may have {NODE_LIMIT} keys and values"),
                ),
                _ => ExportError::parsing(line, "an entry is cut or damaged", error),
            }
        })?;
        let line = line_of(document.referenced);
        let entries = match document.value.get("entries").unwrap_or(&document.value) {
            Value::Null => &[],
            Value::Array(entries) => &entries[..],
            entry => std::slice::from_ref(entry),
        };
        for entry in entries {
            // YAML has no closing bracket, but every entry has a timestamp and gcloud prints it near the end.
            if entry["timestamp"].is_null() && ENTRY_MARKS.iter().any(|key| entry.get(key).is_some()) {
                return Err(ExportError::new(line, "the entry that begins here is cut short: it has no timestamp"));
            }
            let next_line = text.borrow().line;
            text.borrow_mut().expect_entry(next_line);
            emit(line, entry.to_string().as_bytes())?;
        }
    }
    Ok(())
}

/// The text, a line at a time, up to a line that begins a JSON file or bears the mark of an appended one.
struct UntilAppended<'a, 'text, 'file> {
    text: &'a RefCell<&'text mut Text<'file>>,
    is_at_line_start: bool,
}

impl Read for UntilAppended<'_, '_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut text = self.text.borrow_mut();
        let next = text.look(BOM.len());
        if self.is_at_line_start && [BOM, b"{", b"[", b"\x1a"].iter().any(|start| next.starts_with(start)) {
            return Ok(0);
        }
        let room = next.iter().take(buffer.len()).position(|byte| *byte == b'\n').map_or(buffer.len(), |end| end + 1);
        let count = text.read(&mut buffer[..room])?;
        self.is_at_line_start = buffer[..count].ends_with(b"\n");
        Ok(count)
    }
}
