//! The audit log.

use feedback_core::Time;
use feedback_core::identity::Account;
use feedback_store::{AuditChange, AuditQuery, AuditRecord, AuditSeq, Tx};
use feedback_wire::{AuditEvent, AuditFilter, List, Page};
use serde::Serialize;
use serde_json::json;

use crate::paging::Paging;
use crate::verdicts::records_with_ids;
use crate::{Accounts, Actor, Admin, Result, now};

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

    pub async fn write(self, tx: &mut Tx, actor: &Actor) -> Result<()> {
        let Self { event_id, action, target, at, change, note } = self;
        let action = action.to_owned();
        let Actor { name: actor, account: author } = actor.clone();
        let record = AuditRecord {
            seq: tx.new_id(),
            event_id,
            action,
            actor,
            author,
            target,
            at,
            change,
            note,
        };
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
        let (reader, config) = self.resources.read(&admin.org).await?;
        let person = filter.person_id.map(|id| config.people.find(&id)).transpose()?;
        let paging = Paging::<AuditSeq>::of(page)?;
        let query = AuditQuery {
            action: filter.action.map(String::from),
            actor: filter.actor.map(String::from),
            target: filter.target.map(String::from),
            text: filter.q.map(String::from),
            accounts: person.map(|person| person.accounts.iter().cloned().collect()),
        };
        let events = paging
            .list(reader.audit_events(&query, paging.after, paging.fetch()).await?, |event| {
                event.seq
            });
        let linked = events.items.iter().filter_map(|event| event.change.feedback_id.as_deref());
        let records = records_with_ids(&reader, linked.collect()).await?;
        Ok(events.map(
            |AuditRecord { event_id, action, actor, author, target, at, change, note, .. }| {
                AuditEvent {
                    person_id: config
                        .people
                        .id_of(&author.unwrap_or_else(|| Account::named(&actor))),
                    id: event_id,
                    org_id: admin.org.name.clone(),
                    action,
                    actor,
                    timestamp: at,
                    target,
                    note: note
                        .or_else(|| records.get(change.feedback_id.as_ref()?)?.comment.clone()),
                    before: change.before,
                    after: change.after,
                    finding_id: change.finding_id,
                    rule_id: change.rule_id,
                    severity: change.severity,
                    repo: change.repo,
                    path: change.path,
                    feedback_id: change.feedback_id,
                }
            },
        ))
    }
}
