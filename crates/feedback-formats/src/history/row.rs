//! A row's cells, read as the values that people meant.

use std::fmt::Display;
use std::str::FromStr;

use feedback_core::{Prose, Time};

use super::Cells;
use super::dates::{self, DateOrder};

/// How databases, spreadsheets and data frames export a missing value.
const NOTHING: [&str; 8] = ["null", "none", "n/a", "#n/a", "na", "nan", "-", r"\n"];

/// A column that a layout reads.
#[derive(Debug)]
pub struct Column {
    /// Its name, then others that it goes by.
    names: &'static [&'static str],
    pub(super) is_required: bool,
    pub(super) is_time: bool,
}

impl Column {
    pub const fn optional(names: &'static [&'static str]) -> Self {
        Self { names, is_required: false, is_time: false }
    }

    pub const fn required(names: &'static [&'static str]) -> Self {
        Self { names, is_required: true, is_time: false }
    }

    pub const fn time(self) -> Self {
        Self { is_time: true, ..self }
    }

    pub(super) fn name(&self) -> &'static str {
        self.names[0]
    }

    /// The column that `heading` names, and how far down its list of names. `Rule ID`, `ruleId` and
    /// `rule_id` are one heading.
    pub(super) fn find(columns: &[Self], heading: &str) -> Option<(usize, usize)> {
        fn letters(text: &str) -> impl Iterator<Item = char> {
            text.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
        }
        let rank =
            |column: &Self| column.names.iter().position(|name| letters(name).eq(letters(heading)));
        let exact =
            columns.iter().position(|column| column.name() == heading).map(|index| (index, 0));
        exact.or_else(|| {
            columns.iter().enumerate().find_map(|(index, column)| Some((index, rank(column)?)))
        })
    }
}

/// One row. Each cell is taken once, by its column's first name.
pub struct Row<'a> {
    columns: &'static [Column],
    cells: Cells,
    date_order: &'a dyn Fn() -> Option<DateOrder>,
}

impl<'a> Row<'a> {
    pub(super) fn new(
        columns: &'static [Column],
        cells: Cells,
        date_order: &'a dyn Fn() -> Option<DateOrder>,
    ) -> Self {
        Self { columns, cells, date_order }
    }

    fn take(&mut self, name: &str) -> Option<String> {
        let index = self.columns.iter().position(|column| column.name() == name)?;
        self.cells[index].take().filter(|cell| !cell.trim().is_empty())
    }

    /// A person's words.
    pub(super) fn prose(&mut self, name: &str) -> Result<Option<String>, String> {
        let text = self.take(name).map(|text| Prose::try_from(text.trim().replace("\r\n", "\n")));
        text.transpose()
            .map(|text| text.map(String::from))
            .map_err(|cause| format!("{name}: {cause}"))
    }

    pub(super) fn optional<T: FromStr<Err: Display>>(
        &mut self,
        name: &str,
    ) -> Result<Option<T>, String> {
        let Some(cell) = self.take(name) else { return Ok(None) };
        let cell = cell.trim();
        if NOTHING.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
            return Ok(None);
        }
        cell.parse().map(Some).map_err(|cause| format!("{name}: {cause}"))
    }

    /// A value that a program wrote, in which `none` or `-` is a value too.
    pub(super) fn exact<T: FromStr<Err: Display>>(
        &mut self,
        name: &str,
    ) -> Result<Option<T>, String> {
        self.take(name)
            .map(|cell| cell.parse())
            .transpose()
            .map_err(|cause| format!("{name}: {cause}"))
    }

    pub(super) fn past_time(&mut self, name: &str) -> Result<Time, String> {
        not_future(name, self.time(name)?.ok_or_else(|| format!("{name} is missing"))?)
    }

    pub(super) fn required<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<T, String> {
        self.optional(name)?.ok_or_else(|| format!("{name} is missing"))
    }

    pub(super) fn flag(&mut self, name: &str) -> Result<Option<bool>, String> {
        let read = |cell: String| match cell.to_lowercase().as_str() {
            "true" | "yes" | "y" | "t" | "1" => Ok(true),
            "false" | "no" | "n" | "f" | "0" => Ok(false),
            _ => Err(format!("{name}: {cell:?} is neither true nor false")),
        };
        self.optional(name)?.map(read).transpose()
    }

    /// An id, which a spreadsheet may have taken for a number.
    pub(super) fn id<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>, String> {
        let Some(cell) = self.optional::<String>(name)? else { return Ok(None) };
        if cell.contains('.') && cell.contains(['e', 'E']) && cell.parse::<f64>().is_ok() {
            return Err(format!(
                "{name}: a spreadsheet has rounded {cell}; export the column as text"
            ));
        }
        let whole = cell.strip_suffix(".0").filter(|digits| digits.parse::<u64>().is_ok());
        whole.unwrap_or(&cell).parse().map(Some).map_err(|cause| format!("{name}: {cause}"))
    }

    pub(super) fn time(&mut self, name: &str) -> Result<Option<Time>, String> {
        let cell: Option<String> = self.optional(name)?;
        cell.map(|cell| {
            dates::parse(&cell, self.date_order).map_err(|cause| format!("{name}: {cause}"))
        })
        .transpose()
    }
}

/// A time still to come would be the newest quote, and fresh evidence for every proposal, until then.
pub(super) fn not_future(name: &str, at: Time) -> Result<Time, String> {
    if at > Time::from(std::time::SystemTime::now()) + chrono::Duration::days(2) {
        return Err(format!("{name}: {} is in the future", at.date_naive()));
    }
    Ok(at)
}
