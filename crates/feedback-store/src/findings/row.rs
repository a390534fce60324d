//! A finding, and the row that holds it.

use feedback_core::finding::{Decision, Occurrence, Reviewed, Standing};
use feedback_core::{
    Digest, FindingId, Group, ReasonCode, RepoPath, Scope, Severity, Time, TriageStatus,
};
use serde::{Deserialize, Serialize};

use crate::codec::{
    bytes, entity, from_bytes, from_json, json, micros, parse, parse_some, small, text_of, time,
};
use crate::occurrences::OccurrenceState;
use crate::occurrences::entry::{Entry, StoredState};
use crate::{FindingSeq, Repo, RepoId, Result, RunId};

entity!(finding = "findings" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub seq: i64,
    pub org_id: i64,
    pub id: String,
    pub repo_id: i64,
    pub reference: String,
    pub rule_id: String,
    pub tool: String,
    pub scope: String,
    pub series: Option<String>,
    pub pr_number: Option<i64>,
    pub introduced_by: Option<i64>,
    pub severity: String,
    pub status: String,
    pub unresolved: bool,
    pub expires_at: Option<i64>,
    pub settled_at: Option<i64>,
    pub last_seen_at: i64,
    pub path: Option<String>,
    pub path_key: i64,
    pub introduced: bool,
    pub search_text: String,
    pub occurrence: Vec<u8>,
    pub decision: Option<String>,
    pub reopened_in: Option<i64>,
});

/// A finding, with the one occurrence of it that lists show.
#[derive(Debug, Clone, PartialEq)]
pub struct FindingRecord {
    pub seq: FindingSeq,
    pub repo: Repo,
    pub tool: String,
    /// Where `occurrence` is.
    pub scope: Scope,
    pub occurrence: Occurrence,
    pub last_seen_at: Time,
    pub decision: Option<Decision>,
    /// The last run, on another pull request or branch, that changed its code and so raised it anew.
    pub reopened_in: Option<RunId>,
    pub(crate) introduced_by: Option<u32>,
    pub(crate) series: Option<Digest>,
}

/// Names one group's runs on one pull request or branch.
pub(crate) fn series(repo: RepoId, group: &Group, scope: &Scope) -> Digest {
    let category = group.category.clone().unwrap_or_default();
    Digest::of("series 1", [&repo.to_string(), &group.tool, &category, &scope.to_string()])
}

pub(super) fn path_key(repo: RepoId, path: Option<&RepoPath>) -> i64 {
    let digest =
        Digest::of("path 1", [&repo.0.to_le_bytes()[..], path.map_or(&[], |path| path.as_bytes())]);
    let [key @ .., _, _, _, _] = digest.bytes();
    i64::from_le_bytes(key)
}

fn search_text(one: &Occurrence) -> String {
    let Occurrence { reference, rule_id, message, .. } = one;
    let [path, title] =
        [one.path.as_deref(), one.extras().title.as_deref()].map(Option::unwrap_or_default);
    let code = feedback_core::text::head(one.snippet.as_deref().unwrap_or_default(), 300);
    let line = text_of(&one.line).unwrap_or_default();
    format!("{reference}\n{rule_id}\n{path}:{line}\n{title}\n{message}\n{code}").to_lowercase()
}

impl FindingRecord {
    /// A finding that nobody has decided. `at` is when its run ended.
    pub fn new(
        seq: FindingSeq,
        repo: &Repo,
        group: &Group,
        scope: &Scope,
        occurrence: Occurrence,
        at: Time,
    ) -> Self {
        Self {
            seq,
            repo: repo.clone(),
            tool: group.tool.clone(),
            scope: scope.clone(),
            last_seen_at: occurrence.last_seen_at.unwrap_or(at),
            introduced_by: scope.pr_number().filter(|_| occurrence.introduced),
            occurrence,
            decision: None,
            reopened_in: None,
            series: Some(series(repo.id, group, scope)),
        }
    }

