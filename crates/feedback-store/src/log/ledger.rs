//! How one record moves the tallies.
//!
//! A rule has one tally for the whole organisation, and one for each repository and tool that it
//! has records in. A subject that can have several records keeps a row of their classes, so that a
//! write costs the same however much has been said before.

use std::collections::BTreeMap;

use feedback_core::tally::{Candidate, Counts, Tally, VerdictClass};
use feedback_core::{RuleId, Subject};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use serde::{Deserialize, Serialize};

use super::rows::{Logged, subject, tally};
use crate::codec::{from_json, json};
use crate::{Result, Tx};

/// Where a record was made. Repository 0 is none.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct RepoAndTool(i64, String);

/// How many of a subject's records bear each class, by repository and tool. Sorted.
pub(super) type Classes = Vec<(RepoAndTool, VerdictClass, u32)>;

/// A tally's key is its scope, tool and rule, so that each scope is one range of the primary key.
pub(super) const WHOLE_ORGANISATION: &str = "*";

pub(super) fn split_key(key: &str) -> Option<(&str, &str)> {
    key.split_once('\n')?.1.split_once('\n')
}

/// The range of keys that begin with this part.
pub(crate) fn keys_under(first_part: &str) -> (String, String) {
    (format!("{first_part}\n"), format!("{first_part}\x0b"))
}

/// One record's entry in the ledger.
pub(super) struct Posting {
    pub rule_id: RuleId,
    feedback_id: String,
    subject_key: Option<String>,
    repo_and_tool: RepoAndTool,
    class: VerdictClass,
    candidate: Option<Candidate>,
    /// Words that name no repository and were not shared are quoted in no repository's block.
    is_quotable_in_place: bool,
}

impl Posting {
    /// `None` for a record that counts toward no rule.
    pub fn of(logged: &Logged) -> Option<Self> {
        let record = &logged.record;
        let subject = logged.subject();
        let rule_id = record.rule_id.clone()?;
        Some(Self {
            class: VerdictClass::of(record)?,
            feedback_id: record.id.clone(),
            subject_key: match &subject {
                Subject::Finding(id) => Some(format!("{rule_id}\nf{id}")),
                Subject::PullRequest(repo, number) => Some(format!("{rule_id}\np{repo}#{number}")),
                Subject::Record(_) => None,
            },
            repo_and_tool: RepoAndTool(
                logged.repo_id.unwrap_or_default(),
                record.tool.clone().unwrap_or_default(),
            ),
            candidate: record.trusted().and_then(|trusted| Candidate::of(trusted, &subject)),
            is_quotable_in_place: record.repo.is_some() || record.is_shared(),
            rule_id,
        })
    }

    fn tally_keys(&self) -> [String; 2] {
        let Self { rule_id, repo_and_tool: RepoAndTool(repo, tool), .. } = self;
        [format!("{WHOLE_ORGANISATION}\n\n{rule_id}"), format!("{repo}\n{tool}\n{rule_id}")]
    }

    /// The subject's counts in the two tallies.
    fn counts(&self, classes: &Classes) -> [Counts; 2] {
        let counted = |only_here: bool| {
            let classes = classes
                .iter()
                .filter(|(repo_and_tool, ..)| !only_here || *repo_and_tool == self.repo_and_tool);
            Counts::of_subject(classes.map(|(_, class, records)| (*class, *records)))
        };
        [counted(false), counted(true)]
    }
}

/// The rows that some postings touch, in memory.
#[derive(Default)]
pub(super) struct Ledger {
    pub subjects: BTreeMap<String, Classes>,
    pub tallies: BTreeMap<String, Tally>,
}

impl Ledger {
    pub async fn load(tx: &Tx, postings: &[Posting]) -> Result<Self> {
        let mut ledger = Self::default();
        ledger.fetch(tx, postings).await?;
        Ok(ledger)
    }

    /// Loads those of the postings' rows that it does not hold yet.
    pub async fn fetch(&mut self, tx: &Tx, postings: &[Posting]) -> Result<()> {
        let keys = postings.iter().filter_map(|posting| posting.subject_key.clone());
        let keys: Vec<String> = keys.filter(|key| !self.subjects.contains_key(key)).collect();
        let select = subject::Entity::find().filter(subject::Column::OrgId.eq(tx.org_id()));
        for row in tx.among(select, subject::Column::Key, keys).await? {
            self.subjects.insert(row.key, from_json(&row.marks)?);
        }
        let keys = postings.iter().flat_map(Posting::tally_keys);
        let keys: Vec<String> = keys.filter(|key| !self.tallies.contains_key(key)).collect();
        let select = tally::Entity::find().filter(tally::Column::OrgId.eq(tx.org_id()));
        for row in tx.among(select, tally::Column::Key, keys).await? {
            self.tallies.insert(row.key, from_json(&row.tally)?);
        }
        Ok(())
    }

