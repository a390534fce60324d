//! Routes that other services call, which a signature guards.

use feedback_service::Envelope;
use serde_json::{Value, json};

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(github_webhook).service(slack_webhook);
}

fn header<'a>(request: &'a HttpRequest, name: &str) -> &'a str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Take a delivery from GitHub, as JSON or as a form
#[utoipa::path(tag = "GitHub", responses((status = 202, body = Delivery)))]
#[post("/webhooks/github/{org_id}")]
async fn github_webhook(
    app: App,
    org_id: Path<String>,
    request: HttpRequest,
    body: Json<Value>,
) -> Reply {
    let envelope = Envelope {
        event: header(&request, "x-github-event"),
        guid: header(&request, "x-github-delivery"),
        signature: header(&request, "x-hub-signature-256"),
        // GitHub sends nothing over 25 MB.
        body: &body.bytes(26 * MIB).await?,
    };
    Ok(HttpResponse::Accepted().json(app.receive_github(&org_id, envelope).await?))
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
        json!({ "challenge": app.receive_slack(&org_id, timestamp, signature, &body.bytes(MIB).await?).await? }),
    )
}
