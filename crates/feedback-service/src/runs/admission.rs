//! Taking turns: submissions share a fixed amount of memory, and one repository's run one at a time.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use feedback_store::RepoId;
use feedback_wire::ErrorCode;
use tokio::sync::{Mutex, MutexGuard, OwnedSemaphorePermit, Semaphore};

use crate::{Error, Result, Runs};

/// The most bytes of large submissions that a server works on at once, and so the most in one.
pub const MAX_SUBMISSION_BYTES: usize = 128 << 20;
/// A submission of up to this size never waits.
const SMALL: usize = 1 << 20;
/// A body of short findings takes far more memory than its size, so few run at once.
const LEAST_SHARE: usize = MAX_SUBMISSION_BYTES / 4;
/// Some clients give up on a connection that has taken no bytes for 30 seconds.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub(crate) struct Admission {
    memory: Arc<Semaphore>,
    /// Repositories share these by hash.
    turns: [Mutex<()>; 256],
}

/// A share of the memory for submissions, until it is dropped.
pub struct Reservation {
    _share: Option<OwnedSemaphorePermit>,
}

impl Admission {
    pub fn new() -> Self {
        Self {
            memory: Arc::new(Semaphore::new(MAX_SUBMISSION_BYTES)),
            turns: std::array::from_fn(|_| Mutex::default()),
        }
    }

    /// Only saves work: without it, all but one of a repository's plans would be made twice.
    pub async fn turn(&self, repo: RepoId) -> MutexGuard<'_, ()> {
        let hash = foldhash::fast::FixedState::default().hash_one(repo);
        self.turns[hash as usize % self.turns.len()].lock().await
    }
}

impl Runs {
    /// Waits until a submission of this size may be read. One of unknown size takes all the room.
    pub async fn reserve(&self, bytes: Option<usize>) -> Result<Reservation> {
        let bytes = bytes.unwrap_or(MAX_SUBMISSION_BYTES);
        // One that is too large is refused unread.
        if !(SMALL..=MAX_SUBMISSION_BYTES).contains(&bytes) {
            return Ok(Reservation { _share: None });
        }
        let share = self.admission.memory.clone().acquire_many_owned(bytes.max(LEAST_SHARE) as u32);
        match tokio::time::timeout(LONGEST_WAIT, share).await {
            Ok(Ok(share)) => Ok(Reservation { _share: Some(share) }),
            _ => Err(Error::new(
                ErrorCode::RateLimited,
                "the server is busy with other large submissions",
            )),
        }
    }
}
