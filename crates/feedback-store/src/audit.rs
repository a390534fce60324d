//! The audit log.

use feedback_core::identity::Account;
use feedback_core::{FindingId, RepoName, RepoPath, RuleId, Severity, Time};
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::codec::{entity, from_json, json, micros, text_of, time};
use crate::filters::mentions;
use crate::{AuditSeq, Reader, Result, StoredDecision, Tx};

entity!(row = "audit_events" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub event_id: String,
    pub action: String,
    pub actor: String,
    pub target: String,
    pub occurred_at: i64,
    pub change: String,
    pub comment: Option<String>,
    pub redacted: bool,
    pub author: Option<String>,
});
use row::Column;

#[derive(Debug, Clone, PartialEq)]
pub struct AuditRecord {
    pub seq: AuditSeq,
    /// Unique across databases, because events are exported from one and imported into another.
    pub event_id: String,
    pub action: String,
    pub actor: String,
    pub author: Option<Account>,
    pub target: String,
    pub at: Time,
    pub change: AuditChange,
    /// A person's words, if no feedback record holds them.
    pub note: Option<String>,
}

/// What changed. It holds no one's words, so that redaction need not look here.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AuditChange {
    pub before: Value,
    pub after: Value,
    pub finding_id: Option<FindingId>,
    pub rule_id: Option<RuleId>,
    pub severity: Option<Severity>,
    pub repo: Option<RepoName>,
    pub path: Option<RepoPath>,
    pub feedback_id: Option<String>,
    /// The decision whose place a triage took, so that it can be put back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced: Option<StoredDecision>,
}

/// Which events to list.
#[derive(Debug, Clone, Default)]
pub struct AuditQuery {
    pub action: Option<String>,
    pub actor: Option<String>,
    pub target: Option<String>,
    pub text: Option<String>,
    /// Those by any of these accounts.
    pub accounts: Option<Vec<Account>>,
}

impl Reader {
    /// Newest first.
    pub async fn audit_events(
        &self,
        query: &AuditQuery,
        after: Option<AuditSeq>,
        limit: u64,
    ) -> Result<Vec<AuditRecord>> {
        let indexed =
            |column: Column, value: &String| Column::OrgId.eq(self.org_id()).and(column.eq(value));
        let filter = Condition::all()
            .add(self.owns_between(Column::Id, None, after.map(|after| after.0)))
            .add_option(query.action.as_ref().map(|action| indexed(Column::Action, action)))
            .add_option(query.target.as_ref().map(|target| indexed(Column::Target, target)))
            .add_option(query.actor.as_ref().map(|actor| Column::Actor.eq(actor)))
            .add_option(query.text.as_deref().map(|text| {
                let columns = [Column::Action, Column::Actor, Column::Target, Column::Change];
                columns.into_iter().fold(Condition::any(), |any, one| any.add(mentions(one, text)))
            }))
            .add_option(query.accounts.as_ref().map(|accounts| {
                let account = Expr::cust("COALESCE(author, 'actor:' || actor)");
                account.is_in(accounts.iter().map(Account::as_str))
            }));
        let rows = row::Entity::find()
            .filter(filter)
            .order_by_desc(Column::Id)
            .limit(limit)
            .all(&self.db())
            .await?;
        let record = |row: row::Model| {
            Ok(AuditRecord {
                seq: AuditSeq(row.id),
                event_id: row.event_id,
                action: row.action,
                actor: row.actor,
                author: row.author.map(Into::into),
                target: row.target,
                at: time(row.occurred_at),
                change: from_json(&row.change)?,
                note: row.comment,
            })
        };
        rows.into_iter().map(record).collect()
    }

    /// `None` if there is no such event.
    pub async fn audit_note(
        &self,
        event_id: &str,
    ) -> Result<Option<(Option<String>, AuditChange)>> {
        let wanted = Column::OrgId.eq(self.org_id()).and(Column::EventId.eq(event_id));
        let row = row::Entity::find().filter(wanted).one(&self.db()).await?;
        row.map(|row| Ok((row.comment, from_json(&row.change)?))).transpose()
    }
}

impl Tx {
    pub async fn append_audit(&self, event: AuditRecord) -> Result<()> {
        self.insert([row::Model {
            id: event.seq.0,
            org_id: self.org_id(),
            event_id: event.event_id,
            action: event.action,
            actor: event.actor,
            author: text_of(&event.author),
            target: event.target,
            occurred_at: micros(event.at),
            change: json(&event.change),
            comment: event.note,
            redacted: false,
        }])
        .await
    }

    pub async fn redact_audit_notes(&self, notes: Vec<String>) -> Result<()> {
        let update = row::Entity::update_many()
            .col_expr(Column::Comment, Expr::val(None::<String>))
            .col_expr(Column::Redacted, Expr::val(true))
            .filter(self.owns(Column::Id).and(Column::Comment.is_in(notes)));
        update.exec(&self.db()).await?;
        Ok(())
    }
}
