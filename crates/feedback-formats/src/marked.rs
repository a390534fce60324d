//! Editing the part of a person's file that lies between our two marks.

use std::ops::Range;

pub const BEGIN: &str = "BEGIN review-feedback-loop";
pub const END: &str = "END review-feedback-loop";

/// Why a file was left as it is.
#[derive(Debug, thiserror::Error)]
pub enum Unwritable {
    #[error("it must hold one line with `{BEGIN}` and then one with `{END}`, or neither")]
    Marks,
    #[error("{0}")]
    Toml(#[from] toml_edit::TomlError),
    #[error("{0} is not written as a block that can be added to")]
    Shape(&'static str),
}

/// Our part: `items` between the marks, which are comments that begin with `comment`.
pub fn part(comment: &str, indent: &str, items: &[String]) -> String {
    let items = String::from_iter(items.iter().map(|line| format!("{indent}{line}\n")));
    format!("{indent}{comment} {BEGIN}: this part is generated\n{items}{indent}{comment} {END}\n")
}

/// Makes the lines `items` our part of the YAML list under `keys`, and adds the keys that are
/// missing. With no items our part goes.
pub fn into_yaml_list(
    file: &str,
    keys: &[&'static str],
    items: &[String],
) -> Result<String, Unwritable> {
    match marked(file)? {
        Some(ours) if items.is_empty() => return without_yaml_part(file, ours, keys),
        Some(ours) => {
            return Ok(spliced(file, ours.clone(), &part("#", indent_of(&file[ours]), items)));
        }
        None if items.is_empty() => return Ok(file.to_owned()),
        None => {}
    }
    let line_end = if file.is_empty() || file.ends_with('\n') { "" } else { "\n" };
    let file = spliced(file, file.len()..file.len(), line_end);
    let Found { line, depth, mut indent } = deepest(&file, keys)?;
    let step = " ".repeat((indent.len() / depth.max(1)).max(2));
    let mut new = file[line.clone()].replacen(" []", "", 1);
    for missing in &keys[depth..] {
        new += &format!("{indent}{missing}:\n");
        indent += &step;
    }
    if let Some(item) = first_item(&file, line.end).filter(|_| depth == keys.len()) {
        indent = indent_of(item).to_owned();
    }
    Ok(spliced(&file, line, &(new + &part("#", &indent, items))))
}

fn without_yaml_part(
    file: &str,
    ours: Range<usize>,
    keys: &[&'static str],
) -> Result<String, Unwritable> {
    let file = spliced(file, ours, "");
    let Found { line, depth, .. } = deepest(&file, keys)?;
    if depth < keys.len() || first_item(&file, line.end).is_some() {
        return Ok(file);
    }
    // With no item the key would be null, and not a list.
    Ok(spliced(&file, line.clone(), &file[line].replacen(':', ": []", 1)))
}

/// The last of a path of YAML keys that a file has.
struct Found {
    /// Its line, or the end of the file if it has not even the first.
    line: Range<usize>,
    /// How many of the keys the file has.
    depth: usize,
    /// The indentation for what it holds.
    indent: String,
}

fn deepest(file: &str, keys: &[&'static str]) -> Result<Found, Unwritable> {
    let mut found = Found { line: file.len()..file.len(), depth: 0, indent: String::new() };
    let mut start = 0;
    for name in keys {
        let Some(line) = key(file, start, &found.indent, name)? else { break };
        start = line.end;
        let own = found.indent;
        let next = content(file, start).next().map_or("", |(_, line)| indent_of(line));
        let step = " ".repeat((own.len() / found.depth.max(1)).max(2));
        let indent = if next.len() > own.len() { next.to_owned() } else { own + &step };
        found = Found { line, depth: found.depth + 1, indent };
    }
    Ok(found)
}

fn first_item(file: &str, start: usize) -> Option<&str> {
    let (_, line) = content(file, start).next()?;
    line.trim_start().starts_with('-').then_some(line)
}

/// The lines from `start` on that are neither blank nor a comment, each with its offset.
fn content(file: &str, start: usize) -> impl Iterator<Item = (usize, &str)> {
    lines(&file[start..])
        .map(move |(at, line)| (start + at, line))
        .filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
}

pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n')
        .scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)))
}

/// The line of a YAML key among the lines from `start` on that have this indentation.
fn key(
    file: &str,
    start: usize,
    indent: &str,
    name: &'static str,
) -> Result<Option<Range<usize>>, Unwritable> {
    let within = content(file, start).take_while(|(_, line)| line.starts_with(indent));
    for (at, line) in within.filter(|(_, line)| indent_of(line) == indent) {
        let (written, rest) = line.split_once(':').unwrap_or_default();
        if line.starts_with('{') {
            return Err(Unwritable::Shape("the file"));
        } else if written.trim_matches([' ', '"', '\'', '\u{FEFF}']) == name {
            let is_block = matches!(rest.split('#').next().unwrap_or_default().trim(), "" | "[]");
            return if is_block {
                Ok(Some(at..at + line.len()))
            } else {
                Err(Unwritable::Shape(name))
            };
        }
    }
    Ok(None)
}

pub fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Our part, with the lines of its marks.
pub fn marked(file: &str) -> Result<Option<Range<usize>>, Unwritable> {
    let with = |mark| {
        Vec::from_iter(lines(file).filter(|(_, line)| {
            line.trim_start_matches([' ', '\t', '#', '<', '!', '-', '/']).starts_with(mark)
        }))
    };
    match (&with(BEGIN)[..], &with(END)[..]) {
        ([], []) => Ok(None),
        ([(start, _)], [(last, line)]) if start < last => Ok(Some(*start..last + line.len())),
        _ => Err(Unwritable::Marks),
    }
}

/// With the file's own line endings.
pub fn spliced(file: &str, old: Range<usize>, new: &str) -> String {
    let new = if file.contains("\r\n") {
        new.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        new.to_owned()
    };
    [&file[..old.start], &new, &file[old.end..]].concat()
}

#[cfg(test)]
mod tests {
    use super::{into_yaml_list, part};

    #[test]
    fn a_yaml_list_is_added_to_with_the_file_s_own_indentation() {
        let items = ["- ours".to_owned()];
        for (old, start, indent, end) in [
            ("", "a:\n  b:\n", 4, ""),
            ("c: d", "c: d\na:\n  b:\n", 4, ""),
            ("a:\n    c: d\ne: {}\n", "a:\n    b:\n", 8, "    c: d\ne: {}\n"),
            ("a:\n  b: []\n", "a:\n  b:\n", 4, ""),
            ("a:\n  b:\n  - c\n", "a:\n  b:\n", 2, "  - c\n"),
        ] {
            let expected = [start, &part("#", &" ".repeat(indent), &items), end].concat();
            assert_eq!(into_yaml_list(old, &["a", "b"], &items).unwrap(), expected);
        }
    }
}
