//! ESLint: a marked part at the end of a flat configuration's list, where it overrides the rest.

use std::collections::BTreeSet;

use regex::Regex;

use super::edits::{Edits, quoted};
use super::pattern;
use crate::marked::{BEGIN, END, indent_of, lines, marked, part, spliced};

pub const FILES: [&str; 12] = [
    "eslint.config.js",
    "eslint.config.mjs",
    "eslint.config.cjs",
    "eslint.config.ts",
    "eslint.config.mts",
    "eslint.config.cts",
    ".eslintrc.js",
    ".eslintrc.cjs",
    ".eslintrc.yaml",
    ".eslintrc.yml",
    ".eslintrc.json",
    ".eslintrc",
];

pub fn write(edits: &mut Edits<'_>, name: &str, old: &str) -> Result<String, String> {
    if name.starts_with(".eslintrc") {
        return Err("only a flat configuration, such as eslint.config.js, can be edited".to_owned());
    }
    let expressed = edits.express(|id| Ok(quoted(id)), pattern::for_eslint);
    let mut items = Vec::new();
    if !expressed.disabled.is_empty() {
        items.extend(object(None, &expressed.disabled));
    }
    items.extend(expressed.by_path.iter().flat_map(|(path, ids)| object(Some(path), ids)));

    // The marks stay when nothing is between them, because a person may have placed them.
    if let Some(ours) = marked(old).map_err(|cause| cause.to_string())? {
        return Ok(spliced(old, ours.clone(), &part("//", indent_of(&old[ours]), &items)));
    }
    if items.is_empty() {
        return Ok(old.to_owned());
    }
    if old.trim().is_empty() {
        let is_common_js = name.ends_with(".cjs") || name.ends_with(".cts");
        let export = if is_common_js { "module.exports =" } else { "export default" };
        return Ok(format!("{export} [\n{}];\n", part("//", "  ", &items)));
    }
    appended(old, &items).ok_or_else(|| {
        format!(
            "the end of the exported list is not clear; put the lines `// {BEGIN}` and `// {END}` \
             there, after a comma"
        )
    })
}

fn object(path: Option<&str>, ids: &BTreeSet<String>) -> Vec<String> {
    let mut lines = vec!["{".to_owned()];
    lines.extend(path.map(|path| format!("  files: [{}],", quoted(path))));
    lines.push("  rules: {".to_owned());
    lines.extend(ids.iter().map(|id| format!("    {id}: \"off\",")));
    lines.extend(["  },", "},"].map(str::to_owned));
    lines
}

/// JavaScript is not parsed, so this takes only a list that is laid out as formatters do it: it
/// opens at the end of an unindented line, and the next unindented line closes it.
fn appended(old: &str, items: &[String]) -> Option<String> {
    const EXPORT: &str = r"(?:export default|module\.exports =)";
    const LIST: &str = r"(?:\[|(?:defineConfig|\w+\.config)\(\[?)";
    let regex = |text: &str| Regex::new(&format!("(?mR){text}")).ok();
    let start = match regex(&format!(r"^{EXPORT} (\w+);?$"))?.captures(old) {
        Some(exported) => format!(r"const {}(?::[^=\n]+)? =", &exported[1]),
        None => EXPORT.to_owned(),
    };
    let opening = regex(&format!("^{start} {LIST}$"))?;
    let [opening] = Vec::from_iter(opening.find_iter(old)).try_into().ok()?;

    let is_code = |line: &str| {
        !line.trim().is_empty() && !["//", "/*", "*"].iter().any(|c| line.trim().starts_with(c))
    };
    let from_opening = lines(old).filter(|(at, line)| *at >= opening.start() && is_code(line));
    let code = Vec::from_iter(from_opening);
    let end = code.iter().skip(1).position(|(_, line)| indent_of(line).is_empty())? + 1;
    let (closing_at, closing) = code[end];
    regex(r"^(?:\]|\]\)|\))(?: satisfies [\w.\[\]]+)?;?$")?.find(closing)?;

    let (last_at, last) = code[end - 1];
    let comment = regex(r#"\s+//[^"'`]*$"#)?.find(last);
    let last = last[..comment.map_or(last.len(), |comment| comment.start())].trim_end();
    if last.contains("//") || last.ends_with("*/") {
        return None;
    }
    let comma = if last.ends_with([',', '[', '(']) { "" } else { "," };
    let indent = if end > 1 { indent_of(code[1].1) } else { "  " };
    let new = spliced(old, closing_at..closing_at, &part("//", indent, items));
    Some(spliced(&new, last_at + last.len()..last_at + last.len(), comma))
}
