//! Removing someone's words from the database for good.

use std::collections::BTreeSet;

use feedback_core::Feedback;
use feedback_store::{ContextQuery, FeedbackId};
use feedback_wire::FeedbackRecord;
use serde_json::json;

use super::{find, records_with_ids, view};
use crate::audit::Audit;
use crate::error::parse_id;
use crate::hosts::{Cause, recheck};
use crate::precedents::republish_cited;
use crate::{Admin, Error, Result, Verdicts};

impl Verdicts {
    /// The record's verdict goes on counting.
    pub async fn redact_feedback(&self, admin: &Admin, id: &str) -> Result<FeedbackRecord> {
        let (reader, config) = self.resources.read(&admin.org).await?;
        let (id, record) = find(&reader, admin, id).await?;
        // Every version of an edited comment is likely to hold the same secret.
        let comment = record.event_id.as_deref().and_then(|event| event.split_once('/'));
        let message = reader.message(comment.map_or("", |(comment, _)| comment)).await?;
        let history = message.map(|message| message.state.history).unwrap_or_default();
        let versions = records_with_ids(&reader, history.feedback_ids().collect()).await?;
        let versions = Vec::from_iter(versions.into_values().chain([record.clone()]));
        let texts = versions.iter().filter_map(|one| one.comment.clone()).collect();
        let audit = Audit::new("feedback.redact", id).after(json!({ "redacted": true }));
        self.redact(admin, versions, texts, audit).await?;
        Ok(view(Feedback { comment: None, redacted: true, ..record }, &config))
    }

    /// Removes the note that an audit event shows.
    pub async fn redact_audit_note(&self, admin: &Admin, event_id: &str) -> Result<()> {
        let event_id = parse_id::<uuid::Uuid>(event_id, "audit event")?.to_string();
        let reader = self.resources.store.read(&admin.org);
        let (note, change) =
            reader.audit_note(&event_id).await?.ok_or_else(|| Error::not_found("audit event"))?;
        let linked =
            records_with_ids(&reader, change.feedback_id.as_deref().into_iter().collect()).await?;
        let texts =
            note.into_iter().chain(linked.into_values().filter_map(|one| one.comment)).collect();
        self.redact(admin, Vec::new(), texts, Audit::new("audit_event.redact", event_id)).await
    }

    /// Reaches these records, and every other record and audit note with one of these texts.
    async fn redact(
        &self,
        admin: &Admin,
        mut records: Vec<Feedback>,
        texts: Vec<String>,
        audit: Audit,
    ) -> Result<()> {
        records.extend(self.resources.store.read(&admin.org).feedback_saying(texts.clone()).await?);
        let ids =
            BTreeSet::<FeedbackId>::from_iter(records.iter().filter_map(|one| one.id.parse().ok()));
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        let mut precedents = Vec::from_iter(ids.iter().map(FeedbackId::to_string));
        for id in precedents.clone() {
            let learned = ContextQuery { feedback_id: Some(id), ..ContextQuery::default() };
            precedents.extend(
                tx.contexts(&learned, None, None).await?.into_iter().map(|one| one.context.id),
            );
        }
        republish_cited(&tx, precedents.iter().map(String::as_str).collect()).await?;
        let repos = Vec::from_iter(records.iter().filter_map(|one| one.repo.as_ref()));
        for repo in tx.repos_named(repos).await? {
            recheck(&tx, &config, &repo, Cause::Redaction).await?;
        }
        tx.redact(&Vec::from_iter(ids)).await?;
        tx.redact_audit_notes(texts).await?;
        audit.write(&mut tx, &admin.actor).await?;
        tx.commit().await?;
        Ok(self.resources.store.scrub().await?)
    }
}
