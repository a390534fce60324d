//! Our entries in a TOML file's lists. Each has a line of its own, which ends in our mark.

use std::collections::BTreeSet;

use toml_edit::{Array, Decor, DocumentMut, Item, RawString, Table, TableLike, Value};

use crate::marked::{indent_of, spliced};

const MARK: &str = "# review-feedback-loop";

pub struct TomlFile<'a> {
    old: &'a str,
    document: DocumentMut,
    is_changed: bool,
}

impl<'a> TomlFile<'a> {
    pub fn parse(old: &'a str) -> Result<Self, String> {
        let document = old.parse().map_err(|error: toml_edit::TomlError| error.to_string())?;
        Ok(Self { old, document, is_changed: false })
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Item> {
        keys.iter().try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// Makes `ids` our entries in the list under `keys`, but for those that a person has put there.
    pub fn set(&mut self, keys: &[&str], ids: &BTreeSet<String>) -> Result<(), String> {
        if !ids.is_empty() || self.get(keys).is_some() {
            self.is_changed |= set(self.document.as_table_mut(), keys, ids)?;
        }
        Ok(())
    }

    pub fn text(self) -> Result<String, String> {
        if !self.is_changed {
            return Ok(self.old.to_owned());
        }
        let text = spliced(self.old, 0..self.old.len(), &self.document.to_string());
        TomlFile::parse(&text).map_err(|cause| format!("the edit would break it: {cause}"))?;
        Ok(text)
    }
}

/// Whether anything changed. What this leaves empty is removed, unless it has a comment.
fn set(table: &mut dyn TableLike, keys: &[&str], ids: &BTreeSet<String>) -> Result<bool, String> {
    let [key, below @ ..] = keys else { return Ok(false) };
    if !table.contains_key(key) {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        table.insert(key, if below.is_empty() { Array::new().into() } else { implicit.into() });
    }
    let has_comment_above = table.key(key).is_some_and(|key| has_comment(key.leaf_decor()));
    let Some(item) = table.get_mut(key) else { return Ok(false) };
    let (is_changed, is_empty) = if below.is_empty() {
        let list = item.as_array_mut().ok_or_else(|| format!("{key} is not a list"))?;
        (set_entries(list, ids)?, list.is_empty() && !list.to_string().contains('#'))
    } else {
        let inner = item.as_table_like_mut().ok_or_else(|| format!("{key} is not a table"))?;
        // A `[tool.ruff]` that a person wrote makes Ruff use the file, even if it is empty.
        let state = (set(inner, below, ids)?, inner.is_empty() && *key != "ruff");
        (state.0, state.1 && item.as_table().is_some_and(|table| !has_comment(table.decor())))
    };
    if is_changed && is_empty && !has_comment_above {
        table.remove(key);
    }
    Ok(is_changed)
}

fn has_comment(decor: &Decor) -> bool {
    raw(decor.prefix()).contains('#') || raw(decor.suffix()).contains('#')
}

fn raw(text: Option<&RawString>) -> &str {
    text.and_then(RawString::as_str).unwrap_or_default()
}

/// The id on a line that we wrote.
fn our_id(line: &str) -> Option<String> {
    let entry = line.trim().strip_suffix(MARK)?.trim_end().trim_end_matches(',');
    Some(entry.parse::<Value>().ok()?.as_str()?.to_owned())
}

fn set_entries(list: &mut Array, ids: &BTreeSet<String>) -> Result<bool, String> {
    let parse = |text: &str| match text.parse() {
        Ok(Value::Array(list)) => Ok(list),
        _ => Err(format!("the list with `{MARK}` in it cannot be edited")),
    };
    let mut bare = list.clone();
    bare.decor_mut().clear();
    let text = bare.to_string();
    let ours = BTreeSet::from_iter(text.lines().filter_map(our_id));
    let others = text.split_inclusive('\n').filter(|line| our_id(line).is_none());
    let mut new = parse(&String::from_iter(others))?;
    let is_theirs = |id: &String| new.iter().any(|entry| entry.as_str() == Some(id));
    let wanted = BTreeSet::from_iter(ids.iter().filter(|id| !is_theirs(id)).cloned());
    if wanted == ours {
        return Ok(false);
    }
    if !wanted.is_empty() {
        let indent = text.lines().skip(1).map(indent_of).find(|indent| !indent.is_empty());
        let indent = indent.unwrap_or("    ");
        let line = |id: &String| format!("{indent}{}, {MARK}\n", Value::from(id));
        let lines = String::from_iter(wanted.iter().map(line));
        new = parse(&format!("{}\n{lines}]", left_open(new, indent)))?;
    }
    *new.decor_mut() = list.decor().clone();
    *list = new;
    Ok(true)
}

/// The list's text without its closing bracket, with a comma after the last entry.
fn left_open(mut list: Array, indent: &str) -> String {
    if !list.to_string().contains('\n') {
        list.iter_mut()
            .for_each(|entry| *entry.decor_mut() = Decor::new(format!("\n{indent}"), ""));
    }
    let mut after = raw(Some(list.trailing())).to_owned();
    if let Some(last) = list.iter_mut().last() {
        // The comma goes before a comment that follows the entry.
        after.insert_str(0, raw(last.decor().suffix()));
        last.decor_mut().set_suffix("");
    }
    list.set_trailing(after);
    list.set_trailing_comma(true);
    let text = list.to_string();
    text.strip_suffix(']').unwrap_or(&text).trim_end().to_owned()
}
