//! A comment is written, edited or deleted.

use feedback_core::comments::{Answer, Command, Reading, Version};
use feedback_core::host::{Change, CommentKind, User, precise_time};
use feedback_core::outcome::{Observed, Signal, SignalAuthor, Topic};
use feedback_core::text::Visible;
use feedback_core::{Digest, FindingId, Time, Trust, Writer};
use feedback_store::{FeedbackId, Message, MessageState, Tx};

use super::candidates::LoadedCandidates;
use super::commented::Commented;
use super::statement::{Effect, Statement};
use super::{AnswerTask, bots, note_activity, republish};
use crate::Result;
use crate::outcomes::{observe, on_pull};
use crate::runtime::Task;
use crate::verdicts::take_back;

/// How far a host's clock may be behind ours.
const CLOCK_SKEW: chrono::Duration = chrono::Duration::minutes(1);

impl Commented<'_> {
    pub async fn apply(
        &self,
        tx: &mut Tx,
        has_write: impl Fn(Option<&User>) -> Option<bool>,
    ) -> Result<String> {
        let on = self.on;
        let key = self.key();
        if let Some(tool) = on.raised_by(&self.config.settings.hosts) {
            return bots::record_finding(tx, self, tool).await;
        } else if let Some(why) = on.why_ignored(&self.config.settings.hosts) {
            // The list of bots has changed since it was delivered.
            return Ok(why.to_owned());
        }
        let mut state =
            tx.message(&key).await?.map_or_else(MessageState::default, |message| message.state);
        let mut version = on.version(self.received_at);
        let outcome = if let Change::Deleted { by } = &on.change {
            let last_text = (!on.comment.body.is_empty()).then_some(version.text);
            state.history.delete(
                last_text,
                User::name_of(by.as_ref()).to_owned(),
                self.received_at,
            );
            "the comment's records were retracted".to_owned()
        } else if on.is_known_to(&state.history, self.received_at) {
            return Ok("this text of the comment was already recorded".to_owned());
        } else {
            // A listing that differs from all that we know shows an edit, made at some time since.
            if let Some(known) = state.history.current().filter(|_| version.is_polled) {
                version.at =
                    on.comment.updated_at.filter(|at| *at > known.at).unwrap_or(self.received_at);
                version.is_edit = true;
            }
            let is_current = !state.history.is_deleted()
                && state.history.current().is_none_or(|known| *known < version);
            let outcome =
                self.record(tx, &mut state, &mut version, on.writer(has_write), is_current).await?;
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
            self.signal(tx, finding, Observed::Cancelled, SignalAuthor::Fact, crate::now()).await?;
        }
        tx.save_messages(vec![Message {
            key,
            repo: self.repo.id,
            pr_number: Some(on.pr_number),
            updated_at: self.received_at,
            state,
        }])
        .await?;
        note_activity(
            tx,
            self.repo.id,
            on.pr_number,
            on.comment.created_at.unwrap_or(self.received_at),
        )
        .await?;
        Ok(outcome)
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
        let handle = &self.config.settings.hosts.handle;
        let command = Command::first(&Visible::of(&on.comment.body), handle);
        let written =
            precise_time(on.comment.created_at.unwrap_or(self.received_at), self.received_at);
        let times = [written, self.received_at.min(written + CLOCK_SKEW)];
        let loaded =
            LoadedCandidates::load(tx, self, command.as_ref(), state.replies_to.as_ref(), &times)
                .await?;
        let reading = Reading::of(command.as_ref(), loaded.candidates());
        let trust = Trust::decide(writer, Some(&on.comment.body));
        let voice = if trust.is_granted() { SignalAuthor::Person } else { SignalAuthor::Outsider };
        let at = version.decides_at(written);

        let statement = Statement { comment: self, reading: &reading, version, trust, at };
        let Effect { feedback_id, answer, outcome } =
            statement.apply(tx, &state.history, is_current).await?;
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
        let is_recent = !on.backfilled && !version.is_stale(self.received_at);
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
        voice: SignalAuthor,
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
        if self.config.connections.reach(&self.repo.name) {
            let key = Digest::of("answer 1", [self.key(), version.text.to_string()]);
            let root = (on.kind == CommentKind::Inline)
                .then(|| on.comment.root_id.unwrap_or(on.comment.id));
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