    pub fn add(&mut self, posting: &Posting) {
        let counts = self.recount(posting, 1);
        for (index, (key, [before, after])) in
            posting.tally_keys().into_iter().zip(counts).enumerate()
        {
            let tally = self.tallies.entry(key).or_default();
            tally.counts -= &before;
            tally.counts += &after;
            if let Some(candidate) =
                posting.candidate.as_ref().filter(|_| index == 0 || posting.is_quotable_in_place)
            {
                tally.quotes.insert(candidate);
            }
        }
    }

    /// Says whether a shortlist lost a quote, and so needs [`offer`](Self::offer)s to fill the gap.
    pub fn remove(&mut self, posting: &Posting) -> bool {
        let counts = self.recount(posting, -1);
        for (key, [before, after]) in posting.tally_keys().into_iter().zip(counts) {
            let tally = self.tallies.entry(key).or_default();
            tally.counts -= &before;
            tally.counts += &after;
        }
        self.remove_quote(posting)
    }

    pub fn remove_quote(&mut self, posting: &Posting) -> bool {
        let lost = posting.tally_keys().map(|key| {
            self.tallies
                .get_mut(&key)
                .is_some_and(|tally| tally.quotes.remove(&posting.feedback_id))
        });
        lost.contains(&true)
    }

    /// Offers a counted record's quote again, to those of its tallies that are loaded.
    pub fn offer(&mut self, posting: &Posting) {
        let Some(candidate) = &posting.candidate else { return };
        for key in
            posting.tally_keys().iter().take(if posting.is_quotable_in_place { 2 } else { 1 })
        {
            if let Some(tally) = self.tallies.get_mut(key) {
                tally.quotes.insert(candidate);
            }
        }
    }

    /// Moves the subject's classes. Gives its counts before and after, for each of the two tallies.
    fn recount(&mut self, posting: &Posting, by: i32) -> [[Counts; 2]; 2] {
        // A record that is its own subject has one class when it is counted, and otherwise none.
        let mut alone = if by < 0 {
            vec![(posting.repo_and_tool.clone(), posting.class, 1)]
        } else {
            Vec::new()
        };
        let classes = posting
            .subject_key
            .clone()
            .map_or(&mut alone, |key| self.subjects.entry(key).or_default());
        let [whole_before, here_before] = posting.counts(classes);
        match classes.binary_search_by(|(repo_and_tool, class, _)| {
            (repo_and_tool, class).cmp(&(&posting.repo_and_tool, &posting.class))
        }) {
            Ok(index) => classes[index].2 = classes[index].2.saturating_add_signed(by),
            Err(index) => classes.insert(
                index,
                (posting.repo_and_tool.clone(), posting.class, 0u32.saturating_add_signed(by)),
            ),
        }
        classes.retain(|(.., records)| *records > 0);
        let [whole_after, here_after] = posting.counts(classes);
        [[whole_before, whole_after], [here_before, here_after]]
    }

    /// An emptied tally stays as a row, so that caches learn of it by its version.
    pub async fn save(mut self, tx: &mut Tx) -> Result<()> {
        if self.tallies.is_empty() && self.subjects.is_empty() {
            return Ok(());
        }
        self.save_subjects(tx).await?;
        let org_id = tx.org_id();
        let version = tx.log_changed();
        let row = |(key, tally): (String, Tally)| tally::Model {
            org_id,
            key,
            version,
            tally: json(&tally),
        };
        tx.upsert(self.tallies.into_iter().map(row)).await
    }

    /// Writes the subjects and lets them go. Unlike tallies, they are many and seldom recur.
    pub async fn save_subjects(&mut self, tx: &Tx) -> Result<()> {
        let org_id = tx.org_id();
        let (gone, kept): (Vec<_>, Vec<_>) = std::mem::take(&mut self.subjects)
            .into_iter()
            .partition(|(_, classes)| classes.is_empty());
        let ours = subject::Entity::delete_many().filter(subject::Column::OrgId.eq(org_id));
        tx.delete_among(ours, subject::Column::Key, gone.into_iter().map(|(key, _)| key)).await?;
        let row = |(key, classes): (String, Classes)| subject::Model {
            org_id,
            key,
            marks: json(&classes),
        };
        tx.upsert(kept.into_iter().map(row)).await
    }
}
