//! Files of exported logs, as a command line names them.

use std::{
    fs::{self, File},
    io::{self, IsTerminal, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::exit::usage;

const STDIN: &str = "-";

/// A name for messages, and the content.
pub type Opened = (String, Box<dyn Read + Send>);

/// Hands `read` each file that the arguments stand for, and shows its progress. If one cannot be opened, the list ends
/// there, and that is the error.
pub fn read_exports<T>(
    arguments: &[PathBuf],
    read: impl FnOnce(&mut dyn Iterator<Item = Opened>) -> Result<T>,
) -> Result<T> {
    let mut files = Vec::new();
    for path in arguments {
        if path == Path::new(STDIN) && io::stdin().is_terminal() {
            return Err(usage("- reads logs from standard input, and nothing is piped in"));
        }
        add_files(path, &mut files)?;
    }
    let bar = match files.iter().map(|(_, size)| *size).sum() {
        Some(total) => progress(ProgressBar::new(total), "Reading {wide_bar} {bytes} of {total_bytes}, {eta} left")?,
        None => progress(ProgressBar::no_length(), "Reading {spinner} {bytes}")?,
    };
    // A sink writes a file an hour, so only one is open at a time.
    let mut failure = Ok(());
    let opened = files.iter().map_while(|(path, _)| open(path).map_err(|error| failure = Err(error)).ok());
    let result = read(&mut opened.map(|(name, file)| -> Opened { (name, Box::new(bar.wrap_read(file))) }));
    bar.finish_and_clear();
    failure.and(result)
}

/// Drawn on standard error, and only if that is a terminal.
fn progress(bar: ProgressBar, template: &str) -> Result<ProgressBar> {
    Ok(bar.with_style(ProgressStyle::with_template(template)?))
}

/// Adds a file with its size if it has one, or all that a folder holds but hidden files.
fn add_files(path: &Path, files: &mut Vec<(PathBuf, Option<u64>)>) -> Result<()> {
    if path == Path::new(STDIN) {
        files.push((path.to_owned(), None));
        return Ok(());
    }
    let context = || format!("cannot read {}", path.display());
    let metadata = fs::metadata(path).with_context(context)?;
    if !metadata.is_dir() {
        files.push((path.to_owned(), metadata.is_file().then_some(metadata.len())));
        return Ok(());
    }
    let mut entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>).with_context(context)?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs::DirEntry::file_name);
    entries.iter().try_for_each(|entry| add_files(&entry.path(), files))
}

fn open(path: &Path) -> Result<Opened> {
    if path == Path::new(STDIN) {
        return Ok(("standard input".to_owned(), Box::new(io::stdin())));
    }
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    Ok((name, Box::new(file)))
}
