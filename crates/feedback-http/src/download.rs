//! The feedback log as a file to save.

use actix_web::HttpResponse;
use actix_web::http::header::ContentDisposition;
use feedback_service::{Service, Viewer};
use feedback_wire::{ExportFormat, FeedbackFilter};
use futures_util::TryStreamExt;

use crate::ApiError;

pub async fn download(
    app: &Service,
    viewer: &Viewer,
    filter: FeedbackFilter,
    format: ExportFormat,
) -> Result<HttpResponse, ApiError> {
    let (name, content_type) = match format {
        ExportFormat::Csv => ("feedback.csv", "text/csv; charset=utf-8"),
        ExportFormat::Jsonl => ("feedback.jsonl", "application/jsonl"),
    };
    let pages = app.verdicts.export_feedback(viewer, filter, format).await?.map_ok(Into::into);
    Ok(HttpResponse::Ok()
        .content_type(content_type)
        .insert_header(ContentDisposition::attachment(name))
        .streaming(pages))
}
