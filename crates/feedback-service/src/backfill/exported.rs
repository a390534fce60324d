//! This service's own export. Records go in as they came out.

use std::collections::HashMap;

use feedback_core::Feedback;
use feedback_formats::history::Exported;
use feedback_store::{FeedbackId, Org};

use super::{Backfill, Candidate};
use crate::Result;
use crate::verdicts::{records_with_ids, take_back};

pub(super) fn candidate(Exported(mut item): Exported) -> Option<Candidate<Feedback>> {
    // Two databases can give the same id, but hardly in the same second.
    item.event_id
        .get_or_insert_with(|| format!("export:{}:{}", item.id, item.occurred_at.timestamp()));
    Some(Candidate { org: None, item })
}

impl Backfill<'_> {
    pub(super) async fn take_exported(
        &mut self,
        name: &str,
        org: Option<&Org>,
        mut records: Vec<Feedback>,
    ) -> Result<()> {
        if let Some(org) = org {
            let ids = records.iter().map(|record| record.id.as_str()).collect();
            let here = records_with_ids(&self.service.resources.store.read(org), ids).await?;
            // A record with an event id, as every imported one has, is known by that instead.
            let came_from_here = |record: &mut Feedback| {
                here.get(&record.id).is_some_and(|own| {
                    own.event_id.is_none()
                        && own.occurred_at.timestamp() == record.occurred_at.timestamp()
                })
            };
            self.summary.duplicates += records.extract_if(.., came_from_here).count() as u64;
            self.amend(org, &records).await?;
        }
        self.append(name, org, records).await
    }

    /// Carries over what was revoked or redacted since an earlier export was imported.
    async fn amend(&mut self, org: &Org, records: &[Feedback]) -> Result<()> {
        let amended =
            records.iter().filter(|record| record.redacted || record.revocation.is_some());
        let amended: HashMap<_, _> =
            amended.filter_map(|record| Some((record.event_id.clone()?, record))).collect();
        if amended.is_empty() || self.pretended.is_some() {
            return Ok(());
        }
        self.commit().await?;
        let (mut tx, config) = self.service.resources.write(org.id).await?;
        for known in tx.feedback_from_events(amended.keys().cloned().collect()).await? {
            let newer = known.event_id.as_ref().and_then(|event| amended.get(event));
            let (Some(newer), Ok(id)) = (newer, known.id.parse::<FeedbackId>()) else { continue };
            if newer.redacted && !known.redacted {
                tx.redact(&[id]).await?;
            }
            if let Some(revocation) = &newer.revocation {
                take_back(&mut tx, &config, &[id], revocation).await?;
            }
        }
        tx.commit().await?;
        Ok(self.service.resources.store.scrub().await?)
    }
}
