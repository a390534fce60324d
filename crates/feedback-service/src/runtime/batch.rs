//! Requests that arrive while the database is at work share its next transaction, or its next read.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use feedback_wire::ErrorCode;
use tokio::sync::oneshot;

use crate::{Error, Result};

const MAX_BATCH: usize = 512;

type Reply<O> = oneshot::Sender<Result<O>>;
type Waiting<K, I, O> = Arc<Mutex<HashMap<K, Vec<(I, Reply<O>)>>>>;

/// A key has an entry for as long as a task is draining its queue.
pub(crate) struct Batcher<K, I, O>(Waiting<K, I, O>);

impl<K, I, O> Default for Batcher<K, I, O> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Eq + Hash + Clone + Send + 'static, I: Send + 'static, O: Send + 'static> Batcher<K, I, O> {
    /// `run` gives each item's outcome, in order. It begins after the last of them arrived, and no
    /// caller hears before it ends.
    pub async fn submit<F>(
        &self,
        key: K,
        item: I,
        run: impl Fn(Vec<I>) -> F + Send + 'static,
    ) -> Result<O>
    where
        F: Future<Output = Result<Vec<Result<O>>>> + Send + 'static,
    {
        let (reply, outcome) = oneshot::channel();
        let is_first = match lock(&self.0).entry(key.clone()) {
            Entry::Occupied(queue) => {
                queue.into_mut().push((item, reply));
                false
            }
            Entry::Vacant(queue) => {
                queue.insert(vec![(item, reply)]);
                true
            }
        };
        if is_first {
            tokio::spawn(Drain { waiting: self.0.clone(), key: Some(key) }.run(run));
        }
        outcome.await.map_err(|_| Error::new(ErrorCode::Unavailable, "the server is stopping"))?
    }
}

struct Drain<K: Eq + Hash, I, O> {
    waiting: Waiting<K, I, O>,
    /// `None` once the queue is empty, and may be another task's.
    key: Option<K>,
}

impl<K: Eq + Hash, I, O: Send + 'static> Drain<K, I, O> {
    async fn run<F>(mut self, run: impl Fn(Vec<I>) -> F)
    where
        F: Future<Output = Result<Vec<Result<O>>>> + Send + 'static,
    {
        while let Some((items, replies)) = self.next_batch() {
            // In a task of its own, so that a panic fails one batch and not the queue.
            let outcomes =
                match tokio::spawn(run(items)).await.unwrap_or_else(|panic| Err(panic.into())) {
                    Ok(outcomes) => outcomes,
                    Err(error) => replies.iter().map(|_| Err(error.clone())).collect(),
                };
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                drop(reply.send(outcome));
            }
        }
    }

    fn next_batch(&mut self) -> Option<(Vec<I>, Vec<Reply<O>>)> {
        let mut waiting = lock(&self.waiting);
        let queue = waiting.get_mut(self.key.as_ref()?)?;
        if queue.is_empty() {
            waiting.remove(&self.key.take()?);
            return None;
        }
        Some(queue.drain(..queue.len().min(MAX_BATCH)).unzip())
    }
}

/// A worker that stops takes its tasks with it, and other workers' requests must not wait for ever.
impl<K: Eq + Hash, I, O> Drop for Drain<K, I, O> {
    fn drop(&mut self) {
        if let Some(key) = &self.key {
            lock(&self.waiting).remove(key);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    /// Answers each item with the size of its batch. It refuses 1, and 2 fails the batch.
    async fn size(items: Vec<usize>) -> Result<Vec<Result<usize>>> {
        assert!(!items.contains(&2));
        Ok(items
            .iter()
            .map(|item| if *item == 1 { Err(Error::not_found("one")) } else { Ok(items.len()) })
            .collect())
    }

    #[tokio::test]
    async fn what_arrives_together_shares_a_batch_of_bounded_size_by_key() {
        let batcher = Batcher::default();
        let keys = std::iter::repeat_n("one", MAX_BATCH + 3).chain(["other"]);
        let sizes = futures_util::stream::FuturesOrdered::from_iter(
            keys.map(|key| batcher.submit(key, 0, size)),
        );
        let sizes: Vec<_> = futures_util::StreamExt::collect(sizes).await;
        assert!(
            sizes.iter().flatten().all(|size| *size <= MAX_BATCH) && sizes[0].clone().unwrap() > 1
        );
        assert_eq!((sizes.iter().flatten().count(), sizes.last()), (MAX_BATCH + 4, Some(&Ok(1))));
    }

    #[tokio::test]
    async fn a_refusal_fails_one_item_and_a_panic_one_batch() {
        let batcher = Batcher::default();
        let send = async |items: [usize; 2]| {
            let outcomes = join_all(items.map(|item| batcher.submit((), item, size))).await;
            Vec::from_iter(outcomes.into_iter().map(Result::ok))
        };
        assert_eq!(send([0, 1]).await, [Some(2), None]);
        assert_eq!(send([0, 2]).await, [None, None]);
        assert_eq!(send([0, 0]).await, [Some(2), Some(2)]);
    }
}
