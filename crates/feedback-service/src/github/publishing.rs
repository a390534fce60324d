//! Publishing runs on their pull requests: by a job here, or by a CI job with its own token.

use std::collections::HashSet;

use feedback_core::RunStatus;
use feedback_core::report::Publication;
use feedback_github::CommentKind;
use feedback_store::{Message, MessageState, Org, Presented, Reader, Repo, RepoId, RunRecord, Tx};
use feedback_wire::{ErrorCode, PostedComments, RunPublication};

use super::scene::{first_of_each_group, runs_on};
use crate::config::Config;
use crate::jobs::Task;
use crate::runs::find;
use crate::{Analyzer, Caller, Error, Result, Service, Viewer, now};

/// Has the reports and statuses of these pull requests brought up to date, where we can.
pub(crate) async fn republish(
    tx: &Tx,
    config: &Config,
    pulls: HashSet<(&Repo, u32)>,
) -> Result<()> {
    let reachable =
        pulls.into_iter().filter(|(repo, _)| config.credential_for(&repo.name).is_some());
    Ok(tx
        .enqueue(
            reachable
                .map(|(repo, pr_number)| Task::Publish { repo: repo.id, pr_number }.job())
                .collect(),
        )
        .await?)
}

impl Service {
    pub async fn run_publication(&self, viewer: &Viewer, id: &str) -> Result<RunPublication> {
        let (reader, config) = self.read(&viewer.org).await?;
        let run = find(&reader, viewer, id).await?;
        let published_by_server = config.credential_for(&run.repo.name).is_some();
        Ok(RunPublication {
            publication: self.publication(&reader, &config, Some(viewer), &run).await?,
            published_by_server,
        })
    }

    pub async fn note_posted_comments(
        &self,
        analyzer: &Analyzer,
        id: &str,
        posted: PostedComments,
    ) -> Result<()> {
        let tx = self.store.write(analyzer.org.id).await?;
        let run = find(&tx, analyzer, id).await?;
        let raised: HashSet<_> = tx
            .occurrences(run.id, |state| state.introduced)
            .await?
            .into_iter()
            .map(|occurrence| occurrence.id)
            .collect();
        if let Some(foreign) = posted.inline_ids.keys().find(|id| !raised.contains(id)) {
            return Err(Error::invalid(
                "inline_ids",
                format!("{foreign} is not a finding of this run"),
            ));
        }
        link(&tx, &run, posted).await?;
        Ok(tx.commit().await?)
    }

    /// Publishes each group's last run on the present head. So a late run on an old one never is.
    pub(crate) async fn publish(&self, org: &Org, repo: RepoId, pr_number: u32) -> Result<()> {
        let (reader, config) = self.read(org).await?;
        let repo = reader.repo(repo).await?;
        let Some(api) = self.api(&config, &repo.name) else { return Ok(()) };
        let mut runs = runs_on(&reader, &repo, pr_number, None).await?;
        if runs.is_empty() {
            return Ok(());
        }
        let pull = api.pull_request(pr_number).await?;
        runs.retain(|run| {
            run.status != RunStatus::Started && pull.head_sha() == Some(&run.details.head_sha)
        });

        let mut refusals = Vec::new();
        for run in first_of_each_group(runs) {
            let Some(publication) = self.publication(&reader, &config, None, &run).await? else {
                continue;
            };
            let published = api.publish(pr_number, &publication).await?;
            let tx = self.store.write(org.id).await?;
            link(
                &tx,
                &run,
                PostedComments {
                    report_id: published.report_id,
                    inline_ids: published.inline_ids.into_iter().collect(),
                },
            )
            .await?;
            tx.commit().await?;
            refusals.extend(published.refusals);
        }
        // Kept as a failing job, so that an admin sees it and it heals when the permission is given.
        if refusals.is_empty() {
            Ok(())
        } else {
            Err(Error::new(ErrorCode::GithubFailed, refusals.join("; ")))
        }
    }

    async fn publication(
        &self,
        reader: &Reader,
        config: &Config,
        caller: Option<&Caller>,
        run: &RunRecord,
    ) -> Result<Option<Publication>> {
        let Some(pr_number) =
            run.details.pr_number.filter(|_| !run.control && run.status != RunStatus::Started)
        else {
            return Ok(None);
        };
        let mut publication = self.publication_of(reader, config, caller, run).await?;
        // Once posted, a finding's comment is never posted again, even if someone deletes it.
        let messages = reader.messages_on(run.repo.id, pr_number).await?;
        let inline = messages
            .values()
            .filter(|message| message.key.starts_with(CommentKind::Inline.key_prefix()));
        let posted: HashSet<_> = inline.filter_map(Message::finding).collect();
        publication.inline.retain(|inline| !posted.contains(&inline.finding_id));
        Ok(Some(publication))
    }
}

async fn link(tx: &Tx, run: &RunRecord, posted: PostedComments) -> Result<()> {
    let report =
        posted.report_id.map(|id| (CommentKind::Conversation.key(id), Presented::Run(run.id)));
    let inline = posted
        .inline_ids
        .into_iter()
        .map(|(finding, id)| (CommentKind::Inline.key(id), Presented::Finding(finding)));
    present(tx, run.repo.id, run.details.pr_number, report.into_iter().chain(inline).collect())
        .await
}

/// Notes what each message stands for. One that belongs to another repository is left alone.
pub(crate) async fn present(
    tx: &Tx,
    repo: RepoId,
    pr_number: Option<u32>,
    presented: std::collections::HashMap<String, Presented>,
) -> Result<()> {
    let mut known = tx.messages(presented.keys().cloned().collect()).await?;
    let message = |(key, presents): (String, Presented)| {
        let state = known.remove(&key).map_or(Some(MessageState::default()), |known| {
            (known.repo == repo).then_some(known.state)
        })?;
        Some(Message {
            key,
            repo,
            pr_number,
            updated_at: now(),
            state: MessageState { presents: Some(presents), ..state },
        })
    };
    Ok(tx.save_messages(presented.into_iter().filter_map(message).collect()).await?)
}
