//! The Slack connection, and the messages that present findings.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(get_slack)
        .service(connect_slack)
        .service(disconnect_slack)
        .service(link_finding_message)
        .service(link_run_message);
}

/// Read the Slack connection, without its secret
#[utoipa::path(
    tag = "Slack",
    security(("token" = ["admin"])),
    responses((status = 200, body = SlackConnection))
)]
#[get("/orgs/{org_id}/slack")]
async fn get_slack(admin: Auth<Admin>, app: App, _org_id: Path<String>) -> Reply {
    ok(app.slack.slack_connection(&admin).await?)
}

/// Replace the Slack connection
#[utoipa::path(
    tag = "Slack",
    security(("token" = ["admin"])),
    responses((status = 200, body = SlackConnection))
)]
#[put("/orgs/{org_id}/slack")]
async fn connect_slack(
    admin: Auth<Admin>,
    app: App,
    _org_id: Path<String>,
    body: Json<NewSlackConnection>,
) -> Reply {
    ok(app.slack.connect_slack(&admin, Some(body.read().await?)).await?)
}

/// Remove the Slack connection
#[utoipa::path(
    tag = "Slack",
    security(("token" = ["admin"])),
    responses((status = 200, body = SlackConnection))
)]
#[delete("/orgs/{org_id}/slack")]
async fn disconnect_slack(admin: Auth<Admin>, app: App, _org_id: Path<String>) -> Reply {
    ok(app.slack.connect_slack(&admin, None).await?)
}

/// Say that a Slack message presents a finding
#[utoipa::path(tag = "Slack", security(("token" = ["analyzer"])), responses((status = 204)))]
#[post("/findings/{id}/slack-messages")]
async fn link_finding_message(
    analyzer: Auth<Analyzer>,
    app: App,
    id: Path<String>,
    body: Json<SlackMessage>,
) -> Reply {
    no_content(app.slack.link_finding_message(&analyzer, &id, body.read().await?).await?)
}

/// Say that a Slack message presents a run
#[utoipa::path(tag = "Slack", security(("token" = ["analyzer"])), responses((status = 204)))]
#[post("/runs/{id}/slack-messages")]
async fn link_run_message(
    analyzer: Auth<Analyzer>,
    app: App,
    id: Path<String>,
    body: Json<SlackMessage>,
) -> Reply {
    no_content(app.slack.link_run_message(&analyzer, &id, body.read().await?).await?)
}
