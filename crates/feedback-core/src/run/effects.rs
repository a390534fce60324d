//! Reconciling a submission with what came before, and all that follows from it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use super::absent::Absences;
use super::identify::Identified;
use super::introduced::{ById, by_id, classify};
use super::{BaseKind, Before, EarlierRun, Policy, ReviewerKind, Stored, Submission};
use crate::diff::{Changes, CodeState};
use crate::finding::{Evolution, Occurrence};
use crate::outcome::{Basis, Observed, Outcome};
use crate::watch::Evidence;
use crate::{FindingId, Reference, RepoPath, RuleId};

static NO_CHANGES: LazyLock<Changes> = LazyLock::new(|| Changes::whole([]));

/// What to store. Each `usize` is a position in `occurrences`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Effects {
    /// What the run raised, in the order sent, and then what is absent.
    pub occurrences: Vec<Occurrence>,
    /// The findings that are new to the repository.
    pub created: Vec<usize>,
    /// The other findings of which this pull request or branch says something new.
    pub changed: Vec<usize>,
    /// What the run shows about outcomes.
    pub signals: Vec<(FindingId, Observed)>,
    /// Confirmed findings that vanished.
    pub alerts: Vec<(usize, Evidence)>,
    /// The findings that this run is the first to look for and not raise.
    pub lost: Vec<usize>,
}

/// Matches a submission's findings with earlier ones, and decides what became of the rest.
///
/// ```
/// use feedback_core::finding::{Changes, Evolution, FileChange, Reported};
/// use feedback_core::run::{Before, EarlierRun, Policy, Stored, Submission, reconcile};
/// use feedback_core::*;
///
/// let settings = Settings::default();
/// let (policy, stored, at) = (Policy::new(&settings), Stored::default(), Time::UNIX_EPOCH);
/// let run = |findings: &[Reported], head: &str, before: Before<'_>| {
///     let (scope, seed) = (Scope::PullRequest(1), Digest::of("run", [head]));
///     let submission = Submission::new(findings, "lint", ReviewerKind::Scanner, scope, seed, at);
///     reconcile(&before, &submission, &policy, &stored).occurrences
/// };
/// let finding = Reported::new("eval".parse()?, Severity::High, "Use of eval".parse()?);
/// let first = run(&[Reported { path: Some("a.py".parse()?), line: Some(3), ..finding }], "a1", Before::default());
///
/// let patch = "@@ -3 +3 @@\n-eval(text)\n+int(text)".to_owned();
/// let changes = Changes::whole([FileChange::new("a.py".parse()?, Some(patch))]);
/// let previous = EarlierRun {
///     occurrences: &first, changes: &changes, is_same_commit: false, is_other_version: false, at
/// };
/// let second = run(&[], "b2", Before { previous: Some(previous), ..Before::default() });
/// assert_eq!(second[0].evolution, Evolution::Resolved);
/// # Ok::<(), InvalidText>(())
/// ```
pub fn reconcile(
    before: &Before<'_>,
    submission: &Submission<'_>,
    policy: &Policy<'_>,
    stored: &Stored,
) -> Effects {
    Reconciliation::begin(before, submission, policy).finish(stored)
}

fn kept_after_failure<'a>(
    before: &Before<'a>,
    submission: &Submission<'_>,
) -> impl Iterator<Item = &'a Occurrence> {
    before.replaced.iter().filter(|one| submission.has_failed && one.evolution.is_raised())
}

/// [`reconcile`] in two steps, so that a caller loads only the part of [`Stored`] that matters.
pub struct Reconciliation<'a> {
    before: &'a Before<'a>,
    submission: &'a Submission<'a>,
    policy: &'a Policy<'a>,
    found: Identified<'a>,
}

impl<'a> Reconciliation<'a> {
    /// Matches the findings with the earlier runs.
    pub fn begin(
        before: &'a Before<'a>,
        submission: &'a Submission<'a>,
        policy: &'a Policy<'a>,
    ) -> Self {
        let mut found = Identified::new(submission, policy);
        found.match_runs(submission, before, &NO_CHANGES);
        found.taken.extend(kept_after_failure(before, submission).map(|one| one.id.clone()));
        Self { before, submission, policy, found }
    }

    /// The files whose findings [`Stored::elsewhere`] must hold.
    pub fn wanted_paths(&self) -> BTreeSet<Option<&RepoPath>> {
        let all = self.found.raised.iter().zip(&self.found.has_id);
        all.filter(|(_, has_id)| !**has_id).map(|(finding, _)| finding.path.as_ref()).collect()
    }

    /// The findings that have been matched, which it need not hold.
    pub fn matched_ids(&self) -> impl Iterator<Item = &FindingId> {
        self.found.taken.iter()
    }

