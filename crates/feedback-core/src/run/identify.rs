//! Giving each reported finding the id of the earlier one that it matches, or a new one.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::{Before, EarlierRun, Policy, Stored, Submission};
use crate::diff::Changes;
use crate::finding::{Extras, Lapse, Occurrence};
use crate::matching::{Confidence, Matcher, Pair};
use crate::{Digest, FindingId, Reference, RuleAliases, RuleId, Scope};

/// The findings of one submission while they are being identified.
pub(super) struct Identified<'a> {
    /// In the order sent, without exact repeats.
    pub raised: Vec<Occurrence>,
    /// For each of `raised`, its position in the submission.
    pub sent_at: Vec<usize>,
    /// For each of `raised`, the earlier occurrence whose id it took, if that is in [`Before`].
    pub matched: Vec<Option<&'a Occurrence>>,
    pub has_id: Vec<bool>,
    /// Positions in `raised`, in an order that does not depend on the order sent.
    pub sorted: Vec<usize>,
    pub taken: HashSet<FindingId>,
    pub aliases: RuleAliases,
}

impl<'a> Identified<'a> {
    pub fn new(submission: &Submission<'_>, policy: &Policy<'_>) -> Self {
        let findings = submission.findings;
        let mut distinct: Vec<usize> = (0..findings.len()).collect();
        distinct.sort_by_key(|at| &findings[*at]);
        distinct.dedup_by_key(|at| &findings[*at]);
        let mut sent_at = distinct.clone();
        sent_at.sort_unstable();

        let pending = FindingId::from_digest(Digest::default());
        let reference = Reference::shortest(&pending);
        let no_rule = RuleId::none();
        let levels = policy.settings.findings.levels_of(submission.tool);
        let occurrence = |at: &usize| {
            let reported = &findings[*at];
            let remapped =
                levels.zip(reported.level).and_then(|(levels, level)| levels.get(&level));
            let mut occurrence = Occurrence {
                reported_severity: Some(*remapped.unwrap_or(&reported.severity)),
                ..Occurrence::new(reported, pending.clone(), reference.clone(), submission.at)
            };
            if reported.rule_id == no_rule {
                occurrence.rule_id = RuleId::free_text(submission.tool, reported.lens.as_deref());
            }
            occurrence.set_extras(Extras {
                title: reported.title.clone(),
                confidence: reported.confidence,
                suggestion: reported.suggestion.clone(),
                explained_by: submission.cited_by(reported).and_then(|id| id.parse().ok()),
                taken_for: None,
            });
            occurrence
        };
        let mut aliases = submission.renamed_rules.clone();
        aliases.0.extend(policy.settings.findings.rule_aliases.0.clone());
        Self {
            raised: sent_at.iter().map(occurrence).collect(),
            matched: vec![None; sent_at.len()],
            has_id: vec![false; sent_at.len()],
            sorted: distinct.iter().map(|at| sent_at.partition_point(|other| other < at)).collect(),
            sent_at,
            taken: HashSet::default(),
            aliases,
        }
    }

