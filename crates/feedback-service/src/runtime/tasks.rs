//! What a job can be, and when a failed one runs again.

use std::time::Duration;

use feedback_core::host::KnownEdit;
use feedback_store::{Job, NewJob, RepoId, Tx};
use serde::{Deserialize, Serialize};

use crate::hosts::{AnswerTask, Cause, Received};
use crate::{Error, Result, now};

const LONGEST_BACKOFF: Duration = Duration::from_secs(600);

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
    Alerts { first: Vec<String>, count: usize },
    Digest,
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
            Self::Alerts { first, .. } => {
                (Queue::Outbox, format!("notify {}", first.first().map_or("", String::as_str)))
            }
            Self::Digest => (Queue::Outbox, "notify weekly".to_owned()),
        };
        NewJob {
            queue: queue.name(),
            key,
            payload: serde_json::to_string(self).expect("tasks have text keys"),
            run_at: now(),
        }
    }

    /// In words, for an admin.
    pub fn about(&self, name_of: impl Fn(&RepoId) -> String) -> String {
        match self {
            Self::Delivery(_) => "Apply a delivery".to_owned(),
            Self::Publish { repo, pr_number } => {
                format!("Publish on {} #{pr_number}", name_of(repo))
            }
            Self::Follow { repo, pr_number } | Self::Read { repo, pr_number, .. } => {
                format!("Read {} #{pr_number}", name_of(repo))
            }
            Self::Recheck { .. } => "Bring published reports up to date".to_owned(),
            Self::Answer(_) => "Answer a command".to_owned(),
            Self::Poll => "Poll".to_owned(),
            Self::Alerts { .. } => "Send alerts".to_owned(),
            Self::Digest => "Send the weekly digest".to_owned(),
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

pub(crate) async fn retry(tx: &Tx, job: &Job, error: &Error) -> Result<()> {
    tracing::warn!(job = job.key, attempts = job.attempts, %error, "a job failed, and will be tried again");
    let wait = wait_after(job.attempts, error).mul_f64(rand::random_range(1.0..1.2));
    Ok(tx.postpone_job(job, now() + wait, Some(error.to_string())).await?)
}

/// As long as the host asked, or else twice as long as last time.
fn wait_after(attempts: u32, error: &Error) -> Duration {
    error
        .retry_after
        .unwrap_or((Duration::from_millis(250) * (1 << attempts.min(16))).min(LONGEST_BACKOFF))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_ten_minutes_unless_the_host_names_one() {
        let outage = feedback_host::Error::Unavailable(String::new()).into();
        let seconds =
            [2, 3, 11, 12, u32::MAX].map(|attempts| wait_after(attempts, &outage).as_secs());
        assert_eq!(seconds, [1, 2, 512, 600, 600]);
        let limit = feedback_host::Error::RateLimited(Duration::from_hours(1)).into();
        assert_eq!(wait_after(1, &limit), Duration::from_hours(1));
    }

    #[tokio::test]
    async fn a_job_is_held_by_one_worker_and_runs_again_if_asked_meanwhile() {
        let folder = tempfile::tempdir().unwrap();
        let url = format!("sqlite://{}", folder.path().join("jobs.db").display());
        let store = feedback_store::Store::open(&url).await.unwrap();
        let ask = async || {
            let tx = store.write_creating("default").await.unwrap();
            Task::Poll.enqueue(&tx).await.unwrap();
            tx.commit().await.unwrap();
        };
        let claim = async |lease, seconds| {
            let at = now() + Duration::from_secs(seconds);
            store.claim_jobs("polls", 9, lease, at, at + Duration::from_secs(60)).await.unwrap()
        };
        let finish = async |job: &Job| {
            let tx = store.write(job.org).await.unwrap();
            tx.finish_jobs(&[job], now()).await.unwrap();
            tx.commit().await.unwrap();
        };
        ask().await;
        ask().await;
        let first = claim(1, 0).await;
        assert_eq!((first.len(), claim(2, 0).await.len()), (1, 0));
        ask().await;
        finish(&first[0]).await;
        let again = claim(3, 0).await.remove(0);

        let rival = claim(4, 61).await.remove(0);
        finish(&again).await;
        assert_eq!(store.count_jobs("polls").await.unwrap(), 1, "a lapsed lease finishes nothing");
        finish(&rival).await;
        assert_eq!(store.count_jobs("polls").await.unwrap(), 0);
    }
}
