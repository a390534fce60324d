//! The connection named `github`, and registering an App for it.

use actix_web::http::header::{ContentType, LOCATION};
use feedback_service::DEFAULT_CONNECTION as GITHUB;
use maud::{DOCTYPE, html};

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(get_github)
        .service(connect_github)
        .service(change_github)
        .service(disconnect_github)
        .service(check_github)
        .service(list_deliveries)
        .service(poll_github)
        .service(begin_app_registration)
        .service(register_app)
        .service(finish_app_registration);
}

/// Read the connection, without its secrets
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    responses((status = 200, body = Connection))
)]
#[get("/orgs/{org_id}/github")]
async fn get_github(admin: Auth<Admin>, app: App, _org_id: Path<String>) -> Reply {
    ok(app.hosts.connection(&admin, GITHUB).await?)
}

/// Replace the connection
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    responses((status = 200, body = Connection))
)]
#[put("/orgs/{org_id}/github")]
async fn connect_github(
    admin: Auth<Admin>,
    app: App,
    _org_id: Path<String>,
    body: Json<ConnectionFields>,
) -> Reply {
    ok(app.hosts.connect(&admin, GITHUB, body.read().await?).await?)
}

/// Change some of the connection, and keep the rest
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    responses((status = 200, body = Connection))
)]
#[patch("/orgs/{org_id}/github")]
async fn change_github(
    admin: Auth<Admin>,
    app: App,
    _org_id: Path<String>,
    body: Json<ConnectionFields>,
) -> Reply {
    ok(app.hosts.change_connection(&admin, GITHUB, body.read().await?).await?)
}

/// Remove the connection and its secrets
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    responses((status = 200, body = Connection))
)]
#[delete("/orgs/{org_id}/github")]
async fn disconnect_github(admin: Auth<Admin>, app: App, _org_id: Path<String>) -> Reply {
    ok(app.hosts.disconnect(&admin, GITHUB).await?)
}

/// Name the events and permissions that the credential lacks
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    responses((status = 200, body = CredentialCheck))
)]
#[get("/orgs/{org_id}/github/check")]
async fn check_github(admin: Auth<Admin>, app: App, _org_id: Path<String>) -> Reply {
    ok(app.hosts.check_connection(&admin, GITHUB).await?)
}

/// List the deliveries of the last 30 days, and what became of each
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    params(Page),
    responses((status = 200, body = List<Delivery>))
)]
#[get("/orgs/{org_id}/github/deliveries")]
async fn list_deliveries(
    admin: Auth<Admin>,
    app: App,
    _org_id: Path<String>,
    query: Query<Page>,
) -> Reply {
    ok(app.hosts.deliveries(&admin, Some(GITHUB), &query.page()?).await?)
}

/// Start a polling cycle now
#[utoipa::path(tag = "GitHub", security(("token" = ["admin"])), responses((status = 204)))]
#[post("/orgs/{org_id}/github/poll")]
async fn poll_github(admin: Auth<Admin>, app: App, _org_id: Path<String>) -> Reply {
    no_content(app.hosts.poll_now(&admin).await?)
}

/// Begin registering an App from a manifest
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    responses((status = 200, body = AppRegistration))
)]
#[post("/orgs/{org_id}/github/app")]
async fn begin_app_registration(
    admin: Auth<Admin>,
    app: App,
    _org_id: Path<String>,
    body: Json<NewAppRegistration>,
) -> Reply {
    ok(app.hosts.begin_app_registration(&admin, body.read().await?).await?)
}

/// A page that sends the manifest to GitHub
#[utoipa::path(tag = "GitHub", params(RegistrationStep), responses((status = 200)))]
#[get("/github/register")]
async fn register_app(app: App, query: Query<RegistrationStep>) -> Reply {
    let AppRegistration { action, manifest, .. } =
        app.hosts.app_registration(&query.filter()?.state)?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { "Register the GitHub App" }
            link rel="stylesheet" href="/ui/app.css";
            main.alone {
                h1 { "Register the GitHub App" }
                form.card method="post" action=(action) {
                    input type="hidden" name="manifest" value=(manifest);
                    p { "GitHub will show the App's name and permissions before it creates anything." }
                    button.primary { "Continue to GitHub" }
                }
            }
        }
    };
    Ok(HttpResponse::Ok().content_type(ContentType::html()).body(page.into_string()))
}

/// Where GitHub sends the browser back; it goes on to install the App
#[utoipa::path(tag = "GitHub", params(RegistrationStep), responses((status = 303)))]
#[get("/github/registered")]
async fn finish_app_registration(app: App, query: Query<RegistrationStep>) -> Reply {
    let install = app.hosts.finish_app_registration(query.filter()?).await?;
    Ok(HttpResponse::SeeOther().insert_header((LOCATION, install)).finish())
}
