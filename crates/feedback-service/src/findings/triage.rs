//! A person sets a finding's status.

use feedback_core::finding::{Decision, Standing};
use feedback_core::{Feedback, FindingId, Source, Trust};
use feedback_formats::history::StatusUpdate;
use feedback_store::{AuditChange, FeedbackId};
use feedback_wire::{FindingDecision, FindingOptions, Triage, Triaged};
use serde_json::json;

use super::{Decisions, about, as_meant, as_seen, show};
use crate::audit::Audit;
use crate::backfill::event_key;
use crate::error::parse_id;
use crate::{Error, Findings, Member, Result, now, verdicts};

impl Findings {
    /// Makes the decision that the finding shows as a hint, in the caller's own name.
    pub async fn apply_hint(
        &self,
        member: &Member,
        id: &str,
        options: FindingOptions,
    ) -> Result<Triaged> {
        let run_id = options.run_id.clone();
        let hint = self.finding(&member.require()?, id, options).await?.hint;
        let hint = hint.ok_or_else(|| Error::invalid("id", "the finding shows no hint"))?;
        if hint.expires_at.is_some_and(|expiry| expiry <= now()) {
            return Err(Error::invalid("id", "that decision has expired; triage the finding anew"));
        }
        let FindingDecision { status, reason_code, note, expires_at, .. } = *hint;
        let note = note.and_then(|note| note.try_into().ok());
        self.triage(member, id, Triage { status, reason_code, note, expires_at, run_id }).await
    }

    /// Writes the verdict that the status states, the decision and the audit event together.
    pub async fn triage(&self, member: &Member, id: &str, triage: Triage) -> Result<Triaged> {
        let id = parse_id::<FindingId>(id, "finding")?;
        let Triage { status, reason_code, note, expires_at, run_id } = triage;
        let note = note.map(String::from).filter(|note| !note.is_empty());
        let trust = Trust::decide(member.role.into(), note.as_deref());
        let (mut tx, config) = self.resources.write(member.org.id).await?;
        let mut decisions = Decisions::load(&tx, vec![&id]).await?;
        let finding = decisions.get(&id).filter(|finding| member.reaches(&finding.repo.name));
        let finding = finding.ok_or_else(|| Error::not_found("finding"))?.clone();
        let (origin, occurrence) = match run_id {
            Some(run_id) => as_seen(&tx, &finding, Some(&run_id)).await?,
            None => as_meant(&tx, &finding).await?,
        };

        let mut audit = Audit::new(StatusUpdate::ACTION, &id);
        let record = status.verdict(reason_code).map(|verdict| {
            let record = Feedback {
                event_id: Some(event_key(&audit.event_id)),
                reason_code,
                comment: note.clone(),
                source: Source::DashboardTriage,
                actor: member.actor.name.clone(),
                author: member.actor.account.clone(),
                pr_number: origin.pr_number,
                ..Feedback::new(tx.new_id::<FeedbackId>().to_string(), verdict, trust, audit.at)
            };
            about(&finding, &occurrence, record)
        });
        let record = tx.append(record.into_iter().collect()).await?.pop();

        crate::memory::learn(&mut tx, &config, record.as_slice()).await?;

        // Reopening needs no trust: it can only make a finding more visible.
        if record.as_ref().is_none_or(|record| record.trusted().is_some()) {
            let feedback_id = record.as_ref().map(|record| record.id.clone());
            let actor = member.actor.name.clone();
            let decision = Decision {
                status,
                reason_code,
                actor,
                at: audit.at,
                expires_at,
                feedback_id: feedback_id.clone(),
                reviewed: vec![occurrence.reviewed()],
            };
            let before =
                Standing::of(&occurrence, origin.seen_at, |_| finding.decision.as_ref(), audit.at)
                    .status;
            decisions.decide_on(origin.pr_number.map(|number| (number, None)), &id, decision);
            decisions.save(&mut tx, &config).await?;
            audit.note = note.filter(|_| record.is_none());
            audit.change = AuditChange {
                before: json!({ "status": before }),
                after: json!({ "status": status, "reason_code": reason_code, "expires_at": expires_at }),
                finding_id: Some(id.clone()),
                rule_id: Some(occurrence.rule_id.clone()),
                severity: Some(occurrence.severity),
                repo: Some(finding.repo.name.clone()),
                path: occurrence.path.clone(),
                feedback_id,
            };
            audit.write(&mut tx, &member.actor).await?;
        }
        let finding = show(&tx, &config, member, &finding, &origin, occurrence).await?;
        tx.commit().await?;
        Ok(Triaged { finding, feedback: record.map(|record| verdicts::view(record, &config)) })
    }
}
