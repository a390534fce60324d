//! Reactions, which GitHub sends no webhook for. A removal shows only as an absence.

use std::collections::HashMap;

use feedback_core::Sha;
use feedback_core::outcome::{Observed, Signal, Topic, Voice};
use feedback_github::{Comment, CommentKind, Reaction, RepoApi, User};
use feedback_store::{Message, Reader};

use crate::outcomes::observe_presented;
use crate::{Result, Service, now};

fn thumb(reaction: &Reaction) -> Option<(Observed, &User)> {
    let user = reaction.user.as_ref().filter(|user| !user.is_bot())?;
    match reaction.content.as_str() {
        "+1" => Some((Observed::ThumbsUp, user)),
        "-1" => Some((Observed::ThumbsDown, user)),
        _ => None,
    }
}

impl Service {
    /// Reads the thumbs on those of `comments` that present a finding or a run.
    pub(super) async fn poll_reactions(
        &self,
        reader: &Reader,
        api: RepoApi<'_>,
        comments: &[(CommentKind, Comment)],
        head: Option<&Sha>,
    ) -> Result<()> {
        let known = reader
            .messages(comments.iter().map(|(kind, comment)| kind.key(comment.id)).collect())
            .await?;
        let mut has_write = HashMap::new();
        for (kind, comment) in comments {
            let Some(message) =
                known.get(&kind.key(comment.id)).filter(|message| message.state.presents.is_some())
            else {
                continue;
            };
            // Equal counts can hide a swap, so any comment that has thumbs is read.
            let has_thumbs = comment.reactions.is_none_or(|counts| counts.up + counts.down > 0);
            let mut reactions =
                if has_thumbs { api.reactions(*kind, comment.id).await? } else { Vec::new() };
            reactions.retain(|reaction| thumb(reaction).is_some());
            let fresh: Vec<&Reaction> = reactions
                .iter()
                .filter(|reaction| !message.state.reactions.contains_key(&reaction.id))
                .collect();
            if fresh.is_empty() && reactions.len() == message.state.reactions.len() {
                continue;
            }
            for (_, user) in fresh.into_iter().filter_map(thumb) {
                if !has_write.contains_key(&user.login) {
                    has_write.insert(user.login.clone(), api.has_write(&user.login).await?);
                }
            }
            self.record_reactions(reader, message, &reactions, &has_write, head).await?;
        }
        Ok(())
    }

    async fn record_reactions(
        &self,
        reader: &Reader,
        message: &Message,
        reactions: &[Reaction],
        has_write: &HashMap<String, bool>,
        head: Option<&Sha>,
    ) -> Result<()> {
        let mut tx = self.store.write(reader.org().id).await?;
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
            if let (None, Some((kind, user))) = (&first_seen_on, thumb(reaction)) {
                let voice = if has_write.get(&user.login) == Some(&true) {
                    Voice::Person
                } else {
                    Voice::Outsider
                };
                // Never after now, or its removal would not come later.
                let signal = Signal {
                    actor: Some(user.login.clone()),
                    ..signal(reaction.id, kind, voice, reaction.created_at.min(now()))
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
                signal(id, Observed::Cancelled, Voice::Fact, now()),
            )
            .await?;
        }
        tx.save_messages(vec![message]).await?;
        Ok(tx.commit().await?)
    }
}
