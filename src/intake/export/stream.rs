//! An export as a stream of readings. One thread finds the entries, and others interpret them in batches.

use std::{io::Read, sync::mpsc, thread};

use super::{
    error::ExportError,
    json, table,
    text::{Emit, Text},
    yaml,
};
use crate::intake::{
    entry::{Detail, Entry},
    interpret::interpret,
    reading::{Reading, reading},
};

/// How many batches are interpreted at a time. More would only queue for the file.
const BATCH_LIMIT: usize = 8;
const BATCH_BYTES: usize = 96 * 1024;

/// Hands each entry's line and reading to `each`, in the file's order, until either fails. Compression, encoding and
/// format are recognised by content. Memory does not grow with the file.
pub fn read_export<E: From<ExportError>>(
    file: impl Read + Send,
    detail: Detail,
    mut each: impl FnMut(usize, Reading) -> Result<(), E>,
) -> Result<(), E> {
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(rayon::current_num_threads().min(BATCH_LIMIT));
        let finder = scope.spawn(move || {
            let send = |batch: Batch| {
                let (interpreted, readings) = mpsc::sync_channel(1);
                rayon::spawn(move || drop(interpreted.send(batch.interpret(detail))));
                sender.send(readings).is_ok()
            };
            let mut batch = Batch::new();
            let found = find_entries(&mut Text::new(file), &mut |line, json| {
                batch.json.extend_from_slice(json);
                batch.entries.push((line, json.len()));
                if batch.json.len() >= BATCH_BYTES && !send(std::mem::replace(&mut batch, Batch::new())) {
                    return Err(ExportError::new(line, "the rest is not wanted"));
                }
                Ok(())
            });
            send(batch);
            found
        });
        for read in batches.into_iter().flatten().flatten() {
            let (line, reading) = read?;
            each(line, reading)?;
        }
        Ok(finder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
    })
}

/// Entries in one buffer, since one each would be freed by another thread than made it, which is slow.
struct Batch {
    json: Vec<u8>,
    /// The line and the length of each.
    entries: Vec<(usize, usize)>,
}

impl Batch {
    fn new() -> Self {
        Self { json: Vec::with_capacity(BATCH_BYTES + BATCH_BYTES / 4), entries: Vec::new() }
    }

    fn interpret(&self, detail: Detail) -> Vec<Result<(usize, Reading), ExportError>> {
        let mut rest = &self.json[..];
        let read = |&(line, length): &(usize, usize)| {
            let json;
            (json, rest) = rest.split_at(length);
            read_one(line, json, detail)
        };
        self.entries.iter().map(read).collect()
    }
}

fn find_entries(text: &mut Text, emit: &mut Emit) -> Result<(), ExportError> {
    let mut found = table::delimiter(text).map_or(Ok(()), |delimiter| table::read(text, delimiter, emit));
    // Appended files may mix JSON and YAML.
    while found.is_ok()
        && let Some(first) = text.skip_blanks()
    {
        found = match first {
            b'{' => json::read_object(text, emit),
            b'[' => json::read_array(text, emit),
            _ => yaml::read(text, emit),
        };
    }
    text.fault().map_or(found, Err)
}

fn read_one(line: usize, json: &[u8], detail: Detail) -> Result<(usize, Reading), ExportError> {
    let entry = Entry::parse(json, detail).map_err(|_| json::diagnose(json, line))?;
    Ok((line, reading(interpret(&entry), if detail == Detail::Full { json } else { &[] })))
}
