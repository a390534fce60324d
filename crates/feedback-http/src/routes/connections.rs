//! Connections to code hosts.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(list_connections)
        .service(connect)
        .service(change_connection)
        .service(disconnect)
        .service(check_connection)
        .service(list_connection_deliveries)
        .service(poll_now);
}

/// List the connections, without their secrets and with their last failures
#[utoipa::path(
    tag = "Code hosts",
    security(("token" = ["admin"])),
    responses((status = 200, body = List<Connection>))
)]
#[get("/orgs/{org_id}/connections")]
async fn list_connections(admin: Auth<Admin>, app: App, _org_id: Path<String>) -> Reply {
    ok(app.hosts.connections(&admin).await?)
}

/// Make or replace a connection, and check its credential
#[utoipa::path(
    tag = "Code hosts",
    security(("token" = ["admin"])),
    responses((status = 200, body = Connection))
)]
#[put("/orgs/{org_id}/connections/{name}")]
async fn connect(
    admin: Auth<Admin>,
    app: App,
    path: Path<(String, String)>,
    body: Json<ConnectionFields>,
) -> Reply {
    ok(app.hosts.connect(&admin, &path.1, body.read().await?).await?)
}

/// Change some of a connection, and keep the rest
#[utoipa::path(
    tag = "Code hosts",
    security(("token" = ["admin"])),
    responses((status = 200, body = Connection))
)]
#[patch("/orgs/{org_id}/connections/{name}")]
async fn change_connection(
    admin: Auth<Admin>,
    app: App,
    path: Path<(String, String)>,
    body: Json<ConnectionFields>,
) -> Reply {
    ok(app.hosts.change_connection(&admin, &path.1, body.read().await?).await?)
}

/// Remove a connection and its secrets
#[utoipa::path(
    tag = "Code hosts",
    security(("token" = ["admin"])),
    responses((status = 200, body = Connection))
)]
#[delete("/orgs/{org_id}/connections/{name}")]
async fn disconnect(admin: Auth<Admin>, app: App, path: Path<(String, String)>) -> Reply {
    ok(app.hosts.disconnect(&admin, &path.1).await?)
}

/// Name what the credential lacks
#[utoipa::path(
    tag = "Code hosts",
    security(("token" = ["admin"])),
    responses((status = 200, body = CredentialCheck))
)]
#[get("/orgs/{org_id}/connections/{name}/check")]
async fn check_connection(admin: Auth<Admin>, app: App, path: Path<(String, String)>) -> Reply {
    ok(app.hosts.check_connection(&admin, &path.1).await?)
}

/// List the deliveries of the last 30 days, and what became of each
#[utoipa::path(
    tag = "Code hosts",
    security(("token" = ["admin"])),
    params(Page),
    responses((status = 200, body = List<Delivery>))
)]
#[get("/orgs/{org_id}/connections/{name}/deliveries")]
async fn list_connection_deliveries(
    admin: Auth<Admin>,
    app: App,
    path: Path<(String, String)>,
    query: Query<Page>,
) -> Reply {
    ok(app.hosts.deliveries(&admin, Some(&path.1), &query.page()?).await?)
}

/// Start a polling cycle now, on every connection
#[utoipa::path(tag = "Code hosts", security(("token" = ["admin"])), responses((status = 204)))]
#[post("/orgs/{org_id}/poll")]
async fn poll_now(admin: Auth<Admin>, app: App, _org_id: Path<String>) -> Reply {
    no_content(app.hosts.poll_now(&admin).await?)
}
