//! Which findings a pull request or branch introduced.

use foldhash::{HashMap, HashSet};

use super::identify::Identified;
use super::{Base, BaseKind, Before, Stored, Submission};
use crate::FindingId;
use crate::diff::Changes;
use crate::finding::{Evolution, Occurrence};
use crate::matching::Confidence;

/// The unresolved occurrences of a run, by id.
pub(super) type ById<'a> = HashMap<&'a FindingId, &'a Occurrence>;

pub(super) fn by_id(occurrences: &[Occurrence]) -> ById<'_> {
    let mut all = ById::with_capacity_and_hasher(occurrences.len(), Default::default());
    all.extend(
        occurrences.iter().filter(|one| one.evolution.is_unresolved()).map(|one| (&one.id, one)),
    );
    all
}

/// Sets `introduced` and `evolution` on every raised finding.
pub(super) fn classify(
    found: &mut Identified<'_>,
    submission: &Submission<'_>,
    before: &Before<'_>,
    (previous, in_base): (&ById<'_>, &ById<'_>),
    stored: &Stored,
) {
    let base = before.base.filter(|base| base.kind != BaseKind::Unrelated);
    let under_other_ids = base.map(|base| under_other_ids(found, submission, &base, in_base));
    let is_rerun = before.previous.is_some_and(|run| run.is_same_commit);
    for (at, finding) in found.raised.iter_mut().enumerate() {
        let earlier = previous.get(&finding.id).map(|one| one.introduced);
        let in_own_baseline = submission.findings[found.sent_at[at]].in_baseline;
        let by_diff = || added_by(before.since_merge_base?, finding);
        let base_has_it = under_other_ids.as_ref().map(|others| {
            let inherited = in_base.get(&finding.id);
            others.contains(&at)
                || inherited.is_some_and(|old| !edits_settled_code(old, finding, stored))
        });
        finding.introduced = match (base.zip(base_has_it), earlier) {
            _ if submission.is_default_branch => true,
            (Some((Base { kind: BaseKind::MergeBase, .. }, has_it)), _) => !has_it,
            // The target branch may have merged this very head since.
            (_, Some(introduced)) if is_rerun && before.since_merge_base.is_none() => introduced,
            (Some((base, has_it)), _) => !has_it && !arrived_on_target(finding, &base, before),
            (None, _) => {
                in_own_baseline.map(|is_old| !is_old).or_else(by_diff).or(earlier).unwrap_or(true)
            }
        };
        let is_known = earlier.is_some()
            || !finding.introduced
            || (base.is_some() && in_base.contains_key(&finding.id));
        finding.evolution = if is_known { Evolution::Persisting } else { Evolution::New };
    }
}

/// The findings that the base has too, but that got their ids before the base was scanned.
fn under_other_ids(
    found: &Identified<'_>,
    submission: &Submission<'_>,
    base: &Base<'_>,
    in_base: &ById<'_>,
) -> HashSet<usize> {
    if in_base.keys().all(|id| found.taken.contains(*id)) {
        return HashSet::default();
    }
    let is_doubled = |at: usize| found.has_id[at] && !in_base.contains_key(&found.raised[at].id);
    let mut pairs = found.pairs_with(submission, &base.run, true, is_doubled);
    pairs.retain(|pair| {
        pair.confidence != Confidence::Similar
            && !found.taken.contains(&base.run.occurrences[pair.earlier].id)
    });
    pairs.into_iter().map(|pair| pair.present).collect()
}

/// An edit to code that was dismissed needs a new look, and must not pass as an old finding.
fn edits_settled_code(old: &Occurrence, finding: &Occurrence, stored: &Stored) -> bool {
    old.revision != finding.revision
        && finding.doubt == Some(crate::finding::Lapse::CodeChanged)
        && stored.decisions.get(&old.id).is_some_and(|decision| {
            decision.settles() && decision.reviewed.iter().any(|one| one.revision == old.revision)
        })
}

/// Whether it reached the target branch between the base run and the merge base.
fn arrived_on_target(finding: &Occurrence, base: &Base<'_>, before: &Before<'_>) -> bool {
    let Some((own, path)) = before.since_merge_base.zip(finding.path.as_ref()) else {
        return false;
    };
    added_by(own, finding) == Some(false)
        && (own.leaves_alone(path) || added_by(base.run.changes, finding) == Some(true))
}

fn added_by(changes: &Changes, finding: &Occurrence) -> Option<bool> {
    changes
        .adds(finding.path.as_ref().filter(|_| !finding.is_outside_repository())?, finding.extent())
}
