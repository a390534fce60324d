//! Recording verdicts that are posted to the API, many to a transaction.

use std::collections::HashMap;

use feedback_core::{Digest, Feedback, Name, Trust};
use feedback_store::{FeedbackId, OrgId, Tx};
use feedback_wire::{FeedbackRecord, NewFeedback};

use super::view;
use crate::config::Config;
use crate::findings::{Decisions, about, as_meant, stated_decision};
use crate::runtime::batch::Batcher;
use crate::{Error, Member, Result, Verdicts, now};

pub(crate) type Queue = Batcher<OrgId, Posted, FeedbackRecord>;

pub(crate) struct Posted {
    member: Member,
    request: NewFeedback,
    event_id: Option<String>,
    trust: Trust,
}

impl Verdicts {
    /// Returns once the record is durable. A repeat under the same key returns the first record.
    pub async fn record_feedback(
        &self,
        member: &Member,
        request: NewFeedback,
        key: Option<Name>,
    ) -> Result<FeedbackRecord> {
        if request.finding_id.is_none() && request.rule_id.is_none() {
            return Err(Error::invalid("rule_id", "give a rule_id or a finding_id"));
        }
        // A finding brings its own repository.
        if request.finding_id.is_none() || request.repo.is_some() {
            member.must_write_for(request.repo.as_ref())?;
        }
        let posted = Posted {
            member: member.clone(),
            event_id: key.map(|key| {
                format!("key:{}", Digest::of("idempotency 1", [member.key_space().as_str(), &key]))
            }),
            trust: Trust::decide(member.role.into(), request.comment.as_deref()),
            request,
        };
        let service = self.clone();
        let org = member.org.id;
        self.queue.submit(org, posted, move |batch| service.clone().record_batch(org, batch)).await
    }

    async fn record_batch(
        self,
        org: OrgId,
        batch: Vec<Posted>,
    ) -> Result<Vec<Result<FeedbackRecord>>> {
        let (mut tx, config) = self.resources.write(org).await?;
        let mut decisions = Decisions::load(
            &tx,
            batch.iter().filter_map(|posted| posted.request.finding_id.as_ref()).collect(),
        )
        .await?;
        let earlier = tx
            .feedback_from_events(
                batch.iter().filter_map(|posted| posted.event_id.clone()).collect(),
            )
            .await?;
        let mut by_key: HashMap<_, _> =
            earlier.into_iter().map(|record| (record.event_id.clone(), record)).collect();

        let (mut fresh, mut outcomes) = (Vec::new(), Vec::new());
        for posted in batch {
            if let Some(first) = by_key.get(&posted.event_id) {
                let is_repeat = repeats(&posted.request, first);
                outcomes.push(if is_repeat { Ok(first.clone()) } else { Err(Error::key_reused()) });
                continue;
            }
            let outcome = admit(&mut tx, &config, &mut decisions, posted).await;
            if let Ok(record) = &outcome {
                if record.event_id.is_some() {
                    by_key.insert(record.event_id.clone(), record.clone());
                }
                fresh.push(record.clone());
            }
            outcomes.push(outcome);
        }
        let appended = tx.append(fresh).await?;
        crate::memory::learn(&mut tx, &config, &appended).await?;
        decisions.save(&mut tx, &config).await?;
        tx.commit().await?;
        Ok(outcomes
            .into_iter()
            .map(|outcome| outcome.map(|record| view(record, &config)))
            .collect())
    }
}

async fn admit(
    tx: &mut Tx,
    config: &Config,
    decisions: &mut Decisions,
    posted: Posted,
) -> Result<Feedback> {
    let Posted { member, request, event_id, trust } = posted;
    let stored_severity = request
        .rule_id
        .as_ref()
        .and_then(|id| config.rules.get(id))
        .map(|stored| stored.rule.severity);
    let record = Feedback {
        event_id,
        rule_id: request.rule_id,
        repo: request.repo,
        path: request.path,
        reason_code: request.reason_code,
        comment: request.comment.map(String::from),
        severity: request.severity.or(stored_severity),
        actor: member.actor.name.clone(),
        author: member.actor.account.clone(),
        ..Feedback::new(tx.new_id::<FeedbackId>().to_string(), request.verdict, trust, now())
    };
    let Some(finding_id) = request.finding_id else { return Ok(record) };

    let finding = decisions.get(&finding_id).filter(|finding| member.reaches(&finding.repo.name));
    let finding = finding.ok_or_else(|| Error {
        field: Some("finding_id".to_owned()),
        ..Error::not_found("finding")
    })?;
    if record.rule_id.as_ref().is_some_and(|rule_id| *rule_id != finding.occurrence.rule_id) {
        return Err(Error::invalid(
            "rule_id",
            format!("the finding's rule is {}", finding.occurrence.rule_id),
        ));
    }
    let (origin, occurrence) = as_meant(tx, finding).await?;
    let record = about(finding, &occurrence, Feedback { pr_number: origin.pr_number, ..record });
    if let Some(decision) = stated_decision(&record, &occurrence) {
        decisions.decide_on(origin.pr_number.map(|number| (number, None)), &finding_id, decision);
    }
    Ok(record)
}

/// Whether the request is the one that made `first`. What a finding supplies is not compared.
fn repeats(request: &NewFeedback, first: &Feedback) -> bool {
    let same_subject = request.finding_id == first.finding_id
        && (request.finding_id.is_some()
            || ((&request.rule_id, &request.repo, &request.path)
                == (&first.rule_id, &first.repo, &first.path)
                && request.severity.is_none_or(|severity| Some(severity) == first.severity)));
    let same_words = first.redacted || request.comment.as_deref() == first.comment.as_deref();
    same_subject
        && same_words
        && (request.verdict, request.reason_code) == (first.verdict, first.reason_code)
}
