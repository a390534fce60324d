//! One rule's evidence, gathered a record at a time.

use std::collections::{BTreeSet, HashMap};

use super::subject::{SubjectVerdicts, sum};
use super::{
    Caution, Cost, Costing, Evidence, Folder, Location, Proposal, ProposalKind, edit_for, folders,
};
use crate::finding::FailOn;
use crate::identity::Account;
use crate::tally::{Candidate, Shortlist};
use crate::{
    FeedbackPolicy, FindingId, Globs, LayeredRule, Rule, RuleChanges, RuleScope, Severity, Subject,
    Time, Trusted,
};

const ONE_SITTING: chrono::Duration = chrono::Duration::hours(1);
const WIDE_INTERVAL: f64 = 0.4;

/// What has been said and done about a rule's findings, by subject.
#[derive(Debug, Default)]
pub struct Case {
    /// Where and when proposals for the rule were decided.
    decisions: Vec<(RuleScope, Time)>,
    subjects: HashMap<Subject, SubjectVerdicts>,
    /// Each account once; a subject holds their numbers.
    actors: HashMap<Account, u32>,
}

type Edit = (ProposalKind, RuleChanges);

impl Case {
    /// What was judged before one of these decisions, within its scope, supports no new proposal.
    pub fn after(decisions: Vec<(RuleScope, Time)>) -> Self {
        Self { decisions, ..Self::default() }
    }

    /// Counts a verdict. One that neither confirms nor rejects is passed over.
    pub fn add(&mut self, record: Trusted<'_>, subject: Subject) {
        if !record.verdict.is_decisive() {
            return;
        }
        let at = record.occurred_at;
        let next = self.actors.len() as u32;
        let actor = *self.actors.entry(record.account()).or_insert(next);
        // People read these quotes, not a model, so no ceiling applies to them.
        let quote = Candidate::ranked(record, &subject, Severity::Low).map(Box::new);
        let verdicts = self.subjects.entry(subject).or_default();
        verdicts.judged.note(record.verdict);
        verdicts.path = verdicts.path.take().max(record.path.clone());
        verdicts.tool = verdicts.tool.take().max(record.tool.clone());
        verdicts.repo = verdicts.repo.take().max(record.repo.clone());
        verdicts.span =
            Some(verdicts.span.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
        verdicts.found_real_at =
            verdicts.found_real_at.max((record.verdict == crate::Verdict::Confirmed).then_some(at));
        verdicts.quote = verdicts.quote.take().max(quote);
        verdicts.actors.extend((!verdicts.actors.contains(&actor)).then_some(actor));
    }

    /// Notes that a finding's outcome is `fixed`. That is no verdict: it can stop an edit or undo one, never earn one.
    pub fn note_fix(&mut self, finding: FindingId, location: Location<'_>, at: Time) {
        let verdicts = self.subjects.entry(Subject::Finding(finding)).or_default();
        verdicts.is_fixed = true;
        verdicts.found_real_at = verdicts.found_real_at.max(Some(at));
        verdicts.path = verdicts.path.take().or(location.path.cloned());
        verdicts.tool = verdicts.tool.take().or(location.tool.map(str::to_owned));
        verdicts.repo = verdicts.repo.take().or(location.repo.cloned());
    }

    /// Findings that were confirmed or fixed since the last decision. If any is muted, pass it to
    /// [`note_muted`](Self::note_muted).
    pub fn vindicated(&self) -> impl Iterator<Item = &FindingId> {
        let since = self
            .subjects
            .iter()
            .filter(|(_, verdicts)| verdicts.found_real_at > self.decided_at(verdicts));
        since.filter_map(
            |(subject, _)| if let Subject::Finding(id) = subject { Some(id) } else { None },
        )
    }

    /// Notes that the rule hides a finding which proved real.
    pub fn note_muted(&mut self, finding: FindingId) {
        self.subjects.entry(Subject::Finding(finding)).or_default().is_muted = true;
    }

    pub(super) fn subjects(&self) -> Vec<&SubjectVerdicts> {
        self.subjects.values().collect()
    }

    fn decided_at(&self, one: &SubjectVerdicts) -> Option<Time> {
        let covers = |scope: &RuleScope| scope.may_cover(one.tool.as_deref(), one.repo.as_ref());
        self.decisions.iter().filter(|(scope, _)| covers(scope)).map(|(_, at)| *at).max()
    }

    /// The subjects that the rule shows, and that were first judged after the last decision.
    pub(super) fn fresh<'a>(
        &self,
        rule: &Rule,
        subjects: &[&'a SubjectVerdicts],
    ) -> Vec<&'a SubjectVerdicts> {
        let is_fresh = |one: &&SubjectVerdicts| {
            one.span.map(|(first, _)| first).or(one.found_real_at) > self.decided_at(one)
        };
        shown_by(rule, subjects).filter(is_fresh).collect()
    }

