//! A comment is written, edited or deleted.

use feedback_core::comments::{self, Answer, Command, Reading, Version};
use feedback_core::outcome::{Observed, Signal, Topic, Voice};
use feedback_core::text::Visible;
use feedback_core::{Digest, FindingId, Time, Trust, Writer};
use feedback_github::webhook::{Change, CommentEvent};
use feedback_github::{CommentKind, User};
use feedback_store::{FeedbackId, Message, MessageState, Repo, Tx};

use super::heard::{precisely, version, why_ignored};
use super::scene::Stage;
use super::utterance::{Effect, Utterance};
use super::{AnswerTask, bots, note_activity, republish};
use crate::Result;
use crate::config::Config;
use crate::jobs::Task;
use crate::outcomes::{observe, on_pull};
use crate::verdicts::take_back;

/// How far GitHub's clock may be behind ours.
const CLOCK_SKEW: chrono::Duration = chrono::Duration::minutes(1);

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
        let on = self.on;
        let key = self.on.kind.key(self.on.comment.id);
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
            let last_text = (!on.comment.body.is_empty()).then_some(version.text);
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
                version.at =
                    on.comment.updated_at.filter(|at| *at > known.at).unwrap_or(self.heard_at);
                version.is_edit = true;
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
        let on = self.on;
        let handle = &self.config.settings.github.handle;
        let command = Command::first(&Visible::of(&on.comment.body), handle);
        let written = precisely(on.comment.created_at.unwrap_or(self.heard_at), self.heard_at);
        let times = [written, self.heard_at.min(written + CLOCK_SKEW)];
        let stage = Stage::load(tx, self.repo, on, handle, command.as_ref(), &times).await?;
        let reading = Reading::of(command.as_ref(), stage.scene());
        let trust = Trust::decide(writer, Some(&on.comment.body));
        let voice = if trust.is_granted() { Voice::Person } else { Voice::Outsider };
        let at = version.decides_at(written);

        let utterance = Utterance { comment: self, reading: &reading, version, trust, at };
        let Effect { feedback_id, answer, outcome } =
            utterance.apply(tx, &state.history, is_current).await?;
        version.feedback_id = feedback_id;

        // A command speaks through its decision, and as a reply shows only that someone answered.
        if let Some(finding) = reading.finding().filter(|_| on.kind == CommentKind::Inline) {
            let kind = match reading.command {
                Some(_) => Observed::Reply,
                None => Observed::of_reply(&on.comment.body),
            };
            state.replies_to = Some(finding.id.clone());
            self.signal(tx, &finding.id, kind, voice, at).await?;
        }
        let is_recent = !on.backfilled && !version.is_stale(self.heard_at);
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
        let on = self.on;
        let topic = Topic::Reply(on.comment.id.to_string());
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
