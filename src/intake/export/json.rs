//! JSON exports: an array, one object after another, or `entries.list` replies.

use serde::de::IgnoredAny;
use serde_json::Deserializer;

use super::{
    error::ExportError,
    text::{ENTRY_LIMIT, Emit, Text},
};
use crate::intake::entry::Entry;

/// Most entries are shorter.
const USUAL_SIZE: usize = 16 * 1024;
/// How a page of `entries.list` goes on after its brace. An empty page has neither field.
const REPLY_STARTS: [&[u8]; 3] = [b"\"entries\"", b"\"nextPageToken\"", b"}"];

/// Reads the entry or the reply that the text stands at.
pub fn read_object(text: &mut Text, emit: &mut Emit) -> Result<(), ExportError> {
    let inside = text.look(USUAL_SIZE)[1..].trim_ascii_start();
    if !REPLY_STARTS.iter().any(|start| inside.starts_with(start)) {
        return read_entry(text, emit);
    }
    text.advance(1);
    loop {
        match text.skip_blanks() {
            Some(b'[') => read_array(text, emit)?,
            Some(b'"') => _ = take_value(text)?,
            Some(b':' | b',') => _ = text.advance(1),
            Some(b'}') => break,
            Some(_) => return Err(ExportError::foreign(text.line)),
            None => return Err(ExportError::new(text.line, "the file is cut short: its reply has no closing }")),
        }
    }
    text.advance(1);
    Ok(())
}

/// Reads the array that the text stands at, an entry at a time.
pub fn read_array(text: &mut Text, emit: &mut Emit) -> Result<(), ExportError> {
    text.advance(1);
    loop {
        match text.skip_blanks() {
            Some(b'{') => read_entry(text, emit)?,
            Some(b',') => _ = text.advance(1),
            Some(b']') => break,
            Some(b'[') => return Err(ExportError::new(text.line, "an array begins before the last one has ended")),
            Some(_) => return Err(ExportError::foreign(text.line)),
            None => return Err(ExportError::new(text.line, "the file is cut short: its array has no closing ]")),
        }
    }
    text.advance(1);
    Ok(())
}

fn read_entry(text: &mut Text, emit: &mut Emit) -> Result<(), ExportError> {
    let line = text.line;
    emit(line, take_value(text)?)?;
    text.expect_entry(text.line);
    Ok(())
}

/// Lets the parser find where a value ends. It is several times faster on a slice than on a reader.
fn take_value<'a>(text: &'a mut Text) -> Result<&'a [u8], ExportError> {
    let length_in = |bytes: &[u8]| {
        let mut values = Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
        values.next().transpose().map(|_| values.byte_offset())
    };
    let line = text.line;
    match length_in(text.look(USUAL_SIZE)).or_else(|_| length_in(text.look(ENTRY_LIMIT))) {
        Ok(length) => Ok(text.advance(length)),
        Err(error) if error.is_eof() => {
            // A fault of the text shows once it has been reached.
            let rest = text.look(ENTRY_LIMIT).len();
            text.advance(rest);
            Err(ExportError::new(line, "the entry that begins here is cut short"))
        }
        Err(error) => Err(complaint(line, "is cut or damaged", &error)),
    }
}

/// Says why sound JSON that begins on `line` is not a log entry.
pub fn diagnose(json: &[u8], line: usize) -> ExportError {
    match serde_json::from_slice::<Entry>(json) {
        Err(error) if json.starts_with(b"{") => complaint(line, "is not shaped like a log entry", &error),
        _ => ExportError::foreign(line),
    }
}

fn complaint(line: usize, state: &str, error: &serde_json::Error) -> ExportError {
    // The parser places a fault at a line's very end on the next line.
    let lines_in = error.line().saturating_sub(if error.column() == 0 { 2 } else { 1 });
    ExportError::parsing(line + lines_in, &format!("the entry that begins on line {line} {state}"), error)
}
