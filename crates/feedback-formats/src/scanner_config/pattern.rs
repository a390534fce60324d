//! Our path patterns in each tool's dialect. A pattern that would match more there is refused.

use super::edits::Translated;

/// The parts between slashes, of a pattern with no special characters but `*` and `?`.
fn parts(pattern: &str) -> Result<Vec<&str>, &'static str> {
    let parts = Vec::from_iter(pattern.split('/'));
    if pattern.contains(['[', ']', '{', '}', '\\']) {
        Err("a pattern with brackets, braces or a backslash is not translated")
    } else if parts.iter().any(|part| matches!(*part, "" | "." | "..")) {
        Err("the pattern is not a plain path from the repository's root")
    } else {
        Ok(parts)
    }
}

pub fn for_ruff(pattern: &str) -> Translated {
    let parts = parts(pattern)?;
    // Ruff's `*` and `?` match `/` too, which changes nothing only for a `*` just after `**/`.
    let is_exact = |(index, part): (usize, &&str)| {
        let follows_any = index > 0 && parts[index - 1] == "**";
        let rest = part.strip_prefix('*').filter(|_| follows_any).unwrap_or(part);
        *part == "**" || !rest.contains(['*', '?'])
    };
    if !parts.iter().enumerate().all(is_exact) {
        return Err("Ruff's wildcards cross folders, so the pattern would match more files");
    }
    // Ruff matches a bare name in every folder, and takes a leading `!` for negation.
    let needs_root = parts.len() == 1 || pattern.starts_with('!');
    Ok(format!("{}{pattern}", if needs_root { "./" } else { "" }))
}

pub fn for_eslint(pattern: &str) -> Translated {
    parts(pattern)?;
    let has_group = ["?(", "*(", "+(", "@(", "!("].iter().any(|start| pattern.contains(start));
    if has_group || pattern.starts_with(['!', '#']) || pattern.trim() != pattern {
        return Err("the pattern has another meaning in ESLint");
    }
    Ok(pattern.to_owned())
}

/// A regular expression in Go's syntax.
pub fn for_golangci(pattern: &str) -> Translated {
    let parts = parts(pattern)?;
    let mut regex = "^".to_owned();
    for (index, part) in parts.iter().enumerate() {
        let is_last = index + 1 == parts.len();
        if *part == "**" {
            regex += if is_last { "" } else { "(.*/)?" };
            continue;
        }
        for c in part.chars() {
            match c {
                '*' => regex += "[^/]*",
                // Ours matches one byte.
                '?' => regex += r"[^/[:^ascii:]]",
                '.' | '+' | '(' | ')' | '|' | '^' | '$' => regex.extend(['\\', c]),
                _ => regex.push(c),
            }
        }
        regex.push(if is_last { '$' } else { '/' });
    }
    Ok(regex)
}
