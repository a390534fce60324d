//! A file's text, with a count of lines and a bound on the size of a row.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Cells, Entry};

const MAX_ROW_BYTES: u64 = 4 << 20;
const LOOK_AHEAD_BYTES: u64 = 64 << 10;

/// How far reading has come. Shared, because a parser owns the input while it runs.
#[derive(Default)]
pub struct Position {
    newlines: Cell<u64>,
    is_after_newline: Cell<bool>,
    bytes: Cell<u64>,
    row_start: Cell<u64>,
}

impl Position {
    /// The line of the last byte read.
    pub fn line(&self) -> u64 {
        self.newlines.get() + u64::from(!self.is_after_newline.get())
    }

    /// Ends a row that began on `line`.
    pub fn entry(&self, line: u64, parsed: Result<Cells, String>) -> Entry<Cells> {
        self.end_row();
        Entry { line, bytes_read: self.bytes.get(), parsed }
    }

    pub fn end_row(&self) {
        self.row_start.set(self.bytes.get());
    }
}

pub struct Input {
    text: BufReader<Box<dyn Read>>,
    pub position: Rc<Position>,
}

impl Input {
    /// The first [`fill_buf`](BufRead::fill_buf) shows enough of the file to tell its form.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(File::open(path)?);
        let mut start = Vec::new();
        text.by_ref().take(LOOK_AHEAD_BYTES).read_to_end(&mut start)?;
        let whole: Box<dyn Read> = Box::new(io::Cursor::new(start).chain(text));
        Ok(Self {
            text: BufReader::with_capacity(LOOK_AHEAD_BYTES as usize, whole),
            position: Rc::default(),
        })
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position.bytes.get() - self.position.row_start.get() > MAX_ROW_BYTES {
            let line = self.position.line();
            return Err(io::Error::other(format!(
                "line {line}: a row is over 4 MiB; is a quote left open?"
            )));
        }
        self.text.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        let taken = &self.text.buffer()[..amount];
        taken.last().inspect(|last| self.position.is_after_newline.set(**last == b'\n'));
        let newlines = taken.iter().filter(|byte| **byte == b'\n').count();
        self.position.newlines.update(|count| count + newlines as u64);
        self.position.bytes.update(|count| count + amount as u64);
        self.text.consume(amount);
    }
}

impl Read for Input {
    /// Gives a line at most, so that a parser's own buffer never runs ahead of the position.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let ahead = self.fill_buf()?;
        let ahead = &ahead[..ahead.len().min(buffer.len())];
        let amount =
            ahead.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default().read(buffer)?;
        self.consume(amount);
        Ok(amount)
    }
}
