//! Edits to a rule that the evidence supports. A proposal changes nothing: a person applies it.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::stats::Interval;
use crate::tally::{Candidate, Judged, Shortlist};
use crate::{Feedback, FeedbackPolicy, Rule, RuleChanges, Severity, Subject, Time, Trusted};

words! {
    /// The kind of edit.
    ProposalKind {
        Disable = "disable",
        LowerSeverity = "lower_severity",
        RequireReview = "require_review",
        StopRequiringReview = "stop_requiring_review",
    }
}

words! {
    /// Where a proposal stands. Only `withdrawn` is reached without a person.
    ProposalStatus { Open = "open", Applied = "applied", Dismissed = "dismissed", Withdrawn = "withdrawn" }
}

/// An edit, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Proposal {
    pub kind: ProposalKind,
    pub changes: RuleChanges,
    pub evidence: Evidence,
}

/// What people said since the rule's last proposal was decided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Evidence {
    #[serde(flatten)]
    pub judged: Judged,
    pub precision_interval: Option<Interval>,
    pub people: usize,
    /// The records whose words are worth reading, newest first.
    pub feedback_ids: Vec<String>,
}

/// One rule's decisive verdicts by subject, gathered a record at a time.
#[derive(Debug, Default)]
pub struct Case {
    /// When a proposal for the rule was last applied or dismissed.
    decided_at: Option<Time>,
    subjects: HashMap<Subject, Testimony>,
}

#[derive(Debug, Default)]
struct Testimony {
    judged: Judged,
    /// It was first judged before the last decision, so it has had its say.
    spent: bool,
    actors: BTreeSet<String>,
    quotes: Shortlist,
}

impl Case {
    pub fn since(decided_at: Option<Time>) -> Self {
        Self { decided_at, subjects: HashMap::new() }
    }

    pub fn hear(&mut self, record: Trusted<'_>, subject: Subject) {
        if !record.verdict.is_decisive() {
            return;
        }
        let testimony = self.subjects.entry(subject.clone()).or_default();
        testimony.spent |= self.decided_at.is_some_and(|decided| record.occurred_at <= decided);
        testimony.judged.note(record.verdict);
        testimony.actors.insert(record.actor.clone());
        // People read these quotes, not a model, so no ceiling applies to them.
        if let Some(quote) = Candidate::ranked(record, &subject, Severity::Low) {
            testimony.quotes.insert(&quote);
        }
    }

    /// The edit that the case supports, if any.
    pub fn propose(&self, rule: &Rule, policy: &FeedbackPolicy) -> Option<Proposal> {
        let (mut judged, mut people, mut quotes) =
            (Judged::default(), BTreeSet::new(), Shortlist::default());
        for testimony in self.subjects.values().filter(|testimony| !testimony.spent) {
            judged += testimony.judged;
            people.extend(&testimony.actors);
            quotes.merge(&testimony.quotes);
        }
        let (kind, changes) = edit_for(rule, judged, policy)?;
        let feedback_ids =
            quotes.quotable(Severity::Low).map(|quote| quote.feedback_id().to_owned()).collect();
        let evidence = Evidence {
            judged,
            precision_interval: judged.interval(),
            people: people.len(),
            feedback_ids,
        };
        Some(Proposal { kind, changes, evidence })
    }
}

/// The proposal for `rule` from a whole log.
pub fn propose(
    rule: &Rule,
    log: &[Feedback],
    decided_at: Option<Time>,
    policy: &FeedbackPolicy,
) -> Option<Proposal> {
    let mut case = Case::since(decided_at);
    let about_rule = log.iter().filter(|record| record.rule_id.as_ref() == Some(&rule.rule_id));
    about_rule.filter_map(Feedback::trusted).for_each(|record| case.hear(record, record.subject()));
    case.propose(rule, policy)
}

/// The first edit that these counts support.
pub fn edit_for(
    rule: &Rule,
    judged: Judged,
    policy: &FeedbackPolicy,
) -> Option<(ProposalKind, RuleChanges)> {
    if !rule.enabled || !policy.clears_floor(judged.samples) {
        return None;
    }
    let (rejected, confirmed) = (judged.rejected_share()?, judged.confirmed_share()?);
    let noisy = rejected >= policy.proposal_rejection_threshold;
    let unchanged = RuleChanges::default();
    if rejected >= policy.proposal_disable_threshold {
        Some((ProposalKind::Disable, RuleChanges { enabled: Some(false), ..unchanged }))
    } else if noisy && rule.severity > Severity::Low {
        Some((
            ProposalKind::LowerSeverity,
            RuleChanges { severity: rule.severity.lower(), ..unchanged },
        ))
    } else if noisy && !rule.requires_review {
        Some((
            ProposalKind::RequireReview,
            RuleChanges { requires_review: Some(true), ..unchanged },
        ))
    } else if confirmed >= policy.proposal_confirm_threshold && rule.requires_review {
        Some((
            ProposalKind::StopRequiringReview,
            RuleChanges { requires_review: Some(false), ..unchanged },
        ))
    } else {
        None
    }
}
