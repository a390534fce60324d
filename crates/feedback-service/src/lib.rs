//! One function for each use case. The API, the dashboard and the backfill all call these.
//!
//! A function's first argument, such as [`Admin`], is the proof that its caller may use it. It asks
//! the core for each decision and the store for each fact. No transaction spans a network call.

mod access;
mod audit;
pub mod backfill;
mod batch;
mod cache;
mod calibration;
mod config;
mod demo;
mod error;
mod exports;
mod findings;
mod health;
mod hosts;
mod jobs;
mod memory;
mod outcomes;
mod paging;
mod precedents;
mod proposals;
mod retention;
mod rules;
mod runs;
mod secrets;
mod sessions;
mod settings;
mod slack;
mod tokens;
mod upkeep;
mod vault;
mod verdicts;
mod watch;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use access::{Admin, Analyzer, Caller, Granted, Member, Viewer};
pub use cache::Memo;
use chrono::SubsecRound;
pub use error::{Error, Result};
use feedback_core::Time;
use feedback_core::text::Nonce;
pub use feedback_host::Delivery as WebhookRequest;
use feedback_host::Host;
use feedback_store::Store;
pub use feedback_store::sqlite_path;
pub use hosts::DEFAULT_CONNECTION;
pub use runs::{MAX_SUBMISSION_BYTES, Reservation, RunOrder};
pub use upkeep::{Gauges, Verified};
pub use vault::Vault;

/// The product, on one database. Clones are the same service.
#[derive(Clone)]
pub struct Service(Arc<Shared>);

#[doc(hidden)]
pub struct Shared {
    store: Store,
    configs: config::Cache,
    healths: health::Cache,
    calibrations: calibration::Cache,
    drafts: proposals::Cache,
    look_ups: tokens::LookUps,
    verdicts: verdicts::Queue,
    deliveries: hosts::Queue,
    admission: runs::Admission,
    bell: jobs::Bell,
    objects: memory::ObjectCache,
    limiter: governor::DefaultKeyedRateLimiter<feedback_store::TokenId>,
    options: Options,
}

/// What the operator, and no tenant, decides about the world outside.
pub struct Options {
    /// Without one, no connection can be stored or used.
    pub vault: Option<Vault>,
    /// The only code hosts that an organisation can connect to, by name.
    pub code_hosts: BTreeMap<String, Arc<dyn Host>>,
    /// Requests a second for each token, on this server.
    pub rate_limit: std::num::NonZeroU32,
    /// Holds a folder of Git mirrors for each organisation.
    pub mirrors: Option<std::path::PathBuf>,
    /// Where people open this server. Without it, reports link to the address that the reviewer called.
    pub public_url: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            vault: None,
            rate_limit: 50_000.try_into().expect("not zero"),
            mirrors: None,
            public_url: None,
            code_hosts: BTreeMap::new(),
        }
    }
}

impl std::ops::Deref for Service {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Service {
    /// Opens the database at `url`, creating and migrating it as needed.
    pub async fn open(url: &str, options: Options) -> Result<Self> {
        Ok(Self(Arc::new(Shared {
            store: Store::open(url).await?,
            configs: cache::Versioned::new(256),
            healths: cache::Versioned::new(32),
            calibrations: cache::Versioned::new(256),
            drafts: cache::Versioned::new(16_384),
            look_ups: batch::Batcher::default(),
            verdicts: batch::Batcher::default(),
            deliveries: batch::Batcher::default(),
            admission: runs::Admission::new(),
            bell: jobs::Bell::new(),
            limiter: governor::RateLimiter::keyed(governor::Quota::per_second(options.rate_limit)),
            objects: memory::ObjectCache::default(),
            options,
        })))
    }

    /// Whether the database answers.
    pub async fn ready(&self) -> Result<()> {
        Ok(self.store.ping().await?)
    }

    pub async fn close(&self) -> Result<()> {
        Ok(self.store.close().await?)
    }
}

tokio::task_local! {
    /// Set only by the demo, which plays out months in seconds.
    static CLOCK: Time;
}

/// To the microsecond, which is what is stored.
fn now() -> Time {
    CLOCK.try_get().unwrap_or_else(|_| Time::from(std::time::SystemTime::now()).trunc_subsecs(6))
}

fn nonce() -> Nonce {
    Nonce::from_random(rand::random())
}
