//! A person's comment becomes a record, and perhaps a decision and an answer.

use chrono::Timelike;
use feedback_core::comments::{self, Answer, Attribution, Command, Reading, Version, Word, marker};
use feedback_core::finding::Decision;
use feedback_core::outcome::{Observed, Signal, Voice};
use feedback_core::text::Visible;
use feedback_core::{
    Digest, Feedback, FindingId, GithubSettings, RevocationKind, Time, TriageStatus, Trust, Writer,
};
use feedback_github::webhook::{Change, CommentEvent};
use feedback_github::{CommentKind, User};
use feedback_store::{FeedbackId, Message, MessageState, Repo, Tx};

use super::scene::Stage;
use super::{AnswerTask, bots, note_activity, republish};
use crate::Result;
use crate::audit::Audit;
use crate::config::Config;
use crate::findings::{Decided, about, stated_decision};
use crate::jobs::Task;
use crate::outcomes::{observe, on_pull};
use crate::verdicts::{records_with_ids, take_back};

/// How far GitHub's clock may be behind ours.
const CLOCK_SKEW: chrono::Duration = chrono::Duration::minutes(1);

pub(super) fn why_ignored(on: &CommentEvent, settings: &GithubSettings) -> Option<&'static str> {
    if bots::raised_by(on, settings).is_some() {
        None
    } else if marker::is_ours(&on.comment.body) {
        Some("the comment is one of ours")
    } else if on.comment.user.as_ref().is_some_and(User::is_bot)
        || settings.watched_tool(on.comment.login()).is_some()
    {
        Some("the comment is a bot's")
    } else {
        let is_new = matches!(on.change, Change::Created | Change::Listed);
        (is_new && on.comment.body.trim().is_empty()).then_some("the comment is empty")
    }
}

/// This text of the comment, as yet with no record.
pub(super) fn version(on: &CommentEvent, heard_at: Time) -> Version {
    let (comment, created) = (&on.comment, on.comment.created_at.unwrap_or(heard_at));
    let (at, editor) = match &on.change {
        // A review has no time of its own for an edit.
        Change::Edited { by } => (
            comment.updated_at.unwrap_or(heard_at),
            Some(by.as_ref().map_or(User::GHOST, |by| &by.login)),
        ),
        _ => (created, None),
    };
    let (text, actor) =
        (Version::digest(&comment.body), editor.unwrap_or(comment.login()).to_owned());
    Version {
        at,
        is_edit: editor.is_some(),
        text,
        is_polled: on.change == Change::Listed,
        actor,
        feedback_id: None,
    }
}

/// GitHub tells time to the second. Within that second, when we heard is the best guess.
pub(super) fn precisely(at: Time, heard_at: Time) -> Time {
    if at.nanosecond() == 0 {
        heard_at.clamp(at, at + chrono::Duration::microseconds(999_999))
    } else {
        at
    }
}

pub(super) struct Commented<'a> {
    pub config: &'a Config,
    pub repo: &'a Repo,
    pub on: &'a CommentEvent,
    pub heard_at: Time,
}

