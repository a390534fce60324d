//! Findings and their triage.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(list_findings)
        .service(count_findings)
        .service(triage_findings)
        .service(undo_triage)
        .service(finding_notes)
        .service(get_finding)
        .service(triage_finding)
        .service(split_finding)
        .service(apply_hint)
        .service(spot_checks)
        .service(tool_overlap);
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

/// Read one finding, by its id or its ref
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

/// Make the decision that a finding shows as a hint
#[utoipa::path(
    tag = "Findings",
    security(("token" = ["member"])),
    params(FindingOptions),
    responses((status = 200, body = Triaged))
)]
#[post("/findings/{id}/apply-hint")]
async fn apply_hint(
    member: Auth<Member>,
    app: App,
    id: Path<String>,
    query: Query<FindingOptions>,
) -> Reply {
    ok(app.findings.apply_hint(&member, &id, query.filter()?).await?)
}

/// Read this week's sample of hidden findings, and the share of real ones so far
#[utoipa::path(
    tag = "Findings",
    security(("token" = ["viewer"])),
    params(RepoFilter),
    responses((status = 200, body = SpotChecks))
)]
#[get("/spot-checks")]
async fn spot_checks(viewer: Auth<Viewer>, app: App, query: Query<RepoFilter>) -> Reply {
    ok(app.findings.spot_checks(&viewer, query.filter()?).await?)
}

/// Count each tool's useful findings that no other tool raised
#[utoipa::path(
    tag = "Findings",
    security(("token" = ["viewer"])),
    params(RepoFilter),
    responses((status = 200, body = List<ToolOverlap>))
)]
#[get("/tool-overlap")]
async fn tool_overlap(viewer: Auth<Viewer>, app: App, query: Query<RepoFilter>) -> Reply {
    ok(app.findings.tool_overlap(&viewer, query.filter()?).await?)
}

/// Count the findings that pass a filter, up to 10,000
#[utoipa::path(
    tag = "Findings",
    security(("token" = ["viewer"])),
    params(FindingFilter),
    responses((status = 200, body = Total))
)]
#[get("/findings/count")]
async fn count_findings(viewer: Auth<Viewer>, app: App, query: Query<FindingFilter>) -> Reply {
    ok(app.findings.count_findings(&viewer, query.filter()?).await?)
}

/// Decide several findings, unless one has been decided since it was seen
#[utoipa::path(
    tag = "Findings",
    security(("token" = ["member"])),
    responses((status = 200, body = List<Triaged>))
)]
#[post("/findings/triage")]
async fn triage_findings(member: Auth<Member>, app: App, body: Json<BulkTriage>) -> Reply {
    ok(app.findings.triage_many(&member, body.read().await?).await?)
}

/// Undo your last triage of some findings, and put back what it replaced
#[utoipa::path(
    tag = "Findings",
    security(("token" = ["member"])),
    responses((status = 200, body = Undone))
)]
#[post("/findings/undo")]
async fn undo_triage(member: Auth<Member>, app: App, body: Json<UndoTriage>) -> Reply {
    ok(app.findings.undo_triage(&member, body.read().await?).await?)
}

/// List the notes on a finding that came with no verdict
#[utoipa::path(
    tag = "Findings",
    security(("token" = ["viewer"])),
    responses((status = 200, body = List<FindingNote>))
)]
#[get("/findings/{id}/notes")]
async fn finding_notes(viewer: Auth<Viewer>, app: App, id: Path<String>) -> Reply {
    ok(app.findings.notes(&viewer, &id).await?)
}
