//! A repository's past, read by the same code that polls its present. Nothing is written to the host.

use std::time::Duration;

use feedback_core::host::{PullRequest, ScanAlert};
use feedback_core::outcome::{Addressed, Grouping};
use feedback_core::{Digest, Name, RepoName, Settings};
use feedback_host::{Credential, Order};
use feedback_store::{Org, Repo};
use feedback_wire::ErrorCode;

use super::Backfill;
use crate::audit::SYSTEM;
use crate::config::Config;
use crate::hosts::{Connection, Connections, Noted, Reach, Remote, note_alert};
use crate::runtime::let_others_write;
use crate::{Error, Hosts, Result, now, settings};

const ATTEMPTS: u32 = 4;
/// After this many pull requests in a row that the host did not answer for, the import stops.
const MAX_OUTAGES: u32 = 5;
const ALERTS_PER_BATCH: usize = 100;

/// A repository, and a token that can read it.
pub struct HostedRepo {
    /// One of the service's code hosts.
    pub host: String,
    pub path: RepoName,
    /// That of its connection, if it has one.
    pub prefix: Option<Name>,
    pub token: String,
}

impl HostedRepo {
    fn connection(&self) -> Result<Connection> {
        let connection = Connection {
            host: self.host.clone(),
            prefix: self.prefix.clone(),
            credential: Some(Credential::Token(self.token.clone())),
            ..Connection::default()
        };
        connection.with_repos(["*"].into_iter())
    }
}

/// Which pull requests to read.
pub struct PastPulls {
    pub repo: HostedRepo,
    /// Added to the organisation's watched bots.
    pub bots: Vec<Name>,
    /// Only this many, from the newest.
    pub limit: Option<u64>,
}

/// Each alert with the repository that it names, or why it cannot be read.
pub type SavedAlerts = Vec<Result<(Option<RepoName>, ScanAlert), String>>;