    /// The refs whose findings it must hold too.
    pub fn wanted_references(&self) -> Vec<Reference> {
        let echoes = self.found.unknown_references(self.submission);
        echoes.into_iter().map(|(_, reference)| reference).collect()
    }

    /// The findings whose decisions and bases matter, beside those elsewhere and those marked fixed.
    pub fn wanted_ids(&self) -> Vec<&'a FindingId> {
        let is_on_pull_request = self.submission.scope.pr_number().is_some();
        let from_base = self.before.previous.is_none() && self.before.replaced.is_empty();
        let matched =
            self.found.matched.iter().zip(&self.found.raised).filter_map(|(earlier, now)| {
                earlier.filter(|earlier| {
                    let is_own = is_on_pull_request && earlier.introduced && !from_base;
                    is_own || now.doubt.is_some() || !earlier.evolution.is_raised()
                })
            });
        let runs = self.sources().into_iter().flat_map(|run| run.occurrences);
        let absent =
            runs.filter(|one| one.evolution.is_unresolved() && !self.found.taken.contains(&one.id));
        matched.chain(absent).map(|one| &one.id).collect()
    }

    /// Matches the rest with what is stored, and decides what follows.
    pub fn finish(mut self, stored: &Stored) -> Effects {
        let Self { before, submission, .. } = self;
        let previous = by_id(before.previous.map_or(&[], |run| run.occurrences));
        let in_base = by_id(before.base.map_or(&[], |base| base.run.occurrences));
        // The earlier runs had better evidence about their findings than any stored record has.
        let was_compared = |id: &FindingId| previous.contains_key(id) || in_base.contains_key(id);
        self.found.match_elsewhere(submission, stored, was_compared);
        let created = self.found.name_the_rest(submission);
        classify(&mut self.found, submission, before, (&previous, &in_base), stored);
        let mut occurrences = std::mem::take(&mut self.found.raised);
        occurrences.extend(kept_after_failure(before, submission).cloned());
        let former_ids = self.former_ids();
        let apply_rule = |finding: &mut Occurrence| {
            let policy = self.policy;
            let stored_id =
                || former_ids.get(self.found.aliases.present_id(&finding.rule_id)).copied();
            let is_known = policy.edited.contains_key(&finding.rule_id);
            let id = if is_known { None } else { stored_id() }.unwrap_or(&finding.rule_id);
            policy.apply_rule(&id.clone(), finding);
        };
        occurrences.iter_mut().for_each(apply_rule);
        if submission.is_control {
            return Effects { occurrences, created, ..Effects::default() };
        }

        let (mut absent, lost) = self.absent(&occurrences, stored);
        absent.iter_mut().for_each(apply_rule);
        let lost = lost.into_iter().map(|at| at + occurrences.len()).collect();
        occurrences.append(&mut absent);
        let mut effects = Effects { occurrences, created, lost, ..Effects::default() };
        effects.changed = self.changed(&effects, (&previous, &in_base), stored);
        effects.signals = self.signals(&effects, stored);
        effects.alerts = self.alerts(&effects, stored);
        effects
    }

    /// A renamed rule keeps what was stored under its other id, so that a rename opens no gate.
    fn former_ids(&self) -> HashMap<&RuleId, &RuleId> {
        let stored = self.policy.edited.keys().filter(|_| !self.found.aliases.0.is_empty());
        stored.map(|id| (self.found.aliases.present_id(id), *id)).collect()
    }

    /// The runs whose unmatched findings are absent from this one, the nearest first.
    fn sources(&self) -> Vec<EarlierRun<'a>> {
        let Before { previous, replaced, base, .. } = *self.before;
        let at = self.submission.at;
        let replaced = EarlierRun {
            occurrences: replaced,
            changes: &NO_CHANGES,
            is_same_commit: true,
            is_other_version: false,
            at,
        };
        // A model that reviews a diff is not expected to repeat what the base has.
        let base = base.filter(|base| {
            previous.is_none()
                && base.kind != BaseKind::Unrelated
                && self.submission.kind == ReviewerKind::Scanner
        });
        previous.into_iter().chain(base.map(|base| base.run)).chain([replaced]).collect()
    }

    /// The absent findings, and the positions among them of those that were just lost.
    fn absent(&self, raised: &[Occurrence], stored: &Stored) -> (Vec<Occurrence>, Vec<usize>) {
        let absences = Absences::new(self.submission, self.policy, stored, raised);
        let mut listed: HashSet<&FindingId> = HashSet::default();
        let (mut absent, mut lost) = (Vec::new(), Vec::new());
        let sources = self.sources();
        for (number, run) in sources.iter().enumerate() {
            let is_base = self.before.previous.is_none() && number + 1 < sources.len();
            let matcher = self.found.matcher(self.submission, run.changes, true);
            for earlier in run.occurrences.iter().filter(|one| one.evolution.is_unresolved()) {
                if self.found.taken.contains(&earlier.id)
                    || (is_base && !earlier.evolution.is_raised())
                {
                    continue;
                }
                let inherited =
                    is_base.then(|| Occurrence { introduced: false, ..earlier.clone() });
                let carried = absences.carry(inherited.as_ref().unwrap_or(earlier), run, &matcher);
                // The base still has its finding, so only a fix or a vanishing is news here.
                let is_news =
                    matches!(carried.evolution, Evolution::Resolved | Evolution::Vanished);
                if (is_base && !is_news) || !listed.insert(&earlier.id) {
                    continue;
                }
                let was_unseen = earlier.evolution == Evolution::NotAnalysed
                    && carried.evolution != earlier.evolution;
                if absences.covers(&carried, carried.code)
                    && (earlier.evolution.is_raised() || was_unseen)
                {
                    lost.push(absent.len());
                }
                absent.push(carried);
            }
        }
        (absent, lost)
    }

    fn changed(
        &self,
        effects: &Effects,
        (previous, in_base): (&ById<'_>, &ById<'_>),
        stored: &Stored,
    ) -> Vec<usize> {
        if self.before.is_late {
            return Vec::new();
        }
        let replaced = HashMap::from_iter(self.before.replaced.iter().map(|one| (&one.id, one)));
        let created = HashSet::from_iter(effects.created.iter().copied());
        let is_changed = |(at, now): &(usize, &Occurrence)| {
            let own = replaced.get(&now.id).or_else(|| previous.get(&now.id));
            let last = own.or_else(|| in_base.get(&now.id).filter(|_| !now.introduced));
            // A run that did not look at a finding says nothing about it, unless it withdraws a claim.
            let is_silent = now.evolution == Evolution::NotAnalysed
                && !self.submission.coverage.includes(now.path.as_ref())
                && last.is_some_and(|last| last.evolution.is_unresolved());
            let differs = |last: &&Occurrence| {
                let is_raised = now.evolution.is_raised() && last.evolution.is_raised();
                !now.has_same_content(last)
                    || (now.introduced && (now.line != last.line || !last.introduced))
                    || (!is_raised && now.evolution != last.evolution)
                    || stored.bases.get(&now.id) == Some(&Basis::MarkedFixed)
            };
            !created.contains(at) && !is_silent && last.is_none_or(differs)
        };
        effects.occurrences.iter().enumerate().filter(is_changed).map(|(at, _)| at).collect()
    }

    /// Only a finding's own pull request or branch speaks for it, so an unmerged fix is no fix yet.
    fn signals(&self, effects: &Effects, stored: &Stored) -> Vec<(FindingId, Observed)> {
        let lost = HashSet::from_iter(effects.lost.iter().copied());
        let replaced =
            self.before.replaced.iter().filter(|one| one.evolution == Evolution::Resolved);
        let claimed_fixed = HashSet::from_iter(replaced.map(|one| &one.id));
        let is_on_pull_request = self.submission.scope.pr_number().is_some();
        let signal = |(at, finding): (usize, &Occurrence)| {
            // A raise is news only as an answer to something.
            let is_answer = |basis: &Basis| is_on_pull_request || basis.outcome() == Outcome::Fixed;
            let kind = match finding.evolution {
                Evolution::Resolved if claimed_fixed.contains(&finding.id) => return None,
                _ if claimed_fixed.contains(&finding.id) => Observed::Cancelled,
                Evolution::New | Evolution::Persisting => stored
                    .bases
                    .get(&finding.id)
                    .filter(|basis| is_answer(basis))
                    .map(|_| Observed::Raised)?,
                _ if self.before.is_late => return None,
                Evolution::Resolved
                    if finding.extent().is_none() || finding.is_outside_repository() =>
                {
                    Observed::Resolved
                }
                Evolution::Resolved => Observed::ResolvedNearChange,
                _ => lost.contains(&at).then_some(Observed::Absent)?,
            };
            Some((finding.id.clone(), kind))
        };
        effects
            .occurrences
            .iter()
            .enumerate()
            .filter(|(_, one)| one.introduced)
            .filter_map(signal)
            .collect()
    }

    fn alerts(&self, effects: &Effects, stored: &Stored) -> Vec<(usize, Evidence)> {
        let all = effects.occurrences.iter().enumerate();
        let vanished = all.filter(|(_, one)| {
            !self.submission.is_dirty
                && one.evolution == Evolution::Vanished
                && one.code == CodeState::Unchanged
        });
        vanished
            .filter_map(|(at, one)| {
                Some((at, Evidence::of_vanishing(one, stored.decisions.get(&one.id)?)?))
            })
            .collect()
    }
}
