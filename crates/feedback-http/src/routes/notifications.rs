//! Where alerts and the weekly digest are sent.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(get_destination)
        .service(set_destination)
        .service(remove_destination)
        .service(send_digest);
}

/// Read where notifications go, without the secrets
#[utoipa::path(
    tag = "Notifications",
    security(("token" = ["admin"])),
    responses((status = 200, body = Destination))
)]
#[get("/notifications")]
async fn get_destination(admin: Auth<Admin>, app: App) -> Reply {
    ok(app.destination(&admin).await?)
}

/// Set where notifications go
#[utoipa::path(
    tag = "Notifications",
    security(("token" = ["admin"])),
    responses((status = 200, body = Destination))
)]
#[put("/notifications")]
async fn set_destination(admin: Auth<Admin>, app: App, body: Json<NewDestination>) -> Reply {
    ok(app.set_destination(&admin, Some(body.read().await?)).await?)
}

/// Stop notifications
#[utoipa::path(
    tag = "Notifications",
    security(("token" = ["admin"])),
    responses((status = 200, body = Destination))
)]
#[delete("/notifications")]
async fn remove_destination(admin: Auth<Admin>, app: App) -> Reply {
    ok(app.set_destination(&admin, None).await?)
}

/// Send the digest now
#[utoipa::path(
    tag = "Notifications",
    security(("token" = ["admin"])),
    responses((status = 204))
)]
#[post("/notifications/digest")]
async fn send_digest(admin: Auth<Admin>, app: App) -> Reply {
    no_content(app.send_digest(&admin).await?)
}
