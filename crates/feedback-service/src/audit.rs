//! The audit log.

use feedback_core::Time;
use feedback_store::{AuditChange, AuditQuery, AuditRecord, AuditSeq, Tx};
use feedback_wire::{AuditEvent, AuditFilter, List, Page};
use serde::Serialize;
use serde_json::json;

use crate::paging::Paging;
use crate::verdicts::records_with_ids;
use crate::{Accounts, Admin, Error, Result, now};

/// The actor of what the server does by itself.
pub(crate) const SYSTEM: &str = "system";

/// An audit event on its way into the transaction that makes the change.
pub(crate) struct Audit {
    pub event_id: String,
    action: &'static str,
    target: String,
    pub at: Time,
    pub change: AuditChange,
    pub note: Option<String>,
}

impl Audit {
    pub fn new(action: &'static str, target: impl ToString) -> Self {
        let event_id = uuid::Uuid::now_v7().to_string();
        Self {
            event_id,
            action,
            target: target.to_string(),
            at: now(),
            change: AuditChange::default(),
            note: None,
        }
    }

    pub fn before(mut self, value: impl Serialize) -> Self {
        self.change.before = json!(value);
        self
    }

    pub fn after(mut self, value: impl Serialize) -> Self {
        self.change.after = json!(value);
        self
    }

    pub async fn write(self, tx: &mut Tx, actor: &str) -> Result<()> {
        let Self { event_id, action, target, at, change, note } = self;
        let action = action.to_owned();
        let actor = actor.to_owned();
        let record =
            AuditRecord { seq: tx.new_id(), event_id, action, actor, target, at, change, note };
        Ok(tx.append_audit(record).await?)
    }
}

impl Accounts {
    /// Newest first.
    pub async fn audit_events(
        &self,
        admin: &Admin,
        filter: AuditFilter,
        page: &Page,
    ) -> Result<List<AuditEvent>> {
        let reader = self.resources.store.read(&admin.org);
        let paging = Paging::<AuditSeq>::of(page)?;
        let query = AuditQuery {
            action: filter.action.map(String::from),
            actor: filter.actor.map(String::from),
            target: filter.target.map(String::from),
        };
        let events = paging
            .list(reader.audit_events(&query, paging.after, paging.fetch()).await?, |event| {
                event.seq
            });
        let linked = events.items.iter().filter_map(|event| event.change.feedback_id.as_deref());
        let records = records_with_ids(&reader, linked.collect()).await?;
        Ok(events.map(
            |AuditRecord { event_id, action, actor, target, at, change, note, .. }| AuditEvent {
                id: event_id,
                org_id: admin.org.name.clone(),
                action,
                actor,
                timestamp: at,
                target,
                note: note.or_else(|| records.get(change.feedback_id.as_ref()?)?.comment.clone()),
                before: change.before,
                after: change.after,
                finding_id: change.finding_id,
                rule_id: change.rule_id,
                severity: change.severity,
                repo: change.repo,
                path: change.path,
                feedback_id: change.feedback_id,
            },
        ))
    }

    /// Removes the note of a triage that stated no verdict, and so has no feedback record to redact.
    pub async fn redact_audit_note(&self, admin: &Admin, event_id: &str) -> Result<()> {
        let event_id = crate::error::parse_id::<uuid::Uuid>(event_id, "audit event")?.to_string();
        let mut tx = self.resources.store.write(admin.org.id).await?;
        if !tx.redact_audit_note(&event_id).await? {
            return Err(Error::not_found("audit event"));
        }
        Audit::new("audit_event.redact", event_id).write(&mut tx, &admin.name).await?;
        tx.commit().await?;
        Ok(self.resources.store.scrub().await?)
    }
}
