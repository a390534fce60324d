//! Past triage, from a file or from the database's own audit log.

use feedback_core::{Feedback, Source, Trust, Writer};
use feedback_formats::history::{AuditEvent, Entry, StatusUpdate};
use feedback_store::{AuditQuery, AuditRecord, Org};

use super::{BATCH_ROWS, Backfill, Candidate};
use crate::{Error, Result, now};

/// The key under which the log holds an audit event. Live triage stores the same one.
pub(crate) fn event_key(audit_event_id: &str) -> String {
    format!("audit:{audit_event_id}")
}

impl Backfill<'_> {
    /// Replays the database's own audit log.
    pub async fn replay(&mut self) -> Result<()> {
        let query =
            AuditQuery { action: Some(StatusUpdate::ACTION.to_owned()), ..AuditQuery::default() };
        let mut orgs = self.service.resources.store.orgs().await?;
        orgs.retain(|org| {
            self.only_org.as_ref().is_none_or(|only| only.eq_ignore_ascii_case(&org.name))
        });
        if orgs.is_empty() && self.only_org.is_some() {
            return Err(Error::not_found("organisation"));
        }
        for org in orgs {
            let reader = self.service.resources.store.read(&org);
            let mut after = None;
            loop {
                let events = reader.audit_events(&query, after, BATCH_ROWS as u64).await?;
                let Some(last) = events.last() else { break };
                after = Some(last.seq);
                let entry = |event| Entry {
                    line: 0,
                    bytes_read: 0,
                    parsed: own_event(&org, event).map(candidate),
                };
                self.take(events.into_iter().map(entry).collect(), Self::take_records).await?;
            }
        }
        self.commit().await
    }
}

/// `None` for an event that states no verdict.
pub(super) fn candidate(event: AuditEvent) -> Option<Candidate<Feedback>> {
    let AuditEvent::StatusUpdate(update) = event else { return None };
    // Old events gave no reason, so an old `suppressed` is `unclear`.
    let verdict = update.after.verdict(None)?;
    let trust = Trust::decide(Writer::Member, update.note.as_deref());
    let record = Feedback {
        event_id: Some(event_key(&update.id)),
        rule_id: update.rule_id,
        finding_id: update.finding_id,
        repo: update.repo,
        path: update.path,
        comment: update.note,
        source: Source::DashboardTriage,
        backfilled: true,
        severity: update.severity,
        actor: update.actor.map_or_else(|| "unknown".to_owned(), String::from),
        created_at: now(),
        ..Feedback::new(String::new(), verdict, trust, update.at)
    };
    Some(Candidate { org: update.org.map(String::from), item: record })
}

fn own_event(org: &Org, event: AuditRecord) -> Result<AuditEvent, String> {
    let unreadable = || format!("audit event {} cannot be read", event.event_id);
    Ok(AuditEvent::StatusUpdate(Box::new(StatusUpdate {
        id: event.event_id.parse().map_err(|_| unreadable())?,
        after: event.change.after["status"]
            .as_str()
            .and_then(|status| status.parse().ok())
            .ok_or_else(unreadable)?,
        org: org.name.parse().ok(),
        actor: event.actor.parse().ok(),
        at: event.at,
        finding_id: event.change.finding_id,
        rule_id: event.change.rule_id,
        severity: event.change.severity,
        repo: event.change.repo,
        path: event.change.path,
        note: event.note,
    })))
}