    /// Shows the occurrence of `newer` in place of its own.
    pub fn updated_by(self, newer: Self) -> Self {
        Self {
            seq: self.seq,
            decision: self.decision,
            reopened_in: self.reopened_in,
            introduced_by: self.introduced_by.or(newer.introduced_by),
            ..newer
        }
    }

    pub fn id(&self) -> &FindingId {
        &self.occurrence.id
    }

    /// Without any hint from a finding that it resembles.
    pub fn standing(&self, now: Time) -> Standing<'_> {
        let own = |id: &FindingId| self.decision.as_ref().filter(|_| id == self.id());
        Standing::of(&self.occurrence, self.last_seen_at, own, now)
    }

    pub(crate) fn row(&self, org_id: i64, now: Time) -> finding::Model {
        let (standing, shown) = (self.standing(now), &self.occurrence);
        let settled = self.decision.as_ref().filter(|decision| decision.settles());
        finding::Model {
            seq: self.seq.0,
            org_id,
            id: shown.id.to_string(),
            repo_id: self.repo.id.0,
            reference: shown.reference.to_string(),
            rule_id: shown.rule_id.to_string(),
            tool: self.tool.clone(),
            scope: self.scope.to_string(),
            series: text_of(&self.series),
            pr_number: self.scope.pr_number().map(i64::from),
            introduced_by: self.introduced_by.map(i64::from),
            severity: text_of(&shown.stated_severity()).unwrap_or_default(),
            status: standing.status.to_string(),
            unresolved: shown.evolution.is_unresolved(),
            expires_at: standing.decision.and_then(|decision| decision.expires_at).map(micros),
            settled_at: settled.map(|decision| micros(decision.at)),
            last_seen_at: micros(self.last_seen_at),
            path: text_of(&shown.path),
            path_key: path_key(self.repo.id, shown.path.as_ref()),
            introduced: shown.introduced,
            search_text: search_text(shown),
            occurrence: bytes(&(Entry::of(shown), OccurrenceState::of(shown, false).stored())),
            decision: self.decision.clone().map(|decision| json(&StoredDecision::from(decision))),
            reopened_in: self.reopened_in.map(|run| run.0),
        }
    }

    pub(super) fn from_row(row: finding::Model, repo: Repo) -> Result<Self> {
        let (entry, state): (Entry<'_>, StoredState<'_>) = from_bytes(&row.occurrence)?;
        Ok(Self {
            seq: FindingSeq(row.seq),
            repo,
            occurrence: state.read()?.applied_to(entry.read(None)?),
            tool: row.tool,
            scope: parse(row.scope)?,
            last_seen_at: time(row.last_seen_at),
            decision: row.decision.as_deref().map(read_decision).transpose()?,
            reopened_in: row.reopened_in.map(RunId),
            introduced_by: row.introduced_by.map(small),
            series: parse_some(row.series)?,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredDecision {
    status: TriageStatus,
    reason_code: Option<ReasonCode>,
    actor: String,
    at: Time,
    expires_at: Option<Time>,
    feedback_id: Option<String>,
    reviewed: Vec<(Digest, Severity)>,
}

impl From<Decision> for StoredDecision {
    fn from(decision: Decision) -> Self {
        let Decision { status, reason_code, actor, at, expires_at, feedback_id, reviewed } =
            decision;
        let reviewed = reviewed.into_iter().map(|one| (one.revision, one.severity)).collect();
        Self { status, reason_code, actor, at, expires_at, feedback_id, reviewed }
    }
}

impl From<StoredDecision> for Decision {
    fn from(stored: StoredDecision) -> Self {
        let StoredDecision { status, reason_code, actor, at, expires_at, feedback_id, reviewed } =
            stored;
        let reviewed =
            reviewed.into_iter().map(|(revision, severity)| Reviewed { revision, severity });
        Self {
            status,
            reason_code,
            actor,
            at,
            expires_at,
            feedback_id,
            reviewed: reviewed.collect(),
        }
    }
}

pub(super) fn read_decision(text: &str) -> Result<Decision> {
    from_json::<StoredDecision>(text).map(Decision::from)
}
