//! Pages of a list.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// One page. Pass `next_cursor` as `cursor` for the next; it is null on the last.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct List<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

impl<T> List<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> List<U> {
        List { items: self.items.into_iter().map(convert).collect(), next_cursor: self.next_cursor }
    }
}

/// Which page to return.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Page {
    /// 100 unless given.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    pub cursor: Option<String>,
}

impl Page {
    pub const MAX_LIMIT: u32 = 1000;

    pub fn first(limit: u32) -> Self {
        Self { limit: Some(limit), cursor: None }
    }
}

/// How many there are. A long list is counted only so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Total {
    pub count: u64,
    pub has_more: bool,
}

impl Total {
    /// `found` is from a count that stopped one past `limit`.
    pub fn up_to(limit: u64, found: u64) -> Self {
        Self { count: found.min(limit), has_more: found > limit }
    }
}

impl<T> From<&List<T>> for Total {
    fn from(list: &List<T>) -> Self {
        Self { count: list.items.len() as u64, has_more: list.next_cursor.is_some() }
    }
}

impl std::fmt::Display for Total {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.count, if self.has_more { "+" } else { "" })
    }
}
