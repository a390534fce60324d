//! Group commit: requests that arrive while a transaction runs share the next one, and its sync.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use feedback_store::OrgId;
use feedback_wire::ErrorCode;
use tokio::sync::oneshot;

use crate::{Error, Result};

const MAX_BATCH: usize = 512;

type Waiting<I, O> = HashMap<OrgId, Vec<(I, oneshot::Sender<Result<O>>)>>;

/// An organisation has an entry for as long as a task is draining its queue.
pub(crate) struct Batcher<I, O>(Arc<Mutex<Waiting<I, O>>>);

impl<I, O> Default for Batcher<I, O> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<I: Send + 'static, O: Send + 'static> Batcher<I, O> {
    /// `write` commits a batch and gives each item's outcome, in order. No caller hears before that.
    pub async fn submit<F>(
        &self,
        org: OrgId,
        item: I,
        write: impl Fn(Vec<I>) -> F + Send + 'static,
    ) -> Result<O>
    where
        F: Future<Output = Result<Vec<Result<O>>>> + Send + 'static,
    {
        let (reply, outcome) = oneshot::channel();
        match lock(&self.0).entry(org) {
            Entry::Occupied(queue) => queue.into_mut().push((item, reply)),
            Entry::Vacant(queue) => {
                queue.insert(vec![(item, reply)]);
                tokio::spawn(drain(self.0.clone(), org, write));
            }
        }
        outcome.await.map_err(|_| Error::new(ErrorCode::Unavailable, "the server is stopping"))?
    }
}

async fn drain<I, O: Send + 'static, F>(
    waiting: Arc<Mutex<Waiting<I, O>>>,
    org: OrgId,
    write: impl Fn(Vec<I>) -> F,
) where
    F: Future<Output = Result<Vec<Result<O>>>> + Send + 'static,
{
    while let Some((items, replies)) = next_batch(&waiting, org) {
        // In a task of its own, so that a panic fails one batch and not the queue.
        match tokio::spawn(write(items)).await.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(outcomes) => replies
                .into_iter()
                .zip(outcomes)
                .for_each(|(reply, outcome)| drop(reply.send(outcome))),
            Err(error) => {
                replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone()))))
            }
        }
    }
}

type Batch<I, O> = (Vec<I>, Vec<oneshot::Sender<Result<O>>>);

fn next_batch<I, O>(waiting: &Mutex<Waiting<I, O>>, org: OrgId) -> Option<Batch<I, O>> {
    let mut waiting = lock(waiting);
    let queue = waiting.get_mut(&org)?;
    if queue.is_empty() {
        waiting.remove(&org);
        return None;
    }
    Some(queue.drain(..queue.len().min(MAX_BATCH)).unzip())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
