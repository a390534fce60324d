//! Edits to a rule that the evidence supports. A proposal changes nothing: a person applies it.

mod case;
mod cost;
mod folders;
mod scopes;
mod subject;

pub use case::Case;
pub use cost::{Cost, Costing, Location};
pub use folders::Folder;
use serde::{Deserialize, Serialize};

use crate::stats::Interval;
use crate::tally::Judged;
use crate::{Feedback, FeedbackPolicy, Rule, RuleChanges, RuleScope, Severity, Time};

words! {
    /// The kind of edit.
    ProposalKind {
        Restore = "restore",
        ExcludePaths = "exclude_paths",
        Disable = "disable",
        LowerSeverity = "lower_severity",
        RequireReview = "require_review",
        StopRequiringReview = "stop_requiring_review",
    }
}

words! {
    /// Where a proposal stands. Only `withdrawn` is reached without a person.
    ProposalStatus {
        Open = "open",
        Applied = "applied",
        Dismissed = "dismissed",
        Withdrawn = "withdrawn",
        Undone = "undone",
    }
}

words! {
    /// A reason to think twice.
    Caution {
        OnePerson = "one_person",
        /// All of it was said within an hour.
        OneSitting = "one_sitting",
        /// Its interval is over 40 points wide.
        WideInterval = "wide_interval",
        AboveCeiling = "above_ceiling",
    }
}

/// An edit, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    /// What sort of edit it is.
    pub kind: ProposalKind,
    /// The edit, for [`Rule::changed`].
    pub changes: RuleChanges,
    /// What supports it.
    pub evidence: Evidence,
    /// What it would have hidden or held.
    pub cost: Cost,
    /// Reasons to think twice.
    pub cautions: Vec<Caution>,
}

/// What people said since the rule's last proposal was decided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The verdicts, counted by subject.
    #[serde(flatten)]
    pub judged: Judged,
    /// The 95% Wilson interval of the precision.
    pub precision_interval: Option<Interval>,
    /// How many people gave them.
    pub people: usize,
    /// The records whose words are worth reading, newest first.
    pub feedback_ids: Vec<String>,
    /// For `exclude_paths`, each folder's own counts.
    pub folders: Vec<Folder>,
}

/// The proposal for `rule` from a whole log. To weigh outcomes too, or to keep tools and
/// repositories apart, build a [`Case`].
pub fn propose(
    rule: &Rule,
    log: &[Feedback],
    decided_at: Option<Time>,
    policy: &FeedbackPolicy,
) -> Option<Proposal> {
    let mut case = Case::after(Vec::from_iter(decided_at.map(|at| (RuleScope::default(), at))));
    let about_rule = log.iter().filter(|record| record.rule_id.as_ref() == Some(&rule.rule_id));
    about_rule.filter_map(Feedback::trusted).for_each(|record| case.add(record, record.subject()));
    case.propose(rule, &case.subjects(), policy)
}

/// The first edit to the whole rule that these counts support.
fn edit_for(
    rule: &Rule,
    judged: Judged,
    fixed: u64,
    policy: &FeedbackPolicy,
) -> Option<(ProposalKind, RuleChanges)> {
    let rejected = judged.rejected_share()?;
    let confirmed = judged.confirmed_share()?;
    let noisy = rejected >= policy.proposal_rejection_threshold;
    let unchanged = RuleChanges::default();
    // People who quietly fix a rule's findings outweigh fewer who loudly reject them.
    if rejected >= policy.proposal_disable_threshold && fixed <= judged.rejected {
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
