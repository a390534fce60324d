//! Approved memory as a file for other agents to read.

use std::collections::{BTreeMap, BTreeSet};

use super::{Context, ContextKind};
use crate::text::markdown::code;
use crate::{RepoName, text};

/// The active rules, file references and documents that apply to `repo`. It holds no id or date and
/// owes nothing to their order, so a checked-in copy changes only when the guidance does.
pub fn as_markdown<'a>(contexts: impl IntoIterator<Item = &'a Context>, repo: &RepoName) -> String {
    let mut sections: BTreeMap<(u8, String), BTreeSet<String>> = BTreeMap::new();
    for context in contexts.into_iter().filter(|context| context.applies_to(repo, None)) {
        let paths: BTreeSet<String> = context.paths.patterns().map(code).collect();
        let scope = if paths.is_empty() || paths.contains("`**`") {
            (0, "All files".to_owned())
        } else {
            (1, Vec::from_iter(paths).join(", "))
        };
        // A comment in the words would hide whatever follows it.
        let words = context.text.as_deref().unwrap_or_default().replace("<!--", "&lt;!--");
        let (section, item) = match context.kind {
            ContextKind::Rule => (scope, format!("- {}\n", text::one_line(&words, usize::MAX))),
            ContextKind::File => {
                let elsewhere = context.source_repo.as_ref().filter(|source| *source != repo);
                let source =
                    elsewhere.map(|source| format!(" in {}", code(source))).unwrap_or_default();
                (
                    scope,
                    format!(
                        "- Read {}{source}.\n",
                        code(context.source_path.as_deref().unwrap_or_default())
                    ),
                )
            }
            ContextKind::Knowledge => {
                let title =
                    text::markdown::plain(context.title.as_deref().unwrap_or("Background"), 256);
                (
                    (2, title),
                    words
                        .lines()
                        .map(|line| format!("> {line}").trim_end().to_owned() + "\n")
                        .collect(),
                )
            }
            ContextKind::Prompt => continue,
        };
        sections.entry(section).or_default().insert(item);
    }
    let section = |((_, heading), items): ((u8, String), BTreeSet<String>)| {
        format!("\n### {heading}\n\n{}", String::from_iter(items))
    };
    format!("## Review guidance\n{}", sections.into_iter().map(section).collect::<String>())
}
