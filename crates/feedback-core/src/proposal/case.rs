//! One rule's evidence, gathered a record at a time.

use std::collections::{BTreeSet, HashMap};

use super::subject::{SubjectVerdicts, sum};
use super::{Caution, Cost, Evidence, Folder, Proposal, ProposalKind, edit_for, folders};
use crate::tally::{Candidate, Judged, Shortlist};
use crate::{
    FeedbackPolicy, FindingId, Globs, RepoPath, Rule, RuleChanges, Severity, Subject, Time, Trusted,
};

const ONE_SITTING: chrono::Duration = chrono::Duration::hours(1);
const WIDE_INTERVAL: f64 = 0.4;

/// What has been said and done about a rule's findings, by subject.
#[derive(Debug, Default)]
pub struct Case {
    /// When a proposal for the rule was last applied or dismissed.
    decided_at: Option<Time>,
    subjects: HashMap<Subject, SubjectVerdicts>,
    /// Each actor's name once; a subject holds their numbers.
    actors: HashMap<String, u32>,
}

type Edit = (ProposalKind, RuleChanges);

impl Case {
    pub fn since(decided_at: Option<Time>) -> Self {
        Self { decided_at, ..Self::default() }
    }

    pub fn add(&mut self, record: Trusted<'_>, subject: Subject) {
        if !record.verdict.is_decisive() {
            return;
        }
        let at = record.occurred_at;
        let next = self.actors.len() as u32;
        let actor = *self.actors.entry(record.actor.clone()).or_insert(next);
        // People read these quotes, not a model, so no ceiling applies to them.
        let quote = Candidate::ranked(record, &subject, Severity::Low).map(Box::new);
        let verdicts = self.subjects.entry(subject).or_default();
        verdicts.judged.note(record.verdict);
        verdicts.path = verdicts.path.take().max(record.path.clone());
        verdicts.span =
            Some(verdicts.span.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
        verdicts.found_real_at =
            verdicts.found_real_at.max((record.verdict == crate::Verdict::Confirmed).then_some(at));
        verdicts.quote = verdicts.quote.take().max(quote);
        verdicts.actors.extend((!verdicts.actors.contains(&actor)).then_some(actor));
    }

    /// Notes that a finding's outcome is `fixed`. That is no verdict: it can stop an edit or undo one, never earn one.
    pub fn note_fix(&mut self, finding: FindingId, path: Option<RepoPath>, at: Time) {
        let verdicts = self.subjects.entry(Subject::Finding(finding)).or_default();
        verdicts.is_fixed = true;
        verdicts.found_real_at = verdicts.found_real_at.max(Some(at));
        verdicts.path = verdicts.path.take().or(path);
    }

    /// Findings that were confirmed or fixed since the last decision. If any is muted, pass it to
    /// [`restore`](Self::restore).
    pub fn vindicated(&self) -> impl Iterator<Item = &FindingId> {
        let since =
            self.subjects.iter().filter(|(_, verdicts)| verdicts.found_real_at > self.decided_at);
        since.filter_map(
            |(subject, _)| if let Subject::Finding(id) = subject { Some(id) } else { None },
        )
    }

    /// Undoes whatever hid these findings. One is enough, because this can only show more.
    pub fn restore(
        &self,
        rule: &Rule,
        muted: &[FindingId],
        policy: &FeedbackPolicy,
    ) -> Option<Proposal> {
        let judged: Vec<&SubjectVerdicts> = muted
            .iter()
            .filter_map(|id| self.subjects.get(&Subject::Finding(id.clone())))
            .collect();
        let hides_one = |pattern: &&str| {
            let pattern = Globs::new([pattern]).unwrap_or_default();
            judged.iter().any(|one| one.path.as_ref().is_some_and(|path| pattern.matches(path)))
        };
        let kept =
            Globs::new(rule.excluded_paths.patterns().filter(|pattern| !hides_one(pattern))).ok();
        let changes = RuleChanges {
            enabled: (!rule.enabled).then_some(true),
            excluded_paths: kept.filter(|kept| *kept != rule.excluded_paths),
            ..RuleChanges::default()
        };
        let undoes_something = !judged.is_empty() && changes != RuleChanges::default();
        undoes_something.then(|| {
            self.proposal(rule, (ProposalKind::Restore, changes), &judged, Vec::new(), policy)
        })
    }

    /// The narrowest edit that the case supports, if any.
    pub fn propose(&self, rule: &Rule, policy: &FeedbackPolicy) -> Option<Proposal> {
        // A subject that was first judged before the last decision has had its say.
        let is_fresh = |one: &&SubjectVerdicts| {
            one.span.map(|(first, _)| first).or(one.found_real_at) > self.decided_at
        };
        let fresh: Vec<&SubjectVerdicts> = self.shown_by(rule).filter(is_fresh).collect();
        let judged = sum(&fresh);
        // Findings with no rule have nothing in common but their tool.
        if !rule.enabled || rule.rule_id.is_free_text() || !policy.clears_floor(judged.samples) {
            return None;
        }
        let folders = folders::noisy(&fresh, policy.proposal_disable_threshold);
        let excluded = Globs::new(
            rule.excluded_paths
                .patterns()
                .chain(folders.iter().map(|folder| folder.pattern.as_str())),
        );
        match excluded.ok().filter(|_| !folders.is_empty()) {
            Some(paths) => {
                let changes = RuleChanges { excluded_paths: Some(paths), ..RuleChanges::default() };
                Some(self.proposal(
                    rule,
                    (ProposalKind::ExcludePaths, changes),
                    &fresh,
                    folders,
                    policy,
                ))
            }
            None => {
                let edit = edit_for(
                    rule,
                    judged,
                    self.shown_by(rule).filter(|one| one.is_fixed).count() as u64,
                    policy,
                )?;
                Some(self.proposal(rule, edit, &fresh, Vec::new(), policy))
            }
        }
    }

    /// The subjects that the rule does not already exclude.
    fn shown_by(&self, rule: &Rule) -> impl Iterator<Item = &SubjectVerdicts> {
        self.subjects
            .values()
            .filter(|one| one.path.as_ref().is_none_or(|path| !rule.excluded_paths.matches(path)))
    }

    fn proposal(
        &self,
        rule: &Rule,
        (kind, changes): Edit,
        judged: &[&SubjectVerdicts],
        folders: Vec<Folder>,
        policy: &FeedbackPolicy,
    ) -> Proposal {
        let is_excluded = |one: &SubjectVerdicts| {
            one.path
                .as_ref()
                .zip(changes.excluded_paths.as_ref())
                .is_some_and(|(path, globs)| globs.matches(path))
        };
        let is_touched = |one: &&SubjectVerdicts| match kind {
            ProposalKind::Disable | ProposalKind::LowerSeverity => true,
            ProposalKind::ExcludePaths => is_excluded(one),
            ProposalKind::Restore
            | ProposalKind::RequireReview
            | ProposalKind::StopRequiringReview => false,
        };
        let touched: Vec<&SubjectVerdicts> = self.shown_by(rule).filter(is_touched).collect();
        let Judged { confirmed, rejected, .. } = sum(&touched);
        let cost = Cost {
            confirmed,
            rejected,
            fixed: touched.iter().filter(|one| one.is_fixed).count() as u64,
        };

        // An exclusion rests on what was said inside its folders.
        let support: Vec<&SubjectVerdicts> = judged
            .iter()
            .copied()
            .filter(|one| kind != ProposalKind::ExcludePaths || is_excluded(one))
            .collect();
        let people = support.iter().flat_map(|one| &one.actors).collect::<BTreeSet<_>>().len();
        let span = support
            .iter()
            .filter_map(|one| one.span)
            .reduce(|(first, last), (from, to)| (first.min(from), last.max(to)));
        let cautions = [
            (people == 1, Caution::OnePerson),
            (span.is_some_and(|(first, last)| last - first < ONE_SITTING), Caution::OneSitting),
            (
                sum(&support)
                    .interval()
                    .is_some_and(|interval| interval.high - interval.low > WIDE_INTERVAL),
                Caution::WideInterval,
            ),
            (rule.severity > policy.severity_ceiling, Caution::AboveCeiling),
        ];
        let mut quotes = Shortlist::default();
        support
            .iter()
            .filter_map(|one| one.quote.as_deref())
            .for_each(|quote| quotes.insert(quote));
        let feedback_ids =
            quotes.quotable(Severity::Low).map(|quote| quote.feedback_id().to_owned()).collect();
        let judged = sum(judged);
        let evidence = Evidence {
            judged,
            precision_interval: judged.interval(),
            people,
            feedback_ids,
            folders,
        };
        Proposal {
            kind,
            changes,
            evidence,
            cost,
            cautions: cautions
                .into_iter()
                .filter_map(|(holds, caution)| holds.then_some(caution))
                .collect(),
        }
    }
}
