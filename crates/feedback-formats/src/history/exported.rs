//! This service's own export of its log.

use feedback_core::{Feedback, Name, Trust};

use super::{Column, Layout, Row};

/// A record under its old id, with trust as it was first decided.
#[derive(Debug, Clone, PartialEq)]
pub struct Exported(pub Feedback);

impl Layout for Exported {
    const IS_GUARDED: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::required(&["id"]),
        Column::required(&["occurred_at"]).time(),
        Column::required(&["verdict"]),
        Column::required(&["source"]),
        Column::required(&["trusted"]),
        Column::required(&["trust_basis"]),
        Column::optional(&["untrusted_reason"]),
        Column::optional(&["event_id"]),
        Column::optional(&["created_at"]).time(),
        Column::optional(&["actor"]),
        Column::optional(&["reason_code"]),
        Column::optional(&["rule_id"]),
        Column::optional(&["severity"]),
        Column::optional(&["finding_id"]),
        Column::optional(&["repo"]),
        Column::optional(&["pr_number"]),
        Column::optional(&["path"]),
        Column::optional(&["tool"]),
        Column::optional(&["backfilled"]),
        Column::optional(&["revoked"]),
        Column::optional(&["revocation"]),
        Column::optional(&["redacted"]),
        Column::optional(&["comment"]),
    ];

    fn from_row(mut row: Row<'_>) -> Result<Self, String> {
        let reason: Option<Name> = row.optional("untrusted_reason")?;
        let injection =
            reason.and_then(|reason| Some(reason.strip_prefix("injection:")?.to_owned()));
        let trust = Trust { writer: row.required("trust_basis")?, injection };
        if row.flag("trusted")? != Some(trust.is_granted()) {
            return Err("trusted does not agree with trust_basis and untrusted_reason".to_owned());
        }
        let revocation =
            row.optional::<String>("revocation")?.map(|json| serde_json::from_str(&json));
        let revocation = revocation.transpose().map_err(|cause| format!("revocation: {cause}"))?;
        if row.flag("revoked")?.is_some_and(|revoked| revoked != revocation.is_some()) {
            return Err("revoked does not agree with revocation".to_owned());
        }
        let at = row.past_time("occurred_at")?;
        Ok(Self(Feedback {
            event_id: row.prose("event_id")?,
            rule_id: row.exact("rule_id")?,
            finding_id: row.exact("finding_id")?,
            repo: row.exact("repo")?,
            pr_number: row.id("pr_number")?,
            path: row.exact("path")?,
            tool: row.exact::<Name>("tool")?.map(String::from),
            reason_code: row.optional("reason_code")?,
            comment: row.exact::<feedback_core::Prose>("comment")?.map(String::from),
            redacted: row.flag("redacted")?.unwrap_or(false),
            source: row.required("source")?,
            backfilled: row.flag("backfilled")?.unwrap_or(true),
            severity: row.optional("severity")?,
            actor: row.exact::<Name>("actor")?.map_or_else(|| "unknown".to_owned(), String::from),
            created_at: row.time("created_at")?.unwrap_or(at),
            revocation,
            ..Feedback::new(row.required::<Name>("id")?, row.required("verdict")?, trust, at)
        }))
    }
}

/// Reads a whole file from `GET /feedback/export.csv` or `.jsonl`. One bad row fails it.
pub fn read_export(path: &std::path::Path) -> Result<Vec<Feedback>, String> {
    let mut records = Vec::new();
    let table = super::Table { path, syntax: None, date_order: None };
    let read = table.read(|super::Entry { line, parsed, .. }| {
        records.push(
            parsed.map(|Exported(record)| record).map_err(|why| format!("line {line}: {why}")),
        );
        std::ops::ControlFlow::Continue(())
    });
    read.map_err(|cause| cause.to_string())?;
    records.into_iter().collect()
}
