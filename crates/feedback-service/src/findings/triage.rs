//! A person sets a finding's status.

use feedback_core::finding::Decision;
use feedback_core::{Feedback, FindingId, Source, Trust};
use feedback_formats::history::StatusUpdate;
use feedback_store::{AuditChange, FeedbackId};
use feedback_wire::{Triage, Triaged};
use serde_json::json;

use super::{Decided, about, show};
use crate::audit::Audit;
use crate::backfill::event_key;
use crate::error::parse_id;
use crate::{Error, Member, Result, Service, verdicts};

impl Service {
    /// Writes the verdict that the status states, the decision and the audit event together.
    pub async fn triage(&self, member: &Member, id: &str, triage: Triage) -> Result<Triaged> {
        let id = parse_id::<FindingId>(id, "finding")?;
        let Triage { status, reason_code, note, expires_at } = triage;
        let note = note.map(String::from).filter(|note| !note.is_empty());
        let trust = Trust::decide(member.role.into(), note.as_deref());
        let (mut tx, config) = self.write(member.org.id).await?;
        let mut decided = Decided::load(&tx, vec![&id]).await?;
        let finding = decided.get(&id).filter(|finding| member.reaches(&finding.repo.name));
        let finding = finding.ok_or_else(|| Error::not_found("finding"))?.clone();

        let mut audit = Audit::new(StatusUpdate::ACTION, &id);
        let record = status.verdict(reason_code).map(|verdict| {
            let record = Feedback {
                event_id: Some(event_key(&audit.event_id)),
                reason_code,
                comment: note.clone(),
                source: Source::DashboardTriage,
                actor: member.name.clone(),
                ..Feedback::new(tx.new_id::<FeedbackId>().to_string(), verdict, trust, audit.at)
            };
            about(&finding, &finding.sighting, record)
        });
        let record = tx.append(record.into_iter().collect()).await?.pop();

        if let Some(record) = &record {
            crate::memory::learn(&mut tx, &config, record).await?;
        }

        // Reopening needs no trust: it can only make a finding more visible.
        if record.as_ref().is_none_or(|record| record.trusted().is_some()) {
            let feedback_id = record.as_ref().map(|record| record.id.clone());
            let actor = member.name.clone();
            let witness = finding.sighting.witness(&finding.place);
            let decision = Decision {
                status,
                reason_code,
                actor,
                at: audit.at,
                expires_at,
                feedback_id: feedback_id.clone(),
                witness,
            };
            decided.decide(&id, decision);
            decided.save(&mut tx, &config).await?;
            audit.note = note.filter(|_| record.is_none());
            audit.change = AuditChange {
                before: json!({ "status": finding.standing(audit.at).status }),
                after: json!({ "status": status, "reason_code": reason_code, "expires_at": expires_at }),
                finding_id: Some(id.clone()),
                rule_id: Some(finding.sighting.rule_id.clone()),
                severity: Some(finding.sighting.severity),
                repo: Some(finding.repo.name.clone()),
                path: finding.sighting.path.clone(),
                feedback_id,
            };
            audit.write(&mut tx, &member.name).await?;
        }
        let finding = show(&tx, decided.get(&id).unwrap_or(&finding)).await?;
        tx.commit().await?;
        Ok(Triaged {
            finding,
            feedback: record.map(|record| verdicts::view(record, &config.settings.feedback)),
        })
    }
}
