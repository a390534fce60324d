//! One text of a comment becomes a record, or reopens a finding.

use feedback_core::comments::{Answer, Attribution, CommentHistory, Reading, Version, Word};
use feedback_core::finding::{Decision, Sighting, Witness};
use feedback_core::{Feedback, RevocationKind, Time, TriageStatus, Trust};
use feedback_store::{FeedbackId, FindingRecord, Tx};

use super::comments::Commented;
use crate::audit::Audit;
use crate::findings::{Decided, about, stated_decision};
use crate::verdicts::records_with_ids;
use crate::{Result, now};

pub(super) struct Utterance<'a> {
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
type Target<'a> = (&'a Sighting, FindingRecord);

impl Utterance<'_> {
    pub async fn apply(
        &self,
        tx: &mut Tx,
        history: &CommentHistory,
        is_current: bool,
    ) -> Result<Effect> {
        let config = self.comment.config;
        let sighting = self.reading.finding();
        let mut decided = Decided::load(tx, sighting.iter().map(|one| &one.id).collect()).await?;
        let target = sighting.and_then(|one| Some((one, decided.get(&one.id)?.clone())));
        let may_reopen = self.trust.is_granted() && self.reading.command == Some(Ok(Word::Reopen));

        let effect = if let Some(record) = self.statement(tx, history).await? {
            let record = self.attribute(record, target.as_ref(), &mut decided);
            if is_current {
                crate::memory::learn(tx, config, &record).await?;
            }
            let effect = self.recorded(&record, target);
            tx.append(vec![record]).await?;
            effect
        } else if let Some(target) = target.filter(|_| may_reopen) {
            self.reopen(tx, target, &mut decided).await?
        } else {
            let outcome = "an untrusted comment reopens nothing".to_owned();
            Effect { feedback_id: None, answer: None, outcome }
        };
        decided.save(tx, config).await?;
        Ok(effect)
    }

    /// The record that it makes, if any, as yet about nothing.
    async fn statement(&self, tx: &mut Tx, history: &CommentHistory) -> Result<Option<Feedback>> {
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
            event_id: Some(format!("{}/{}/{text}", on.kind.key(on.comment.id), at.timestamp())),
            repo: Some(repo.name.clone()),
            pr_number: Some(on.pr_number),
            reason_code,
            comment: (!redacted).then(|| on.comment.body.clone()),
            redacted,
            backfilled: on.backfilled,
            revocation,
            source,
            actor: on.comment.login().to_owned(),
            created_at: now(),
            ..Feedback::new(id, verdict, self.trust.clone(), *at)
        }))
    }

    fn attribute(
        &self,
        record: Feedback,
        target: Option<&Target<'_>>,
        decided: &mut Decided,
    ) -> Feedback {
        match (target, &self.reading.about) {
            (Some((sighting, finding)), _) => {
                let record = about(finding, sighting, record);
                if let Some(decision) = stated_decision(&record, self.witness(sighting)) {
                    self.decide(decided, sighting, Decision { at: self.at, ..decision });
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
        let reference = target.map(|(_, finding)| finding.reference);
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
        (sighting, finding): Target<'_>,
        decided: &mut Decided,
    ) -> Result<Effect> {
        let actor = self.comment.on.comment.login().to_owned();
        Audit::new("finding.reopen", &sighting.id).write(tx, &actor).await?;
        let decision = Decision {
            status: TriageStatus::Open,
            reason_code: None,
            actor,
            at: self.at,
            expires_at: None,
            feedback_id: None,
            witness: self.witness(sighting),
        };
        self.decide(decided, sighting, decision);
        Ok(Effect {
            feedback_id: None,
            answer: Some(Answer::Reopened { reference: finding.reference }),
            outcome: "the finding was reopened".to_owned(),
        })
    }

    fn witness(&self, sighting: &Sighting) -> Witness {
        sighting.witness(&feedback_core::place(Some(self.comment.on.pr_number), None))
    }

    fn decide(&self, decided: &mut Decided, sighting: &Sighting, decision: Decision) {
        let on = self.comment.on;
        decided.decide_on(Some((on.pr_number, on.head.clone())), &sighting.id, decision);
    }
}
