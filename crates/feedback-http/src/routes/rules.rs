//! Stored rules, and their overrides.

use feedback_core::proposal::Cost;
use feedback_core::{Rule, RuleOverride};

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(list_rules)
        .service(create_rule)
        .service(get_rule)
        .service(update_rule)
        .service(edit_rule)
        .service(preview_edit)
        .service(list_overrides)
        .service(remove_override)
        .service(tool_rules);
}

/// List stored rules, by id
#[utoipa::path(
    tag = "Rules",
    security(("token" = ["viewer"])),
    params(Page),
    responses((status = 200, body = List<StoredRule>))
)]
#[get("/orgs/{org_id}/rules")]
async fn list_rules(
    viewer: Auth<Viewer>,
    app: App,
    _org_id: Path<String>,
    query: Query<Page>,
) -> Reply {
    ok(app.learning.rules(&viewer, &query.page()?).await?)
}

/// Store a rule
#[utoipa::path(
    tag = "Rules",
    security(("token" = ["admin"])),
    responses((status = 201, body = StoredRule))
)]
#[post("/orgs/{org_id}/rules")]
async fn create_rule(
    admin: Auth<Admin>,
    app: App,
    _org_id: Path<String>,
    body: Json<Rule>,
) -> Reply {
    created(app.learning.create_rule(&admin, body.read().await?).await?)
}

/// Read a stored rule
#[utoipa::path(
    tag = "Rules",
    security(("token" = ["viewer"])),
    responses((status = 200, body = StoredRule))
)]
#[get("/orgs/{org_id}/rules/{rule_id:.+}")]
async fn get_rule(viewer: Auth<Viewer>, app: App, path: Path<(String, String)>) -> Reply {
    ok(app.learning.rule(&viewer, &path.1).await?)
}

/// Edit a stored rule
#[utoipa::path(
    tag = "Rules",
    security(("token" = ["admin"])),
    responses((status = 200, body = StoredRule))
)]
#[patch("/orgs/{org_id}/rules/{rule_id:.+}")]
async fn update_rule(
    admin: Auth<Admin>,
    app: App,
    path: Path<(String, String)>,
    body: Json<RulePatch>,
) -> Reply {
    ok(app.learning.update_rule(&admin, &path.1, body.read().await?).await?)
}

/// Edit any rule, everywhere or for one tool or some repositories
#[utoipa::path(
    tag = "Rules",
    security(("token" = ["admin"])),
    responses((status = 200, body = List<RuleOverride>))
)]
#[post("/rule-edits")]
async fn edit_rule(admin: Auth<Admin>, app: App, body: Json<RuleEdit>) -> Reply {
    ok(app.learning.edit_rule(&admin, body.read().await?).await?)
}

/// Count what an edit would hide, lower or hold
#[utoipa::path(
    tag = "Rules",
    security(("token" = ["viewer"])),
    responses((status = 200, body = Cost))
)]
#[post("/rule-edits/preview")]
async fn preview_edit(viewer: Auth<Viewer>, app: App, body: Json<RuleEdit>) -> Reply {
    ok(app.learning.preview_edit(&viewer, body.read().await?).await?)
}

/// List the overrides of rules
#[utoipa::path(
    tag = "Rules",
    security(("token" = ["viewer"])),
    responses((status = 200, body = List<RuleOverride>))
)]
#[get("/rule-overrides")]
async fn list_overrides(viewer: Auth<Viewer>, app: App) -> Reply {
    ok(app.learning.rule_overrides(&viewer).await?)
}

/// Remove an override
#[utoipa::path(
    tag = "Rules",
    security(("token" = ["admin"])),
    params(OverrideKey),
    responses((status = 204))
)]
#[delete("/rule-overrides")]
async fn remove_override(admin: Auth<Admin>, app: App, query: Query<OverrideKey>) -> Reply {
    no_content(app.learning.remove_override(&admin, query.filter()?).await?)
}

/// List a tool's edited rules, as they stand for it
#[utoipa::path(
    tag = "Rules",
    security(("token" = ["viewer"])),
    params(ToolRulesFilter),
    responses((status = 200, body = List<Rule>))
)]
#[get("/tool-rules")]
async fn tool_rules(viewer: Auth<Viewer>, app: App, query: Query<ToolRulesFilter>) -> Reply {
    ok(app.learning.tool_rules(&viewer, query.filter()?).await?)
}
