//! Deciding findings as someone saw them, and undoing that.

use feedback_core::finding::{Decision, Occurrence};
use feedback_core::{FindingId, Revocation, RevocationKind, TriageStatus};
use feedback_formats::history::StatusUpdate;
use feedback_store::{AuditQuery, AuditRecord, FindingRecord, Reader};
use feedback_wire::{
    BulkTriage, ErrorCode, FindingNote, List, SeenFinding, Triaged, UndoTriage, Undone,
};
use serde_json::json;

use super::triage::triage_one;
use super::{Decisions, as_seen, find};
use crate::audit::Audit;
use crate::verdicts::{records_with_ids, take_back};
use crate::{Caller, Error, Findings, Member, Result, Viewer, now};

const MOST_AT_ONCE: usize = 100;
const EVENTS_READ: u64 = 50;

impl Findings {
    pub async fn triage_many(&self, member: &Member, request: BulkTriage) -> Result<List<Triaged>> {
        check_count(&request.findings)?;
        let (mut tx, config) = self.resources.write(member.org.id).await?;
        let mut items = Vec::new();
        for seen in request.findings {
            let finding = unchanged(&tx, member, &seen).await?;
            let run_id = seen.run_id.or_else(|| request.triage.run_id.clone());
            let shown @ (_, Occurrence { revision, .. }) =
                as_seen(&tx, &finding, run_id.as_deref()).await?;
            if seen.revision.is_some_and(|seen| seen != revision) {
                let why = format!(
                    "the code of {} has changed since you saw it; look again",
                    finding.occurrence.reference
                );
                return Err(Error::new(ErrorCode::InvalidField, why));
            }
            items.push(
                Box::pin(triage_one(
                    &mut tx,
                    &config,
                    member,
                    finding,
                    shown,
                    request.triage.clone(),
                ))
                .await?,
            );
        }
        tx.commit().await?;
        Ok(List { items, next_cursor: None })
    }

    /// Revokes the caller's last verdict on each, and puts back the decision that it replaced.
    pub async fn undo_triage(&self, member: &Member, request: UndoTriage) -> Result<Undone> {
        check_count(&request.findings)?;
        let (mut tx, config) = self.resources.write(member.org.id).await?;
        let revocation = Revocation {
            kind: RevocationKind::Revoked,
            actor: member.actor.name.clone(),
            at: now(),
        };
        for seen @ SeenFinding { id, .. } in &request.findings {
            let finding = unchanged(&tx, member, seen).await?;
            let is_own = |event: &AuditRecord| {
                let author = event.author.clone().map(|author| config.people.owner(author));
                Some(event.at) == seen.decided_at && author == member.actor.account
            };
            let change = triages_of(&tx, id)
                .await?
                .into_iter()
                .find(is_own)
                .ok_or_else(|| {
                    let why = format!(
                        "{} was not last decided by your triage; decide it anew",
                        finding.occurrence.reference
                    );
                    Error::invalid("findings", why)
                })?
                .change;
            let record = Vec::from_iter(change.feedback_id.and_then(|id| id.parse().ok()));
            Box::pin(take_back(&mut tx, &config, &record, &revocation)).await?;

            let mut earlier = change.replaced.map(Decision::from);
            let earlier_id = earlier.iter().filter_map(|one| one.feedback_id.as_deref());
            if records_with_ids(&tx, earlier_id.collect())
                .await?
                .values()
                .any(|one| one.revocation.is_some())
            {
                earlier.iter_mut().for_each(Decision::void);
            }
            let status = earlier.as_ref().map_or(TriageStatus::Open, |one| one.status);
            let audit = Audit::new("finding.undo", id)
                .before(change.after)
                .after(json!({ "status": status }));
            let mut decisions = Decisions::on(finding);
            decisions.restore(id, earlier);
            decisions.save(&mut tx, &config).await?;
            audit.write(&mut tx, &member.actor).await?;
        }
        let citations =
            tx.citations_on(request.findings.iter().map(|seen| &seen.id).collect()).await?;
        let overturned =
            citations.into_iter().filter(|one| one.overturned).map(|one| one.precedent_id);
        let withheld_precedents =
            overturned.filter(|id| config.withheld.0.contains_key(id)).collect();
        tx.commit().await?;
        Ok(Undone { withheld_precedents })
    }

    /// Newest first.
    pub async fn notes(&self, viewer: &Viewer, id: &str) -> Result<List<FindingNote>> {
        let reader = self.resources.store.read(&viewer.org);
        let events = triages_of(&reader, find(&reader, viewer, id).await?.id()).await?;
        let note = |AuditRecord { event_id, actor, at, note, .. }| {
            Some(FindingNote { event_id, actor, at, text: note? })
        };
        Ok(List { items: events.into_iter().filter_map(note).collect(), next_cursor: None })
    }
}

fn check_count(findings: &[SeenFinding]) -> Result<()> {
    if (1..=MOST_AT_ONCE).contains(&findings.len()) {
        return Ok(());
    }
    Err(Error::invalid("findings", format!("select from 1 to {MOST_AT_ONCE}")))
}

async fn unchanged(reader: &Reader, caller: &Caller, seen: &SeenFinding) -> Result<FindingRecord> {
    let finding = find(reader, caller, &seen.id).await?;
    let decision = finding.decision.as_ref();
    if decision.map(|decision| decision.at) == seen.decided_at {
        return Ok(finding);
    }
    let by = decision.map_or("someone", |decision| &decision.actor);
    let detail = format!("{by} has decided {} since you saw it", finding.occurrence.reference);
    Err(Error::new(ErrorCode::StaleRevision, detail))
}

async fn triages_of(reader: &Reader, id: &FindingId) -> Result<Vec<AuditRecord>> {
    let query = AuditQuery { target: Some(id.to_string()), ..AuditQuery::default() };
    let mut events = reader.audit_events(&query, None, EVENTS_READ).await?;
    events.retain(|event| event.action == StatusUpdate::ACTION);
    Ok(events)
}
