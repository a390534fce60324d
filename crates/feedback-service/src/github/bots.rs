//! Other review bots' inline comments, taken as findings.

use feedback_core::comments::{BotLabels, marker};
use feedback_core::finding::Occurrence;
use feedback_core::outcome::{Observed, Signal};
use feedback_core::{GithubSettings, Group, Prose, Scope, Sha, Time, text};
use feedback_github::CommentKind;
use feedback_github::webhook::{Change, CommentEvent};
use feedback_store::{FindingRecord, Message, MessageState, Presented, Reader, Repo, RepoId, Tx};

use super::note_activity;
use crate::config::Config;
use crate::findings::free_references;
use crate::jobs::Task;
use crate::outcomes::describe;
use crate::{Result, now};

const MESSAGE_CHARS: usize = 4000;

/// The watched tool whose finding this comment is, if it is one.
pub(super) fn raised_by(on: &CommentEvent, settings: &GithubSettings) -> Option<String> {
    let opens_thread = on.kind == CommentKind::Inline && on.comment.in_reply_to_id.is_none();
    let is_new = matches!(on.change, Change::Created | Change::Listed);
    settings
        .watched_tool(on.comment.login())
        .filter(|_| opens_thread && is_new && !marker::is_ours(&on.comment.body))
}

pub(super) async fn record_finding(
    tx: &mut Tx,
    config: &Config,
    repo: &Repo,
    on: &CommentEvent,
    tool: String,
    heard_at: Time,
) -> Result<String> {
    let comment = &on.comment;
    let key = on.kind.key(on.comment.id);
    let line = comment.original_line.filter(|_| comment.side.as_deref() != Some("LEFT"));
    let path = comment.path.as_ref().and_then(|path| path.parse().ok());
    let at = comment.created_at.unwrap_or(heard_at);
    let (labels, text) =
        (BotLabels::read(&tool, &comment.body), text::head(&comment.body, MESSAGE_CHARS));
    let mut occurrence = Occurrence {
        path,
        line,
        ..Occurrence::of_comment(&repo.id.to_string(), &key, labels, Prose::lossy(text), at)
    };
    let id = occurrence.id.clone();
    if tx.finding(&id).await?.is_some() {
        return Ok("the bot's finding was already recorded".to_owned());
    }
    free_references(tx, repo.id, vec![&mut occurrence]).await?;
    // A run that is being worked out may have chosen the same ref.
    tx.update_repo_state(repo.id, |state| state.submissions += 1).await?;
    let group = Group { tool: tx.ensure_tool(&tool).await?, category: None };
    let finding = FindingRecord::new(
        tx.new_id(),
        repo,
        &group,
        &Scope::PullRequest(on.pr_number),
        occurrence,
        at,
    );
    tx.save_findings(vec![&finding], now()).await?;

    // A slow bot comments after the next push, or after the merge.
    let pull = tx.pull(repo.id, on.pr_number).await?.state;
    let raised_on = comment.original_commit_id.clone().or(on.head.clone());
    let closed = pull.closed_at.map(|at| {
        (id.clone(), Signal::of_closing(on.pr_number, Observed::Closed, at, pull.head.clone()))
    });
    let stored = tx.outcomes_of(vec![&id]).await?;
    tx.observe(&stored, vec![describe(&finding)], Vec::from_iter(closed)).await?;
    if pull.head.is_some() && pull.head != raised_on && config.credential_for(&repo.name).is_some()
    {
        Task::Follow { repo: repo.id, pr_number: on.pr_number }.enqueue(tx).await?;
    }
    let known = tx.message(&key).await?.map(|message| message.state).unwrap_or_default();
    let state = MessageState { presents: Some(Presented::Finding(id)), raised_on, ..known };
    tx.save_messages(vec![Message {
        key,
        repo: repo.id,
        pr_number: Some(on.pr_number),
        updated_at: heard_at,
        state,
    }])
    .await?;
    note_activity(tx, repo.id, on.pr_number, at).await?;
    Ok(format!("recorded as {}, a finding of {}", finding.occurrence.reference, finding.tool))
}

/// Watched bots' findings on a pull request, each with the commit that it was written on.
pub(super) async fn findings_on(
    reader: &Reader,
    repo: RepoId,
    pr_number: u32,
) -> Result<Vec<(Sha, Occurrence)>> {
    let messages = reader.messages_on(repo, pr_number).await?;
    let raised = || {
        messages
            .values()
            .filter_map(|message| message.state.raised_on.as_ref().zip(message.finding()))
    };
    let mut findings = reader.findings_with_ids(raised().map(|(_, id)| id).collect()).await?;
    Ok(raised()
        .filter_map(|(commit, id)| Some((commit.clone(), findings.remove(id)?.occurrence)))
        .collect())
}
