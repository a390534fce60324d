//! Semgrep: flags for its command line, since it has no file for rule edits.

use super::edits::Edits;

/// With `=`, an id that begins with `-` is not taken for another flag.
const FLAG: &str = "--exclude-rule=";

pub fn write(edits: &mut Edits<'_>, old: &str) -> Result<String, String> {
    if !old.split_whitespace().all(|word| word.starts_with(FLAG)) {
        return Err("it holds more than `--exclude-rule` flags, and would be replaced".to_owned());
    }
    // Semgrep stops at a malformed id. None of these characters needs quotes in a shell.
    let flag = |id: &str| {
        let is_id = id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        is_id.then(|| format!("{FLAG}{id}")).ok_or("it is not the id of a Semgrep rule")
    };
    let expressed = edits.express(flag, |_| Err("Semgrep cannot exclude a path for one rule only"));
    let flags = Vec::from_iter(expressed.disabled).join(" ");
    Ok(if flags.is_empty() { flags } else { flags + "\n" })
}
