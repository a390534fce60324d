//! Recognising a model's finding in other words, under any rule.

use std::ops::Range;

use super::Confidence;
use super::entry::Entry;
use crate::diff::CodeState;
use crate::text::{Likeness, TermIndex};

/// A model may cite a line this far from the one that it cited before.
pub(super) const LINE_TOLERANCE: u32 = 3;
/// How many earlier findings each present one may be paired with.
const CHOICES: usize = 3;
/// Past this many pairs in one file, none is compared and the findings stay open.
const MAX_PAIRS: usize = 25_000_000;

/// Positions in `old` and `new`, the best pair first. An entry can be in several.
pub(super) fn pairs(old: &[&Entry<'_>], new: &[&Entry<'_>]) -> Vec<(usize, usize, Confidence)> {
    if old.len().saturating_mul(new.len()) > MAX_PAIRS {
        return Vec::new();
    }
    // Each wording is compared with the first, so that a chain of small steps leads nowhere.
    let index = TermIndex::new(old.iter().map(|entry| entry.finding.first_terms()).collect());
    let reaches = Vec::from_iter(old.iter().map(|entry| reach(entry)));
    let mut found = Vec::new();
    for (present, entry) in new.iter().enumerate() {
        let (terms, lines) = (entry.finding.terms(), entry.finding.extent());
        let is_near = |at: usize| match (&reaches[at], &lines) {
            (Some(one), Some(other)) => one.start < other.end && other.start < one.end,
            (one, other) => one.is_none() && other.is_none(),
        };
        // A cosine is positive, so its bits are in its order.
        let ranks =
            index.like(&terms).map(|(at, cosine)| (!is_near(at), u32::MAX - cosine.to_bits(), at));
        let mut ranks = Vec::from_iter(ranks);
        if ranks.len() > CHOICES {
            ranks.select_nth_unstable(CHOICES);
            ranks.truncate(CHOICES);
        }
        for (is_far, distance, at) in ranks {
            let is_close = index.text(at).likeness(&terms) == Likeness::Close;
            let confidence =
                if is_close { on_code(old[at], entry, !is_far) } else { Confidence::Similar };
            found.push((
                (confidence == Confidence::Similar, is_far, distance, at, present),
                confidence,
            ));
        }
    }
    found.sort_unstable_by_key(|(rank, _)| *rank);
    found.into_iter().map(|((.., at, present), confidence)| (at, present, confidence)).collect()
}

/// The lines around an earlier finding's code, as it stands now.
fn reach(earlier: &Entry<'_>) -> Option<Range<u32>> {
    let traced =
        earlier.trace.as_ref().filter(|trace| !trace.start.is_empty()).map(|trace| trace.lines());
    let lines = traced.or(earlier.finding.extent())?;
    Some(lines.start.saturating_sub(LINE_TOLERANCE)..lines.end.saturating_add(LINE_TOLERANCE))
}

/// What a close wording shows, given where the two findings are.
fn on_code(earlier: &Entry<'_>, present: &Entry<'_>, is_near: bool) -> Confidence {
    let same_code = earlier.has_same_code(present);
    let is_same = match earlier.trace.as_ref().map(|trace| trace.state) {
        _ if earlier.finding.is_advisory()
            || earlier.finding.is_secret && same_code != Some(true) =>
        {
            false
        }
        Some(CodeState::Unchanged) => is_near && !present.is_added,
        Some(CodeState::Changed) if is_near => return Confidence::Changed,
        Some(CodeState::Changed | CodeState::Deleted) => false,
        _ if earlier.is_in_another_block(present) => false,
        _ if same_code.is_none() => earlier.finding.line == present.finding.line,
        _ => same_code == Some(true) || (is_near && earlier.snippets_overlap(present)),
    };
    if is_same { Confidence::Reworded } else { Confidence::Similar }
}
