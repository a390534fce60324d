//! Precedents.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(list_precedents).service(restore_precedent);
}

/// List precedents with the comments that each saved, the withheld ones first
#[utoipa::path(
    tag = "Precedents",
    security(("token" = ["viewer"])),
    params(PrecedentFilter, Page),
    responses((status = 200, body = List<PrecedentRecord>))
)]
#[get("/precedents")]
async fn list_precedents(viewer: Auth<Viewer>, app: App, query: Query<PrecedentFilter>) -> Reply {
    ok(app.learning.precedents(&viewer, query.filter()?, &query.page()?).await?)
}

/// Offer an overturned precedent again
#[utoipa::path(tag = "Precedents", security(("token" = ["admin"])), responses((status = 200, body = PrecedentRecord)))]
#[post("/precedents/{id}/restore")]
async fn restore_precedent(admin: Auth<Admin>, app: App, id: Path<String>) -> Reply {
    ok(app.learning.restore_precedent(&admin, &id).await?)
}
