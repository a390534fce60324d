//! Probes, settings, tokens and the audit log.

use feedback_core::Settings;
use serde_json::{Map, Value, json};

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(healthz)
        .service(readyz)
        .service(me)
        .service(get_settings)
        .service(update_settings)
        .service(list_tokens)
        .service(create_token)
        .service(revoke_token)
        .service(list_audit_events)
        .service(redact_audit_note)
        .service(purge)
        .service(list_jobs)
        .service(metrics);
}

/// Answers while the process runs
#[utoipa::path(tag = "Administration", responses((status = 200, body = Object)))]
#[get("/healthz")]
async fn healthz() -> Reply {
    ok(json!({ "status": "ok" }))
}

/// Answers 200 while the database does
#[utoipa::path(tag = "Administration", responses((status = 200, body = Object)))]
#[get("/readyz")]
async fn readyz(app: App) -> Reply {
    app.ready().await?;
    ok(json!({ "status": "ok" }))
}

/// Say whose token this is
#[utoipa::path(
    tag = "Administration",
    security(("token" = ["viewer"])),
    responses((status = 200, body = Me))
)]
#[get("/me")]
async fn me(viewer: Auth<Viewer>) -> Reply {
    ok(viewer.describe())
}

/// Read the settings
#[utoipa::path(
    tag = "Administration",
    security(("token" = ["viewer"])),
    responses((status = 200, body = Settings))
)]
#[get("/settings")]
async fn get_settings(viewer: Auth<Viewer>, app: App) -> Reply {
    ok(app.accounts.settings(&viewer).await?)
}

/// Change some settings; null restores a default
#[utoipa::path(
    tag = "Administration",
    security(("token" = ["admin"])),
    request_body = Settings,
    responses((status = 200, body = Settings))
)]
#[patch("/settings")]
async fn update_settings(admin: Auth<Admin>, app: App, body: Json<Map<String, Value>>) -> Reply {
    ok(app.accounts.update_settings(&admin, body.read().await?).await?)
}

/// List tokens, without their secrets
#[utoipa::path(
    tag = "Administration",
    security(("token" = ["admin"])),
    responses((status = 200, body = List<Token>))
)]
#[get("/tokens")]
async fn list_tokens(admin: Auth<Admin>, app: App) -> Reply {
    ok(app.accounts.tokens(&admin).await?)
}

/// Create a token
#[utoipa::path(
    tag = "Administration",
    security(("token" = ["admin"])),
    responses((status = 201, body = Token))
)]
#[post("/tokens")]
async fn create_token(admin: Auth<Admin>, app: App, body: Json<NewToken>) -> Reply {
    created(app.accounts.create_token(&admin, body.read().await?).await?)
}

/// Revoke a token
#[utoipa::path(
    tag = "Administration",
    security(("token" = ["admin"])),
    responses((status = 200, body = Token))
)]
#[delete("/tokens/{id}")]
async fn revoke_token(admin: Auth<Admin>, app: App, id: Path<String>) -> Reply {
    ok(app.accounts.revoke_token(&admin, &id).await?)
}

/// List audit events, newest first
#[utoipa::path(
    tag = "Administration",
    security(("token" = ["admin"])),
    params(AuditFilter, Page),
    responses((status = 200, body = List<AuditEvent>))
)]
#[get("/audit-events")]
async fn list_audit_events(admin: Auth<Admin>, app: App, query: Query<AuditFilter>) -> Reply {
    ok(app.accounts.audit_events(&admin, query.filter()?, &query.page()?).await?)
}

/// Remove an event's note, and every copy of it
#[utoipa::path(tag = "Administration", security(("token" = ["admin"])), responses((status = 204)))]
#[post("/audit-events/{id}/redact")]
async fn redact_audit_note(admin: Auth<Admin>, app: App, id: Path<String>) -> Reply {
    no_content(app.verdicts.redact_audit_note(&admin, &id).await?)
}

/// Purge what is past retention now
#[utoipa::path(
    tag = "Administration",
    security(("token" = ["admin"])),
    responses((status = 200, body = Purged))
)]
#[post("/retention/purge")]
async fn purge(admin: Auth<Admin>, app: App) -> Reply {
    ok(app.accounts.purge_now(&admin).await?)
}

/// List background work that is waiting or being tried again
#[utoipa::path(
    tag = "Administration",
    security(("token" = ["admin"])),
    responses((status = 200, body = List<Job>))
)]
#[get("/jobs")]
async fn list_jobs(admin: Auth<Admin>, app: App) -> Reply {
    ok(app.jobs(&admin).await?)
}

/// Prometheus metrics. They name no organisation, repository or rule
#[utoipa::path(tag = "Administration", security(("token" = ["viewer"])), responses((status = 200)))]
#[get("/metrics")]
async fn metrics(_viewer: Auth<Viewer>, app: App) -> Reply {
    Ok(crate::metrics(app).await)
}
