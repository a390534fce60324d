//! A repository's past, read by the same code that polls its present. Nothing is written to GitHub.

use std::path::Path;
use std::time::Duration;

use feedback_core::outcome::{Addressed, Grouping};
use feedback_core::{Digest, Name, RepoName, Settings};
use feedback_formats::json::decode;
use feedback_github::{Alert, Credential, PullRequest, RepoApi};
use feedback_store::{Org, Repo};
use feedback_wire::ErrorCode;

use super::Backfill;
use crate::audit::SYSTEM;
use crate::config::Config;
use crate::github::{GithubLink, Noted, Reach, note_alert};
use crate::upkeep::let_others_write;
use crate::{Error, Result, Service, now, settings};

const ATTEMPTS: u32 = 4;
const ALERTS_PER_BATCH: usize = 100;
const SAVED_ALERT_BYTES: u64 = 256 << 20;

/// Which pull requests to read.
pub struct PastPulls {
    pub repo: RepoName,
    pub token: String,
    /// Added to the organisation's watched bots.
    pub bots: Vec<Name>,
    /// Only this many, from the newest.
    pub limit: Option<u64>,
}

impl Backfill<'_> {
    /// Gives the repository's addressed rate by tool. A pull request that has not changed since it
    /// was read counts as a duplicate, and costs no request.
    pub async fn pull_requests(&mut self, past: PastPulls) -> Result<Vec<(String, Addressed)>> {
        let service = self.service;
        let credential = Credential::Token(past.token);
        let api =
            RepoApi { github: &service.hosts.github, credential: &credential, repo: &past.repo };
        let mut listing = self.patiently(async || Ok(api.pull_requests_page(1).await?)).await?;
        let (org, repo, settings) = self.watch(&past.repo, past.bots).await?;
        let link = GithubLink { credential: Some(credential.clone()), ..GithubLink::default() }
            .with_repos(["*"].into_iter())?;
        let config = Config {
            withheld: Default::default(),
            settings,
            rules: Default::default(),
            memory: Vec::new(),
            github: Ok(Some(link)),
        };

        let horizon = config.settings.retention.feedback_horizon(now());
        let mut seen = 0;
        'pages: for next in 2.. {
            for pull in &listing.items {
                if Some(seen) == past.limit {
                    break 'pages;
                }
                if pull.updated_at.is_some_and(|at| at < horizon) {
                    self.summary.skipped += 1;
                } else if self
                    .patiently(async || {
                        Box::pin(service.import_pull(&org, &config, api, &repo, pull)).await
                    })
                    .await?
                {
                    self.summary.imported += 1;
                } else {
                    self.summary.duplicates += 1;
                }
                seen += 1;
                self.progress.advanced(seen, &self.summary);
            }
            if !listing.has_more {
                break;
            }
            listing = self.patiently(async || Ok(api.pull_requests_page(next).await?)).await?;
        }
        let counts =
            service.store.read(&org).outcome_counts(Grouping::Tool, Some(&[repo.name])).await?;
        Ok(counts.into_iter().map(|(tool, counts)| (tool.unwrap_or_default(), counts)).collect())
    }

    pub async fn alerts(&mut self, repo: &RepoName, token: String) -> Result<()> {
        let credential = Credential::Token(token);
        let api = RepoApi { github: &self.service.hosts.github, credential: &credential, repo };
        for page in 1.. {
            let listing = self.patiently(async || Ok(api.alerts_page(page).await?)).await?;
            self.take_alerts(
                Vec::from_iter(listing.items.into_iter().map(|alert| (repo.clone(), alert)))
                    .as_slice(),
            )
            .await?;
            if !listing.has_more {
                break;
            }
        }
        Ok(())
    }

    /// An alert's own address names its repository; `repo` is for one that has none.
    pub async fn saved_alerts(&mut self, path: &Path, repo: Option<&RepoName>) -> Result<()> {
        let invalid =
            |cause: &dyn std::fmt::Display| Error::invalid(&path.display().to_string(), cause);
        if path.metadata().is_ok_and(|file| file.len() > SAVED_ALERT_BYTES) {
            return Err(invalid(&"the limit is 256 MiB; save fewer pages to a file"));
        }
        let bytes = std::fs::read(path).map_err(|cause| invalid(&cause))?;
        let saved = Alert::saved_in(&decode(&bytes)?).map_err(|cause| invalid(&cause))?;
        let mut alerts = Vec::new();
        for (alert, number) in saved.into_iter().zip(1..) {
            let placed = |alert: Alert| {
                Ok((
                    alert.repo().or(repo.cloned()).ok_or("it names no repository; pass --repo")?,
                    alert,
                ))
            };
            match alert.and_then(placed) {
                Ok(alert) => alerts.push(alert),
                Err(cause) => {
                    self.summary.rejected += 1;
                    self.progress.note(&format!("item {number}: {cause}"));
                }
            }
        }
        for batch in alerts.chunks(ALERTS_PER_BATCH) {
            self.take_alerts(batch).await?;
        }
        Ok(())
    }

    async fn take_alerts(&mut self, alerts: &[(RepoName, Alert)]) -> Result<()> {
        let (mut tx, config) = self.service.write(self.sole_org().await?.id).await?;
        let mut summary = self.summary.clone();
        for (name, alert) in alerts {
            let repo = tx.ensure_repo(name).await?;
            let noted = Box::pin(note_alert(&mut tx, &config, &repo, alert, now(), true)).await?;
            match noted {
                Noted::Linked | Noted::Unlinked | Noted::Retracted => summary.imported += 1,
                Noted::AlreadyKnown => summary.duplicates += 1,
                Noted::NoVerdict => summary.skipped += 1,
            }
            summary
                .unlinked
                .extend((noted == Noted::Unlinked).then(|| format!("{name}#{}", alert.number)));
        }
        tx.commit().await?;
        self.summary = summary;
        self.progress.advanced(self.summary.imported, &self.summary);
        let_others_write().await;
        Ok(())
    }

    /// The organisation to import into, created if it is new.
    async fn sole_org(&self) -> Result<Org> {
        let orgs = self.service.store.orgs().await?;
        let name = self
            .destination(None, &orgs)
            .map_err(|cause| Error::new(ErrorCode::InvalidField, cause))?;
        let name = name.unwrap_or_default();
        let tx = self.begin(&name, orgs.iter().find(|org| org.name == name)).await?;
        let org = tx.org().clone();
        tx.commit().await?;
        Ok(org)
    }

    async fn watch(&self, repo: &RepoName, bots: Vec<Name>) -> Result<(Org, Repo, Settings)> {
        let org = self.sole_org().await?;
        let (mut tx, config) = self.service.write(org.id).await?;
        let mut watching = config.settings.clone();
        watching.github.review_bots.extend(bots);
        if watching.github.review_bots.is_empty() {
            return Err(Error::invalid("--bot", "name at least one review bot by its login"));
        }
        settings::save(&mut tx, &config.settings, &watching, SYSTEM).await?;
        let repo = tx.ensure_repo(repo).await?;
        tx.commit().await?;
        Ok((org, repo, watching))
    }

    /// Waits out a rate limit for as long as GitHub asks, and an outage for a few seconds.
    async fn patiently<T>(&mut self, attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
        let mut failures = 0;
        loop {
            let wait = match attempt().await {
                Err(Error { retry_after: Some(wait), .. }) => {
                    self.progress
                        .note(&format!("waiting {} s for GitHub's rate limit", wait.as_secs() + 1));
                    wait
                }
                Err(error) if error.code == ErrorCode::GithubFailed && failures + 1 < ATTEMPTS => {
                    failures += 1;
                    Duration::from_millis(250 << failures)
                }
                outcome => return outcome,
            };
            tokio::time::sleep(wait).await;
        }
    }
}

impl Service {
    /// Says whether there was anything new to read.
    async fn import_pull(
        &self,
        org: &Org,
        config: &Config,
        api: RepoApi<'_>,
        repo: &Repo,
        state: &PullRequest,
    ) -> Result<bool> {
        let reader = self.store.read(org);
        let changed_at = state.updated_at.unwrap_or_else(now).to_rfc3339();
        let bots = config.settings.github.review_bots.iter().map(Name::as_str);
        let version = Some(Digest::of("import 1", bots.chain([changed_at.as_str()])));
        let pull = reader.pull(repo.id, state.number).await?;
        if pull.state.imported == version {
            return Ok(false);
        }
        self.read_pull(&reader, config, api, &pull, state, Reach::Backfill).await?;
        self.follow_through(api, &reader, repo, state.number).await?;
        let tx = self.store.write(org.id).await?;
        let mut pull = tx.pull(repo.id, state.number).await?;
        pull.state.imported = version;
        tx.save_pull(&pull).await?;
        tx.commit().await?;
        Ok(true)
    }
}
