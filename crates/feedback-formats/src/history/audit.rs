//! Audit events, of which those that changed a finding's status hold verdicts.

use feedback_core::{FindingId, Name, RepoName, RepoPath, RuleId, Severity, Time, TriageStatus};
use serde_json::{Map, Value};

use super::{Column, Layout, Row};

/// A row of an audit log.
#[derive(Debug, Clone, PartialEq)]
pub enum AuditEvent {
    StatusUpdate(Box<StatusUpdate>),
    OtherAction,
}

/// Someone changed a finding's status.
#[derive(Debug, Clone, PartialEq)]
pub struct StatusUpdate {
    pub id: Name,
    pub org: Option<Name>,
    pub actor: Option<Name>,
    pub at: Time,
    pub finding_id: Option<FindingId>,
    pub rule_id: Option<RuleId>,
    pub severity: Option<Severity>,
    pub repo: Option<RepoName>,
    pub path: Option<RepoPath>,
    pub after: TriageStatus,
    pub note: Option<String>,
}

impl StatusUpdate {
    pub const ACTION: &str = "finding.status_update";
}

impl Layout for AuditEvent {
    const COLUMNS: &'static [Column] = &[
        Column::required(&["id", "event_id"]),
        Column::required(&["timestamp", "occurred_at", "time", "date"]).time(),
        Column::required(&["after"]),
        Column::optional(&["org_id", "org", "organisation", "organization"]),
        Column::optional(&["action"]),
        Column::optional(&["actor"]),
        Column::optional(&["finding_id", "finding"]),
        Column::optional(&["rule_id", "rule"]),
        Column::optional(&["severity"]),
        Column::optional(&["repo", "repository"]),
        Column::optional(&["path"]),
        Column::optional(&["note", "notes", "comment"]),
    ];

    fn from_row(mut row: Row<'_>) -> Result<Self, String> {
        let action: Option<String> = row.optional("action")?;
        if action.is_some_and(|action| !action.eq_ignore_ascii_case(StatusUpdate::ACTION)) {
            return Ok(Self::OtherAction);
        }
        let update = StatusUpdate {
            id: row.id("id")?.ok_or("id is missing")?,
            org: row.id("org_id")?,
            actor: row.optional("actor")?,
            at: row.past_time("timestamp")?,
            finding_id: row.id("finding_id")?,
            rule_id: row.optional("rule_id")?,
            severity: row.optional("severity")?,
            repo: row.optional("repo")?,
            path: row.optional("path")?,
            after: status(&row.required::<String>("after")?)
                .map_err(|cause| format!("after: {cause}"))?,
            note: row.prose("note")?,
        };
        if update.rule_id.is_none() && update.finding_id.is_none() {
            return Err("rule_id and finding_id are both missing".to_owned());
        }
        Ok(Self::StatusUpdate(Box::new(update)))
    }
}

/// A bare status, or an object that has one, as in this service's own audit log.
fn status(cell: &str) -> Result<TriageStatus, String> {
    if !cell.starts_with('{') {
        return cell.parse().map_err(|cause| format!("{cause}"));
    }
    let object: Map<String, Value> =
        serde_json::from_str(cell).map_err(|cause| format!("{cause}"))?;
    let named = object.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case("status"));
    named
        .and_then(|(_, value)| value.as_str())
        .ok_or("it has no status")?
        .parse()
        .map_err(|cause| format!("{cause}"))
}
