//! The verdict log.

mod export;
mod record;
mod redact;
mod take_back;

use std::collections::HashMap;

use feedback_core::Feedback;
use feedback_core::calibration::why_record_is_left_out;
use feedback_store::{FeedbackId, LogCursor, LogQuery, Reader};
use feedback_wire::{FeedbackFilter, FeedbackRecord, List, Page, Total};
pub(crate) use record::Queue;
pub(crate) use take_back::take_back;

use crate::config::Config;
use crate::error::parse_id;
use crate::paging::{COUNTED, Paging};
use crate::{Caller, Error, Result, Verdicts, Viewer};

impl Verdicts {
    /// Newest first.
    pub async fn feedback(
        &self,
        viewer: &Viewer,
        filter: FeedbackFilter,
        page: &Page,
    ) -> Result<List<FeedbackRecord>> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let paging = Paging::<LogCursor>::of(page)?;
        let query = query_for(viewer, filter)?;
        let records = reader.feedback(&query, paging.after, paging.fetch()).await?;
        Ok(paging.list(records, LogCursor::after).map(|record| view(record, &config)))
    }

    pub async fn count_feedback(&self, viewer: &Viewer, filter: FeedbackFilter) -> Result<Total> {
        let reader = self.resources.store.read(&viewer.org);
        Ok(Total::up_to(
            COUNTED,
            reader.count_feedback(&query_for(viewer, filter)?, COUNTED + 1).await?,
        ))
    }

    pub async fn feedback_record(&self, viewer: &Viewer, id: &str) -> Result<FeedbackRecord> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        Ok(view(find(&reader, viewer, id).await?.1, &config))
    }
}

fn query_for(caller: &Caller, filter: FeedbackFilter) -> Result<LogQuery> {
    let FeedbackFilter {
        rule_id,
        finding_id,
        verdict,
        source,
        trusted,
        repo,
        actor,
        q,
        since,
        until,
    } = filter;
    let (repos, actor, text) = (caller.narrow(repo)?, actor.map(String::from), q.map(String::from));
    Ok(LogQuery {
        rule_id,
        finding_id,
        repos,
        verdict,
        source,
        trusted,
        actor,
        text,
        since,
        until,
        ..LogQuery::default()
    })
}

pub(crate) async fn find(
    reader: &Reader,
    caller: &Caller,
    id: &str,
) -> Result<(FeedbackId, Feedback)> {
    let id = parse_id(id, "feedback record")?;
    let record =
        reader.feedback_with_ids(&[id]).await?.pop().filter(|record| caller.may_read(record));
    Ok((id, record.ok_or_else(|| Error::not_found("feedback record"))?))
}

/// Those of the records that still exist, by id.
pub(crate) async fn records_with_ids(
    reader: &Reader,
    ids: Vec<&str>,
) -> Result<HashMap<String, Feedback>> {
    let ids: Vec<FeedbackId> = ids.into_iter().filter_map(|id| id.parse().ok()).collect();
    Ok(reader
        .feedback_with_ids(&ids)
        .await?
        .into_iter()
        .map(|record| (record.id.clone(), record))
        .collect())
}

pub(crate) fn view(record: Feedback, config: &Config) -> FeedbackRecord {
    FeedbackRecord {
        person_id: config.people.id_of(&record.account()),
        not_calibrated_reason: why_record_is_left_out(&record, &config.settings.feedback),
        trusted: record.trust.is_granted(),
        trust_basis: record.trust.writer,
        untrusted_reason: record.trust.withheld_because(),
        revoked: record.revocation.is_some(),
        id: record.id,
        event_id: record.event_id,
        rule_id: record.rule_id,
        finding_id: record.finding_id,
        repo: record.repo,
        pr_number: record.pr_number,
        path: record.path,
        tool: record.tool,
        verdict: record.verdict,
        reason_code: record.reason_code,
        comment: record.comment,
        redacted: record.redacted,
        source: record.source,
        backfilled: record.backfilled,
        severity: record.severity,
        actor: record.actor,
        occurred_at: record.occurred_at,
        created_at: record.created_at,
        revocation: record.revocation,
    }
}
