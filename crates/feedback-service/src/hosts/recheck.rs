//! Finding the pull requests whose published reports no longer say what they should.
//!
//! Many things change where a finding stands. None of them needs to know where it was published:
//! each asks for a recheck, which works the reports out again and compares them with the last ones.

use std::collections::BTreeSet;

use feedback_core::finding::Occurrence;
use feedback_core::report::Publication;
use feedback_core::{Digest, RunStatus};
use feedback_store::{Message, Org, Presented, PullRecord, Reader, Repo, RepoId, RunRecord, Tx};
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
    /// A stored rule or an override is gone.
    Removal,
    /// It reaches closed pull requests too.
    Redaction,
}

/// The same for two sets of reports that say the same, in any order.
pub(super) fn digest_of(publications: &[Publication]) -> Digest {
    let each =
        publications.iter().map(|one| format!("{} {:?} {}", one.gate, one.valid_until, one.report));
    Digest::of("published 1", BTreeSet::from_iter(each))
}

/// One that was never published is left alone: it may have been closed before there was a connection.
async fn was_published(reader: &Reader, pull: &PullRecord) -> Result<bool> {
    let is_report = |message: &Message| matches!(message.state.presents, Some(Presented::Run(_)));
    Ok(pull.state.published.is_some()
        || reader.messages_on(pull.repo, pull.number).await?.values().any(is_report))
}

pub(crate) async fn recheck(tx: &Tx, config: &Config, repo: &Repo, cause: Cause) -> Result<()> {
    // A backfill has no key to the connections, and leaves it to the server.
    if config.connections.reach(&repo.name) || config.connections.locked().is_some() {
        Task::Recheck { repo: Some(repo.id), cause }.enqueue(tx).await?;
    }
    Ok(())
}

/// Each group's last run that ended, on the present head if it has one there.
pub(crate) async fn last_runs(
    reader: &Reader,
    repo: &Repo,
    pr_number: u32,
) -> Result<Vec<RunRecord>> {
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
                pulls.extend(reader.pulls(repo.id, false).await?);
            }
            for pull in pulls {
                if !was_published(&reader, &pull).await? {
                    continue;
                } else if matches!(cause, Cause::Policy | Cause::Removal) {
                    self.apply_rules(&reader, &config, repo, pull.number, cause).await?;
                }
                let mut current = Vec::new();
                for run in last_runs(&reader, repo, pull.number).await? {
                    current.push(self.runs.publication_of(&reader, &config, None, &run).await?);
                }
                if !current.is_empty() && pull.state.published != Some(digest_of(&current)) {
                    let tx = self.resources.store.write(org.id).await?;
                    republish(&tx, &config, [(repo, pull.number)].into()).await?;
                    tx.commit().await?;
                }
            }
        }
        Ok(())
    }

    /// Gives the findings that the last runs introduced what their rules say now.
    async fn apply_rules(
        &self,
        reader: &Reader,
        config: &Config,
        repo: &Repo,
        pr_number: u32,
        cause: Cause,
    ) -> Result<()> {
        for run in last_runs(reader, repo, pr_number).await? {
            let apply = |config: &Config, occurrences: &mut Vec<Occurrence>| {
                let policy = config.policy(&run);
                // Any other may follow a rule under a former id, which only its scan knew.
                let is_affected =
                    |id: &_| cause == Cause::Removal || policy.edited.contains_key(id);
                for one in
                    occurrences.iter_mut().filter(|one| one.introduced && is_affected(&one.rule_id))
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
