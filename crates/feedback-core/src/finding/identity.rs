//! What makes a finding the same one as before: its rule, its path, and an echoed ref, a
//! fingerprint, its code or its message. Never its line.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::{Changes, Drift, Evolution, MuteReason, Reported, Sighting};
use crate::comments::BotLabels;
use crate::{Digest, FindingId, RepoPath, RuleId, Severity};

/// What tools write where they have no value to give.
const PLACEHOLDERS: [&str; 7] = ["requires login", "n/a", "none", "null", "unknown", "todo", "-"];

/// Hashes by which a finding is recognised.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    /// Of its fingerprint, else its code, else its message.
    anchor: Digest,
    /// Of its code and message, to pair twins.
    detail: Digest,
    pub(super) code: Option<Digest>,
    fingerprinted: bool,
    /// Of whatever told it from its twins, if it had any.
    pub(super) among_twins: Option<Digest>,
}

impl Marks {
    fn of(finding: &Reported) -> Self {
        let fingerprint = finding.fingerprint.as_deref().filter(|text| !is_placeholder(text));
        let snippet = finding.snippet.as_deref().filter(|text| !is_placeholder(text));
        let code: Option<String> = snippet.map(|text| text.split_whitespace().collect());
        let message = finding.message.split_whitespace().collect::<Vec<_>>().join(" ");
        let code_digest = code.as_ref().map(|code| Digest::of("code 1", [code]));
        Self {
            anchor: (fingerprint.map(|text| Digest::of("fingerprint 1", [text])).or(code_digest))
                .unwrap_or_else(|| Digest::of("message 1", [&message])),
            detail: Digest::of("detail 1", [code.unwrap_or_default(), message]),
            code: code_digest,
            fingerprinted: fingerprint.is_some(),
            among_twins: None,
        }
    }

    /// Whether more than wording shows that both are about the same code.
    pub(super) fn proves_same_code(&self, other: &Self) -> bool {
        (self.fingerprinted && self.anchor == other.anchor)
            || (self.code.is_some() && self.code == other.code)
    }
}

impl Sighting {
    /// A watched bot's inline comment, which `key` names for good.
    pub fn of_comment(
        repo_key: &str,
        key: &str,
        labels: BotLabels,
        path: Option<RepoPath>,
        line: Option<u32>,
    ) -> Self {
        let anchor = Digest::of("comment 1", [repo_key, key]);
        Self {
            id: FindingId::from_digest(anchor),
            rule_id: labels.rule_id,
            path,
            line,
            severity: labels.severity.unwrap_or(Severity::Critical),
            severity_unknown: labels.severity.is_none(),
            marks: Marks {
                anchor,
                detail: anchor,
                code: None,
                fingerprinted: true,
                among_twins: None,
            },
            muted: None,
            requires_review: false,
            evolution: Evolution::New,
            drift: Drift::Unchanged,
        }
    }
}

fn is_placeholder(text: &str) -> bool {
    let text = text.trim();
    text.bytes().all(|byte| byte == b'0')
        || PLACEHOLDERS.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// The refs that a finding may take, shortest first. It takes the first that is free in its repository.
pub fn reference_candidates(id: &FindingId) -> impl Iterator<Item = String> {
    let hex = id.trim_start_matches("fnd_");
    (6..=hex.len()).step_by(2).filter_map(move |digits| Some(format!("F-{}", hex.get(..digits)?)))
}

/// The text in a ref's own spelling, if it has the form of one: `f-3FA9C1` is `F-3fa9c1`.
pub fn as_reference(text: &str) -> Option<String> {
    let hex = text.strip_prefix(['F', 'f'])?.strip_prefix('-')?;
    (hex.len() >= 6 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| format!("F-{}", hex.to_ascii_lowercase()))
}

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
        let mut claims = Claims { ids: vec![None; reported.len()], taken: HashSet::new() };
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

/// Twins are told apart by their detail or, failing that, by all of them standing where they stood.
fn mark_twins(twins: &[usize], reported: &[Reported], marks: &mut [Marks]) {
    if twins.len() < 2 {
        return;
    }
    let mut lines: HashMap<Digest, Vec<[u8; 4]>> = HashMap::new();
    for index in twins {
        lines
            .entry(marks[*index].detail)
            .or_default()
            .push(reported[*index].line.unwrap_or(0).to_le_bytes());
    }
    let layouts: HashMap<Digest, Digest> = (lines.into_iter())
        .map(|(detail, lines)| {
            (detail, if lines.len() == 1 { detail } else { Digest::of("twins 1", lines) })
        })
        .collect();
    twins.iter().for_each(|index| marks[*index].among_twins = Some(layouts[&marks[*index].detail]));
}

/// Which finding has which id. No id is given twice.
struct Claims {
    ids: Vec<Option<FindingId>>,
    taken: HashSet<FindingId>,
}

impl Claims {
    fn take(&mut self, index: usize, id: &FindingId) -> bool {
        let free = self.ids[index].is_none() && self.taken.insert(id.clone());
        if free {
            self.ids[index] = Some(id.clone());
        }
        free
    }

    /// Pairs twins with their earlier selves: alike ones first, and otherwise in order.
    fn pair(
        &mut self,
        twins: &[usize],
        mut earlier: Vec<&Sighting>,
        reported: &[Reported],
        marks: &[Marks],
    ) {
        earlier.sort_by_key(|seen| seen.line);
        // With as many as before, order says more than a line that another twin has moved onto.
        let by_line = twins.len() != earlier.len();
        for (use_detail, use_line) in [(true, by_line), (true, false), (false, false)] {
            let key = |marks: &Marks, line| {
                (use_detail.then_some(marks.detail), use_line.then_some(line))
            };
            let mut waiting: HashMap<_, VecDeque<&FindingId>> = HashMap::new();
            for seen in earlier.iter().filter(|seen| !self.taken.contains(&seen.id)) {
                waiting.entry(key(&seen.marks, seen.line)).or_default().push_back(&seen.id);
            }
            if waiting.is_empty() {
                return;
            }
            for index in twins.iter().copied() {
                if self.ids[index].is_none()
                    && let Some(id) = waiting
                        .get_mut(&key(&marks[index], reported[index].line))
                        .and_then(VecDeque::pop_front)
                {
                    self.take(index, id);
                }
            }
        }
    }
}
