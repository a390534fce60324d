//! The silence watch, and previews under other settings.

use feedback_core::Settings;

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(silence_watch)
        .service(acknowledge_alert)
        .service(take_rule_out)
        .service(put_rule_back)
        .service(what_if);
}

/// List signs that the reviewer has gone quiet
#[utoipa::path(
    tag = "Silence watch",
    security(("token" = ["viewer"])),
    params(WatchFilter, Page),
    responses((status = 200, body = SilenceWatch))
)]
#[get("/silence-watch")]
async fn silence_watch(viewer: Auth<Viewer>, app: App, query: Query<WatchFilter>) -> Reply {
    ok(app.learning.silence_watch(&viewer, query.filter()?, &query.page()?).await?)
}

/// Say that an alert has been looked at
#[utoipa::path(
    tag = "Silence watch",
    security(("token" = ["member"])),
    responses((status = 200, body = Alert))
)]
#[post("/silence-watch/{id}/acknowledge")]
async fn acknowledge_alert(member: Auth<Member>, app: App, id: Path<String>) -> Reply {
    ok(app.learning.acknowledge_alert(&member, &id).await?)
}

/// Take one rule out of calibration
#[utoipa::path(
    tag = "Silence watch",
    security(("token" = ["admin"])),
    responses((status = 200, body = Settings))
)]
#[put("/calibration/exclusions/{rule_id:.+}")]
async fn take_rule_out(admin: Auth<Admin>, app: App, rule_id: Path<String>) -> Reply {
    ok(app.learning.set_calibrated(&admin, &rule_id, false).await?)
}

/// Put a rule back in calibration
#[utoipa::path(
    tag = "Silence watch",
    security(("token" = ["admin"])),
    responses((status = 200, body = Settings))
)]
#[delete("/calibration/exclusions/{rule_id:.+}")]
async fn put_rule_back(admin: Auth<Admin>, app: App, rule_id: Path<String>) -> Reply {
    ok(app.learning.set_calibrated(&admin, &rule_id, true).await?)
}

/// Preview health, proposals and the block under other settings
#[utoipa::path(
    tag = "Silence watch",
    security(("token" = ["viewer"])),
    responses((status = 200, body = Preview))
)]
#[post("/what-if")]
async fn what_if(viewer: Auth<Viewer>, app: App, body: Json<WhatIf>) -> Reply {
    ok(app.learning.what_if(&viewer, body.read().await?).await?)
}
