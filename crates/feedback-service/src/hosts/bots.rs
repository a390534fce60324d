//! Other review bots' inline comments, taken as findings.

use feedback_core::comments::{BotLabels, recognise_repeat};
use feedback_core::finding::Occurrence;
use feedback_core::outcome::{Observed, Signal};
use feedback_core::{Group, Prose, Scope, Sha, text};
use feedback_store::{FindingRecord, Message, MessageState, Presented, Reader, RepoId, Tx};

use super::commented::Commented;
use super::note_activity;
use crate::findings::free_references;
use crate::outcomes::describe;
use crate::runtime::Task;
use crate::{Result, now};

const MESSAGE_CHARS: usize = 4000;
const ONE_REVIEW: std::time::Duration = std::time::Duration::from_mins(1);

pub(super) async fn record_finding(
    tx: &mut Tx,
    commented: &Commented<'_>,
    tool: String,
) -> Result<String> {
    let Commented { config, repo, on, received_at, .. } = *commented;
    let (comment, key) = (&on.comment, commented.key());
    let at = comment.created_at.unwrap_or(received_at);
    let (labels, text) =
        (BotLabels::read(&tool, &comment.body), text::head(&comment.body, MESSAGE_CHARS));
    let mut occurrence = Occurrence {
        path: comment.path.clone(),
        line: comment.line,
        snippet: comment.code.as_deref().map(Prose::lossy),
        ..Occurrence::of_comment(&repo.id.to_string(), &key, labels, Prose::lossy(text), at)
    };
    occurrence.snippet.take_if(|_| occurrence.is_secret);
    let known = tx.message(&key).await?.map(|message| message.state).unwrap_or_default();
    if known.presents.is_some() || tx.finding(&occurrence.id).await?.is_some() {
        return Ok("the bot's finding was already recorded".to_owned());
    }
    let raised_on = comment.commit.clone().or(on.head.clone());
    let group = Group { tool: tx.ensure_tool(&tool).await?, category: None };
    let mut earlier = bot_findings(tx, repo.id, on.pr_number).await?;
    // The comments of one review are about different things.
    earlier.retain(|(message, finding)| {
        let state = &message.state;
        finding.tool == group.tool
            && state.raised_at.is_none_or(|then| then <= at)
            && (state.raised_on != raised_on
                || state.raised_at.is_some_and(|then| then + ONE_REVIEW < at))
    });
    let compared = earlier
        .iter()
        .map(|(message, finding)| (&finding.occurrence, message.state.raised_on == raised_on));
    let repeated = recognise_repeat(&mut occurrence, &Vec::from_iter(compared));
    let (id, scope) = (occurrence.id.clone(), Scope::PullRequest(on.pr_number));
    let finding = match repeated.map(|at| earlier.swap_remove(at).1) {
        Some(old) => {
            let newer = FindingRecord::new(old.seq, repo, &group, &scope, occurrence, at);
            old.updated_by(newer)
        }
        None => {
            free_references(tx, repo.id, vec![&mut occurrence]).await?;
            // A run that is being worked out may have chosen the same ref.
            tx.update_repo_state(repo.id, |state| state.submissions += 1).await?;
            FindingRecord::new(tx.new_id(), repo, &group, &scope, occurrence, at)
        }
    };
    tx.save_findings(vec![&finding], now()).await?;

    // A slow bot comments after the next push, or after the merge.
    let pull = tx.pull(repo.id, on.pr_number).await?.state;
    let closed = pull.closed_at.map(|at| {
        (id.clone(), Signal::of_closing(on.pr_number, Observed::Closed, at, pull.head.clone()))
    });
    let stored = tx.outcomes_of(vec![&id]).await?;
    tx.observe(&stored, vec![describe(&finding)], Vec::from_iter(closed)).await?;
    if pull.head.is_some() && pull.head != raised_on && config.connections.reach(&repo.name) {
        Task::Follow { repo: repo.id, pr_number: on.pr_number }.enqueue(tx).await?;
    }
    let state = MessageState {
        presents: Some(Presented::Finding(id)),
        raised_on,
        raised_at: Some(at),
        ..known
    };
    tx.save_messages(vec![Message {
        key,
        repo: repo.id,
        pr_number: Some(on.pr_number),
        updated_at: received_at,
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
    let found = bot_findings(reader, repo, pr_number).await?.into_iter();
    Ok(found
        .filter_map(|(message, finding)| Some((message.state.raised_on?, finding.occurrence)))
        .collect())
}

/// Each with its latest comment.
async fn bot_findings(
    reader: &Reader,
    repo: RepoId,
    pr_number: u32,
) -> Result<Vec<(Message, FindingRecord)>> {
    let messages = reader.messages_on(repo, pr_number).await?.into_values();
    let mut messages = Vec::from_iter(messages.filter(|message| message.state.raised_on.is_some()));
    messages.sort_by(|one, other| {
        (other.state.raised_at, &other.key).cmp(&(one.state.raised_at, &one.key))
    });
    let mut findings =
        reader.findings_with_ids(messages.iter().filter_map(Message::finding).collect()).await?;
    Ok(messages
        .into_iter()
        .filter_map(|message| findings.remove(message.finding()?).map(|finding| (message, finding)))
        .collect())
}
