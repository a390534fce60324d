//! Matching one run's findings with an earlier run's.
//!
//! The evidence, strongest first, is an echoed ref, the position that the diff maps a finding to,
//! each fingerprint, the code and the message. Any of them may be missing.

mod entry;
mod file;
mod message;
mod moved;
mod reworded;
mod spacing;

use std::collections::BTreeMap;

use entry::Entry;
use file::FileMatcher;

use crate::diff::{Changes, CodeState, Trace};
use crate::finding::Occurrence;
use crate::{ReviewerKind, RuleAliases};

/// What the evidence for a pair shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Confidence {
    /// The same finding on the same code. Its decision holds.
    Same,
    /// The same code, and a wording so close that it is taken for the same finding.
    Reworded,
    /// The same finding, on code that was edited.
    Changed,
    /// Probably the same finding.
    Unsure,
    /// Probably another finding, but the earlier one's decision is worth a hint.
    Similar,
}

/// Positions in the two lists that were matched.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pair {
    pub earlier: usize,
    pub present: usize,
    pub confidence: Confidence,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Matcher<'a> {
    /// From the earlier run's commit to this one's.
    pub changes: &'a Changes,
    pub aliases: &'a RuleAliases,
    pub kind: ReviewerKind,
    /// Whether the earlier findings are of this pull request or branch, or of its base.
    pub is_related: bool,
    /// Whether this run is on the default branch, into which the earlier findings may have merged.
    pub is_merge: bool,
    /// Whether the scanner's version has changed, and so its wording may have.
    pub is_upgraded: bool,
}

/// Findings with their positions in the caller's list.
type Listed<'a> = Vec<(usize, &'a Occurrence)>;

/// The findings that are in one file now.
#[derive(Default)]
struct File<'a> {
    earlier: Listed<'a>,
    present: Listed<'a>,
}

impl<'a> Matcher<'a> {
    /// The result depends on the order of `present`, so the caller sorts it. A finding can be in
    /// several pairs, of which the first is the best.
    pub fn pairs(&self, earlier: Listed<'a>, present: Listed<'a>) -> Vec<Pair> {
        let mut files: foldhash::HashMap<Option<&str>, File<'a>> = Default::default();
        for (index, finding) in &earlier {
            let path = self.trace(finding).path.map(|path| path.as_str());
            files.entry(path).or_default().earlier.push((*index, finding));
        }
        for (index, finding) in &present {
            files.entry(finding.path.as_deref()).or_default().present.push((*index, finding));
        }
        let files = BTreeMap::from_iter(files);
        let mut pairs = Vec::with_capacity(earlier.len().min(present.len()));
        pairs.extend(files.values().flat_map(|file| self.in_file(&file.earlier, &file.present)));
        if self.is_related && pairs.len() < earlier.len().min(present.len()) {
            pairs.extend(moved::renamed_files(self, &files));
            let old_taken = foldhash::HashSet::from_iter(pairs.iter().map(|pair| pair.earlier));
            let new_taken = foldhash::HashSet::from_iter(pairs.iter().map(|pair| pair.present));
            let earlier = earlier.into_iter().filter(|(index, _)| !old_taken.contains(index));
            let present = present.into_iter().filter(|(index, _)| !new_taken.contains(index));
            pairs.extend(moved::by_fingerprint(self, earlier, present));
        }
        pairs
    }

    /// What an echoed ref shows. It outranks the rule, the line and the wording.
    pub fn echoed(&self, earlier: &'a Occurrence, present: &'a Occurrence) -> Confidence {
        let (old, new) = (Entry::earlier(self, 0, earlier), Entry::present(self, 0, present));
        let trace = self.trace(earlier);
        let same_code = old.has_same_code(&new);
        let is_checked = trace.is_mapped || old.code_hash().and(new.code_hash()).is_some();
        match trace.state {
            _ if trace.path != present.path.as_ref() && same_code != Some(true) => {
                Confidence::Similar
            }
            _ if same_code == Some(true) || old.has_no_code() => Confidence::Same,
            CodeState::Unchanged if is_checked => Confidence::Same,
            CodeState::Changed => Confidence::Changed,
            _ if same_code.is_none() || old.snippets_overlap(&new) => Confidence::Same,
            _ => Confidence::Changed,
        }
    }

    /// Where the diff puts an earlier finding.
    pub fn trace(&self, earlier: &'a Occurrence) -> Trace<'a> {
        let trace = self.changes.trace(earlier.path.as_ref(), earlier.extent());
        let is_position_lost =
            earlier.code != CodeState::Unchanged && trace.state != CodeState::Deleted;
        if is_position_lost || (earlier.is_untracked && !self.changes.is_empty()) {
            Trace { path: trace.path, ..Trace::UNKNOWN }
        } else {
            trace
        }
    }

    fn in_file(
        &self,
        earlier: &[(usize, &'a Occurrence)],
        present: &[(usize, &'a Occurrence)],
    ) -> Vec<Pair> {
        if earlier.is_empty() || present.is_empty() {
            return Vec::new();
        }
        let (mut earlier, mut present) = (earlier.to_vec(), present.to_vec());
        let position = |finding: &'a Occurrence| {
            (finding.line, finding.column, &finding.rule_id, &finding.message)
        };
        earlier.sort_by_key(|(_, finding)| (position(finding), &finding.id));
        present.sort_by_key(|(_, finding)| position(finding));

        // Nearly every file of a large run is as it was, and needs no hashing.
        let is_identical =
            |((_, old), (_, new)): (&(usize, &'a Occurrence), &(usize, &'a Occurrence))| {
                let has_code = old.code_hash.is_some() || old.quoted_code().is_some();
                position(old) == position(new)
                    && (&old.snippet, old.code_hash, &old.fingerprints)
                        == (&new.snippet, new.code_hash, &new.fingerprints)
                    && (self.is_related || has_code)
                    && old.path.as_ref().is_none_or(|path| !self.changes.lists(path))
            };
        if earlier.len() == present.len() && earlier.iter().zip(&present).all(is_identical) {
            let pair = |(old, new): (&(usize, _), &(usize, _))| Pair {
                earlier: old.0,
                present: new.0,
                confidence: Confidence::Same,
            };
            return earlier.iter().zip(&present).map(pair).collect();
        }
        let old = earlier.into_iter().map(|(index, finding)| Entry::earlier(self, index, finding));
        let new = present.into_iter().map(|(index, finding)| Entry::present(self, index, finding));
        FileMatcher::pairs(self, old.collect(), new.collect())
    }
}
