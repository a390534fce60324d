//! The tables of signals and outcomes.

use feedback_core::outcome::{Basis, Signal};
use feedback_core::{FindingId, RuleId, Severity, Time};

use crate::codec::{entity, from_json, json, micros, parse, parse_some, text_of, time};
use crate::{Reader, Repo, Result};

entity!(signal = "signals" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub subject: String,
    pub occurred_at: i64,
    pub signal: String,
});

entity!(outcome = "outcomes" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub seq: i64,
    pub org_id: i64,
    pub finding_id: String,
    pub repo_id: i64,
    pub rule_id: String,
    pub tool: String,
    pub lens: Option<String>,
    pub severity: Option<String>,
    pub raised_at: i64,
    pub active_at: i64,
    pub has_signals: bool,
    pub thread_resolved: bool,
    pub basis: String,
    pub voice: Option<String>,
    pub signal: Option<String>,
});

/// A finding's outcome, with what it is grouped by. It outlives the finding.
#[derive(Debug, Clone, PartialEq)]
pub struct OutcomeRecord {
    pub finding_id: FindingId,
    pub repo: Repo,
    pub rule_id: RuleId,
    pub tool: String,
    pub lens: Option<String>,
    pub severity: Option<Severity>,
    pub raised_at: Time,
    /// When it was raised, or its latest signal if that is later.
    pub active_at: Time,
    pub has_signals: bool,
    pub thread_resolved: bool,
    pub basis: Basis,
    /// The signal that decided it.
    pub signal: Option<Signal>,
    pub(super) seq: i64,
}

impl OutcomeRecord {
    /// The outcome of a finding that nothing has happened to yet.
    pub fn new(
        finding_id: FindingId,
        repo: Repo,
        rule_id: RuleId,
        tool: String,
        raised_at: Time,
    ) -> Self {
        Self {
            finding_id,
            repo,
            rule_id,
            tool,
            lens: None,
            severity: None,
            raised_at,
            active_at: raised_at,
            has_signals: false,
            thread_resolved: false,
            basis: Basis::Undecided,
            signal: None,
            seq: 0,
        }
    }

    pub fn with(self, lens: Option<String>, severity: Option<Severity>) -> Self {
        Self { lens, severity, ..self }
    }

    pub(super) fn row(&self, org_id: i64) -> outcome::Model {
        outcome::Model {
            seq: self.seq,
            org_id,
            finding_id: self.finding_id.to_string(),
            repo_id: self.repo.id.0,
            rule_id: self.rule_id.to_string(),
            tool: self.tool.clone(),
            lens: self.lens.clone(),
            severity: text_of(&self.severity),
            raised_at: micros(self.raised_at),
            active_at: micros(self.active_at),
            has_signals: self.has_signals,
            thread_resolved: self.thread_resolved,
            basis: self.basis.to_string(),
            voice: self.signal.as_ref().map(|signal| signal.voice.to_string()),
            signal: self.signal.as_ref().map(json),
        }
    }
}

impl Reader {
    pub(super) async fn outcome_records(
        &self,
        rows: Vec<outcome::Model>,
    ) -> Result<Vec<OutcomeRecord>> {
        let names = self.repo_names(rows.iter().map(|row| row.repo_id).collect()).await?;
        let record = |row: outcome::Model| {
            Ok(OutcomeRecord {
                seq: row.seq,
                finding_id: parse(row.finding_id)?,
                repo: names.repo(row.repo_id)?,
                rule_id: parse(row.rule_id)?,
                tool: row.tool,
                lens: row.lens,
                severity: parse_some(row.severity)?,
                raised_at: time(row.raised_at),
                active_at: time(row.active_at),
                has_signals: row.has_signals,
                thread_resolved: row.thread_resolved,
                basis: parse(row.basis)?,
                signal: row.signal.as_deref().map(from_json).transpose()?,
            })
        };
        rows.into_iter().map(record).collect()
    }
}