impl Commented<'_> {
    pub async fn apply(
        &self,
        tx: &mut Tx,
        has_write: impl Fn(Option<&User>) -> Option<bool>,
    ) -> Result<String> {
        let (on, key) = (self.on, self.on.kind.key(self.on.comment.id));
        if let Some(tool) = bots::raised_by(on, &self.config.settings.github) {
            return bots::record_finding(tx, self.config, self.repo, on, tool, self.heard_at).await;
        } else if let Some(why) = why_ignored(on, &self.config.settings.github) {
            // The list of bots has changed since it was delivered.
            return Ok(why.to_owned());
        }
        let mut state =
            tx.message(&key).await?.map_or_else(MessageState::default, |message| message.state);
        let mut version = version(on, self.heard_at);
        let outcome = if let Change::Deleted { by } = &on.change {
            let last_text = Some(version.text).filter(|_| !on.comment.body.is_empty());
            state.history.delete(
                last_text,
                by.as_ref().map_or(User::GHOST, |by| &by.login).to_owned(),
                self.heard_at,
            );
            "the comment's records were retracted".to_owned()
        } else if state.history.has(&version) {
            return Ok("this text of the comment was already recorded".to_owned());
        } else {
            // A listing that differs from all that we know shows an edit, made at some time since.
            if let Some(known) = state.history.current().filter(|_| version.is_polled) {
                (version.at, version.is_edit) = (
                    on.comment.updated_at.filter(|at| *at > known.at).unwrap_or(self.heard_at),
                    true,
                );
            }
            let is_current = !state.history.is_deleted()
                && state.history.current().is_none_or(|known| *known < version);
            let outcome = self
                .record(tx, &mut state, &mut version, self.writer(has_write), is_current)
                .await?;
            state.history.add(version);
            outcome
        };
        let revocations: Vec<_> = state
            .history
            .revocations()
            .filter_map(|(id, why)| Some((id.parse::<FeedbackId>().ok()?, why)))
            .collect();
        for (id, revocation) in revocations {
            take_back(tx, self.config, &[id], &revocation).await?;
        }
        if let Some(finding) = state.replies_to.as_ref().filter(|_| state.history.is_deleted()) {
            self.signal(tx, finding, Observed::Cancelled, Voice::Fact, crate::now()).await?;
        }
        tx.save_messages(vec![Message {
            key,
            repo: self.repo.id,
            pr_number: Some(on.pr_number),
            updated_at: self.heard_at,
            state,
        }])
        .await?;
        note_activity(
            tx,
            self.repo.id,
            on.pr_number,
            on.comment.created_at.unwrap_or(self.heard_at),
        )
        .await?;
        Ok(outcome)
    }

    fn writer(&self, has_write: impl Fn(Option<&User>) -> Option<bool>) -> Writer {
        let author = self.on.comment.user.as_ref();
        let writer = comments::writer(has_write(author), &self.on.comment.author_association);
        match &self.on.change {
            Change::Edited { by }
                if by.as_ref().map(|by| &by.login) != author.map(|author| &author.login) =>
            {
                comments::edited_by_another(writer, has_write(by.as_ref()))
            }
            _ => writer,
        }
    }

    async fn record(
        &self,
        tx: &mut Tx,
        state: &mut MessageState,
        version: &mut Version,
        writer: Writer,
        is_current: bool,
    ) -> Result<String> {
        let (on, handle) = (self.on, &self.config.settings.github.handle);
        let command = Command::first(&Visible::of(&on.comment.body), handle);
        let written = precisely(on.comment.created_at.unwrap_or(self.heard_at), self.heard_at);
        let times = [written, self.heard_at.min(written + CLOCK_SKEW)];
        let stage = Stage::load(tx, self.repo, on, handle, command.as_ref(), &times).await?;
        let reading = Reading::of(command.as_ref(), stage.scene());

        let mut decided =
            Decided::load(tx, reading.finding().map(|sighting| &sighting.id).into_iter().collect())
                .await?;
        let finding = reading
            .finding()
            .and_then(|sighting| Some((sighting, decided.get(&sighting.id)?.clone())));
        let reference = finding.as_ref().map(|(_, finding)| finding.reference.clone());
        let trust = Trust::decide(writer, Some(&on.comment.body));
        // An edit keeps the comment's place among decisions, just after its earlier versions: fixing
        // a typo must not overrule what others have decided since.
        let at = written
            + chrono::Duration::microseconds(if version.is_edit {
                (version.at - written).num_seconds().max(0) + 1
            } else {
                0
            });
        // Nor does it undo a revocation or a redaction.
        let earlier = records_with_ids(tx, state.history.feedback_ids().collect()).await?;
        let revocation = earlier.values().find_map(|record| {
            record.revocation.clone().filter(|taken| taken.kind == RevocationKind::Revoked)
        });
        let redacted = earlier.values().any(|record| record.redacted);
        let is_trusted = trust.is_granted();
        let place = feedback_core::place(Some(on.pr_number), None);

        let (answer, outcome) = if let Some((source, verdict, reason_code)) = reading.statement() {
            let id = tx.new_id::<FeedbackId>().to_string();
            let mut record = Feedback {
                event_id: Some(format!(
                    "{}/{}/{}",
                    on.kind.key(on.comment.id),
                    version.at.timestamp(),
                    version.text
                )),
                repo: Some(self.repo.name.clone()),
                pr_number: Some(on.pr_number),
                reason_code,
                comment: Some(on.comment.body.clone()).filter(|_| !redacted),
                redacted,
                backfilled: on.backfilled,
                revocation,
                source,
                actor: on.comment.login().to_owned(),
                created_at: crate::now(),
                ..Feedback::new(id.clone(), verdict, trust, version.at)
            };
            if let Some((sighting, finding)) = &finding {
                record = about(finding, sighting, record);
                if let Some(decision) = stated_decision(&record, sighting.witness(&place)) {
                    decided.decide_on(
                        Some((on.pr_number, on.head.clone())),
                        &sighting.id,
                        Decision { at, ..decision },
                    );
                }
            } else if let Attribution::Rule(rule_id, severity) = &reading.about {
                (record.rule_id, record.severity) = (Some(rule_id.clone()), *severity);
            }
            let outcome = format!(
                "recorded as {id}: {verdict}, {}",
                record.trust.withheld_because().unwrap_or_else(|| "trusted".to_owned())
            );
            if is_current {
                crate::memory::learn(tx, self.config, &record).await?;
            }
            tx.append(vec![record]).await?;
            version.feedback_id = Some(id.clone());
            (
                reading.command.map(|command| {
                    command.map_or_else(Answer::Mistaken, |_| Answer::Recorded {
                        feedback_id: id,
                        reference,
                    })
                }),
                outcome,
            )
        } else if let Some((sighting, finding)) =
            finding.filter(|_| is_trusted && reading.command == Some(Ok(Word::Reopen)))
        {
            let (status, actor, witness) =
                (TriageStatus::Open, on.comment.login().to_owned(), sighting.witness(&place));
            Audit::new("finding.reopen", &sighting.id).write(tx, &actor).await?;
            decided.decide_on(
                Some((on.pr_number, on.head.clone())),
                &sighting.id,
                Decision {
                    status,
                    reason_code: None,
                    actor,
                    at,
                    expires_at: None,
                    feedback_id: None,
                    witness,
                },
            );
            (
                Some(Answer::Reopened { reference: finding.reference }),
                "the finding was reopened".to_owned(),
            )
        } else {
            (None, "an untrusted comment reopens nothing".to_owned())
        };
        decided.save(tx, self.config).await?;
        // A command speaks through its decision, and as a reply shows only that someone answered.
        if let Some(finding) = reading.finding().filter(|_| on.kind == CommentKind::Inline) {
            let kind = if reading.command.is_none() {
                Observed::of_reply(&on.comment.body)
            } else {
                Observed::Reply
            };
            state.replies_to = Some(finding.id.clone());
            self.signal(
                tx,
                &finding.id,
                kind,
                if is_trusted { Voice::Person } else { Voice::Outsider },
                at,
            )
            .await?;
        }

        let is_recent = !on.backfilled
            && (self.heard_at - version.at < chrono::Duration::days(1) || !version.is_polled);
        if let Some(answer) = answer.filter(|_| writer.is_known() && is_current && is_recent) {
            self.queue_answer(tx, version, answer).await?;
        }
        Ok(outcome)
    }

    async fn signal(
        &self,
        tx: &mut Tx,
        finding: &FindingId,
        kind: Observed,
        voice: Voice,
        at: Time,
    ) -> Result<()> {
        let (on, topic) = (self.on, format!("reply {}", self.on.comment.id));
        let signal = Signal {
            actor: Some(on.comment.login().to_owned()),
            observed_sha: on.head.clone(),
            ..Signal::new(kind, topic, voice, at)
        };
        let signal = on_pull(tx, self.repo.id, Some(on.pr_number), signal).await?;
        observe(tx, vec![(finding.clone(), signal)]).await
    }

    async fn queue_answer(&self, tx: &Tx, version: &Version, answer: Answer) -> Result<()> {
        let on = self.on;
        if self.config.credential_for(&self.repo.name).is_some() {
            let key =
                Digest::of("answer 1", [on.kind.key(on.comment.id), version.text.to_string()]);
            let root = (on.kind == CommentKind::Inline)
                .then(|| on.comment.in_reply_to_id.unwrap_or(on.comment.id));
            Task::Answer(AnswerTask {
                key,
                repo: self.repo.id,
                pr_number: on.pr_number,
                root,
                answer,
            })
            .enqueue(tx)
            .await?;
        }
        republish(tx, self.config, [(self.repo, on.pr_number)].into()).await
    }
}
