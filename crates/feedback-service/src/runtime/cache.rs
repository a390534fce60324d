//! Caches that are never stale, because each entry is filed under versions read from the database.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use crate::Result;

/// The versions that a value was made from. A part that it does not depend on is 0.
pub(crate) type Versions = (i64, i64);

pub(crate) struct Versioned<K, V, Version = Versions>(
    quick_cache::sync::Cache<K, (Version, Arc<V>)>,
);

impl<K: Eq + Hash + Clone, V, Version: PartialEq + Clone> Versioned<K, V, Version> {
    pub fn new(capacity: usize) -> Self {
        Self(quick_cache::sync::Cache::new(capacity))
    }

    pub async fn get_or(
        &self,
        key: K,
        wanted: Version,
        make: impl Future<Output = Result<V>>,
    ) -> Result<Arc<V>> {
        if let Some((_, value)) = self.0.get(&key).filter(|(held, _)| *held == wanted) {
            return Ok(value);
        }
        let value = Arc::new(Box::pin(make).await?);
        self.0.insert(key, (wanted, value.clone()));
        Ok(value)
    }
}

/// A reply that many requests share, with its JSON made once.
#[derive(Debug)]
pub struct Memo<T> {
    pub value: T,
    json: OnceLock<String>,
}

impl<T: Serialize> Memo<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { value, json: OnceLock::new() }
    }

    pub fn json(&self) -> &str {
        self.json
            .get_or_init(|| serde_json::to_string(&self.value).expect("replies have text keys"))
    }
}

#[cfg(test)]
#[tokio::test]
async fn a_value_is_kept_for_its_version_alone_and_a_failure_never() {
    let cache = Versioned::<_, _, u8>::new(4);
    let get = async |version, made| {
        cache.get_or("key", version, async { made }).await.ok().map(|value| *value)
    };
    assert_eq!([get(1, Ok('a')).await, get(1, Ok('b')).await], [Some('a'); 2]);
    assert_eq!(get(2, Err(crate::Error::not_found("value"))).await, None);
    assert_eq!(get(2, Ok('c')).await, Some('c'));
}
