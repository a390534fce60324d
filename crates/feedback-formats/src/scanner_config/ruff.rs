//! Ruff: `lint.ignore` and `lint.extend-per-file-ignores`.

use toml_edit::Item;

use super::edits::{Edits, Translated};
use super::toml_lists::TomlFile;
use super::{pattern, require_ending};

/// Each rule's code and name. Ruff refuses a selector that it does not know, and takes a short one
/// for a prefix, so only these are written. `docs/scanner-config.md` says how to renew the list.
const RULES: &str = include_str!("ruff-rules.txt");

pub fn write(edits: &mut Edits<'_>, name: &str, old: &str) -> Result<String, String> {
    require_ending(name, &[".toml"])?;
    let mut file = TomlFile::parse(old)?;
    let mut expressed = edits.express(code, pattern::for_ruff);
    let root: &[&str] = if name == "pyproject.toml" { &["tool", "ruff"] } else { &[] };
    // A setting under `lint` would replace the same one in its older place at the top.
    let place = |key| {
        let (older, newer) = ([root, &[key]].concat(), [root, &["lint", key]].concat());
        if file.get(&older).is_some() && file.get(&newer).is_none() { older } else { newer }
    };
    // `per-file-ignores` would replace what the file inherits through `extend`.
    let (ignore, per_file) = (place("ignore"), place("extend-per-file-ignores"));
    file.set(&ignore, &expressed.disabled)?;
    let present = file.get(&per_file).and_then(Item::as_table_like);
    for (path, _) in present.iter().flat_map(|table| table.iter()) {
        expressed.by_path.entry(path.to_owned()).or_default();
    }
    // Additions come first, so that the table keeps its place when all its patterns change.
    let mut paths = Vec::from_iter(&expressed.by_path);
    paths.sort_by_key(|(_, codes)| codes.is_empty());
    for (path, codes) in paths {
        file.set(&[&per_file[..], &[path]].concat(), codes)?;
    }
    file.text()
}

/// In preview mode Ruff's SARIF gives names, but only codes select in both modes.
fn code(id: &str) -> Translated {
    let mut rules = RULES.lines().filter_map(|line| line.split_once(' '));
    let found = rules.find(|(code, name)| id == *code || id == *name);
    found.map(|(code, _)| code.to_owned()).ok_or("Ruff 0.17 has no code for exactly this rule")
}
