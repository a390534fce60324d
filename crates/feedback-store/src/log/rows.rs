//! The log's tables.

use std::collections::HashMap;

use feedback_core::{Feedback, Revocation, Subject, Trust};
use sea_orm::EntityTrait;

use super::class::Class;
use crate::codec::{entity, micros, parse, parse_some, small, text_of, time};
use crate::{FeedbackId, Reader, Result};

entity!(record = "feedback" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub event_id: Option<String>,
    pub rule_id: Option<String>,
    pub finding_id: Option<String>,
    pub repo_id: Option<i64>,
    pub pr_number: Option<i64>,
    pub path: Option<String>,
    pub tool: Option<String>,
    pub verdict: String,
    pub reason_code: Option<String>,
    pub comment: Option<String>,
    pub redacted: bool,
    pub source: String,
    pub backfilled: bool,
    pub class: i64,
    pub writer: String,
    pub injection: Option<String>,
    pub severity: Option<String>,
    pub actor: String,
    pub occurred_at: i64,
    pub created_at: i64,
    pub author: Option<String>,
});

entity!(revocation = "revocations" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub kind: String,
    pub actor: String,
    pub revoked_at: i64,
    pub occurred_at: i64,
});

entity!(subject = "subjects" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub key: String,
    pub marks: String,
});

entity!(tally = "tallies" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub key: String,
    pub version: i64,
    pub tally: String,
});

/// A record, with the ids that the core does not know about.
#[derive(Debug, Clone)]
pub(super) struct Logged {
    pub id: i64,
    pub repo_id: Option<i64>,
    pub record: Feedback,
}

impl Logged {
    pub fn subject(&self) -> Subject {
        self.record.subject_in(|| self.repo_id.unwrap_or_default().to_string())
    }

    pub fn row(&self, org_id: i64) -> record::Model {
        let record = &self.record;
        record::Model {
            id: self.id,
            org_id,
            event_id: record.event_id.clone(),
            rule_id: text_of(&record.rule_id),
            finding_id: text_of(&record.finding_id),
            repo_id: self.repo_id,
            pr_number: record.pr_number.map(i64::from),
            path: text_of(&record.path),
            tool: record.tool.clone(),
            verdict: record.verdict.to_string(),
            reason_code: text_of(&record.reason_code),
            comment: record.comment.clone(),
            redacted: record.redacted,
            source: record.source.to_string(),
            backfilled: record.backfilled,
            class: Class::of(record).number(),
            writer: record.trust.writer.to_string(),
            injection: record.trust.injection.clone(),
            severity: text_of(&record.severity),
            actor: record.actor.clone(),
            author: text_of(&record.author),
            occurred_at: micros(record.occurred_at),
            created_at: micros(record.created_at),
        }
    }

    pub fn revocation_row(&self, org_id: i64) -> Option<revocation::Model> {
        let Revocation { kind, actor, at } = self.record.revocation.as_ref()?;
        Some(revocation::Model {
            id: self.id,
            org_id,
            kind: kind.to_string(),
            actor: actor.clone(),
            revoked_at: micros(*at),
            occurred_at: micros(self.record.occurred_at),
        })
    }
}

impl Reader {
    /// Completes rows with their repositories' names and their revocations.
    pub(super) async fn logged(&self, rows: Vec<record::Model>) -> Result<Vec<Logged>> {
        let names = self.repo_names(rows.iter().filter_map(|row| row.repo_id).collect()).await?;
        let ids: Vec<i64> = rows.iter().map(|row| row.id).collect();
        let revocations =
            self.among(revocation::Entity::find(), revocation::Column::Id, ids).await?;
        let mut revocations: HashMap<_, _> =
            revocations.into_iter().map(|row| (row.id, row)).collect();
        let revocation = |row: revocation::Model| -> Result<_> {
            Ok(Revocation { kind: parse(row.kind)?, actor: row.actor, at: time(row.revoked_at) })
        };
        let complete = |row: record::Model| {
            let record = Feedback {
                id: FeedbackId(row.id).to_string(),
                event_id: row.event_id,
                rule_id: parse_some(row.rule_id)?,
                finding_id: parse_some(row.finding_id)?,
                repo: row.repo_id.map(|id| names.repo(id)).transpose()?.map(|repo| repo.name),
                pr_number: row.pr_number.map(small),
                path: parse_some(row.path)?,
                tool: row.tool,
                verdict: parse(row.verdict)?,
                reason_code: parse_some(row.reason_code)?,
                comment: row.comment,
                redacted: row.redacted,
                source: parse(row.source)?,
                backfilled: row.backfilled,
                trust: Trust { writer: parse(row.writer)?, injection: row.injection },
                severity: parse_some(row.severity)?,
                actor: row.actor,
                author: row.author.map(Into::into),
                occurred_at: time(row.occurred_at),
                created_at: time(row.created_at),
                revocation: revocations.remove(&row.id).map(revocation).transpose()?,
            };
            Ok(Logged { id: row.id, repo_id: row.repo_id, record })
        };
        rows.into_iter().map(complete).collect()
    }
}
