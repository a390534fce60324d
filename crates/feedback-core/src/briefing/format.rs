//! Telling a model how to write its findings.

use std::fmt::Write;

use crate::text::prompt_id;
use crate::{RuleId, scanner};

const FIELDS: &str = r#"## Output

Answer with one JSON object, `{"findings": [...]}`, in a fenced `json` block.
With nothing to report, give an empty list. Each finding has:

- `path`: the file, from the repository's root.
- `line` and `end_line`: its first and last line in the new version of the file.
- `severity`: `LOW`, `MEDIUM`, `HIGH` or `CRITICAL`.
- `title`: a few words. `message`: what is wrong, and why it matters.
- `lens`: one of `correctness`, `security`, `performance`, `reliability`, `maintainability` and `style`.
- `confidence`: from 0 to 1.
- `suggestion`: code to replace exactly those lines, or null.
- `rule_id`: the rule that it breaks, or null. Do not invent one.
- `ref`: the ref of the earlier finding that it repeats, or null.
"#;

const CITING: &str = "- `explained_by`: a precedent's id, or null.

Report every finding that you would have reported without the precedents, at the same severity, and add none \
because a precedent mentions its kind. Then, where a precedent states a fact and you have checked that the fact covers \
that very code, set `explained_by` to its id. The finding is then shown folded, with that reason. \
An opinion or a count explains nothing, and nor does a fact about other code.
";

pub(super) fn section(has_precedents: bool, rules_in_use: &[RuleId]) -> String {
    let mut text = format!("{FIELDS}{}", if has_precedents { CITING } else { "" });
    let harmless = rules_in_use.iter().filter(|id| scanner::scan_identifier(id).is_none());
    let ids = Vec::from_iter(harmless.map(|id| prompt_id(id)));
    if !ids.is_empty() {
        let _ = writeln!(
            text,
            "\nThese rule ids are in use. Reuse one where it fits: {}.",
            ids.join(", ")
        );
    }
    text
}
