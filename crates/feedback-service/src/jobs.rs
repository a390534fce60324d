//! Running the job queue. Every job is safe to run twice, because a server may die at any point.

use std::time::Duration;

use feedback_core::Time;
use feedback_core::host::KnownEdit;
use feedback_store::{Job, NewJob, RepoId, Tx};
use feedback_wire::List;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::hosts::{AnswerTask, Cause, Received};
use crate::{Admin, Error, Result, Service, now};

const LEASE: Duration = Duration::from_secs(8);
const RENEW_EVERY: Duration = Duration::from_secs(2);
/// How soon work that another server queued is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(600);
/// About a day's worth. Deliveries are never given up on.
const MAX_OUTBOUND_ATTEMPTS: u32 = 150;

/// Each queue has its own workers, so that a slow host holds up no delivery.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Queue {
    Inbox,
    Outbox,
    Polls,
}

impl Queue {
    pub const ALL: [Self; 3] = [Self::Inbox, Self::Outbox, Self::Polls];

    pub fn name(self) -> &'static str {
        ["inbox", "outbox", "polls"][self as usize]
    }
}

/// What a job is to do. It is stored, so a variant keeps its name and fields.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Task {
    Delivery(Box<Received>),
    Publish { repo: RepoId, pr_number: u32 },
    Follow { repo: RepoId, pr_number: u32 },
    Read { repo: RepoId, pr_number: u32, edit: Option<KnownEdit> },
    Recheck { repo: Option<RepoId>, cause: Cause },
    Answer(AnswerTask),
    Poll,
}

impl Task {
    pub fn job(&self) -> NewJob {
        let (queue, key) = match self {
            Self::Delivery(received) => (Queue::Inbox, format!("delivery {}", received.digest)),
            Self::Publish { repo, pr_number } => {
                (Queue::Outbox, format!("publish {repo} {pr_number}"))
            }
            Self::Follow { repo, pr_number } => {
                (Queue::Outbox, format!("follow {repo} {pr_number}"))
            }
            Self::Read { repo, pr_number, edit } => {
                let edit = edit.as_ref().map(|edit| format!(" {} {}", edit.comment_id, edit.text));
                (Queue::Outbox, format!("read {repo} {pr_number}{}", edit.unwrap_or_default()))
            }
            Self::Recheck { repo, cause } => {
                let repo = repo.map_or_else(|| "all".to_owned(), |repo| repo.to_string());
                (Queue::Outbox, format!("recheck {repo} {cause:?}").to_lowercase())
            }
            Self::Answer(answer) => (Queue::Outbox, format!("answer {}", answer.key)),
            Self::Poll => (Queue::Polls, "poll".to_owned()),
        };
        NewJob {
            queue: queue.name(),
            key,
            payload: serde_json::to_string(self).expect("tasks have text keys"),
            run_at: now(),
        }
    }

    pub async fn enqueue(&self, tx: &Tx) -> Result<()> {
        Ok(tx.enqueue(vec![self.job()]).await?)
    }

    pub fn of(job: &Job) -> Result<Self> {
        serde_json::from_str(&job.payload)
            .map_err(|_| feedback_store::Error::Corrupt(format!("the job {:?}", job.key)).into())
    }
}

/// Wakes this server's inbox worker early.
pub(crate) type Bell = Notify;

impl Service {
    /// The organisation's next thousand jobs.
    pub async fn jobs(&self, admin: &Admin) -> Result<List<feedback_wire::Job>> {
        let jobs = List { items: self.store.read(&admin.org).jobs(1000).await?, next_cursor: None };
        Ok(jobs.map(|Job { key, run_at, attempts, last_error, .. }| feedback_wire::Job {
            key,
            run_at,
            attempts,
            last_error,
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
                    drop(tokio::time::timeout(LOOK_EVERY, self.bell.notified()).await)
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
        let jobs = self.store.claim_jobs(queue.name(), limit, lease, now(), now() + LEASE).await?;
        let Some(first) = jobs.first() else { return Ok(false) };
        let work = async {
            if queue == Queue::Inbox {
                self.process_deliveries(&jobs).await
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
            self.store.note_job_failure(lease, &error.detail).await?;
        }
        outcome
    }

    /// A renewal may wait for the job's own transaction, for as long as that takes: nobody can
    /// claim the job meanwhile, because a claim needs the same lock.
    async fn hold(&self, lease: i64) -> Error {
        loop {
            tokio::time::sleep(RENEW_EVERY).await;
            match self.store.renew_lease(lease, now() + LEASE).await {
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
            let org = self.store.org(job.org).await?;
            match Task::of(job)? {
                Task::Publish { repo, pr_number } => {
                    self.publish(&org, repo, pr_number).await.map(|()| None)
                }
                Task::Follow { repo, pr_number } => {
                    self.follow(&org, repo, pr_number).await.map(|()| None)
                }
                Task::Read { repo, pr_number, edit } => {
                    self.read_activity(&org, repo, pr_number, edit.as_ref()).await.map(|()| None)
                }
                Task::Recheck { repo, cause } => {
                    self.recheck(&org, repo, cause).await.map(|()| None)
                }
                Task::Answer(answer) => self.answer(&org, &answer).await.map(|()| None),
                Task::Poll => self.poll(&org).await,
                Task::Delivery(_) => Ok(None),
            }
        };
        let outcome: Result<Option<Time>> = Box::pin(run).await;
        let tx = self.store.write(job.org).await?;
        match outcome {
            Ok(None) => tx.finish_jobs(&[job], now()).await?,
            Ok(Some(next)) => tx.postpone_job(job, next, None).await?,
            Err(error)
                if job.attempts >= MAX_OUTBOUND_ATTEMPTS && job.key != Task::Poll.job().key =>
            {
                tracing::error!(job = job.key, %error, "giving up on a job");
                tx.finish_jobs(&[job], now()).await?;
            }
            Err(error) => retry(&tx, job, &error).await?,
        }
        Ok(tx.commit().await?)
    }
}

/// Waits as long as the host asked, or else twice as long as last time.
pub(crate) async fn retry(tx: &Tx, job: &Job, error: &Error) -> Result<()> {
    tracing::warn!(job = job.key, attempts = job.attempts, %error, "a job failed, and will be tried again");
    let backoff = (Duration::from_millis(250) * (1 << job.attempts.min(16))).min(LONGEST_BACKOFF);
    let wait = error.retry_after.unwrap_or(backoff).mul_f64(rand::random_range(1.0..1.2));
    Ok(tx.postpone_job(job, now() + wait, Some(error.to_string())).await?)
}
