//! The verdict log.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(record_feedback)
        .service(list_feedback)
        .service(export_csv)
        .service(export_jsonl)
        .service(revoke_actor)
        .service(get_feedback)
        .service(revoke_feedback)
        .service(redact_feedback);
}

/// Record a verdict on a finding or a rule
#[utoipa::path(
    tag = "Feedback",
    security(("token" = ["member"])),
    params(IdempotencyKey),
    responses((status = 201, body = FeedbackRecord))
)]
#[post("/feedback")]
async fn record_feedback(
    member: Auth<Member>,
    app: App,
    request: HttpRequest,
    body: Json<NewFeedback>,
) -> Reply {
    created(
        app.verdicts
            .record_feedback(&member, body.read().await?, idempotency_key(&request)?)
            .await?,
    )
}

/// List records, newest first
#[utoipa::path(
    tag = "Feedback",
    security(("token" = ["viewer"])),
    params(FeedbackFilter, Page),
    responses((status = 200, body = List<FeedbackRecord>))
)]
#[get("/feedback")]
async fn list_feedback(viewer: Auth<Viewer>, app: App, query: Query<FeedbackFilter>) -> Reply {
    ok(app.verdicts.feedback(&viewer, query.filter()?, &query.page()?).await?)
}

/// Revoke all that one actor said in a period
#[utoipa::path(
    tag = "Feedback",
    security(("token" = ["admin"])),
    responses((status = 200, body = Revoked))
)]
#[post("/feedback/revoke")]
async fn revoke_actor(admin: Auth<Admin>, app: App, body: Json<RevokeActor>) -> Reply {
    ok(app.verdicts.revoke_actor(&admin, body.read().await?).await?)
}

/// Read one record
#[utoipa::path(
    tag = "Feedback",
    security(("token" = ["viewer"])),
    responses((status = 200, body = FeedbackRecord))
)]
#[get("/feedback/{id}")]
async fn get_feedback(viewer: Auth<Viewer>, app: App, id: Path<String>) -> Reply {
    ok(app.verdicts.feedback_record(&viewer, &id).await?)
}

/// Revoke a record, as its author or an admin
#[utoipa::path(
    tag = "Feedback",
    security(("token" = ["member"])),
    responses((status = 200, body = FeedbackRecord))
)]
#[post("/feedback/{id}/revoke")]
async fn revoke_feedback(member: Auth<Member>, app: App, id: Path<String>) -> Reply {
    ok(app.verdicts.revoke_feedback(&member, &id).await?)
}

/// Remove a record's text for good
#[utoipa::path(
    tag = "Feedback",
    security(("token" = ["admin"])),
    responses((status = 200, body = FeedbackRecord))
)]
#[post("/feedback/{id}/redact")]
async fn redact_feedback(admin: Auth<Admin>, app: App, id: Path<String>) -> Reply {
    ok(app.verdicts.redact_feedback(&admin, &id).await?)
}

/// Export records as CSV, in which every cell stays text in a spreadsheet
#[utoipa::path(
    tag = "Feedback",
    security(("token" = ["viewer"])),
    params(FeedbackFilter),
    responses((status = 200, content_type = "text/csv"))
)]
#[get("/feedback/export.csv")]
async fn export_csv(viewer: Auth<Viewer>, app: App, query: Query<FeedbackFilter>) -> Reply {
    crate::download(&app, &viewer, query.filter()?, ExportFormat::Csv).await
}

/// Export records as JSON Lines
#[utoipa::path(
    tag = "Feedback",
    security(("token" = ["viewer"])),
    params(FeedbackFilter),
    responses((status = 200, content_type = "application/jsonl"))
)]
#[get("/feedback/export.jsonl")]
async fn export_jsonl(viewer: Auth<Viewer>, app: App, query: Query<FeedbackFilter>) -> Reply {
    crate::download(&app, &viewer, query.filter()?, ExportFormat::Jsonl).await
}
