//! Rows as JSON objects: one to a line, in a list, or in the `items` of an API reply.

use std::io::BufRead;
use std::ops::ControlFlow;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::input::{Input, Position};
use super::{Cells, Column, Sink, Syntax, Unreadable, Wanted};

/// Keys under which APIs and exports put their list.
const LIST_KEYS: [&str; 7] = ["items", "rules", "events", "results", "findings", "data", "rows"];

/// `None` if `start` does not begin like JSON.
pub(super) fn syntax_of(start: &str) -> Option<Syntax> {
    let mut lines = start.lines().map(str::trim).filter(|line| !is_decoration(line));
    let first = lines.next()?;
    let is_row = |line: &str| {
        let object = serde_json::from_str::<Map<String, Value>>(line.trim_end_matches(','));
        object.is_ok_and(|object| {
            !object.iter().any(|(key, value)| is_list_key(key) && value.is_array())
        })
    };
    let is_unindented_row = |line: &str| line.starts_with('{') && is_row(line);
    match first.chars().next()? {
        // A broken first line is still one bad row, if the next is a good one.
        '{' if is_row(first)
            || (first.len() > 1
                && !first.ends_with('[')
                && start.lines().take(5).any(is_unindented_row)) =>
        {
            Some(Syntax::JsonLines)
        }
        '{' => Some(Syntax::Json),
        '[' if !first[1..].trim_start().starts_with(char::is_alphabetic) => Some(Syntax::Json),
        _ => None,
    }
}

fn is_list_key(key: &str) -> bool {
    LIST_KEYS.iter().any(|known| key.eq_ignore_ascii_case(known))
}

fn is_decoration(line: &str) -> bool {
    line.is_empty() || ["#", "//", "```"].iter().any(|mark| line.starts_with(mark))
}

pub(super) fn read_lines(
    mut input: Input,
    wanted: Wanted,
    sink: &mut Sink<'_>,
) -> Result<(), Unreadable> {
    let mut line = Vec::new();
    while input.read_until(b'\n', &mut line)? > 0 {
        let parsed = match str::from_utf8(&line).map(str::trim) {
            Ok(text) if is_decoration(text) => None,
            Ok(text) => Some(parse(text.trim_end_matches(','), wanted)),
            Err(_) => Some(Err("the text is not UTF-8; save the file as UTF-8".to_owned())),
        };
        input.position.end_row();
        if parsed.is_some_and(|parsed| {
            sink(input.position.entry(input.position.line(), parsed)).is_break()
        }) {
            break;
        }
        line.clear();
    }
    Ok(())
}

fn parse(text: &str, wanted: Wanted) -> Result<Cells, String> {
    let object = serde_json::from_str(text).map_err(|error| {
        format!(
            "not a JSON object: {}",
            error.to_string().split(" at line ").next().unwrap_or_default()
        )
    })?;
    cells(object, wanted)
}

fn cells(object: Map<String, Value>, wanted: Wanted) -> Result<Cells, String> {
    wanted.check_headings(object.keys())?;
    let columns = wanted.columns;
    let mut found: Vec<Option<(usize, String)>> = vec![None; columns.len()];
    for (key, value) in object.into_iter().filter(|(_, value)| !value.is_null()) {
        if let Some((column, rank)) = Column::find(columns, &key)
            && found[column].as_ref().is_none_or(|(best, _)| rank < *best)
        {
            found[column] = Some((
                rank,
                if let Value::String(text) = value { text } else { value.to_string() },
            ));
        }
    }
    Ok(found.into_iter().map(|cell| cell.map(|(_, text)| text)).collect())
}

/// Reads the whole document and takes no row. Any other fault is left to the real reading.
pub(super) fn refuse_one_page(input: Input, wanted: Wanted) -> Result<(), Unreadable> {
    let no_cells = Wanted { columns: &[], ..wanted };
    match read_document(input, no_cells, &mut |_| ControlFlow::Continue(())) {
        Err(refusal @ Unreadable::OnePage(_)) => Err(refusal),
        _ => Ok(()),
    }
}

pub(super) fn read_document(
    mut input: Input,
    wanted: Wanted,
    sink: &mut Sink<'_>,
) -> Result<(), Unreadable> {
    let position = input.position.clone();
    let mut rows = Rows { wanted, sink, position: &position, stopped: false, refusal: None };
    // A file may hold several values, such as pages that were saved one after another.
    while let Some(&next) = input.fill_buf()?.first() {
        if next.is_ascii_whitespace() {
            input.consume(1);
            continue;
        }
        let began = position.line();
        match (&mut rows).deserialize(&mut serde_json::Deserializer::from_reader(&mut input)) {
            Err(_) if rows.stopped => return rows.refusal.map_or(Ok(()), Err),
            Err(error) => {
                let cause = error.to_string();
                let cause = cause.split(" at line ").next().unwrap_or_default();
                return Err(Unreadable::Content(format!(
                    "line {}: malformed JSON: {cause}",
                    position.line().max(began)
                )));
            }
            Ok(()) => {}
        }
    }
    Ok(())
}

/// Hands on each object as the parser reaches it, so that a list of any length fits in memory.
struct Rows<'a, 's> {
    wanted: Wanted,
    sink: &'a mut Sink<'s>,
    position: &'a Position,
    stopped: bool,
    /// Why reading stopped, unless the sink asked for it.
    refusal: Option<Unreadable>,
}

impl Rows<'_, '_> {
    fn emit<E: de::Error>(&mut self, line: u64, parsed: Result<Cells, String>) -> Result<(), E> {
        self.stopped = (self.sink)(self.position.entry(line, parsed)) == ControlFlow::Break(());
        if self.stopped { Err(E::custom("stopped")) } else { Ok(()) }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Rows<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Rows<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(raw) = list.next_element::<Box<RawValue>>()? {
            let line = self.position.line().saturating_sub(raw.get().matches('\n').count() as u64);
            self.emit(line, parse(raw.get(), self.wanted))?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let line = self.position.line();
        let mut object = Map::new();
        let mut held_list = false;
        while let Some(key) = entries.next_key::<String>()? {
            if is_list_key(&key) {
                held_list = true;
                entries.next_value_seed(&mut *self)?;
            } else {
                let value: Value = entries.next_value()?;
                if let Some(advice) = self.wanted.how_to_fetch_all
                    && key == "next"
                    && !value.is_null()
                {
                    (self.stopped, self.refusal) = (true, Some(Unreadable::OnePage(advice)));
                    return Err(de::Error::custom("stopped"));
                }
                object.insert(key, value);
            }
        }
        if held_list { Ok(()) } else { self.emit(line, cells(object, self.wanted)) }
    }
}
