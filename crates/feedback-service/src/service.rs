//! The groups of use cases, each with what it needs and no more.

use std::collections::BTreeMap;
use std::sync::Arc;

use feedback_host::Host;
use feedback_oidc::{Issuer, Provider};
use feedback_store::{Store, TokenId};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use tokio::sync::Notify;

use crate::runtime::cache::Versioned;
use crate::{
    Result, Vault, accounts, calibration, config, health, hosts, memory, proposals, runs, verdicts,
};

/// The product, on one database. Clones are the same service.
#[derive(Clone)]
pub struct Service {
    pub accounts: Accounts,
    pub verdicts: Verdicts,
    pub findings: Findings,
    pub learning: Learning,
    pub memory: Memory,
    pub runs: Runs,
    pub hosts: Hosts,
    pub slack: Slack,
    pub(crate) resources: Arc<Resources>,
}

/// What every group uses.
pub(crate) struct Resources {
    pub store: Store,
    pub configs: config::Cache,
    pub options: Options,
}

/// An organisation's people, tokens, sessions, settings, audit log and retention.
#[derive(Clone)]
pub struct Accounts {
    pub(crate) resources: Arc<Resources>,
    pub(crate) look_ups: Arc<accounts::LookUps>,
    pub(crate) limiter: Arc<DefaultKeyedRateLimiter<TokenId>>,
}

/// The log of what people said.
#[derive(Clone)]
pub struct Verdicts {
    pub(crate) resources: Arc<Resources>,
    pub(crate) queue: Arc<verdicts::Queue>,
}

/// Findings, their triage, and what became of them.
#[derive(Clone)]
pub struct Findings {
    pub(crate) resources: Arc<Resources>,
}

/// What verdicts add up to: rules and their health, calibration, precedents, proposals and alerts.
#[derive(Clone)]
pub struct Learning {
    pub(crate) resources: Arc<Resources>,
    pub(crate) healths: Arc<health::Cache>,
    pub(crate) calibrations: Arc<calibration::Cache>,
    pub(crate) drafts: Arc<proposals::Cache>,
}

/// What every review is to know.
#[derive(Clone)]
pub struct Memory {
    pub(crate) resources: Arc<Resources>,
    pub(crate) objects: Arc<memory::ObjectCache>,
}

/// Briefing a review, and taking its findings.
#[derive(Clone)]
pub struct Runs {
    pub(crate) resources: Arc<Resources>,
    pub(crate) admission: Arc<runs::Admission>,
    pub(crate) findings: Findings,
    pub(crate) learning: Learning,
    pub(crate) memory: Memory,
}

/// Code hosts: connections, deliveries, polling and publishing.
#[derive(Clone)]
pub struct Hosts {
    pub(crate) resources: Arc<Resources>,
    pub(crate) queue: Arc<hosts::Queue>,
    /// Wakes this server's inbox worker early.
    pub(crate) bell: Arc<Notify>,
    pub(crate) runs: Runs,
}

/// Reactions in Slack.
#[derive(Clone)]
pub struct Slack {
    pub(crate) resources: Arc<Resources>,
}

/// What the operator, and no tenant, decides about the world outside.
pub struct Options {
    /// Without one, no connection can be stored or used.
    pub vault: Option<Vault>,
    /// The only code hosts that an organisation can connect to, by name.
    pub code_hosts: BTreeMap<String, Arc<dyn Host>>,
    /// Where people can sign in, besides an organisation's own GitHub App.
    pub providers: Vec<Provider>,
    /// The only issuers whose CI jobs an organisation can trust.
    pub ci_issuers: Vec<Issuer>,
    /// Requests a second for each token, on this server.
    pub rate_limit: std::num::NonZeroU32,
    /// Holds a folder of Git mirrors for each organisation.
    pub mirrors: Option<std::path::PathBuf>,
    /// Where people open this server. Without it, reports link to the address that the reviewer called.
    pub public_url: Option<String>,
    /// The private hosts that an organisation's notifications may be sent to.
    pub notify_hosts: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            vault: None,
            providers: Vec::new(),
            ci_issuers: Vec::new(),
            rate_limit: 50_000.try_into().expect("not zero"),
            mirrors: None,
            public_url: None,
            notify_hosts: Vec::new(),
            code_hosts: BTreeMap::new(),
        }
    }
}

impl Service {
    /// Opens the database at `url`, creating and migrating it as needed.
    pub async fn open(url: &str, options: Options) -> Result<Self> {
        let store = Store::open(url).await?;
        let limiter = Arc::new(RateLimiter::keyed(Quota::per_second(options.rate_limit)));
        let shared = Arc::new(Resources { store, configs: Versioned::new(256), options });
        let resources = || shared.clone();
        let findings = Findings { resources: resources() };
        let memory = Memory { resources: resources(), objects: Arc::default() };
        let learning = Learning {
            resources: resources(),
            healths: Versioned::new(32).into(),
            calibrations: Versioned::new(256).into(),
            drafts: Arc::default(),
        };
        let runs = Runs {
            resources: resources(),
            admission: runs::Admission::new().into(),
            findings: findings.clone(),
            learning: learning.clone(),
            memory: memory.clone(),
        };
        Ok(Self {
            accounts: Accounts { resources: resources(), look_ups: Arc::default(), limiter },
            verdicts: Verdicts { resources: resources(), queue: Arc::default() },
            hosts: Hosts {
                resources: resources(),
                queue: Arc::default(),
                bell: Arc::default(),
                runs: runs.clone(),
            },
            slack: Slack { resources: resources() },
            resources: resources(),
            findings,
            learning,
            memory,
            runs,
        })
    }

    /// Whether the database answers.
    pub async fn ready(&self) -> Result<()> {
        Ok(self.resources.store.ping().await?)
    }

    pub async fn close(&self) -> Result<()> {
        Ok(self.resources.store.close().await?)
    }
}
