//! Signals through the API, and reading them back.

use std::collections::HashMap;

use chrono::SubsecRound;
use feedback_core::finding::Changes;
use feedback_core::outcome::{Observed, Signal, SignalAuthor, Topic};
use feedback_core::{Digest, Role};
use feedback_wire::{FindingOutcome, List, NewSignal, RunReactions, SignalKind};

use super::{describe, observe, on_pull, view};
use crate::{Analyzer, Error, Findings, Result, Viewer, findings, now, runs};

impl Findings {
    /// Returns the finding's outcome after the signal. Its status stays as it is.
    pub async fn record_signal(
        &self,
        analyzer: &Analyzer,
        id: &str,
        request: NewSignal,
    ) -> Result<FindingOutcome> {
        let mut tx = self.resources.store.write(analyzer.org.id).await?;
        let finding = findings::find(&tx, analyzer, id).await?;
        analyzer.must_speak_for(&finding.scope)?;
        // A time still to come would outrank everything that people say until then.
        let at = request.occurred_at.map_or_else(now, |at| at.trunc_subsecs(6).min(now()));
        let actor = request.actor.map_or_else(|| analyzer.actor.name.clone(), String::from);
        let reaction = Topic::Reaction(format!("by {actor}"));
        let closing = Topic::PullRequest(finding.scope.pr_number().unwrap_or_default());
        let (kind, topic) = match request.kind {
            SignalKind::Fixed => (Some(Observed::Fixed), Topic::Decision),
            SignalKind::Dismissed => (Some(Observed::Dismissed), Topic::Decision),
            SignalKind::Confirmed => (Some(Observed::Confirmed), Topic::Decision),
            SignalKind::Reopened => (Some(Observed::Cancelled), Topic::Decision),
            SignalKind::ThreadResolved => (Some(Observed::ThreadResolved), Topic::Thread(None)),
            SignalKind::ThreadUnresolved => (Some(Observed::Cancelled), Topic::Thread(None)),
            SignalKind::ThumbsUp => (Some(Observed::ThumbsUp), reaction),
            SignalKind::ThumbsDown => (Some(Observed::ThumbsDown), reaction),
            SignalKind::ReactionRemoved => (Some(Observed::Cancelled), reaction),
            SignalKind::Merged => (Some(Observed::Merged), closing),
            SignalKind::Closed => (Some(Observed::Closed), closing),
            SignalKind::Reply => {
                let text =
                    request.text.ok_or_else(|| Error::invalid("text", "a reply needs its text"))?;
                (
                    Some(Observed::of_reply(&text)),
                    Topic::Reply(Digest::of("reply 1", [actor.as_str(), &text]).to_string()),
                )
            }
            SignalKind::Commit => {
                let changes = request
                    .changes
                    .ok_or_else(|| Error::invalid("changes", "a commit needs its changes"))?;
                let sha = request
                    .observed_sha
                    .as_ref()
                    .ok_or_else(|| Error::invalid("observed_sha", "a commit needs its hash"))?;
                (
                    Observed::of_changes(&finding.occurrence, &Changes::whole(changes)),
                    Topic::Commit(sha),
                )
            }
        };
        if let Some(kind) = kind {
            let voice = if analyzer.role >= Role::Member {
                SignalAuthor::Person
            } else {
                SignalAuthor::Agent
            };
            let reason_code = request.reason_code.filter(|_| kind == Observed::Dismissed);
            let signal = Signal {
                actor: Some(actor),
                reason_code,
                observed_sha: request.observed_sha.clone(),
                ..Signal::new(kind, topic, voice, at)
            };
            let signal = on_pull(&tx, finding.repo.id, finding.scope.pr_number(), signal).await?;
            observe(&mut tx, vec![(finding.id().clone(), signal)]).await?;
        }
        let outcome = tx.outcomes_of(vec![finding.id()]).await?.into_values().next();
        tx.commit().await?;
        Ok(view(outcome.unwrap_or_else(|| describe(&finding))))
    }

    /// Oldest first, with those that decide nothing.
    pub async fn signals(&self, viewer: &Viewer, id: &str) -> Result<List<Signal>> {
        let reader = self.resources.store.read(&viewer.org);
        let finding = findings::find(&reader, viewer, id).await?;
        Ok(List {
            items: reader.signals_on(vec![finding.id()]).await?.into_values().flatten().collect(),
            next_cursor: None,
        })
    }

    pub async fn run_reactions(&self, viewer: &Viewer, id: &str) -> Result<RunReactions> {
        let reader = self.resources.store.read(&viewer.org);
        let subject = runs::find(&reader, viewer, id).await?.id.to_string();
        let signals = reader.signals_on(vec![&subject]).await?.into_values().flatten();
        let latest: HashMap<String, Signal> =
            signals.map(|signal| (signal.topic.clone(), signal)).collect();
        let count = |kind| {
            latest
                .values()
                .filter(|signal| signal.kind == kind && signal.voice != SignalAuthor::Outsider)
                .count() as u64
        };
        Ok(RunReactions { up: count(Observed::ThumbsUp), down: count(Observed::ThumbsDown) })
    }
}
