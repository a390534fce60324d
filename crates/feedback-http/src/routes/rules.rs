//! Stored rules, and proposals to change them.

use feedback_core::Rule;

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(list_rules)
        .service(create_rule)
        .service(get_rule)
        .service(update_rule)
        .service(list_proposals)
        .service(refresh_proposals)
        .service(get_proposal)
        .service(apply_proposal)
        .service(dismiss_proposal);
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

/// List proposals, newest first
#[utoipa::path(
    tag = "Proposals",
    security(("token" = ["viewer"])),
    params(ProposalFilter, Page),
    responses((status = 200, body = List<RuleProposal>))
)]
#[get("/rule-proposals")]
async fn list_proposals(viewer: Auth<Viewer>, app: App, query: Query<ProposalFilter>) -> Reply {
    ok(app.learning.proposals(&viewer, query.filter()?, &query.page()?).await?)
}

/// Work every proposal out again now
#[utoipa::path(
    tag = "Proposals",
    security(("token" = ["admin"])),
    responses((status = 200, body = Refreshed))
)]
#[post("/rule-proposals/refresh")]
async fn refresh_proposals(admin: Auth<Admin>, app: App) -> Reply {
    ok(app.learning.refresh_proposals(&admin).await?)
}

/// Read one proposal
#[utoipa::path(
    tag = "Proposals",
    security(("token" = ["viewer"])),
    responses((status = 200, body = RuleProposal))
)]
#[get("/rule-proposals/{id}")]
async fn get_proposal(viewer: Auth<Viewer>, app: App, id: Path<String>) -> Reply {
    ok(app.learning.proposal(&viewer, &id).await?)
}

/// Apply a proposal, as it is or edited
#[utoipa::path(
    tag = "Proposals",
    security(("token" = ["admin"])),
    responses((status = 200, body = RuleProposal))
)]
#[post("/rule-proposals/{id}/apply")]
async fn apply_proposal(
    admin: Auth<Admin>,
    app: App,
    id: Path<String>,
    body: Json<ApplyProposal>,
) -> Reply {
    ok(app.learning.apply_proposal(&admin, &id, body.read().await?).await?)
}

/// Dismiss a proposal
#[utoipa::path(
    tag = "Proposals",
    security(("token" = ["admin"])),
    responses((status = 200, body = RuleProposal))
)]
#[post("/rule-proposals/{id}/dismiss")]
async fn dismiss_proposal(admin: Auth<Admin>, app: App, id: Path<String>) -> Reply {
    ok(app.learning.dismiss_proposal(&admin, &id).await?)
}
