//! Cursors and limits.

use std::str::FromStr;

use feedback_wire::{List, Page};

use crate::{Error, Result};

const DEFAULT_LIMIT: u32 = 100;
/// How far a list that only grows is counted.
pub(crate) const COUNTED: u64 = 10_000;

/// A checked request for one page.
pub(crate) struct Paging<C> {
    pub after: Option<C>,
    pub limit: usize,
}

impl<C: FromStr + ToString> Paging<C> {
    pub fn of(page: &Page) -> Result<Self> {
        let limit = page.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=Page::MAX_LIMIT).contains(&limit) {
            return Err(Error::invalid("limit", format!("must be from 1 to {}", Page::MAX_LIMIT)));
        }
        let after =
            page.cursor.as_deref().filter(|cursor| !cursor.is_empty()).map(str::parse).transpose();
        Ok(Self {
            after: after.map_err(|_| Error::invalid("cursor", "is not one that this list gave"))?,
            limit: limit as usize,
        })
    }

    /// One more than the page holds, which shows whether another follows.
    pub fn fetch(&self) -> u64 {
        self.limit as u64 + 1
    }

    pub fn list<T>(&self, mut items: Vec<T>, cursor: impl Fn(&T) -> C) -> List<T> {
        let has_more = items.len() > self.limit;
        items.truncate(self.limit);
        List {
            next_cursor: items.last().filter(|_| has_more).map(|last| cursor(last).to_string()),
            items,
        }
    }
}