    pub fn matcher<'m>(
        &'m self,
        submission: &Submission<'_>,
        changes: &'m Changes,
        is_related: bool,
    ) -> Matcher<'m> {
        Matcher {
            changes,
            aliases: &self.aliases,
            kind: submission.kind,
            is_related,
            is_merge: submission.is_default_branch,
            is_upgraded: false,
        }
    }

    /// Matches against the earlier runs, nearest first. Refs come before all other evidence.
    pub fn match_runs(
        &mut self,
        submission: &Submission<'_>,
        before: &Before<'a>,
        same_commit: &'a Changes,
    ) {
        let replaced = EarlierRun {
            occurrences: before.replaced,
            changes: same_commit,
            is_same_commit: true,
            is_other_version: false,
            at: submission.at,
        };
        let base = before.base.map(|base| (base.run, base.kind != super::BaseKind::Unrelated));
        let runs = [before.previous.map(|run| (run, true)), Some((replaced, true)), base];
        for (run, is_related) in runs.iter().flatten() {
            let matcher = self.matcher(submission, run.changes, *is_related);
            let pairs = self.echoed(submission, &matcher, run.occurrences.iter());
            self.accept_from(run, pairs, *is_related, submission);
        }
        for (run, is_related) in runs.iter().flatten() {
            let mut pairs = self.pairs_with(submission, run, *is_related, |at| !self.has_id[at]);
            // Wording alone carries a decision only within one pull request or branch.
            let is_base =
                before.base.is_some_and(|base| std::ptr::eq(base.run.occurrences, run.occurrences));
            for pair in
                pairs.iter_mut().filter(|pair| is_base && pair.confidence == Confidence::Reworded)
            {
                pair.confidence = Confidence::Unsure;
            }
            self.accept_from(run, pairs, *is_related, submission);
        }
    }

    /// Matches the files that hold a `wanted` finding. Their other findings take part too, so that
    /// identical lines keep their order.
    pub fn pairs_with(
        &self,
        submission: &Submission<'_>,
        run: &EarlierRun<'_>,
        is_related: bool,
        wanted: impl Fn(usize) -> bool,
    ) -> Vec<Pair> {
        let wanted = (0..self.raised.len()).filter(|at| wanted(*at));
        if run.occurrences.is_empty() || wanted.clone().next().is_none() {
            return Vec::new();
        }
        let earlier =
            run.occurrences.iter().enumerate().filter(|(_, one)| one.evolution.is_unresolved());
        let present = self.sorted.iter().map(|at| (*at, &self.raised[*at]));
        let matcher = self.matcher(submission, run.changes, is_related);
        Matcher { is_upgraded: run.is_other_version, ..matcher }
            .pairs(earlier.collect(), present.collect())
    }

    /// Matches what is left against each other scope in turn.
    pub fn match_elsewhere(
        &mut self,
        submission: &Submission<'_>,
        stored: &Stored,
        was_compared: impl Fn(&FindingId) -> bool,
    ) {
        let mut by_scope: BTreeMap<(bool, &Scope), Vec<usize>> = BTreeMap::new();
        for (at, one) in
            stored.elsewhere.iter().enumerate().filter(|(_, one)| !was_compared(&one.occurrence.id))
        {
            by_scope.entry((one.scope != submission.scope, &one.scope)).or_default().push(at);
        }
        let occurrence = |at: usize| &stored.elsewhere[at].occurrence;
        let unknown = Changes::default();
        let matcher = self.matcher(submission, &unknown, true);
        for pair in
            self.echoed(submission, &matcher, stored.elsewhere.iter().map(|one| &one.occurrence))
        {
            self.accept(occurrence(pair.earlier), pair, true, submission);
        }
        let mut waiting: HashMap<_, Vec<usize>> = HashMap::default();
        for at in self.sorted.iter().filter(|at| !self.has_id[**at]) {
            waiting.entry(self.raised[*at].path.clone()).or_default().push(*at);
        }
        for ((is_other, _), mut earlier) in by_scope {
            earlier.retain(|at| !self.taken.contains(&occurrence(*at).id));
            let paths = std::collections::BTreeSet::from_iter(
                earlier.iter().map(|at| &occurrence(*at).path),
            );
            let present = paths.into_iter().filter_map(|path| waiting.get(path)).flatten();
            let present =
                present.filter(|at| !self.has_id[**at]).map(|at| (*at, &self.raised[*at]));
            let listed = earlier.into_iter().map(|at| (at, occurrence(at))).collect();
            for pair in
                self.matcher(submission, &unknown, !is_other).pairs(listed, present.collect())
            {
                let earlier = occurrence(pair.earlier);
                let decision = stored.decisions.get(&earlier.id);
                // Of several findings that it resembles, one that has a decision gives the hint.
                if decision.is_some() {
                    self.raised[pair.present]
                        .resembles
                        .take_if(|other| !stored.decisions.contains_key(other));
                }
                let is_settled = decision.is_some_and(|decision| decision.settles());
                let is_milder =
                    self.raised[pair.present].reported_severity < earlier.reported_severity;
                self.accept(
                    earlier,
                    pair,
                    !is_other || (is_settled && is_milder && pair.confidence == Confidence::Same),
                    submission,
                );
            }
        }
    }

    /// Gives ids to the findings that matched nothing, and returns their positions.
    pub fn name_the_rest(&mut self, submission: &Submission<'_>) -> Vec<usize> {
        let created = Vec::from_iter(self.sorted.iter().copied().filter(|at| !self.has_id[*at]));
        for (number, at) in created.iter().enumerate() {
            let finding = &mut self.raised[*at];
            let fields = [&submission.seed.bytes()[..], &number.to_le_bytes()];
            finding.id = FindingId::from_digest(Digest::of("finding 2", fields));
            finding.reference = Reference::shortest(&finding.id);
            finding.revision = revision_of_code(finding, submission);
        }
        created
    }

    /// The refs that findings without an id echo.
    pub fn unknown_references(&self, submission: &Submission<'_>) -> Vec<(usize, Reference)> {
        let waiting = self.sorted.iter().copied().filter(|at| !self.has_id[*at]);
        let echoed =
            |at: usize| Reference::read(submission.findings[self.sent_at[at]].reference.as_ref()?);
        waiting.filter_map(|at| Some((at, echoed(at)?))).collect()
    }

    fn echoed<'m>(
        &'m self,
        submission: &Submission<'_>,
        matcher: &Matcher<'m>,
        earlier: impl Iterator<Item = &'m Occurrence>,
    ) -> Vec<Pair> {
        let echoes = self.unknown_references(submission);
        if echoes.is_empty() {
            return Vec::new();
        }
        let known =
            HashMap::from_iter(earlier.enumerate().map(|(at, one)| (&one.reference, (at, one))));
        let pair = |(present, reference): &(usize, Reference)| {
            let (earlier, occurrence) = *known.get(reference)?;
            let finding = &self.raised[*present];
            let confidence = matcher.echoed(occurrence, finding);
            // Of several findings that echo one ref, the one most like the original takes it.
            let distance = (
                confidence != Confidence::Same,
                finding.message != occurrence.message,
                finding.rule_id != occurrence.rule_id,
                finding.line.unwrap_or(0).abs_diff(occurrence.line.unwrap_or(0)),
                finding.message.len().abs_diff(occurrence.message.len()),
            );
            Some((distance, Pair { earlier, present: *present, confidence }))
        };
        let mut pairs = Vec::from_iter(echoes.iter().filter_map(pair));
        pairs.sort_by_key(|(distance, _)| *distance);
        pairs.into_iter().map(|(_, pair)| pair).collect()
    }

    fn accept_from(
        &mut self,
        run: &EarlierRun<'a>,
        pairs: Vec<Pair>,
        is_related: bool,
        submission: &Submission<'_>,
    ) {
        self.taken.reserve(pairs.len());
        for pair in pairs {
            let earlier = &run.occurrences[pair.earlier];
            if self.accept(earlier, pair, is_related, submission) {
                self.matched[pair.present] = Some(earlier);
            }
        }
    }

    /// Says whether the finding took the earlier one's id.
    ///
    /// Findings on unrelated branches share an id only if one decision would hold for both. So
    /// deciding either by its id alone cannot miss the occurrence that the person was looking at.
    fn accept(
        &mut self,
        earlier: &Occurrence,
        pair: Pair,
        is_related: bool,
        submission: &Submission<'_>,
    ) -> bool {
        let finding = &mut self.raised[pair.present];
        if self.has_id[pair.present] || self.taken.contains(&earlier.id) {
            return false;
        }
        let doubt = match pair.confidence {
            Confidence::Same
                if is_related || finding.reported_severity == earlier.reported_severity =>
            {
                None
            }
            Confidence::Same if finding.reported_severity > earlier.reported_severity => {
                Some(Lapse::SeverityRose)
            }
            Confidence::Reworded if is_related => None,
            Confidence::Changed => Some(Lapse::CodeChanged),
            Confidence::Same | Confidence::Reworded | Confidence::Unsure | Confidence::Similar => {
                Some(Lapse::Unproven)
            }
        };
        if pair.confidence == Confidence::Similar || (doubt.is_some() && !is_related) {
            if finding.resembles.is_none() {
                (finding.resembles, finding.doubt) = (Some(earlier.id.clone()), doubt);
            }
            return false;
        }
        finding.inherit_wording(earlier, pair.confidence == Confidence::Reworded);
        finding.id = earlier.id.clone();
        finding.reference = earlier.reference.clone();
        finding.first_seen_at = earlier.first_seen_at;
        finding.resembles = earlier.resembles.clone();
        finding.doubt = doubt.or(earlier.doubt);
        finding.revision = match doubt {
            None => earlier.revision,
            Some(Lapse::CodeChanged) => revision_of_code(finding, submission),
            Some(_) => submission.seed,
        };
        self.has_id[pair.present] = true;
        self.taken.insert(earlier.id.clone())
    }
}

/// The same code has the same revision, so a decision made on a pull request holds after its merge,
/// and again after an edit is undone.
fn revision_of_code(finding: &Occurrence, submission: &Submission<'_>) -> Digest {
    let hashed = finding.code_hash.map(|hash| hash.code.to_le_bytes().to_vec());
    let quoted =
        || Some(finding.quoted_code()?.split_whitespace().collect::<String>().into_bytes());
    hashed.or_else(quoted).map_or(submission.seed, |code| Digest::of("revision 1", [code]))
}
