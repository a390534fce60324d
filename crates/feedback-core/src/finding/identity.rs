//! What makes a finding the same one as before: its rule, its path, and an echoed ref, a
//! fingerprint, its code or its message. Never its line.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::twins::{Claims, mark_twins};
use super::{Changes, Drift, Evolution, Marks, MuteReason, Reported, Sighting};
use crate::{Digest, FindingId, RepoPath, RuleId};

/// Gives ids to the findings of one run.
#[derive(Debug)]
pub struct Identifier<'a> {
    /// A key for the repository that survives renaming it.
    pub repo_key: &'a str,
    /// The group's last run on this pull request or branch.
    pub previous: &'a [Sighting],
    pub changes: &'a Changes,
    /// For each id that a renamed file's finding would have been given, the id that it kept.
    pub aliases: &'a HashMap<FindingId, FindingId>,
}

/// The findings of one run, in the order sent.
#[derive(Debug)]
pub struct Identified {
    pub raised: Vec<Sighting>,
    /// Aliases to store, so that other branches follow this run's renames.
    pub aliases: Vec<(FindingId, FindingId)>,
}

type Likeness<'a> = (&'a RuleId, Option<&'a RepoPath>, Digest);

impl<'a> Identifier<'a> {
    /// The ids that findings in renamed files would have had before. Look them up, and pass those
    /// that exist to [`identify`](Self::identify).
    pub fn former_ids(&self, reported: &[Reported]) -> Vec<FindingId> {
        let is_renamed = |finding: &&Reported| {
            finding.path.as_ref().is_some_and(|path| self.changes.renamed_from(path).is_some())
        };
        let mut seen: HashMap<Likeness<'_>, usize> = HashMap::new();
        let former = |finding| {
            let likeness = likeness(finding, &Marks::of(finding));
            self.former_id(
                likeness,
                *seen.entry(likeness).and_modify(|twins| *twins += 1).or_default(),
            )
        };
        reported.iter().filter(is_renamed).filter_map(former).collect()
    }

    /// `echoed` gives the id, rule and path of the finding that a ref names.
    pub fn identify(
        &self,
        reported: &'a [Reported],
        echoed: impl Fn(&str) -> Option<(&'a FindingId, &'a RuleId, Option<&'a RepoPath>)>,
        former: &HashSet<FindingId>,
    ) -> Identified {
        let mut marks: Vec<Marks> = reported.iter().map(Marks::of).collect();
        let mut claims = Claims::new(reported.len());
        let unresolved: Vec<&Sighting> =
            self.previous.iter().filter(|seen| seen.evolution.is_unresolved()).collect();
        let earlier: HashMap<&FindingId, &Sighting> =
            unresolved.iter().map(|seen| (&seen.id, *seen)).collect();

        let mut groups: BTreeMap<Likeness<'_>, Vec<usize>> = BTreeMap::new();
        for (index, finding) in reported.iter().enumerate() {
            let honoured = finding.reference.as_deref().and_then(&echoed).is_some_and(
                |(id, rule_id, path)| {
                    let path = earlier.get(id).map_or(path, |seen| seen.path.as_ref());
                    (rule_id, self.moved(path)) == (&finding.rule_id, finding.path.as_ref())
                        && claims.take(index, id)
                },
            );
            if !honoured {
                groups.entry(likeness(finding, &marks[index])).or_default().push(index);
            }
        }
        let mut before: HashMap<Likeness<'_>, Vec<&Sighting>> = HashMap::new();
        for seen in unresolved {
            before
                .entry((&seen.rule_id, self.moved(seen.path.as_ref()), seen.marks.anchor))
                .or_default()
                .push(seen);
        }

        // Every earlier id is claimed before any is derived, so that a newcomer cannot take one.
        for (likeness, twins) in &mut groups {
            twins.sort_by_key(|index| (reported[*index].line, marks[*index].detail));
            mark_twins(twins, reported, &mut marks);
            claims.pair(twins, before.remove(likeness).unwrap_or_default(), reported, &marks);
        }
        let mut aliases = Vec::new();
        for (likeness, twins) in &groups {
            let mut ordinals = 0..;
            for (place, index) in twins.iter().copied().enumerate() {
                if let Some(id) = self.former_id(*likeness, place).filter(|id| former.contains(id))
                {
                    claims.take(index, &id);
                }
                while claims.ids[index].is_none() {
                    claims.take(
                        index,
                        &self.aliased(self.derive(*likeness, ordinals.next().unwrap_or_default())),
                    );
                }
                if likeness.1.is_some_and(|path| self.changes.renamed_from(path).is_some()) {
                    let derived = self.derive(*likeness, place);
                    aliases.extend(
                        claims.ids[index]
                            .clone()
                            .filter(|id| *id != derived)
                            .map(|id| (derived, id)),
                    );
                }
            }
        }

        let sighting = |((finding, marks), id): ((&Reported, Marks), FindingId)| Sighting {
            evolution: if earlier.contains_key(&id) {
                Evolution::Persisting
            } else {
                Evolution::New
            },
            id,
            rule_id: finding.rule_id.clone(),
            path: finding.path.clone(),
            line: finding.line,
            severity: finding.severity,
            severity_unknown: false,
            marks,
            muted: finding.suppressed.then_some(MuteReason::SuppressedByTool),
            silenced_by: None,
            requires_review: false,
            drift: Drift::Unchanged,
        };
        let raised = reported
            .iter()
            .zip(marks)
            .zip(claims.ids.into_iter().flatten())
            .map(sighting)
            .collect();
        Identified { raised, aliases }
    }

    fn moved(&self, path: Option<&'a RepoPath>) -> Option<&'a RepoPath> {
        path.map(|path| self.changes.new_path(path))
    }

    /// Ids are derived, so a finding that returns after it was purged gets its old one.
    fn derive(&self, (rule_id, path, anchor): Likeness<'_>, ordinal: usize) -> FindingId {
        let path = path.map_or("", |path| path);
        let ordinal = (ordinal as u64).to_le_bytes();
        let fields = [
            self.repo_key.as_bytes(),
            rule_id.as_bytes(),
            path.as_bytes(),
            &anchor.bytes(),
            &ordinal,
        ];
        FindingId::from_digest(Digest::of("finding 1", fields))
    }

    fn aliased(&self, id: FindingId) -> FindingId {
        self.aliases.get(&id).cloned().unwrap_or(id)
    }

    fn former_id(
        &self,
        (rule_id, path, anchor): Likeness<'_>,
        ordinal: usize,
    ) -> Option<FindingId> {
        let old_path = self.changes.renamed_from(path?)?;
        Some(self.aliased(self.derive((rule_id, Some(old_path), anchor), ordinal)))
    }
}

fn likeness<'a>(finding: &'a Reported, marks: &Marks) -> Likeness<'a> {
    (&finding.rule_id, finding.path.as_ref(), marks.anchor)
}
