//! CSV with any common separator, and with whatever a spreadsheet put above the header.

use csv::{ByteRecord, ReaderBuilder};

use super::input::Input;
use super::{Cells, Column, Sink, Unreadable, Wanted};

const SEPARATORS: [u8; 4] = *b",;\t|";

struct Header {
    separator: u8,
    /// How many rows stand above it.
    rows_above: usize,
    record: ByteRecord,
    /// For each of the layout's columns, where it is in a row.
    positions: Vec<Option<usize>>,
}

pub(super) fn read(
    input: Input,
    start: &str,
    wanted: Wanted,
    sink: &mut Sink<'_>,
) -> Result<(), Unreadable> {
    let header = Header::find(start, wanted.columns).map_err(Unreadable::Content)?;
    let headings = header.record.iter().map(String::from_utf8_lossy);
    wanted.check_headings(headings).map_err(Unreadable::Content)?;
    let position = input.position.clone();
    let mut reader = builder(header.separator).from_reader(input);
    let mut record = ByteRecord::new();
    for number in 0.. {
        if !reader
            .read_byte_record(&mut record)
            .map_err(|error| Unreadable::Content(error.to_string()))?
        {
            break;
        }
        if number <= header.rows_above || record == header.record || is_decoration(&record) {
            position.end_row();
            continue;
        }
        // Counted back from the row's end: the parser notes a start that is above any blank lines.
        let newlines_within =
            record.as_slice().trim_ascii_end().iter().filter(|byte| **byte == b'\n').count() as u64;
        let line = position.line().saturating_sub(newlines_within);
        if sink(position.entry(line, header.cells(&record))).is_break() {
            break;
        }
    }
    Ok(())
}

fn builder(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder
}

/// An empty row, a ruled line, or a `#` comment.
fn is_decoration(record: &ByteRecord) -> bool {
    let is_blank =
        |cell: &[u8]| cell.iter().all(|byte| byte.is_ascii_whitespace() || b"-=".contains(byte));
    record.iter().skip(1).all(is_blank)
        && record.get(0).is_none_or(|first| is_blank(first) || first.starts_with(b"#"))
}

impl Header {
    /// The first row, under any separator, that names the most of the layout's columns.
    fn find(start: &str, columns: &[Column]) -> Result<Self, String> {
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            let rows = builder(separator)
                .from_reader(start.as_bytes())
                .into_byte_records()
                .flatten()
                .take(100);
            rows.enumerate()
                .map(move |(rows_above, record)| Self::of(separator, rows_above, record, columns))
        });
        let best = candidates.min_by_key(|header| {
            header.positions.iter().filter(|position| position.is_none()).count()
        });
        let is_missing =
            |index: usize| best.as_ref().is_none_or(|header| header.positions[index].is_none());
        let required = columns.iter().enumerate().filter(|(_, column)| column.is_required);
        let missing: Vec<&str> = required
            .filter(|(index, _)| is_missing(*index))
            .map(|(_, column)| column.name())
            .collect();
        best.filter(|_| missing.is_empty())
            .ok_or_else(|| format!("no header row has the column {}", missing.join(", ")))
    }

    fn of(separator: u8, rows_above: usize, record: ByteRecord, columns: &[Column]) -> Self {
        let found: Vec<_> = record
            .iter()
            .map(|heading| Column::find(columns, &String::from_utf8_lossy(heading)))
            .collect();
        let place_of = |wanted: usize| {
            let named = found.iter().enumerate().filter_map(|(position, found)| {
                Some((found.filter(|(column, _)| *column == wanted)?.1, position))
            });
            named.min().map(|(_, position)| position)
        };
        Self {
            separator,
            rows_above,
            positions: (0..columns.len()).map(place_of).collect(),
            record,
        }
    }

    fn cells(&self, record: &ByteRecord) -> Result<Cells, String> {
        let width = self.record.len();
        // Prose can hold as many commas as a row, but hardly with a number or a word in the first cell.
        let looks_like_row = |line: &[u8]| {
            let cells: Vec<&[u8]> = line.split(|byte| *byte == self.separator).collect();
            cells.len() >= width
                && !cells[0].trim_ascii().contains(&b' ')
                && cells.iter().filter(|cell| cell.starts_with(b" ")).count() < width / 2
        };
        if record.iter().any(|cell| cell.split(|byte| *byte == b'\n').skip(1).any(looks_like_row)) {
            return Err("a quote is left open, and has swallowed the rows below it".to_owned());
        }
        if record.iter().skip(width).any(|extra| !extra.trim_ascii().is_empty()) {
            let separator = char::from(self.separator);
            return Err(format!(
                "{} cells under {width} headings; put quotes around text that holds {separator:?}",
                record.len()
            ));
        }
        let cell = |position: &Option<usize>| {
            position
                .and_then(|position| record.get(position))
                .map(|bytes| str::from_utf8(bytes).map(str::to_owned))
                .transpose()
        };
        self.positions
            .iter()
            .map(cell)
            .collect::<Result<_, _>>()
            .map_err(|_| "the text is not UTF-8; save the file as UTF-8".to_owned())
    }
}
