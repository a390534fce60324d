//! Findings: what makes one the same as before, what became of it, and where it stands.

mod changes;
mod evolution;
mod identity;
mod marks;
mod reference;
mod silencing;
mod standing;
mod twins;

pub use changes::{Changes, Drift, FileChange};
pub use evolution::{Coverage, Evolution, carry_absent};
pub use identity::{Identified, Identifier};
pub use marks::Marks;
pub use reference::{as_reference, reference_candidates};
use serde::{Deserialize, Serialize};
pub use standing::{Decision, FindingStatus, Gate, Lapse, MuteReason, Standing, Witness};

use crate::{Digest, FindingId, Name, Prose, RepoPath, Rule, RuleId, Severity, lenient};

/// A finding as a reviewer reports it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema), schema(as = ReportedFinding))]
pub struct Reported {
    pub rule_id: RuleId,
    pub severity: Severity,
    pub message: Prose,
    #[serde(default, deserialize_with = "lenient::blank")]
    pub path: Option<RepoPath>,
    #[serde(default, deserialize_with = "lenient::line")]
    pub line: Option<u32>,
    /// Its last line, so that a snippet can be taken whole.
    #[serde(default, deserialize_with = "lenient::line")]
    pub end_line: Option<u32>,
    pub snippet: Option<Prose>,
    pub fingerprint: Option<Prose>,
    /// The `ref` of an earlier finding that this one repeats.
    #[serde(rename = "ref", default, deserialize_with = "lenient::blank")]
    pub reference: Option<Name>,
    #[serde(default, deserialize_with = "lenient::blank")]
    pub lens: Option<Name>,
    /// The tool says that a comment in the code, or its own configuration, suppresses it.
    #[serde(default)]
    pub suppressed: bool,
}

impl Reported {
    pub fn new(rule_id: RuleId, severity: Severity, message: Prose) -> Self {
        Self {
            rule_id,
            severity,
            message,
            path: None,
            line: None,
            end_line: None,
            snippet: None,
            fingerprint: None,
            reference: None,
            lens: None,
            suppressed: false,
        }
    }
}

/// A finding as one run saw it, or last saw it if it is now absent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub id: FindingId,
    pub rule_id: RuleId,
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
    pub severity: Severity,
    /// A watched bot stated none, so `severity` is the highest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub severity_unknown: bool,
    pub marks: Marks,
    pub muted: Option<MuteReason>,
    /// It is absent, and this stands for the comment in the code that keeps it so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub silenced_by: Option<Digest>,
    pub requires_review: bool,
    pub evolution: Evolution,
    /// What happened to its file since it was last raised.
    pub drift: Drift,
}

impl Sighting {
    pub fn stated_severity(&self) -> Option<Severity> {
        (!self.severity_unknown).then_some(self.severity)
    }

    /// Takes on what its rule says now: whether it is muted, and whether it needs review.
    pub fn apply_rule(&mut self, rule: Option<&Rule>) {
        let by_tool = self.muted.filter(|why| *why == MuteReason::SuppressedByTool);
        self.muted = rule.and_then(|rule| MuteReason::of(rule, self.path.as_ref())).or(by_tool);
        self.requires_review = rule.is_some_and(|rule| rule.requires_review);
    }

    /// What a decision about it rests on. `place` names its pull request or branch.
    pub fn witness(&self, place: &str) -> Witness {
        Witness { marks: self.marks, severity: self.severity, places: vec![place.to_owned()] }
    }
}
