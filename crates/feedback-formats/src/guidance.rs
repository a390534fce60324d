//! Putting approved guidance into the files that other review bots read. Each function changes
//! only the part between our two marks, and adds that part if the file has none.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use feedback_core::memory::{Context, ContextKind};
use feedback_core::text::one_line;
use serde_json::json;
use toml_edit::{DocumentMut, table, value};

const BEGIN: &str = "BEGIN review-feedback-loop";
const END: &str = "END review-feedback-loop";
/// CodeRabbit's limit for one path's instructions.
const MAX_INSTRUCTION_CHARS: usize = 20_000;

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

/// For `AGENTS.md` and Copilot's instructions.
pub fn into_markdown(file: &str, guidance: &str) -> Result<String, Unwritable> {
    let part = format!(
        "<!-- {BEGIN}: this part is generated -->\n{}\n<!-- {END} -->\n",
        without_marks(guidance.trim_end())
    );
    let gap = ["", "\n\n", "\n"][usize::from(!file.is_empty()) + usize::from(file.ends_with('\n'))];
    Ok(match marked(file)? {
        Some(ours) => spliced(file, ours, &part),
        None => spliced(file, file.len()..file.len(), &format!("{gap}{part}")),
    })
}

/// For `.pr_agent.toml`: the extra instructions of its review and of its code suggestions.
pub fn into_pr_agent(file: &str, guidance: &str) -> Result<String, Unwritable> {
    let mut document: DocumentMut = file.parse()?;
    for tool in ["pr_reviewer", "pr_code_suggestions"] {
        let section = document
            .entry(tool)
            .or_insert_with(table)
            .as_table_like_mut()
            .ok_or(Unwritable::Shape(tool))?;
        let entry = section.entry("extra_instructions").or_insert(value(""));
        let old = entry
            .as_value_mut()
            .filter(|old| old.is_str())
            .ok_or(Unwritable::Shape("extra_instructions"))?;
        let text = into_markdown(old.as_str().unwrap_or_default(), guidance)?;
        if old.as_str() != Some(&text) {
            let comments = old.decor().clone();
            *old = text.into();
            *old.decor_mut() = comments;
        }
    }
    Ok(document.to_string())
}

/// For `.coderabbit.yaml`: one item of `reviews.path_instructions` for each pattern of paths.
pub fn into_coderabbit<'a>(
    file: &str,
    contexts: impl Iterator<Item = &'a Context>,
) -> Result<String, Unwritable> {
    let items = path_instructions(contexts);
    let part = |indent: &str| {
        // A JSON string is a YAML string, whatever it holds.
        let item = |(path, text): &(&str, String)| {
            format!("{indent}- path: {}\n{indent}  instructions: {}\n", json!(path), json!(text))
        };
        format!(
            "{indent}# {BEGIN}: this part is generated\n{}{indent}# {END}\n",
            String::from_iter(items.iter().map(item))
        )
    };
    if let Some(ours) = marked(file)? {
        return Ok(spliced(file, ours.clone(), &part(indent_of(&file[ours]))));
    }
    let mut file = file.to_owned();
    if !file.is_empty() && !file.ends_with('\n') {
        file.push('\n');
    }
    let Some(reviews) = key(&file, 0, "", "reviews")? else {
        return Ok(spliced(
            &file,
            file.len()..file.len(),
            &format!("reviews:\n  path_instructions:\n{}", part("    ")),
        ));
    };
    let first_indent =
        |from: usize| content(&file, from).next().map_or("", |(_, line)| indent_of(line));
    let indent = Some(first_indent(reviews.end)).filter(|indent| !indent.is_empty());
    let Some(list) = indent
        .map(|indent| key(&file, reviews.end, indent, "path_instructions"))
        .transpose()?
        .flatten()
    else {
        let indent = indent.unwrap_or("  ");
        return Ok(spliced(
            &file,
            reviews.end..reviews.end,
            &format!("{indent}path_instructions:\n{}", part(&indent.repeat(2))),
        ));
    };
    let first_item =
        content(&file, list.end).next().filter(|(_, line)| line.trim_start().starts_with('-'));
    let indent = first_item.map_or_else(
        || indent_of(&file[list.clone()]).repeat(2),
        |(_, line)| indent_of(line).to_owned(),
    );
    Ok(spliced(
        &file,
        list.clone(),
        &format!("{}{}", file[list].replacen(" []", "", 1), part(&indent)),
    ))
}

fn path_instructions<'a>(contexts: impl Iterator<Item = &'a Context>) -> Vec<(&'a str, String)> {
    let mut by_path: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for context in contexts.filter(|context| context.kind == ContextKind::Rule) {
        let line = format!(
            "- {}\n",
            without_marks(&one_line(context.words(), MAX_INSTRUCTION_CHARS - 10))
        );
        for path in context.paths.patterns().chain(context.paths.is_empty().then_some("**")) {
            by_path.entry(path).or_default().insert(line.clone());
        }
    }
    let mut items: Vec<(&str, String)> = Vec::new();
    for (path, line) in
        by_path.iter().flat_map(|(path, lines)| lines.iter().map(move |line| (*path, line)))
    {
        match items.last_mut().filter(|(last, text)| {
            *last == path && text.len() + line.len() <= MAX_INSTRUCTION_CHARS
        }) {
            Some((_, text)) => text.push_str(line),
            None => items.push((path, line.clone())),
        }
    }
    // With no item the key would be null, and not a list.
    if items.is_empty() {
        items.push(("**", "No review guidance has been approved.".to_owned()));
    }
    items
}

/// The lines from `start` on that are neither blank nor a comment, each with its offset.
fn content(file: &str, start: usize) -> impl Iterator<Item = (usize, &str)> {
    lines(&file[start..])
        .map(move |(at, line)| (start + at, line))
        .filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
}

fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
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

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(' ').len()]
}

/// Our part, with the lines of its marks.
fn marked(file: &str) -> Result<Option<Range<usize>>, Unwritable> {
    let with = |mark| {
        Vec::from_iter(lines(file).filter(|(_, line)| {
            line.trim_start_matches([' ', '#', '<', '!', '-']).starts_with(mark)
        }))
    };
    match (&with(BEGIN)[..], &with(END)[..]) {
        ([], []) => Ok(None),
        ([(start, _)], [(last, line)]) if start < last => Ok(Some(*start..last + line.len())),
        _ => Err(Unwritable::Marks),
    }
}

fn without_marks(text: &str) -> String {
    text.replace(BEGIN, &BEGIN.to_lowercase()).replace(END, &END.to_lowercase())
}

/// With the file's own line endings.
fn spliced(file: &str, old: Range<usize>, new: &str) -> String {
    let new = if file.contains("\r\n") {
        new.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        new.to_owned()
    };
    [&file[..old.start], &new, &file[old.end..]].concat()
}
