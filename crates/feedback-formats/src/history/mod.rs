//! History files, read a row at a time: JSON, JSON Lines or CSV, as people really save them.
//!
//! [`Table`] finds the rows and cells. A [`Layout`] says which columns it wants and what they mean.

mod audit;
mod dates;
mod defectdojo;
mod delimited;
mod exported;
mod input;
mod objects;
mod outcomes;
mod row;
mod rules;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::io::BufRead;
use std::ops::ControlFlow;
use std::path::Path;

pub use audit::{AuditEvent, StatusUpdate};
pub use dates::DateOrder;
pub use defectdojo::DojoFinding;
pub use exported::{Exported, read_export};
use input::Input;
pub use outcomes::RecordedOutcome;
pub use row::{Column, Row};
pub use rules::RuleRow;

/// A kind of history: its columns, and what a row of them means.
pub trait Layout: Sized {
    const COLUMNS: &'static [Column];
    /// Whether its CSV has a quote before whatever a spreadsheet would take for a formula.
    const IS_GUARDED: bool = false;
    /// A heading or key that names no column is ignored, unless it holds one of these.
    const NEAR_MISSES: &'static [&'static str] = &[];
    /// If set, a JSON reply that has a `next` page is refused, with this advice.
    const HOW_TO_FETCH_ALL: Option<&'static str> = None;

    /// `Err` is the cause, for a person to read beside the line number.
    fn from_row(row: Row<'_>) -> Result<Self, String>;
}

/// How a file is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Csv,
    Json,
    JsonLines,
}

/// A file that cannot be read any further.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Content(String),
    #[error("the file is one page of a longer reply, since its `next` is not null; {0}")]
    OnePage(&'static str),
}

/// One row of a file, or why it was refused.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry<T> {
    pub line: u64,
    /// How far into the file reading has come, for showing progress.
    pub bytes_read: u64,
    pub parsed: Result<T, String>,
}

/// A history file.
#[derive(Debug, Clone, Copy)]
pub struct Table<'a> {
    pub path: &'a Path,
    /// `None` tells by the content.
    pub syntax: Option<Syntax>,
    /// For dates such as 03/04/2026. `None` tells by the file's other dates, if they show it.
    pub date_order: Option<DateOrder>,
}

/// A [`Layout`]'s constants, for the code that finds the cells.
#[derive(Clone, Copy)]
struct Wanted {
    columns: &'static [Column],
    is_guarded: bool,
    near_misses: &'static [&'static str],
    how_to_fetch_all: Option<&'static str>,
}

impl Wanted {
    fn check_headings(self, headings: impl Iterator<Item: AsRef<str>>) -> Result<(), String> {
        if self.near_misses.is_empty() {
            return Ok(());
        }
        let is_unknown = |heading: &str| {
            self.near_misses.iter().any(|part| heading.to_lowercase().contains(part))
                && Column::find(self.columns, heading).is_none()
        };
        let unknown = headings.filter(|heading| is_unknown(heading.as_ref()));
        let unknown = Vec::from_iter(unknown.map(|heading| format!("{:?}", heading.as_ref())));
        if unknown.is_empty() {
            return Ok(());
        }
        let known = Vec::from_iter(self.columns.iter().map(Column::name)).join(", ");
        Err(format!("unknown field {}; the known ones are {known}", unknown.join(", ")))
    }
}

type Cells = Vec<Option<String>>;
type Sink<'a> = dyn FnMut(Entry<Cells>) -> ControlFlow<()> + 'a;

impl Table<'_> {
    /// Hands each row to `each`, in constant memory, until it breaks.
    pub fn read<T: Layout>(
        &self,
        mut each: impl FnMut(Entry<T>) -> ControlFlow<()>,
    ) -> Result<(), Unreadable> {
        let wanted = Wanted {
            columns: T::COLUMNS,
            is_guarded: T::IS_GUARDED,
            near_misses: T::NEAR_MISSES,
            how_to_fetch_all: T::HOW_TO_FETCH_ALL,
        };
        let inferred = OnceCell::new();
        let date_order =
            || self.date_order.or_else(|| *inferred.get_or_init(|| self.infer_date_order(wanted)));
        self.cells(wanted, &mut |Entry { line, bytes_read, parsed }| {
            let parsed =
                parsed.and_then(|cells| T::from_row(Row::new(T::COLUMNS, cells, &date_order)));
            each(Entry { line, bytes_read, parsed })
        })
    }

    fn cells(&self, wanted: Wanted, sink: &mut Sink<'_>) -> Result<(), Unreadable> {
        let mut input = Input::open(self.path)?;
        let start = String::from_utf8_lossy(input.fill_buf()?).into_owned();
        if start.trim().is_empty() {
            return Err(Unreadable::Content("the file is empty".to_owned()));
        }
        // JSON and JSON Lines are so often saved under each other's name that the content decides.
        match (self.syntax, objects::syntax_of(&start)) {
            (Some(Syntax::Csv), _) | (None, None) => {
                delimited::read(input, &start, wanted, &mut |mut entry| {
                    entry
                        .parsed
                        .iter_mut()
                        .flatten()
                        .flatten()
                        .filter(|_| wanted.is_guarded)
                        .for_each(crate::export::unguard);
                    sink(entry)
                })
            }
            (_, Some(Syntax::JsonLines)) | (Some(Syntax::JsonLines), None) => {
                objects::read_lines(input, wanted, sink)
            }
            _ => {
                // `next` may follow the rows. A pipe cannot be read twice, so stops where it stands.
                if wanted.how_to_fetch_all.is_some() && self.path.is_file() {
                    objects::refuse_one_page(Input::open(self.path)?, wanted)?;
                }
                objects::read_document(input, wanted, sink)
            }
        }
    }

    /// The order that the file's unambiguous dates agree on. A pipe cannot be read twice, so has none.
    fn infer_date_order(&self, wanted: Wanted) -> Option<DateOrder> {
        let mut shown = std::collections::BTreeSet::new();
        let mut note = |entry: Entry<Cells>| {
            let cells = wanted.columns.iter().zip(entry.parsed.unwrap_or_default());
            shown.extend(
                cells
                    .filter(|(column, _)| column.is_time)
                    .filter_map(|(_, cell)| dates::order_shown_by(&cell?)),
            );
            ControlFlow::Continue(())
        };
        self.path.is_file().then(|| self.cells(wanted, &mut note))?.ok()?;
        shown.pop_first().filter(|_| shown.is_empty())
    }
}
