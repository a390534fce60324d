//! Putting approved guidance into the files that other review bots read. Each function changes
//! only the part between our two marks, and adds that part if the file has none.

use std::collections::{BTreeMap, BTreeSet};

use feedback_core::memory::{Context, ContextKind};
use feedback_core::text::one_line;
use serde_json::json;
use toml_edit::{DocumentMut, table, value};

pub use crate::marked::Unwritable;
use crate::marked::{BEGIN, END, into_yaml_list, marked, spliced};

/// CodeRabbit's limit for one path's instructions.
const MAX_INSTRUCTION_CHARS: usize = 20_000;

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
    // A JSON string is a YAML string, whatever it holds.
    let item = |(path, text): (&str, String)| {
        [format!("- path: {}", json!(path)), format!("  instructions: {}", json!(text))]
    };
    let items = Vec::from_iter(path_instructions(contexts).into_iter().flat_map(item));
    into_yaml_list(file, &["reviews", "path_instructions"], &items)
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

fn without_marks(text: &str) -> String {
    text.replace(BEGIN, &BEGIN.to_lowercase()).replace(END, &END.to_lowercase())
}
