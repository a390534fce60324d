//! Finding the pull requests whose published reports no longer say what they should.
//!
//! Many things change where a finding stands. None of them needs to know where it was published:
//! each asks for a recheck, which works the reports out again and compares them with the last ones.

use feedback_core::{Digest, RunStatus, Time};
use feedback_store::{Org, Reader, Repo, RepoId, RunRecord, Tx};
use serde::{Deserialize, Serialize};

use super::candidates::{first_of_each_group, runs_on};
use super::republish;
use crate::config::Config;
use crate::runs::amend;
use crate::runtime::Task;
use crate::{Hosts, Result, now};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Cause {
    Decision,
    /// A rule or a setting changed.
    Policy,
    /// It reaches closed pull requests too.
    Redaction,
}

/// What a pull request's reports say now.
pub(super) struct Summary {
    pub digest: Digest,
    pub valid_until: Option<Time>,
}

pub(crate) async fn recheck(tx: &Tx, config: &Config, repo: &Repo, cause: Cause) -> Result<()> {
    // A backfill has no key to the connections, and leaves it to the server.
    if config.connections.reach(&repo.name) || config.connections.locked().is_some() {
        Task::Recheck { repo: Some(repo.id), cause }.enqueue(tx).await?;
    }
    Ok(())
}

async fn last_runs(reader: &Reader, repo: &Repo, pr_number: u32) -> Result<Vec<RunRecord>> {
    let mut runs = runs_on(reader, repo, pr_number, None).await?;
    runs.retain(|run| run.status != RunStatus::Started);
    // A late run on an old head can be newer than the one that was published.
    let head = reader.pull(repo.id, pr_number).await?.state.head;
    runs.sort_by_key(|run| head.as_ref().is_some_and(|head| *head != run.details.head_sha));
    Ok(first_of_each_group(runs))
}

impl Hosts {
    /// One repository, or all.
    pub(crate) async fn recheck(
        &self,
        org: &Org,
        only: Option<RepoId>,
        cause: Cause,
    ) -> Result<()> {
        let (reader, config) = self.resources.read(org).await?;
        let repos = match only {
            Some(id) => vec![reader.repo(id).await?],
            None => reader.repos().await?,
        };
        for repo in repos.iter().filter(|repo| config.connections.reach(&repo.name)) {
            let mut pulls = reader.pulls(repo.id, true).await?;
            if cause == Cause::Redaction {
                let closed = reader.pulls(repo.id, false).await?;
                pulls.extend(closed.into_iter().filter(|pull| pull.state.published.is_some()));
            }
            for pull in pulls {
                if cause == Cause::Policy {
                    self.apply_rules(&reader, &config, repo, pull.number).await?;
                }
                let summary = self.summary(&reader, &config, repo, pull.number).await?;
                if summary.is_some_and(|summary| Some(summary.digest) != pull.state.published) {
                    let tx = self.resources.store.write(org.id).await?;
                    republish(&tx, &config, [(repo, pull.number)].into()).await?;
                    tx.commit().await?;
                }
            }
        }
        Ok(())
    }

    /// `None` if the pull request has had no run.
    pub(super) async fn summary(
        &self,
        reader: &Reader,
        config: &Config,
        repo: &Repo,
        pr_number: u32,
    ) -> Result<Option<Summary>> {
        let mut all = Vec::new();
        for run in last_runs(reader, repo, pr_number).await? {
            all.push(self.runs.publication_of(reader, config, None, &run).await?);
        }
        let digest = Digest::of("published 1", serde_json::to_vec(&all));
        let valid_until = all.iter().filter_map(|one| one.valid_until).min();
        Ok((!all.is_empty()).then_some(Summary { digest, valid_until }))
    }

    /// Gives the findings that the last runs introduced what their stored rules say now.
    async fn apply_rules(
        &self,
        reader: &Reader,
        config: &Config,
        repo: &Repo,
        pr_number: u32,
    ) -> Result<()> {
        for run in last_runs(reader, repo, pr_number).await? {
            let apply =
                |config: &Config, occurrences: &mut Vec<feedback_core::finding::Occurrence>| {
                    let policy = config.policy(&run);
                    for one in occurrences
                        .iter_mut()
                        .filter(|one| one.introduced && config.rules.contains_key(&one.rule_id))
                    {
                        policy.apply_rule(&one.rule_id.clone(), one);
                    }
                };
            let before = reader.occurrences(run.id, |state| state.introduced).await?;
            let mut after = before.clone();
            apply(config, &mut after);
            if after != before {
                let (mut tx, config) = self.resources.write(reader.org().id).await?;
                amend(&mut tx, &config, &run, now(), |all| apply(&config, all)).await?;
                tx.commit().await?;
            }
        }
        Ok(())
    }
}
