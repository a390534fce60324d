//! Bringing one pull request up to date with its host.

use std::collections::HashMap;
use std::time::Duration;

use feedback_core::host::{
    Change, CommentEvent, CommentKind, Editor, Event, EventKind, KnownEdit, PullRequest,
    Repository, Thread,
};
use feedback_store::{Bookmark, Message, Org, PullRecord, Reader, RepoId};

use super::Remote;
use super::listing::list;
use crate::config::Config;
use crate::{Error, Hosts, Result, now};

/// For this long after a change, a delivery may be on its way, and another change may have the same time.
pub(super) const SETTLING_TIME: Duration = Duration::from_secs(15);

/// Why a pull request is read, which decides how much of it is.
pub(crate) enum Reach<'a> {
    /// As many comments as are left of this budget.
    Poll(&'a mut usize),
    /// A delivery said that some comment changed.
    Activity(Option<&'a KnownEdit>),
    Backfill,
}

pub(crate) struct Read {
    /// Where to go on, if the budget ran out.
    pub resume: Option<Bookmark>,
    /// Why some part was left for another time. The rest was applied.
    pub left_out: Option<Error>,
}

impl Hosts {
    pub(crate) async fn read_activity(
        &self,
        org: &Org,
        repo: RepoId,
        pr_number: u32,
        edit: Option<&KnownEdit>,
    ) -> Result<()> {
        let (reader, config) = self.resources.read(org).await?;
        let Some(remote) = self.resources.remote(&config, &reader.repo(repo).await?.name)? else {
            return Ok(());
        };
        let (pull, state) =
            (reader.pull(repo, pr_number).await?, remote.api.pull_request(pr_number).await?);
        let read =
            self.read_pull(&reader, &config, &remote, &pull, &state, Reach::Activity(edit)).await?;
        read.left_out.map_or(Ok(()), Err)
    }

    pub(crate) async fn read_pull(
        &self,
        reader: &Reader,
        config: &Config,
        remote: &Remote<'_>,
        pull: &PullRecord,
        state: &PullRequest,
        mut reach: Reach<'_>,
    ) -> Result<Read> {
        // Read first, so that a comment which arrives meanwhile is not taken for a deleted one.
        let known = reader.messages_on(pull.repo, pull.number).await?;
        let mut listed = match &mut reach {
            Reach::Poll(budget) => {
                list(&*remote.api, pull.number, pull.state.resume, budget).await?
            }
            _ => list(&*remote.api, pull.number, None, &mut { usize::MAX }).await?,
        };
        listed.look_again(&*remote.api, pull.number, &known).await?;
        let edit = if let Reach::Activity(edit) = reach { edit } else { None };
        let mut kinds = vec![EventKind::PullRequest(state.clone())];
        for on in
            listed.changes(&remote.connection.host, pull.number, &known, edit, &config.settings)
        {
            let on = CommentEvent {
                head: state.head.clone(),
                backfilled: matches!(reach, Reach::Backfill),
                ..on
            };
            let on = with_editor(remote, config, &known, on).await?;
            kinds.extend(on.map(|on| EventKind::Comment(Box::new(on))));
        }
        let mut left_out = self.apply_read(reader.org(), config, remote, kinds).await?;
        if !matches!(reach, Reach::Activity(_)) {
            let reactions = self.poll_reactions(reader, remote, &listed.comments, state).await;
            let threads = self.poll_threads(reader, config, remote, pull.repo, state).await;
            left_out = left_out.or(reactions.err()).or(threads.unwrap_or_else(Some));
        }
        Ok(Read { resume: listed.resume, left_out })
    }

    async fn poll_threads(
        &self,
        reader: &Reader,
        config: &Config,
        remote: &Remote<'_>,
        repo: RepoId,
        pull: &PullRequest,
    ) -> Result<Option<Error>> {
        let messages = reader.messages_on(repo, pull.number).await?.into_values();
        let resolved = HashMap::<_, _>::from_iter(messages.filter_map(|message| {
            message.finding()?;
            Some((CommentKind::Inline.id_in(&message.key)?, message.state.thread_resolved))
        }));
        if resolved.is_empty() {
            return Ok(None);
        }
        let mut threads = remote.api.threads(pull.number).await?;
        threads.retain(|thread| resolved.get(&thread.root_id) == Some(&!thread.is_resolved));
        let event = |Thread { root_id, is_resolved, resolved_by }| EventKind::Thread {
            pull: pull.clone(),
            root_id,
            resolved: is_resolved,
            sender: resolved_by,
            is_by_member: false,
            at: None,
        };
        self.apply_read(reader.org(), config, remote, threads.into_iter().map(event).collect())
            .await
    }

    /// An event is left out if it is in doubt whether its people may write, and that doubt is returned.
    async fn apply_read(
        &self,
        org: &Org,
        config: &Config,
        remote: &Remote<'_>,
        kinds: Vec<EventKind>,
    ) -> Result<Option<Error>> {
        if kinds.is_empty() {
            return Ok(None);
        }
        let repository = Repository { id: None, name: remote.name.clone() };
        let events = Vec::from_iter(
            kinds.into_iter().map(|kind| Event { repository: repository.clone(), kind }),
        );
        let access = self.look_up(config, events.iter().collect()).await;
        let (mut tx, config) = self.resources.write(org.id).await?;
        for event in events.iter().filter(|event| access.failure_for(event).is_none()) {
            Box::pin(self.apply_event(
                &mut tx,
                &config,
                &remote.connection.host,
                event,
                &access,
                now(),
            ))
            .await?;
        }
        tx.commit().await?;
        Ok(events.iter().find_map(|event| access.failure_for(event)).cloned())
    }
}

/// Finds out who edited a listed comment. `None` if a delivery that tells may still come.
async fn with_editor(
    remote: &Remote<'_>,
    config: &Config,
    known: &HashMap<String, Message>,
    on: CommentEvent,
) -> Result<Option<CommentEvent>> {
    let comment = &on.comment;
    if on.change != Change::Listed(Editor::Nobody) || on.raised_by(&config.settings.hosts).is_some()
    {
        return Ok(Some(on));
    }
    let message = known.get(&on.kind.key(&remote.connection.host, comment.id));
    let had_other_text = message.is_some_and(|message| message.state.history.current().is_some());
    let is_untouched = comment.updated_at.is_some() && comment.updated_at <= comment.created_at;
    if is_untouched && !had_other_text {
        return Ok(Some(on));
    }
    let editor = match remote.api.editor(on.kind, comment).await? {
        Editor::Nobody if had_other_text => Editor::Unknown,
        editor => editor,
    };
    let is_recent = comment.updated_at.is_some_and(|at| at + SETTLING_TIME > now());
    let is_awaited =
        editor == Editor::Unknown && is_recent && remote.connection.webhook_secret.is_some();
    Ok((!is_awaited).then_some(CommentEvent { change: Change::Listed(editor), ..on }))
}
