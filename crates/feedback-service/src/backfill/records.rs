//! Writing past verdicts.

use std::collections::{BTreeMap, HashSet};

use feedback_core::{Digest, Feedback, Retention};
use feedback_store::{Import, Org, Reader};

use super::Backfill;
use crate::findings::about;
use crate::{Result, now};

/// Records that are written but not committed.
pub(super) struct Open {
    import: Import,
    records: u64,
}

impl Backfill<'_> {
    pub(super) async fn take_records(
        &mut self,
        name: &str,
        org: Option<&Org>,
        mut records: Vec<Feedback>,
    ) -> Result<()> {
        if let Some(org) = org {
            records = complete(&self.service.resources.store.read(org), records).await?;
        }
        self.append(name, org, records).await
    }

    pub(super) async fn append(
        &mut self,
        name: &str,
        org: Option<&Org>,
        records: Vec<Feedback>,
    ) -> Result<()> {
        if self.pretended.is_some() {
            let reader = org.map(|org| self.service.resources.store.read(org));
            let fresh = self.sift(name, reader.as_ref(), records).await?;
            self.summary.imported += fresh.len() as u64;
            return Ok(());
        }
        if self.open.as_ref().is_some_and(|open| open.import.reader().org().name != name) {
            self.commit().await?;
        }
        let mut open = match self.open.take() {
            Some(open) => open,
            None => {
                let tx = self.begin(name, org).await?;
                self.pace.begin(tx.watermark().await?);
                Open { import: Import::new(tx), records: 0 }
            }
        };
        let records = self.sift(name, Some(open.import.reader()), records).await?;
        open.records += records.len() as u64;
        open.import.append(records).await?;
        self.open = Some(open);
        // The rows that follow must find a new organisation.
        if org.is_none() { self.commit().await } else { Ok(()) }
    }

    /// Commits what has been appended, and only then counts it.
    pub(super) async fn commit(&mut self) -> Result<()> {
        if let Some(Open { import, records }) = self.open.take() {
            let watermark = import.commit().await?;
            self.summary.imported += records;
            self.pace.rest(watermark).await;
        }
        Ok(())
    }

    /// Drops, and counts, what is past retention or already recorded.
    async fn sift(
        &mut self,
        org: &str,
        reader: Option<&Reader>,
        mut records: Vec<Feedback>,
    ) -> Result<Vec<Feedback>> {
        let (retention, mut recorded) = match reader {
            Some(reader) => {
                let events = records.iter().filter_map(|record| record.event_id.clone()).collect();
                (reader.settings().await?.retention, reader.recorded_events(events).await?)
            }
            None => (Retention::default(), HashSet::new()),
        };
        let horizon = retention.feedback_horizon(now());
        records.retain(|record| {
            let event = record.event_id.clone().unwrap_or_default();
            if record.occurred_at < horizon {
                self.summary.skipped += 1;
                return false;
            }
            let is_new = self
                .pretended
                .as_mut()
                .is_none_or(|seen| seen.insert(Digest::of("event", [org, &event])))
                && recorded.insert(event);
            self.summary.duplicates += u64::from(!is_new);
            is_new
        });
        Ok(records)
    }
}

/// Fills in what an event left out: from its finding if we have it, else from the stored rule.
async fn complete(reader: &Reader, records: Vec<Feedback>) -> Result<Vec<Feedback>> {
    let ours =
        records.iter().filter_map(|record| record.finding_id.as_ref()).filter(|id| id.is_ours());
    let findings = reader.findings_with_ids(ours.collect()).await?;
    let rules = if records.iter().any(|record| record.severity.is_none()) {
        reader.rules().await?
    } else {
        Vec::new()
    };
    let severities: BTreeMap<_, _> =
        rules.into_iter().map(|(rule, _)| (rule.rule_id, rule.severity)).collect();
    let complete = |mut record: Feedback| {
        let stated = record.severity;
        if let Some(finding) = record.finding_id.as_ref().and_then(|id| findings.get(id)) {
            record = about(finding, &finding.occurrence, record);
        }
        record.severity = stated
            .or(record.severity)
            .or_else(|| severities.get(record.rule_id.as_ref()?).copied());
        record
    };
    Ok(records.into_iter().map(complete).collect())
}
