//! The log as a file.

use feedback_formats::export;
use feedback_wire::{ExportFormat, FeedbackFilter, FeedbackRecord, Page};
use futures_util::{Stream, stream};
use serde_json::{Value, json};

use crate::{Result, Verdicts, Viewer};

const COLUMNS: [&str; 24] = [
    "id",
    "event_id",
    "occurred_at",
    "created_at",
    "actor",
    "verdict",
    "reason_code",
    "rule_id",
    "severity",
    "finding_id",
    "repo",
    "pr_number",
    "path",
    "tool",
    "source",
    "backfilled",
    "trusted",
    "trust_basis",
    "untrusted_reason",
    "revoked",
    "revocation",
    "redacted",
    "not_calibrated_reason",
    "comment",
];

impl Verdicts {
    /// Every matching record, newest first, a page at a time.
    pub async fn export_feedback(
        &self,
        viewer: &Viewer,
        filter: FeedbackFilter,
        format: ExportFormat,
    ) -> Result<impl Stream<Item = Result<Vec<u8>>> + use<>> {
        // Refused now, while a refusal can still be a status.
        viewer.narrow(filter.repo.clone())?;
        let service = self.clone();
        let viewer = viewer.clone();
        Ok(stream::try_unfold(Some(Page::first(Page::MAX_LIMIT)), move |page| {
            let service = service.clone();
            let viewer = viewer.clone();
            let filter = filter.clone();
            async move {
                let Some(page) = page else { return Ok(None) };
                let list = service.feedback(&viewer, filter, &page).await?;
                let bytes = write(&list.items, format, page.cursor.is_none());
                Ok(Some((
                    bytes,
                    list.next_cursor.map(|cursor| Page { cursor: Some(cursor), ..page }),
                )))
            }
        }))
    }
}

fn write(records: &[FeedbackRecord], format: ExportFormat, is_first: bool) -> Vec<u8> {
    let objects = records.iter().map(|record| json!(record));
    match format {
        ExportFormat::Jsonl => {
            objects.flat_map(|object| format!("{object}\n").into_bytes()).collect()
        }
        ExportFormat::Csv => {
            let cell = |value: Value| match value {
                Value::Null => String::new(),
                Value::String(text) => text,
                other => other.to_string(),
            };
            let header = is_first.then(|| COLUMNS.map(str::to_owned));
            export::csv(
                header.into_iter().chain(
                    objects.map(|mut object| COLUMNS.map(|column| cell(object[column].take()))),
                ),
            )
        }
    }
}