impl Backfill<'_> {
    /// Gives the repository's addressed rate by tool. A pull request that has not changed since it
    /// was read counts as a duplicate, and costs no request. One that fails is noted and passed over.
    pub async fn pull_requests(&mut self, past: PastPulls) -> Result<Vec<(String, Addressed)>> {
        let (service, connection) = (self.service, past.repo.connection()?);
        let credential = Credential::Token(past.repo.token.clone());
        let api = service
            .resources
            .code_host(&connection.host)?
            .repo(&credential, past.repo.path.clone());
        let remote =
            Remote { connection: &connection, name: connection.name_of(&past.repo.path), api };
        let page = async |number| Ok(remote.api.pull_requests(Order::Newest, number).await?);
        let mut listing = self.patiently(async || page(1).await).await?;
        let (org, repo, settings) = self.watch(&remote.name, past.bots).await?;
        let config = Config {
            withheld: Default::default(),
            settings,
            rules: Default::default(),
            overrides: Default::default(),
            people: Default::default(),
            memory: Vec::new(),
            connections: Connections([(connection.name.clone(), Ok(connection.clone()))].into()),
        };

        let horizon = config.settings.retention.feedback_horizon(now());
        let (mut seen, mut outages) = (0, 0);
        'pages: for next in 2.. {
            for pull in &listing.items {
                if Some(seen) == past.limit {
                    break 'pages;
                }
                seen += 1;
                if pull.updated_at.is_some_and(|at| at < horizon) {
                    self.summary.skipped += 1;
                    continue;
                }
                let import = async || {
                    Box::pin(service.hosts.import_pull(&org, &config, &remote, &repo, pull)).await
                };
                let imported = self.patiently(import).await;
                outages = if imported.as_ref().is_err_and(|error| error.is_outage) {
                    outages + 1
                } else {
                    0
                };
                match imported {
                    Ok(true) => self.summary.imported += 1,
                    Ok(false) => self.summary.duplicates += 1,
                    Err(error) if error.code == ErrorCode::HostFailed && outages < MAX_OUTAGES => {
                        self.summary.rejected += 1;
                        self.progress.note(&format!(
                            "pull request {} was not read whole: {error}",
                            pull.number
                        ));
                    }
                    Err(error) => return Err(error),
                }
                self.progress.advanced(seen, &self.summary);
            }
            if !listing.has_more {
                break;
            }
            listing = self.patiently(async || page(next).await).await?;
        }
        let counts = service
            .resources
            .store
            .read(&org)
            .outcome_counts(Grouping::Tool, Some(&[repo.name]))
            .await?;
        Ok(counts.into_iter().map(|(tool, counts)| (tool.unwrap_or_default(), counts)).collect())
    }

    pub async fn alerts(&mut self, repo: HostedRepo) -> Result<()> {
        let name = repo.connection()?.name_of(&repo.path);
        let credential = Credential::Token(repo.token);
        let api = self.service.resources.code_host(&repo.host)?.repo(&credential, repo.path);
        for page in 1.. {
            let listing = self
                .patiently(async || Ok(api.alerts(page).await?))
                .await?
                .map(|alert| (name.clone(), alert));
            self.take_alerts(&listing.items).await?;
            if !listing.has_more {
                break;
            }
        }
        Ok(())
    }

    /// `repo` is for an alert that names none.
    pub async fn saved_alerts(
        &mut self,
        saved: SavedAlerts,
        repo: Option<&RepoName>,
    ) -> Result<()> {
        let mut alerts = Vec::new();
        for (alert, number) in saved.into_iter().zip(1..) {
            let in_repo = |(named, alert): (Option<RepoName>, _)| {
                Ok((named.or(repo.cloned()).ok_or("it names no repository; pass --repo")?, alert))
            };
            match alert.and_then(in_repo) {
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

    async fn take_alerts(&mut self, alerts: &[(RepoName, ScanAlert)]) -> Result<()> {
        let (mut tx, config) = self.service.resources.write(self.sole_org().await?.id).await?;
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
        let orgs = self.service.resources.store.orgs().await?;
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
        let (mut tx, config) = self.service.resources.write(org.id).await?;
        let mut watching = config.settings.clone();
        watching.hosts.review_bots.extend(bots);
        if watching.hosts.review_bots.is_empty() {
            return Err(Error::invalid("--bot", "name at least one review bot by its login"));
        }
        settings::save(&mut tx, &config.settings, &watching, &crate::Actor::named(SYSTEM)).await?;
        let repo = tx.ensure_repo(repo).await?;
        tx.commit().await?;
        Ok((org, repo, watching))
    }

    /// Waits out a rate limit for as long as the host asks, and an outage for a few seconds.
    async fn patiently<T>(&mut self, attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
        let mut failures = 0;
        loop {
            let wait = match attempt().await {
                Err(Error { retry_after: Some(wait), .. }) => {
                    self.progress.note(&format!(
                        "waiting {} s for the host's rate limit",
                        wait.as_secs() + 1
                    ));
                    wait
                }
                Err(error) if error.is_outage && failures + 1 < ATTEMPTS => {
                    failures += 1;
                    Duration::from_millis(250 << failures)
                }
                outcome => return outcome,
            };
            tokio::time::sleep(wait).await;
        }
    }
}

impl Hosts {
    /// Says whether there was anything new to read.
    async fn import_pull(
        &self,
        org: &Org,
        config: &Config,
        remote: &Remote<'_>,
        repo: &Repo,
        state: &PullRequest,
    ) -> Result<bool> {
        let reader = self.resources.store.read(org);
        let changed_at = state.updated_at.unwrap_or_else(now).to_rfc3339();
        let bots = config.settings.hosts.review_bots.iter().map(Name::as_str);
        let version = Some(Digest::of("import 1", bots.chain([changed_at.as_str()])));
        let pull = reader.pull(repo.id, state.number).await?;
        if pull.state.imported == version {
            return Ok(false);
        }
        remote.api.spare_quota()?;
        let read = self.read_pull(&reader, config, remote, &pull, state, Reach::Backfill).await?;
        self.follow_through(&*remote.api, &reader, repo, state.number).await?;
        read.left_out.map_or(Ok(()), Err)?;
        let tx = self.resources.store.write(org.id).await?;
        let mut pull = tx.pull(repo.id, state.number).await?;
        pull.state.imported = version;
        tx.save_pull(&pull).await?;
        tx.commit().await?;
        Ok(true)
    }
}
