//! Reactions, which no host sends a webhook for. A removal shows only as an absence.

use std::collections::HashMap;

use feedback_core::Sha;
use feedback_core::host::{Comment, CommentKind, PullRequest, Reaction};
use feedback_core::outcome::{Observed, Signal, SignalAuthor, Topic};
use feedback_store::{Message, Reader};

use super::Remote;
use crate::outcomes::observe_presented;
use crate::{Hosts, Result, now};

impl Hosts {
    /// Reads the thumbs on those of `comments` that present a finding or a run.
    pub(super) async fn poll_reactions(
        &self,
        reader: &Reader,
        Remote { connection, api, .. }: &Remote<'_>,
        comments: &[(CommentKind, Comment)],
        pull: &PullRequest,
    ) -> Result<()> {
        let known = reader
            .messages(
                comments
                    .iter()
                    .map(|(kind, comment)| kind.key(&connection.host, comment.id))
                    .collect(),
            )
            .await?;
        let mut has_write = HashMap::new();
        for (kind, comment) in comments {
            let Some(message) = known
                .get(&kind.key(&connection.host, comment.id))
                .filter(|message| message.state.presents.is_some())
            else {
                continue;
            };
            // Equal counts can hide a swap, so any comment that has thumbs is read.
            let mut reactions = if comment.has_no_thumbs {
                Vec::new()
            } else {
                api.reactions(*kind, pull.number, comment.id).await?
            };
            reactions.retain(|reaction| !reaction.user.is_bot);
            let fresh: Vec<&Reaction> = reactions
                .iter()
                .filter(|reaction| !message.state.reactions.contains_key(&reaction.id))
                .collect();
            if fresh.is_empty() && reactions.len() == message.state.reactions.len() {
                continue;
            }
            for Reaction { user, .. } in fresh {
                if !has_write.contains_key(&user.login) {
                    has_write.insert(user.login.clone(), api.has_write(&user.login).await?);
                }
            }
            let (host, head) = (&connection.host, pull.head.as_ref());
            self.record_reactions(reader, host, message, &reactions, &has_write, head).await?;
        }
        Ok(())
    }

    async fn record_reactions(
        &self,
        reader: &Reader,
        host: &str,
        message: &Message,
        reactions: &[Reaction],
        has_write: &HashMap<String, bool>,
        head: Option<&Sha>,
    ) -> Result<()> {
        let (mut tx, config) = self.resources.write(reader.org().id).await?;
        let Some(mut message) = tx.message(&message.key).await? else { return Ok(()) };
        let Some(presents) = message.state.presents.clone() else { return Ok(()) };
        let signal = |id: i64, kind, voice, at| Signal {
            pr_number: message.pr_number,
            observed_sha: head.cloned(),
            ..Signal::new(kind, Topic::Reaction(id.to_string()), voice, at)
        };

        let mut gone = std::mem::take(&mut message.state.reactions);
        for reaction in reactions {
            let first_seen_on = gone.remove(&reaction.id);
            if first_seen_on.is_none() {
                let user = &reaction.user;
                let voice = if has_write.get(&user.login) == Some(&true)
                    && !config.is_removed(host, Some(user))
                {
                    SignalAuthor::Person
                } else {
                    SignalAuthor::Outsider
                };
                // Never after now, or its removal would not come later.
                let signal = Signal {
                    actor: Some(user.login.clone()),
                    ..signal(reaction.id, reaction.kind, voice, reaction.at.min(now()))
                };
                observe_presented(&mut tx, &presents, signal).await?;
            }
            message
                .state
                .reactions
                .insert(reaction.id, first_seen_on.unwrap_or_else(|| presents.clone()));
        }
        for (id, presented) in gone {
            observe_presented(
                &mut tx,
                &presented,
                signal(id, Observed::Cancelled, SignalAuthor::Fact, now()),
            )
            .await?;
        }
        tx.save_messages(vec![message]).await?;
        Ok(tx.commit().await?)
    }
}
