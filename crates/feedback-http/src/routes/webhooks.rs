//! Routes that other services call, which a signature guards.

use feedback_service::WebhookRequest;
use serde_json::{Value, json};

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(slack_webhook).service(host_webhook);
}

fn header<'a>(request: &'a HttpRequest, name: &str) -> &'a str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Take a delivery from a code host, as JSON or as a form
#[utoipa::path(tag = "Code hosts", responses((status = 202, body = Delivery)))]
#[post("/webhooks/{connection}/{org_id}")]
async fn host_webhook(
    app: App,
    path: Path<(String, String)>,
    request: HttpRequest,
    body: Json<Value>,
) -> Reply {
    // GitHub sends nothing over 25 MB.
    let body = &body.bytes(26 * MIB).await?;
    let delivery = WebhookRequest { header: &|name| header(&request, name), body };
    Ok(HttpResponse::Accepted().json(app.hosts.receive(&path.1, &path.0, delivery).await?))
}

/// Take an event from Slack
#[utoipa::path(tag = "Slack", responses((status = 200, body = Object)))]
#[post("/webhooks/slack/{org_id}")]
async fn slack_webhook(
    app: App,
    org_id: Path<String>,
    request: HttpRequest,
    body: Json<Value>,
) -> Reply {
    let timestamp = header(&request, "x-slack-request-timestamp");
    let signature = header(&request, "x-slack-signature");
    ok(
        json!({ "challenge": app.slack.receive_slack(&org_id, timestamp, signature, &body.bytes(MIB).await?).await? }),
    )
}
