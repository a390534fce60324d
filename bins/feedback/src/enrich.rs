//! Adding what the checkout knows to a submission.

use std::collections::HashMap;
use std::path::PathBuf;

use feedback_core::finding::Reported;
use feedback_core::{RepoPath, text};
use feedback_git::Checkout;
use feedback_wire::{Run, Submission};

use crate::context::Context;

const SNIPPET_LINES: usize = 40;
const SNIPPET_CHARS: usize = 4000;

/// Adds the changes since the previous head, and missing snippets.
pub fn enrich(submission: &mut Submission, context: &Context, run: &Run, with_snippets: bool) {
    let Some(checkout) = &context.checkout else { return };
    if submission.changes.is_none() {
        submission.changes_since = run.previous_head_sha.clone().or_else(|| context.first_base());
        submission.changes = submission
            .changes_since
            .as_ref()
            .and_then(|from| checkout.changes(from, &run.head_sha));
    }
    let found =
        submission.findings.iter_mut().flatten().filter_map(|finding| finding.path.as_mut());
    let covered = submission.paths.iter_mut().chain(&mut submission.skipped).flatten();
    from_the_root(found.chain(covered), checkout);
    if with_snippets {
        // Another commit's lines would give the findings false identities.
        if checkout.is_at(&run.head_sha) {
            fill_snippets(submission.findings.iter_mut().flatten(), checkout);
        }
    } else {
        submission
            .changes
            .iter_mut()
            .flatten()
            .for_each(|file| file.patch = file.patch.as_deref().map(without_code));
    }
}

/// A scanner that ran in a subfolder names files from there.
fn from_the_root<'a>(paths: impl Iterator<Item = &'a mut RepoPath>, checkout: &Checkout) {
    let here = std::env::current_dir().and_then(|here| here.canonicalize()).unwrap_or_default();
    let Some(folder) =
        here.strip_prefix(&checkout.root).ok().filter(|folder| folder.file_name().is_some())
    else {
        return;
    };
    for path in paths.filter(|path| here.join(path.as_str()).exists()) {
        // Collecting the components drops a trailing `.`.
        let longer: PathBuf = folder.join(path.as_str()).components().collect();
        if let Ok(longer) = longer.to_string_lossy().parse() {
            *path = longer;
        }
    }
}

/// The patch's shape: which lines changed, but not what they say.
fn without_code(patch: &str) -> String {
    let shape = |line: &str| match line.strip_prefix("@@") {
        Some(header) => header.split("@@").next().map(|range| format!("@@{range}@@\n")),
        None => line.get(..1).map(|sign| format!("{sign}\n")),
    };
    patch.lines().filter_map(shape).collect()
}

fn fill_snippets<'a>(findings: impl Iterator<Item = &'a mut Reported>, checkout: &Checkout) {
    let mut by_file: HashMap<RepoPath, Vec<&mut Reported>> = HashMap::new();
    for finding in findings.filter(|finding| finding.snippet.is_none() && finding.line.is_some()) {
        if let Some(path) = finding.path.clone() {
            by_file.entry(path).or_default().push(finding);
        }
    }
    for (path, findings) in by_file {
        let content = checkout.read(&path).unwrap_or_default();
        let lines: Vec<&str> = content.lines().collect();
        for finding in findings {
            finding.snippet = snippet(&lines, finding).and_then(|code| code.parse().ok());
        }
    }
}

/// The finding's lines, and on to the end of any call that they leave open. A dismissal holds
/// wherever the snippet is the same, so `execute(` alone must never be one.
fn snippet(lines: &[&str], finding: &Reported) -> Option<String> {
    let first = finding.line? as usize;
    let mut open = 0;
    let mut taken = Vec::new();
    for (number, line) in (first..).zip(lines.get(first.checked_sub(1)?..)?).take(SNIPPET_LINES) {
        let line = text::head(line, SNIPPET_CHARS);
        open += line.matches(['(', '[']).count() as i64 - line.matches([')', ']']).count() as i64;
        taken.push(line);
        if open <= 0 && number >= finding.end_line.unwrap_or(0) as usize {
            break;
        }
    }
    Some(text::head(&taken.join("\n"), SNIPPET_CHARS).to_owned()).filter(|code| !code.is_empty())
}
