//! Fitting eligible rules, and then their quotes, into the budget.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::block::{self, Calibration, Cut, Entry, Quote};
use super::eligibility::Eligible;
use super::{BLOCK_BUDGET, Exclusion};
use crate::finding::Occurrence;
use crate::tally::{Candidate, QUOTES_PER_RULE, Tallies, Tally};
use crate::{FeedbackPolicy, FindingId, RuleId, RuleSeverities, Severity, Trusted};

/// The rules that the block will hold, and why each other one is out.
#[derive(Debug)]
pub struct Selection<'a> {
    kept: Vec<Eligible<'a>>,
    left_out: BTreeMap<&'a RuleId, Exclusion>,
    ceiling: Severity,
    /// Characters left for quotes. None once a rule is cut, because quotes go first.
    room: usize,
}

impl<'a> Selection<'a> {
    /// Chooses from the whole organisation's tallies. If not all fit, those with most evidence stay.
    pub fn new(
        tallies: impl IntoIterator<Item = (&'a RuleId, &'a Tally)>,
        severities: &RuleSeverities<'_>,
        policy: &FeedbackPolicy,
    ) -> Self {
        let ceiling = policy.severity_ceiling;
        let (mut kept, mut left_out) = (Vec::new(), BTreeMap::new());
        for (id, tally) in tallies {
            match Eligible::check(id, &tally.counts, severities, policy) {
                Ok(rule) => kept.push(rule),
                Err(reason) => drop(left_out.insert(id, reason)),
            }
        }
        kept.sort_by_key(|rule| Reverse(rule.judged().samples));
        let mut room = BLOCK_BUDGET - block::preamble(ceiling).chars().count();
        let mut take_room = |rule: &&Eligible<'_>| {
            let needed = block::line(rule.rule_id(), rule.judged()).chars().count();
            let fits = needed <= room;
            room = room.saturating_sub(needed);
            fits
        };
        let fitting = kept.iter().take_while(&mut take_room).count();
        left_out.extend(kept.drain(fitting..).map(|rule| (rule.rule_id(), Exclusion::OverBudget)));
        kept.sort_by_key(|rule| rule.rule_id());
        Self { kept, left_out, ceiling, room }
    }

    /// Why the rule is not in the block; `None` if it is.
    pub fn exclusion(&self, rule_id: &RuleId) -> Option<Exclusion> {
        let is_kept = self.kept.binary_search_by_key(&rule_id, |rule| rule.rule_id()).is_ok();
        (!is_kept).then(|| self.left_out.get(rule_id).copied().unwrap_or(Exclusion::BelowFloor))
    }

    /// The ids of the records that [`with_quotes`](Self::with_quotes) will ask for.
    pub fn wanted<'q>(&self, quotable: &'q Tallies) -> Vec<&'q str> {
        let rules = self.kept.iter().filter(|_| self.room > 0);
        rules
            .flat_map(|rule| self.candidates(*rule, quotable))
            .map(Candidate::feedback_id)
            .collect()
    }

    /// Finishes the block. `quotable` tallies what the audience may read. Every rule gets its first
    /// quote before any gets a second.
    pub fn with_quotes<'r>(
        self,
        quotable: &Tallies,
        record: impl Fn(&str) -> Option<Trusted<'r>>,
    ) -> Calibration {
        self.with_quotes_and_findings(quotable, record, |_| None)
    }

    /// The same, with the words of the finding that each quote is about.
    pub fn with_quotes_and_findings<'r>(
        self,
        quotable: &Tallies,
        record: impl Fn(&str) -> Option<Trusted<'r>>,
        finding: impl Fn(&FindingId) -> Option<&'r Occurrence>,
    ) -> Calibration {
        let mut entries: Vec<Entry> =
            self.kept.iter().map(|rule| Entry::new(rule.rule_id(), rule.judged())).collect();
        let mut offers: Vec<(usize, usize, &Candidate)> = Vec::new();
        for (index, rule) in self.kept.iter().enumerate() {
            let (mut subjects, mut reasons) = (Vec::new(), Vec::new());
            let is_offered = |one: &&Candidate| {
                let is_newest = !subjects.contains(one.subject());
                subjects.push(one.subject().clone());
                let is_new = is_newest
                    && !reasons.contains(&one.reason())
                    && (self.room == 0 || record(one.feedback_id()).is_some());
                reasons.extend(is_new.then(|| one.reason()));
                is_new
            };
            offers.extend(
                self.candidates(*rule, quotable)
                    .filter(is_offered)
                    .take(QUOTES_PER_RULE)
                    .enumerate()
                    .map(|(round, offer)| (round, index, offer)),
            );
        }
        offers.sort_by_key(|(round, index, _)| (*round, *index));

        let mut cut = Cut::default();
        let mut room = self.room;
        for (_, index, candidate) in offers {
            let entry = &mut entries[index];
            if room > 0 {
                let Some(quote) =
                    record(candidate.feedback_id()).and_then(|one| Quote::of(one, &finding))
                else {
                    continue;
                };
                if let Some(left) = room.checked_sub(quote.length()) {
                    room = left;
                    entry.quotes.push(quote);
                    continue;
                }
            }
            *cut.quotes.entry(entry.rule_id.clone()).or_default() += 1;
        }
        let over_budget =
            self.left_out.iter().filter(|(_, reason)| **reason == Exclusion::OverBudget);
        cut.rules = over_budget.map(|(id, _)| (*id).clone()).collect();
        Calibration::new(entries, cut, self.ceiling)
    }

    fn candidates<'q>(
        &self,
        rule: Eligible<'_>,
        quotable: &'q Tallies,
    ) -> impl Iterator<Item = &'q Candidate> + use<'q> {
        let ceiling = self.ceiling;
        quotable.get(rule.rule_id()).into_iter().flat_map(move |tally| tally.quotes.offers(ceiling))
    }
}
