//! Findings and their triage.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(list_findings).service(get_finding).service(triage_finding).service(split_finding);
}

/// List findings, the most recently discovered first
#[utoipa::path(
    tag = "Findings",
    security(("token" = ["viewer"])),
    params(FindingFilter, Page),
    responses((status = 200, body = List<Finding>))
)]
#[get("/findings")]
async fn list_findings(viewer: Auth<Viewer>, app: App, query: Query<FindingFilter>) -> Reply {
    ok(app.findings.findings(&viewer, query.filter()?, &query.page()?).await?)
}

/// Read one finding
#[utoipa::path(
    tag = "Findings",
    security(("token" = ["viewer"])),
    params(FindingOptions),
    responses((status = 200, body = Finding))
)]
#[get("/findings/{id}")]
async fn get_finding(
    viewer: Auth<Viewer>,
    app: App,
    id: Path<String>,
    query: Query<FindingOptions>,
) -> Reply {
    ok(app.findings.finding(&viewer, &id, query.filter()?).await?)
}

/// Set a finding's status, which records the verdict that it states
#[utoipa::path(
    tag = "Findings",
    security(("token" = ["member"])),
    responses((status = 200, body = Triaged))
)]
#[patch("/findings/{id}")]
async fn triage_finding(
    member: Auth<Member>,
    app: App,
    id: Path<String>,
    body: Json<Triage>,
) -> Reply {
    ok(app.findings.triage(&member, &id, body.read().await?).await?)
}

/// Give a finding its own id, if it is not the earlier one that it was taken for
#[utoipa::path(tag = "Findings", security(("token" = ["member"])), responses((status = 200, body = Finding)))]
#[post("/findings/{id}/split")]
async fn split_finding(member: Auth<Member>, app: App, id: Path<String>) -> Reply {
    ok(app.findings.split_finding(&member, &id).await?)
}
