//! Running the job queue. Every job is safe to run twice, because a server may die at any point.

use std::time::Duration;

use feedback_core::Time;
use feedback_store::Job;
use feedback_wire::List;

use super::tasks::{Queue, Task, retry};
use crate::{Admin, Error, Result, Service, now};

const LEASE: Duration = Duration::from_secs(8);
const RENEW_EVERY: Duration = Duration::from_secs(2);
/// How soon work that another server queued is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// About a day's worth. Deliveries are never given up on.
const MAX_OUTBOUND_ATTEMPTS: u32 = 150;

impl Service {
    /// The organisation's next thousand jobs.
    pub async fn jobs(&self, admin: &Admin) -> Result<List<feedback_wire::Job>> {
        let reader = self.resources.store.read(&admin.org);
        let repos = reader.repos().await?;
        let name_of = |id: &_| {
            repos
                .iter()
                .find(|repo| repo.id == *id)
                .map(|repo| repo.name.to_string())
                .unwrap_or_default()
        };
        Ok(List { items: reader.jobs(1000).await?, next_cursor: None }.map(|job| {
            feedback_wire::Job {
                about: Task::of(&job).map(|task| task.about(name_of)).unwrap_or_default(),
                key: job.key,
                run_at: job.run_at,
                attempts: job.attempts,
                last_error: job.last_error,
            }
        }))
    }

    pub(crate) async fn keep_working(&self) {
        let workers = [Queue::Inbox, Queue::Outbox, Queue::Outbox, Queue::Outbox, Queue::Polls];
        futures_util::future::join_all(workers.map(|queue| self.work(queue))).await;
    }

    async fn work(&self, queue: Queue) {
        loop {
            // In a task of its own, so that a panic costs one lease and not the worker.
            match tokio::spawn(self.clone().step(queue))
                .await
                .unwrap_or_else(|panic| Err(panic.into()))
            {
                Ok(true) => {}
                Ok(false) if queue == Queue::Inbox => {
                    drop(tokio::time::timeout(LOOK_EVERY, self.hosts.bell.notified()).await)
                }
                Ok(false) => tokio::time::sleep(LOOK_EVERY).await,
                Err(error) => {
                    tracing::warn!(queue = queue.name(), %error, "a job could not be run");
                    tokio::time::sleep(RENEW_EVERY).await;
                }
            }
        }
    }

    /// Says whether there was anything to do.
    async fn step(self, queue: Queue) -> Result<bool> {
        let lease = rand::random_range(1..i64::MAX);
        let limit = if queue == Queue::Inbox { 64 } else { 1 };
        let jobs = self
            .resources
            .store
            .claim_jobs(queue.name(), limit, lease, now(), now() + LEASE)
            .await?;
        let Some(first) = jobs.first() else { return Ok(false) };
        let work = async {
            if queue == Queue::Inbox {
                self.hosts.process_deliveries(&jobs).await
            } else {
                self.run_alone(first).await
            }
        };
        let outcome = tokio::select! {
            biased;
            done = work => done.map(|()| true),
            // Another server may have the job by now, so this one must stop.
            lost = self.hold(lease) => Err(lost),
        };
        if let Err(error) = &outcome {
            self.resources.store.note_job_failure(lease, &error.detail).await?;
        }
        outcome
    }

    /// A renewal may wait for the job's own transaction, for as long as that takes: nobody can
    /// claim the job meanwhile, because a claim needs the same lock.
    async fn hold(&self, lease: i64) -> Error {
        loop {
            tokio::time::sleep(RENEW_EVERY).await;
            match self.resources.store.renew_lease(lease, now() + LEASE).await {
                Ok(true) => {}
                Ok(false) => {
                    return Error::new(feedback_wire::ErrorCode::Unavailable, "its lease ran out");
                }
                Err(error) => tracing::debug!(%error, "a lease was not renewed"),
            }
        }
    }

    async fn run_alone(&self, job: &Job) -> Result<()> {
        let run = async {
            let org = self.resources.store.org(job.org).await?;
            match Task::of(job)? {
                Task::Publish { repo, pr_number } => {
                    self.hosts.publish(&org, repo, pr_number).await.map(|()| None)
                }
                Task::Follow { repo, pr_number } => {
                    self.hosts.follow(&org, repo, pr_number).await.map(|()| None)
                }
                Task::Read { repo, pr_number, edit } => self
                    .hosts
                    .read_activity(&org, repo, pr_number, edit.as_ref())
                    .await
                    .map(|()| None),
                Task::Recheck { repo, cause } => {
                    self.hosts.recheck(&org, repo, cause).await.map(|()| None)
                }
                Task::Answer(answer) => self.hosts.answer(&org, &answer).await.map(|()| None),
                Task::Poll => self.hosts.poll(&org).await,
                Task::Alerts { first, count } => {
                    self.send_alerts(&org, &first, count).await.map(|()| None)
                }
                Task::Digest => self.send_weekly_digest(&org).await,
                Task::Delivery(_) => Ok(None),
            }
        };
        let outcome: Result<Option<Time>> = Box::pin(run).await;
        let tx = self.resources.store.write(job.org).await?;
        match outcome {
            Ok(None) => tx.finish_jobs(&[job], now()).await?,
            Ok(Some(next)) => tx.postpone_job(job, next, None).await?,
            Err(error)
                if job.attempts >= MAX_OUTBOUND_ATTEMPTS
                    && !matches!(Task::of(job), Ok(Task::Poll | Task::Digest)) =>
            {
                tracing::error!(job = job.key, %error, "giving up on a job");
                tx.finish_jobs(&[job], now()).await?;
            }
            Err(error) => retry(&tx, job, &error).await?,
        }
        Ok(tx.commit().await?)
    }
}
