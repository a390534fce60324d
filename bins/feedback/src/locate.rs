//! Tying findings to the checkout's files and lines.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use feedback_core::code::SourceFile;
use feedback_core::finding::Reported;
use feedback_core::{Digest, Prose, RepoPath, ReviewerKind};
use feedback_formats::Findings;
use feedback_git::Checkout;

/// Makes every path start at the checkout's root.
pub fn from_the_root(file: &mut Findings, checkout: &Checkout) {
    let here = std::env::current_dir().and_then(|here| here.canonicalize()).unwrap_or_default();
    let mut known: HashMap<RepoPath, Option<RepoPath>> = HashMap::new();
    let in_scans = file.scans.iter_mut().flat_map(|scan| {
        scan.findings
            .iter_mut()
            .filter_map(|finding| finding.path.as_mut())
            .chain(&mut scan.skipped)
    });
    for path in in_scans.chain(file.about.paths.iter_mut().flatten()) {
        // A scanner that ran in a subfolder names files from there, and some add a leading slash.
        let find = |path: &RepoPath| {
            let unrooted = path.trim_start_matches('/');
            [here.join(path.as_str()), here.join(unrooted), checkout.root.join(unrooted)]
                .iter()
                .find_map(|file| checkout.path_of(file))
        };
        if let Some(found) = known.entry(path.clone()).or_insert_with_key(find) {
            *path = found.clone();
        }
    }
}

/// The lines that any tool of a submission says hold a secret.
pub struct SecretLines(HashMap<RepoPath, Vec<RangeInclusive<u32>>>);

impl SecretLines {
    pub fn of(file: &Findings) -> Self {
        let mut lines: HashMap<_, Vec<_>> = HashMap::new();
        for finding in
            file.scans.iter().flat_map(|scan| &scan.findings).filter(|one| one.is_secret())
        {
            let whole = finding
                .line
                .map_or(1..=u32::MAX, |line| line..=finding.end_line.unwrap_or(line).max(line));
            finding
                .path
                .iter()
                .for_each(|path| lines.entry(path.clone()).or_default().push(whole.clone()));
        }
        Self(lines)
    }

    fn overlap(&self, path: &RepoPath, lines: &RangeInclusive<u32>) -> bool {
        let mut secrets = self.0.get(path).into_iter().flatten();
        secrets.any(|secret| secret.start() <= lines.end() && lines.start() <= secret.end())
    }
}

/// Gives each finding in a tracked file a hash of its code. With `quote_except`, it also gets the
/// code itself if it has none, unless that holds a secret.
pub fn read_code(
    findings: &mut [Reported],
    checkout: &Checkout,
    key: Digest,
    kind: Option<ReviewerKind>,
    quote_except: Option<&SecretLines>,
) {
    let tracked: Option<HashSet<String>> = checkout.tracked();
    let mut by_file: HashMap<RepoPath, Vec<&mut Reported>> = HashMap::new();
    for finding in findings {
        match finding.path.clone() {
            Some(path) if tracked.as_ref().is_none_or(|all| all.contains(path.as_str())) => {
                by_file.entry(path).or_default().push(finding);
            }
            path => finding.untracked = path.is_some(),
        }
    }
    for (path, findings) in by_file {
        let Some(content) = checkout.read(&path) else { continue };
        let source = SourceFile::new(&path, &content, key);
        for finding in findings {
            if kind == Some(ReviewerKind::Model) {
                correct_line(finding, &content);
            }
            let Some(lines) = finding.line.and_then(|line| source.extent(line, finding.end_line))
            else {
                continue;
            };
            finding.code_hash = source.hash(lines.clone());
            // A suggestion replaces the lines that the reviewer named, and no more.
            let stated = finding.end_line.or(finding.line).filter(|_| finding.suggestion.is_some());
            finding.end_line = stated.or(Some(*lines.end()));
            if finding.snippet.is_none()
                && quote_except.is_some_and(|secrets| !secrets.overlap(&path, &lines))
            {
                finding.snippet = source.snippet(lines).as_deref().map(Prose::lossy);
            }
        }
    }
}

/// A model quotes code more reliably than it counts lines. If its snippet starts on just one line
/// of the file, and the lines that it named do not hold that one, the snippet is believed.
fn correct_line(finding: &mut Reported, content: &str) {
    let Some((stated, snippet)) = finding.line.zip(finding.snippet.as_ref()) else { return };
    let Some(first) = snippet.lines().map(str::trim).find(|text| !text.is_empty()) else { return };
    let mut holding = (1u32..).zip(content.lines()).filter(|(_, text)| text.contains(first));
    let (Some((start, _)), None) = (holding.next(), holding.next()) else { return };
    let end = start + snippet.trim().lines().count() as u32 - 1;
    if end < stated || finding.end_line.unwrap_or(stated) < start {
        (finding.line, finding.end_line) = (Some(start), Some(end));
    }
}