    /// Undoes whatever hid real findings. One is enough, because this can only show more.
    pub(super) fn restore(
        &self,
        rule: &Rule,
        subjects: &[&SubjectVerdicts],
        policy: &FeedbackPolicy,
    ) -> Option<Proposal> {
        let judged = Vec::from_iter(subjects.iter().copied().filter(|one| one.is_muted));
        judged.first()?;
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
        (!changes.is_empty())
            .then(|| proposal(rule, (ProposalKind::Restore, changes), &judged, Vec::new(), policy))
    }

    /// The narrowest edit that these subjects support, if any.
    pub(super) fn propose(
        &self,
        rule: &Rule,
        subjects: &[&SubjectVerdicts],
        policy: &FeedbackPolicy,
    ) -> Option<Proposal> {
        let fresh = self.fresh(rule, subjects);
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
        let (edit, folders) = match excluded.ok().filter(|_| !folders.is_empty()) {
            Some(paths) => {
                let changes = RuleChanges { excluded_paths: Some(paths), ..RuleChanges::default() };
                ((ProposalKind::ExcludePaths, changes), folders)
            }
            None => {
                let fixed = shown_by(rule, subjects).filter(|one| one.is_fixed).count();
                (edit_for(rule, judged, fixed as u64, policy)?, Vec::new())
            }
        };
        let cost = cost(rule, &edit.1, subjects);
        Some(Proposal { cost, ..proposal(rule, edit, &fresh, folders, policy) })
    }
}

/// The subjects that the rule does not already exclude.
fn shown_by<'a>(
    rule: &Rule,
    subjects: &[&'a SubjectVerdicts],
) -> impl Iterator<Item = &'a SubjectVerdicts> {
    let is_shown = |one: &&SubjectVerdicts| {
        one.path.as_ref().is_none_or(|path| !rule.excluded_paths.matches(path))
    };
    subjects.iter().copied().filter(is_shown)
}

fn cost(rule: &Rule, changes: &RuleChanges, subjects: &[&SubjectVerdicts]) -> Cost {
    let rule = LayeredRule::stored(rule.clone());
    let mut costing =
        Costing::new(&rule, &RuleScope::default(), changes, FailOn::Never, Severity::Critical);
    for one in subjects {
        let location = Location { path: one.path.as_ref(), ..Location::default() };
        costing.add_verdicts(location, one.judged);
        one.is_fixed.then(|| costing.add_fix(location));
    }
    costing.total()
}

fn proposal(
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
    support.iter().filter_map(|one| one.quote.as_deref()).for_each(|quote| quotes.insert(quote));
    let feedback_ids =
        quotes.quotable(Severity::Low).map(|quote| quote.feedback_id().to_owned()).collect();
    let judged = sum(judged);
    let evidence =
        Evidence { judged, precision_interval: judged.interval(), people, feedback_ids, folders };
    Proposal {
        kind,
        changes,
        evidence,
        cost: Cost::default(),
        cautions: cautions
            .into_iter()
            .filter_map(|(holds, caution)| holds.then_some(caution))
            .collect(),
    }
}
