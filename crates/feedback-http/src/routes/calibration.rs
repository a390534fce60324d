//! Rule health, the calibration block and its snapshots.

use actix_web::http::header::ContentType;

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(rule_health).service(calibration).service(get_snapshot).service(compare_snapshots);
}

/// Read each rule's counts and precision, all at once unless a page is asked for
#[utoipa::path(
    tag = "Calibration",
    security(("token" = ["viewer"])),
    params(HealthFilter, Page),
    responses((status = 200, body = Health))
)]
#[get("/rule-health")]
async fn rule_health(viewer: Auth<Viewer>, app: App, query: Query<HealthFilter>) -> Reply {
    let page = query.page()?;
    if page.limit.is_some() || page.cursor.is_some() {
        return ok(app.learning.rule_health_page(&viewer, query.filter()?, &page).await?);
    }
    let health = app.learning.rule_health(&viewer, query.filter()?).await?;
    Ok(HttpResponse::Ok().content_type(ContentType::json()).body(health.json().to_owned()))
}

/// Compose the block that a reviewer would get now
#[utoipa::path(
    tag = "Calibration",
    security(("token" = ["viewer"])),
    params(RepoFilter),
    responses((status = 200, body = CalibrationBlock))
)]
#[get("/calibration")]
async fn calibration(viewer: Auth<Viewer>, app: App, query: Query<RepoFilter>) -> Reply {
    ok(app.learning.calibration(&viewer, query.filter()?.repo).await?)
}

/// Read a block as it once was
#[utoipa::path(
    tag = "Calibration",
    security(("token" = ["viewer"])),
    responses((status = 200, body = Snapshot))
)]
#[get("/calibration/snapshots/{id}")]
async fn get_snapshot(viewer: Auth<Viewer>, app: App, id: Path<String>) -> Reply {
    ok(app.learning.snapshot(&viewer, &id).await?)
}

/// List the rules that differ between two snapshots
#[utoipa::path(
    tag = "Calibration",
    security(("token" = ["viewer"])),
    responses((status = 200, body = SnapshotDiff))
)]
#[get("/calibration/snapshots/{id}/compare/{other}")]
async fn compare_snapshots(viewer: Auth<Viewer>, app: App, path: Path<(String, String)>) -> Reply {
    ok(app.learning.compare_snapshots(&viewer, &path.0, &path.1).await?)
}
