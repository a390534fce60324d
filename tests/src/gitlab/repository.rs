//! The fake GitLab's answers about commits and files.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

pub fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").current_dir(folder).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn diffs(folder: &Path, from: &str, to: &str) -> Option<Vec<Value>> {
    let describe = |line: &str| {
        let fields = Vec::from_iter(line.split('\t'));
        let (old, new) = (fields[1], fields[fields.len() - 1]);
        let patch = git(folder, &["diff", "-M", from, to, "--", old, new])?;
        Some(json!({
            "old_path": old, "new_path": new, "diff": patch.find("@@").map_or("", |start| &patch[start..]),
            "renamed_file": line.starts_with('R'), "deleted_file": line.starts_with('D'),
        }))
    };
    git(folder, &["diff", "-M", "--name-status", from, to])?.lines().map(describe).collect()
}

pub fn tree(folder: &Path, commit: &str) -> Option<Vec<Value>> {
    let entry = |line: &str| {
        let [mode, kind, id, path] = Vec::from_iter(line.split([' ', '\t']))[..] else {
            return None;
        };
        Some(json!({ "id": id, "type": kind, "path": path, "mode": mode }))
    };
    git(folder, &["ls-tree", "-rt", commit])?.lines().map(entry).collect()
}

/// A position with `new_line` alone must be an added line of the present diff, with both its paths right.
pub fn is_on_added_line(folder: &Path, base: &str, head: &str, position: &Value) -> bool {
    let is_it = |diff: &Value| {
        let added = feedback_core::diff::added_lines(diff["diff"].as_str().unwrap_or_default());
        ["old_path", "new_path"].iter().all(|name| diff[name] == position[name])
            && added.into_iter().any(|line| position["new_line"] == line)
    };
    position["position_type"] == "text"
        && (position["base_sha"] == base
            && position["start_sha"] == base
            && position["head_sha"] == head)
        && position.get("old_line").is_none()
        && diffs(folder, base, head).is_some_and(|diffs| diffs.iter().any(is_it))
}
