//! How often findings are addressed. It is not precision: people fix wrong findings, and leave right ones.

use std::collections::BTreeMap;

use chrono::Datelike;
use serde::{Deserialize, Serialize};

use super::{Basis, Outcome};
use crate::{Time, stats};

words! {
    /// What outcomes can be grouped by.
    Grouping { Repo = "repo", Lens = "lens", Severity = "severity", Week = "week", Rule = "rule", Tool = "tool" }
}

/// Some outcomes, counted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Addressed {
    /// All of them, the unknown ones too.
    pub total: u64,
    /// The code was changed.
    pub fixed: u64,
    /// Someone agreed, and nothing shows a fix.
    pub acknowledged: u64,
    /// Someone said that it needs no fix.
    pub dismissed: u64,
    /// Its pull request ended with no response.
    pub ignored: u64,
    /// Nothing shows what became of it.
    pub unknown: u64,
    /// Fixed and acknowledged, over all but the unknown. Null when nothing is decided.
    pub addressed_rate: Option<f64>,
    /// The same, by what each rests on.
    pub by_basis: BTreeMap<Basis, u64>,
}

impl Addressed {
    /// Counts more outcomes, and updates the rate.
    pub fn add(&mut self, basis: Basis, count: u64) {
        *match basis.outcome() {
            Outcome::Fixed => &mut self.fixed,
            Outcome::Acknowledged => &mut self.acknowledged,
            Outcome::Dismissed => &mut self.dismissed,
            Outcome::Ignored => &mut self.ignored,
            Outcome::Unknown => &mut self.unknown,
        } += count;
        self.total += count;
        *self.by_basis.entry(basis).or_default() += count;
        self.addressed_rate = stats::share(self.fixed + self.acknowledged, self.decided());
    }

    /// All but the unknown.
    pub fn decided(&self) -> u64 {
        self.total - self.unknown
    }
}

/// Such as `2026-W53`, which is where 2 January 2027 falls.
pub fn iso_week(time: Time) -> String {
    format!("{}-W{:02}", time.iso_week().year(), time.iso_week().week())
}
