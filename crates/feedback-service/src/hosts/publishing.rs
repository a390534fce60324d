//! Publishing runs on their pull requests: by a job here, or by a CI job with its own token.

use std::collections::HashSet;

use feedback_core::RunStatus;
use feedback_core::host::CommentKind;
use feedback_core::report::Publication;
use feedback_host::Published;
use feedback_store::{Message, MessageState, Org, Presented, Reader, Repo, RepoId, RunRecord, Tx};
use feedback_wire::{ErrorCode, PostedComments, RunPublication};

use super::Remote;
use super::candidates::{first_of_each_group, runs_on};
use super::connecting::Activity;
use super::recheck::digest_of;
use crate::config::Config;
use crate::runs::{find, find_own};
use crate::runtime::Task;
use crate::{Analyzer, Caller, Error, Hosts, Result, Viewer, now};

/// Has the reports and statuses of these pull requests brought up to date, where we can.
pub(crate) async fn republish(
    tx: &Tx,
    config: &Config,
    pulls: HashSet<(&Repo, u32)>,
) -> Result<()> {
    let reachable = pulls.into_iter().filter(|(repo, _)| config.connections.reach(&repo.name));
    Ok(tx
        .enqueue(
            reachable
                .map(|(repo, pr_number)| Task::Publish { repo: repo.id, pr_number }.job())
                .collect(),
        )
        .await?)
}

impl Hosts {
    pub async fn run_publication(&self, viewer: &Viewer, id: &str) -> Result<RunPublication> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let run = find(&reader, viewer, id).await?;
        let published_by_server = config.connections.reach(&run.repo.name);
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
        let (tx, config) = self.resources.write(analyzer.org.id).await?;
        let run = find_own(&tx, analyzer, id).await?;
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
        link(&tx, &config, &run, posted).await?;
        Ok(tx.commit().await?)
    }

    pub(crate) async fn publish(&self, org: &Org, repo: RepoId, pr_number: u32) -> Result<()> {
        let (reader, config) = self.resources.read(org).await?;
        let repo = reader.repo(repo).await?;
        let Some(remote) = self.resources.remote(&config, &repo.name)? else { return Ok(()) };
        // Until this ends, a recheck must not take the last reports for the ones that stand.
        self.note_published(org, &repo, pr_number, &[]).await?;
        match Box::pin(self.publish_runs(&reader, &config, &remote, &repo, pr_number)).await {
            Ok(sent) => self.note_published(org, &repo, pr_number, &sent).await,
            Err(error) => {
                let detail = format!("{} #{pr_number}: {error}", repo.name);
                self.note_failure(org, remote.connection, Activity::Publishing, detail).await?;
                Err(error)
            }
        }
    }

    async fn note_published(
        &self,
        org: &Org,
        repo: &Repo,
        pr_number: u32,
        sent: &[Publication],
    ) -> Result<()> {
        let tx = self.resources.store.write(org.id).await?;
        let mut pull = tx.pull(repo.id, pr_number).await?;
        pull.state.published = Some(digest_of(sent));
        pull.state.valid_until = sent.iter().filter_map(|one| one.valid_until).min();
        tx.save_pull(&pull).await?;
        Ok(tx.commit().await?)
    }

    /// Publishes each group's last run on the present head, so a late run on an old one never is.
    /// Any other report that we posted is only rewritten, so that it keeps no redacted words.
    async fn publish_runs(
        &self,
        reader: &Reader,
        config: &Config,
        remote: &Remote<'_>,
        repo: &Repo,
        pr_number: u32,
    ) -> Result<Vec<Publication>> {
        let mut runs = runs_on(reader, repo, pr_number, None).await?;
        runs.retain(|run| run.status != RunStatus::Started);
        if runs.is_empty() {
            return Ok(Vec::new());
        }
        let pull = remote.api.pull_request(pr_number).await?;
        let is_current = |run: &RunRecord| pull.head.as_ref() == Some(&run.details.head_sha);
        let messages = reader.messages_on(repo.id, pr_number).await?;
        let is_posted = |run: &RunRecord| {
            messages.values().any(|one| one.state.presents == Some(Presented::Run(run.id)))
        };
        runs.retain(|run| is_current(run) || is_posted(run));
        runs.sort_by_key(|run| !is_current(run));

        let (mut sent, mut refusals) = (Vec::new(), Vec::new());
        for run in first_of_each_group(runs) {
            let Some(publication) = self.publication(reader, config, None, &run).await? else {
                continue;
            };
            sent.push(publication.clone());
            if !is_current(&run) || (pull.closed_at.is_some() && is_posted(&run)) {
                remote.api.rewrite_report(pr_number, &publication).await?;
                continue;
            }
            let Published { report_id, inline_ids, refusals: refused } =
                remote.api.publish(pr_number, &publication).await?;
            let tx = self.resources.store.write(reader.org().id).await?;
            link(
                &tx,
                config,
                &run,
                PostedComments { report_id, inline_ids: inline_ids.into_iter().collect() },
            )
            .await?;
            tx.commit().await?;
            refusals.extend(refused);
        }
        // Kept as a failing job, so that it heals when the permission is given.
        if refusals.is_empty() {
            Ok(sent)
        } else {
            Err(Error::new(ErrorCode::HostFailed, refusals.join("; ")))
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
        let mut publication = self.runs.publication_of(reader, config, caller, run).await?;
        // Once posted, a finding's comment is never posted again, even if someone deletes it.
        let messages = reader.messages_on(run.repo.id, pr_number).await?;
        let inline =
            messages.values().filter(|message| CommentKind::Inline.id_in(&message.key).is_some());
        let posted: HashSet<_> = inline.filter_map(Message::finding).collect();
        publication.inline.retain(|inline| {
            !inline.twins.iter().chain([&inline.finding_id]).any(|id| posted.contains(id))
        });
        Ok(Some(publication))
    }
}

async fn link(tx: &Tx, config: &Config, run: &RunRecord, posted: PostedComments) -> Result<()> {
    let host = config.connections.host_of(&run.repo.name);
    let report = posted
        .report_id
        .map(|id| (CommentKind::Conversation.key(host, id), Presented::Run(run.id)));
    let inline = posted
        .inline_ids
        .into_iter()
        .map(|(finding, id)| (CommentKind::Inline.key(host, id), Presented::Finding(finding)));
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
