//! Recognising what a watched bot has said before, as it does on each push.

use super::bot::without_labels;
use crate::finding::{Evolution, Lapse, Occurrence};
use crate::text::{Likeness, Terms};

/// Compares a new comment with the bot's `earlier` findings on the pull request, each with whether
/// it was on the same commit. A close match on the same code takes that finding's id, and its
/// position is returned. A probable one gets it as a hint.
pub fn recognise_repeat(
    comment: &mut Occurrence,
    earlier: &[(&Occurrence, bool)],
) -> Option<usize> {
    let terms = Terms::of(&without_labels(&comment.message));
    let rate = |(at, (other, is_same_commit)): (usize, &(&Occurrence, bool))| {
        let first =
            Terms::of(&without_labels(other.extras().taken_for.as_ref().unwrap_or(&other.message)));
        let is_same_code = match (&comment.snippet, &other.snippet) {
            (Some(one), Some(other)) if !is_same_commit => one.trim() == other.trim(),
            _ => comment.line == other.line,
        };
        let likeness =
            if comment.message == other.message { Likeness::Close } else { first.likeness(&terms) };
        let is_same = likeness == Likeness::Close && is_same_code;
        (other.path == comment.path && likeness > Likeness::Unlike)
            .then(|| (is_same, first.cosine(&terms).to_bits(), at))
    };
    let (is_same, _, at) = earlier.iter().enumerate().filter_map(rate).max()?;
    let other = earlier[at].0;
    if !is_same {
        (comment.resembles, comment.doubt) = (Some(other.id.clone()), Some(Lapse::Unproven));
        return None;
    }
    comment.inherit_wording(other, true);
    (comment.id, comment.reference) = (other.id.clone(), other.reference.clone());
    (comment.first_seen_at, comment.evolution) = (other.first_seen_at, Evolution::Persisting);
    Some(at)
}
