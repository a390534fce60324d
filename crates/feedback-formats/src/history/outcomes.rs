//! Outcomes that another system recorded, perhaps several for one finding.

use feedback_core::outcome::Outcome;
use feedback_core::{FindingId, Name, ReasonCode, RepoName, RuleId, Severity, Time};

use super::{Column, Layout, Row};

#[derive(Debug, Clone, PartialEq)]
pub struct RecordedOutcome {
    pub org: Option<Name>,
    pub finding_id: FindingId,
    pub repo: RepoName,
    pub outcome: Outcome,
    pub at: Time,
    pub raised_at: Option<Time>,
    pub rule_id: Option<RuleId>,
    pub tool: Option<Name>,
    pub lens: Option<Name>,
    pub severity: Option<Severity>,
    pub reason_code: Option<ReasonCode>,
    pub actor: Option<Name>,
}

impl Layout for RecordedOutcome {
    const COLUMNS: &'static [Column] = &[
        Column::required(&["finding_id", "finding"]),
        Column::required(&["repo", "repository"]),
        Column::required(&["outcome"]),
        Column::required(&["timestamp", "occurred_at", "updated_at", "created_at", "time", "date"])
            .time(),
        Column::optional(&["raised_at"]).time(),
        Column::optional(&["org_id", "org", "organisation", "organization"]),
        Column::optional(&["rule_id", "rule"]),
        Column::optional(&["tool"]),
        Column::optional(&["lens"]),
        Column::optional(&["severity"]),
        Column::optional(&["reason_code"]),
        Column::optional(&["actor"]),
    ];

    fn from_row(mut row: Row<'_>) -> Result<Self, String> {
        Ok(Self {
            org: row.id("org_id")?,
            finding_id: row.id("finding_id")?.ok_or("finding_id is missing")?,
            repo: row.required("repo")?,
            outcome: row.required("outcome")?,
            at: row.past_time("timestamp")?,
            raised_at: row.time("raised_at")?,
            rule_id: row.optional("rule_id")?,
            tool: row.optional("tool")?,
            lens: row.optional("lens")?,
            severity: row.optional("severity")?,
            reason_code: row.optional("reason_code")?,
            actor: row.optional("actor")?,
        })
    }
}
