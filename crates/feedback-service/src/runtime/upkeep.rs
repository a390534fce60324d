//! What the server does by itself, and what an operator can check.

use std::time::{Duration, Instant};

use feedback_core::watch::AlertKind;

use super::tasks::Queue;
use crate::{Result, Service};

const REFRESH_EVERY: Duration = Duration::from_secs(10);
const CHECKPOINT_EVERY: Duration = Duration::from_millis(500);
const PURGE_EVERY: Duration = Duration::from_secs(3600);
/// Upkeep rests this many times as long as it worked, so that it never crowds out requests.
const REST_FACTOR: u32 = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum PeriodicTask {
    Purge,
    RecheckPermissions,
    RefreshProposals,
}

/// Counts over every organisation, by name.
#[derive(Debug, Clone, Default)]
pub struct Gauges {
    pub jobs: Vec<(&'static str, u64)>,
    pub open_alerts: Vec<(&'static str, u64)>,
}

impl Service {
    pub async fn gauges(&self) -> Result<Gauges> {
        let mut gauges = Gauges::default();
        for queue in Queue::ALL.map(Queue::name) {
            gauges.jobs.push((queue, self.resources.store.count_jobs(queue).await?));
        }
        for kind in AlertKind::ALL {
            gauges
                .open_alerts
                .push((kind.as_str(), self.resources.store.count_open_alerts(*kind).await?));
        }
        Ok(gauges)
    }

    /// Runs for as long as the server does. Several servers may do so at once.
    pub async fn run_upkeep(self) {
        tokio::join!(
            self.repeat(PeriodicTask::Purge),
            self.repeat(PeriodicTask::RecheckPermissions),
            self.repeat(PeriodicTask::RefreshProposals),
            self.keep_checkpointing(),
            self.keep_working()
        );
    }

    async fn keep_checkpointing(&self) {
        loop {
            tokio::time::sleep(CHECKPOINT_EVERY).await;
            if let Err(error) = self.resources.store.checkpoint().await {
                tracing::debug!(%error, "a checkpoint failed");
            }
        }
    }

    /// One organisation's error stops no other's turn.
    async fn repeat(&self, task: PeriodicTask) {
        let every =
            if task == PeriodicTask::RefreshProposals { REFRESH_EVERY } else { PURGE_EVERY };
        loop {
            let started = Instant::now();
            let orgs = self
                .resources
                .store
                .orgs()
                .await
                .inspect_err(|error| tracing::warn!(?task, %error, "upkeep could not begin"));
            for org in orgs.unwrap_or_default() {
                let done = match task {
                    PeriodicTask::Purge => self.accounts.purge(&org).await.map(drop),
                    PeriodicTask::RecheckPermissions => {
                        self.accounts.recheck_permissions(&org).await
                    }
                    PeriodicTask::RefreshProposals => self.learning.refresh(&org).await.map(drop),
                };
                if let Err(error) = done {
                    tracing::warn!(?task, org = org.name, %error, "upkeep failed, and will be tried again");
                }
            }
            tokio::time::sleep(every.max(started.elapsed() * REST_FACTOR).min(PURGE_EVERY)).await;
        }
    }
}

/// A gap between two long transactions, wide enough for another process to take SQLite's lock.
pub(crate) async fn let_others_write() {
    tokio::time::sleep(Duration::from_millis(5)).await;
}
