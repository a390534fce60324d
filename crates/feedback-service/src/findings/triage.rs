//! A person sets a finding's status.

use feedback_core::finding::{Decision, Occurrence, Standing};
use feedback_core::{Feedback, Source, Trust};
use feedback_formats::history::StatusUpdate;
use feedback_store::{AuditChange, FeedbackId, FindingRecord, Tx};
use feedback_wire::{FindingDecision, FindingOptions, Triage, Triaged};
use serde_json::json;

use super::{Decisions, Origin, about, as_meant, as_seen, find, show};
use crate::audit::Audit;
use crate::backfill::event_key;
use crate::config::Config;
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

    pub async fn triage(&self, member: &Member, id: &str, triage: Triage) -> Result<Triaged> {
        let (mut tx, config) = self.resources.write(member.org.id).await?;
        let finding = find(&tx, member, id).await?;
        let seen = match &triage.run_id {
            Some(run_id) => as_seen(&tx, &finding, Some(run_id)).await?,
            None => as_meant(&tx, &finding).await?,
        };
        let triaged = triage_one(&mut tx, &config, member, finding, seen, triage).await?;
        tx.commit().await?;
        Ok(triaged)
    }
}

/// Writes the verdict that the status states, the decision and the audit event together.
pub(super) async fn triage_one(
    tx: &mut Tx,
    config: &Config,
    member: &Member,
    finding: FindingRecord,
    (origin, occurrence): (Origin, Occurrence),
    triage: Triage,
) -> Result<Triaged> {
    let Triage { status, reason_code, note, expires_at, .. } = triage;
    let note = note.map(String::from).filter(|note| !note.is_empty());
    let trust = Trust::decide(member.role.into(), note.as_deref());
    let (id, mut decisions) = (finding.id(), Decisions::on(finding.clone()));

    let mut audit = Audit::new(StatusUpdate::ACTION, id);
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

    crate::memory::learn(tx, config, record.as_slice()).await?;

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
        decisions.decide_on(origin.pr_number.map(|number| (number, None)), id, decision);
        decisions.save(tx, config).await?;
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
            replaced: finding.decision.clone().map(Into::into),
        };
        audit.write(tx, &member.actor).await?;
    }
    let finding = show(tx, config, member, &finding, &origin, occurrence).await?;
    Ok(Triaged { finding, feedback: record.map(|record| verdicts::view(record, config)) })
}
