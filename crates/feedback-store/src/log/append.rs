//! Appending to the log.

use feedback_core::Feedback;

use super::class::Class;
use super::ledger::{Ledger, Posting};
use super::rows::Logged;
use crate::{FeedbackId, Reader, Result, Tx, Watermark};

impl Tx {
    /// Appends records whose ids came from [`new_id`](Self::new_id), and counts them.
    pub async fn append(&mut self, records: Vec<Feedback>) -> Result<Vec<Feedback>> {
        let mut ledger = Ledger::default();
        let records = self.post(records, &mut ledger).await?;
        ledger.save(self).await?;
        Ok(records)
    }

    async fn post(&mut self, records: Vec<Feedback>, ledger: &mut Ledger) -> Result<Vec<Feedback>> {
        let repos = self
            .ensure_repos(records.iter().filter_map(|record| record.repo.as_ref()).collect())
            .await?;
        let place = |mut record: Feedback| -> Result<Logged> {
            let repo = record.repo.as_ref().and_then(|name| repos.get(name));
            record.repo = repo.map(|repo| repo.name.clone());
            let id: FeedbackId =
                record.id.parse().map_err(|cause| crate::Error::Other(format!("{cause}")))?;
            Ok(Logged { id: id.0, repo_id: repo.map(|repo| repo.id.0), record })
        };
        let logged: Vec<Logged> = records.into_iter().map(place).collect::<Result<_>>()?;
        logged.iter().for_each(|one| self.note_log_class(Class::of(&one.record).bit()));
        let org_id = self.org_id();
        self.insert(logged.iter().map(|one| one.row(org_id)).collect::<Vec<_>>()).await?;
        self.insert(logged.iter().filter_map(|one| one.revocation_row(org_id)).collect::<Vec<_>>())
            .await?;

        let postings: Vec<Posting> = logged.iter().filter_map(Posting::of).collect();
        ledger.fetch(self, &postings).await?;
        postings.iter().for_each(|posting| ledger.add(posting));
        Ok(logged.into_iter().map(|one| one.record).collect())
    }
}

/// A transaction that only appends, and so can write each tally once for many batches.
pub struct Import {
    tx: Tx,
    ledger: Ledger,
}

impl Import {
    pub fn new(tx: Tx) -> Self {
        Self { tx, ledger: Ledger::default() }
    }

    /// It sees the records that were appended, but not yet their tallies.
    pub fn reader(&self) -> &Reader {
        &self.tx
    }

    /// Gives each record its id.
    pub async fn append(&mut self, mut records: Vec<Feedback>) -> Result<()> {
        for record in &mut records {
            record.id = self.tx.new_id::<FeedbackId>().to_string();
        }
        self.tx.post(records, &mut self.ledger).await?;
        self.ledger.save_subjects(&self.tx).await
    }

    pub async fn commit(mut self) -> Result<Watermark> {
        self.ledger.save(&mut self.tx).await?;
        let watermark = self.tx.watermark().await?;
        self.tx.commit().await?;
        Ok(watermark)
    }
}
