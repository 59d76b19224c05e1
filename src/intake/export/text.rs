//! A file as a stream of UTF-8, with a count of its lines and a limit on the way from one entry to the next.

use std::io::{self, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::error::ExportError;
use crate::intake::lenient::BOM;

/// The most bytes of an entry, with the blanks or the header before it. Logging allows a quarter of this, unindented.
pub const ENTRY_LIMIT: usize = 2 * 1024 * 1024;
const READ_SIZE: usize = 128 * 1024;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

type Source<'a> = Box<dyn Read + 'a>;

/// Takes an entry's line and its JSON.
pub type Emit<'a> = dyn FnMut(usize, &[u8]) -> Result<(), ExportError> + 'a;

/// A place in a file's text. The text seems to end at a fault or at the limit, and [`Self::fault`] then says which.
pub struct Text<'a> {
    source: Source<'a>,
    buffer: Vec<u8>,
    start: usize,
    /// How the source ended, once it has.
    end: Option<io::Result<()>>,
    /// The bytes left for the next entry, and the line on which it began.
    allowance: usize,
    entry_line: usize,
    pub line: usize,
}

impl<'a> Text<'a> {
    pub fn new(file: impl Read + 'a) -> Self {
        let (source, end) = match decode(Box::new(BufReader::with_capacity(READ_SIZE, file))) {
            Ok(source) => (source, None),
            Err(error) => (Box::new(io::empty()) as Source, Some(Err(error))),
        };
        Self { source, buffer: Vec::new(), start: 0, end, allowance: ENTRY_LIMIT, entry_line: 1, line: 1 }
    }

    /// The next bytes: at least `wanted` of them, unless the text ends first.
    pub fn look(&mut self, wanted: usize) -> &[u8] {
        if self.buffer.len() - self.start < wanted && self.end.is_none() {
            self.buffer.drain(..std::mem::take(&mut self.start));
            let count = wanted + READ_SIZE - self.buffer.len();
            self.end = match self.source.by_ref().take(count as u64).read_to_end(&mut self.buffer) {
                Ok(read) => (read < count).then_some(Ok(())),
                Err(error) => Some(Err(error)),
            };
        }
        &self.buffer[self.start..self.buffer.len().min(self.start + self.allowance)]
    }

    /// Moves past bytes that [`Self::look`] has shown, and returns them.
    pub fn advance(&mut self, count: usize) -> &[u8] {
        let passed = &self.buffer[self.start..][..count];
        self.line += memchr::memchr_iter(b'\n', passed).count();
        (self.start, self.allowance) = (self.start + count, self.allowance - count);
        passed
    }

    /// Moves past white space and the marks of appended files, and returns the byte after them.
    pub fn skip_blanks(&mut self) -> Option<u8> {
        loop {
            let next = self.look(BOM.len());
            // 0x1a ends what Windows' `copy` has joined.
            let blanks = next.iter().take_while(|byte| byte.is_ascii_whitespace() || **byte == 0x1a).count();
            let (count, first) = (if next.starts_with(BOM) { BOM.len() } else { blanks }, *next.first()?);
            if count == 0 {
                self.entry_line = self.line;
                return Some(first);
            }
            self.advance(count);
        }
    }

    /// Renews the limit. The next entry begins on `line` or after it.
    pub fn expect_entry(&mut self, line: usize) {
        (self.allowance, self.entry_line) = (ENTRY_LIMIT, line);
    }

    /// What has ended the text early, if it has been read that far.
    pub fn fault(&self) -> Option<ExportError> {
        if self.allowance == 0 {
            let problem = format!("no entry ends within {} MiB of here, the limit for one entry", ENTRY_LIMIT >> 20);
            return Some(ExportError::new(self.entry_line, problem));
        }
        let error = self.end.as_ref()?.as_ref().err().filter(|_| self.start == self.buffer.len())?;
        Some(match error.kind() {
            io::ErrorKind::UnexpectedEof => ExportError::new(self.line, "the file is cut short"),
            _ => ExportError::new(self.line, format!("the file cannot be read: {error}")),
        })
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.look(1).read(buffer)?;
        self.advance(count);
        self.fault().filter(|_| count == 0).map_or(Ok(count), |fault| Err(io::Error::other(fault)))
    }
}

fn decode(file: Source) -> io::Result<Source> {
    let (head, file) = peek(file)?;
    let (head, file) = if head == GZIP_MAGIC { peek(Box::new(MultiGzDecoder::new(file)))? } else { (head, file) };
    // The decoder goes by the mark. Every format begins with ASCII, so a zero byte shows UTF-16 that has none.
    // Decoding UTF-8 too means that a letter saved in a legacy encoding spoils itself, and not the file.
    let mark: &[u8] = match head[..] {
        [0xff, 0xfe] | [0xfe, 0xff] => b"",
        [1..=0x7f, 0] => b"\xff\xfe",
        [0, 1..=0x7f] => b"\xfe\xff",
        _ => BOM,
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().build(mark.chain(file))))
}

/// The first two bytes, and the whole again.
fn peek(mut source: Source) -> io::Result<(Vec<u8>, Source)> {
    let mut head = Vec::new();
    source.by_ref().take(2).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(source))))
}
