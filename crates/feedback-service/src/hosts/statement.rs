//! One text of a comment becomes a record, or reopens a finding.

use feedback_core::comments::{Answer, Attribution, CommentHistory, Reading, Version, Word};
use feedback_core::finding::{Decision, Occurrence};
use feedback_core::{Feedback, RevocationKind, Time, TriageStatus, Trust};
use feedback_store::{FeedbackId, FindingRecord, Tx};

use super::commented::Commented;
use crate::audit::Audit;
use crate::findings::{Decisions, about, stated_decision};
use crate::verdicts::records_with_ids;
use crate::{Actor, Result, now};

pub(super) struct Statement<'a> {
    pub comment: &'a Commented<'a>,
    pub reading: &'a Reading<'a>,
    pub version: &'a Version,
    pub trust: Trust,
    /// Its place among decisions.
    pub at: Time,
}

pub(super) struct Effect {
    pub feedback_id: Option<String>,
    pub answer: Option<Answer>,
    /// For the delivery's log.
    pub outcome: String,
}

/// The finding as the pull request showed it, and as it is stored.
type Target<'a> = (&'a Occurrence, FindingRecord);

impl Statement<'_> {
    pub async fn apply(
        &self,
        tx: &mut Tx,
        history: &CommentHistory,
        is_current: bool,
    ) -> Result<Effect> {
        let config = self.comment.config;
        let occurrence = self.reading.finding();
        let mut decisions =
            Decisions::load(tx, occurrence.iter().map(|one| &one.id).collect()).await?;
        let target = occurrence.and_then(|one| Some((one, decisions.get(&one.id)?.clone())));
        let may_reopen = self.trust.is_granted() && self.reading.command == Some(Ok(Word::Reopen));

        let effect = if let Some(record) = self.record(tx, history).await? {
            let record = self.attribute(record, target.as_ref(), &mut decisions);
            if is_current {
                crate::memory::learn(tx, config, std::slice::from_ref(&record)).await?;
            }
            let effect = self.recorded(&record, target);
            tx.append(vec![record]).await?;
            effect
        } else if let Some(target) = target.filter(|_| may_reopen) {
            self.reopen(tx, target, &mut decisions).await?
        } else {
            let outcome = "an untrusted comment reopens nothing".to_owned();
            Effect { feedback_id: None, answer: None, outcome }
        };
        decisions.save(tx, config).await?;
        Ok(effect)
    }

    /// The record that it makes, if any, as yet about nothing.
    async fn record(&self, tx: &mut Tx, history: &CommentHistory) -> Result<Option<Feedback>> {
        let Some((source, verdict, reason_code)) = self.reading.statement() else {
            return Ok(None);
        };
        let Commented { on, repo, .. } = self.comment;
        let Version { at, text, .. } = self.version;
        // An edit undoes neither a revocation nor a redaction.
        let earlier = records_with_ids(tx, history.feedback_ids().collect()).await?;
        let redacted = earlier.values().any(|record| record.redacted);
        let revocation = earlier
            .into_values()
            .filter_map(|record| record.revocation)
            .find(|taken| taken.kind == RevocationKind::Revoked);
        let id = tx.new_id::<FeedbackId>().to_string();
        Ok(Some(Feedback {
            event_id: Some(format!("{}/{}/{text}", self.comment.key(), at.timestamp())),
            repo: Some(repo.name.clone()),
            pr_number: Some(on.pr_number),
            reason_code,
            comment: (!redacted).then(|| on.comment.body.clone()),
            redacted,
            backfilled: on.backfilled,
            revocation,
            source,
            actor: on.comment.login().to_owned(),
            author: self.actor().account,
            created_at: now(),
            ..Feedback::new(id, verdict, self.trust.clone(), *at)
        }))
    }

    fn actor(&self) -> Actor {
        let Commented { on, repo, config, .. } = self.comment;
        let host = config.connections.host_of(&repo.name);
        let account = on.comment.author.as_ref().and_then(|user| user.account_on(host));
        Actor { name: on.comment.login().to_owned(), account }
    }

    fn attribute(
        &self,
        record: Feedback,
        target: Option<&Target<'_>>,
        decisions: &mut Decisions,
    ) -> Feedback {
        match (target, &self.reading.about) {
            (Some((occurrence, finding)), _) => {
                let record = about(finding, occurrence, record);
                if let Some(decision) = stated_decision(&record, occurrence) {
                    self.decide(decisions, occurrence, Decision { at: self.at, ..decision });
                }
                record
            }
            (None, Attribution::Rule(rule_id, severity)) => {
                Feedback { rule_id: Some(rule_id.clone()), severity: *severity, ..record }
            }
            (None, _) => record,
        }
    }

    fn recorded(&self, record: &Feedback, target: Option<Target<'_>>) -> Effect {
        let Feedback { id, verdict, trust, .. } = record;
        let reference = target.map(|(occurrence, _)| occurrence.reference.to_string());
        let answer = self.reading.command.map(|command| match command {
            Ok(_) => Answer::Recorded { feedback_id: id.clone(), reference },
            Err(mistake) => Answer::Mistaken(mistake),
        });
        let standing = trust.withheld_because().unwrap_or_else(|| "trusted".to_owned());
        let outcome = format!("recorded as {id}: {verdict}, {standing}");
        Effect { feedback_id: Some(id.clone()), answer, outcome }
    }

    async fn reopen(
        &self,
        tx: &mut Tx,
        (occurrence, _): Target<'_>,
        decisions: &mut Decisions,
    ) -> Result<Effect> {
        let actor = self.actor();
        Audit::new("finding.reopen", &occurrence.id).write(tx, &actor).await?;
        let decision = Decision {
            status: TriageStatus::Open,
            reason_code: None,
            actor: actor.name,
            at: self.at,
            expires_at: None,
            feedback_id: None,
            reviewed: vec![occurrence.reviewed()],
        };
        self.decide(decisions, occurrence, decision);
        Ok(Effect {
            feedback_id: None,
            answer: Some(Answer::Reopened { reference: occurrence.reference.to_string() }),
            outcome: "the finding was reopened".to_owned(),
        })
    }

    fn decide(&self, decisions: &mut Decisions, occurrence: &Occurrence, decision: Decision) {
        let on = self.comment.on;
        decisions.decide_on(Some((on.pr_number, on.head.clone())), &occurrence.id, decision);
    }
}
