//! Proposals to change rules.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(list_proposals)
        .service(refresh_proposals)
        .service(get_proposal)
        .service(apply_proposal)
        .service(dismiss_proposal)
        .service(undo_proposal)
        .service(reopen_proposal);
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
    security(("token" = ["maintainer"])),
    responses((status = 200, body = RuleProposal))
)]
#[post("/rule-proposals/{id}/apply")]
async fn apply_proposal(
    member: Auth<Member>,
    app: App,
    id: Path<String>,
    body: Json<ApplyProposal>,
) -> Reply {
    ok(app.learning.apply_proposal(&member, &id, body.read().await?).await?)
}

/// Dismiss a proposal
#[utoipa::path(
    tag = "Proposals",
    security(("token" = ["maintainer"])),
    responses((status = 200, body = RuleProposal))
)]
#[post("/rule-proposals/{id}/dismiss")]
async fn dismiss_proposal(member: Auth<Member>, app: App, id: Path<String>) -> Reply {
    ok(app.learning.dismiss_proposal(&member, &id).await?)
}

/// Undo an applied proposal
#[utoipa::path(
    tag = "Proposals",
    security(("token" = ["maintainer"])),
    responses((status = 200, body = RuleProposal))
)]
#[post("/rule-proposals/{id}/undo")]
async fn undo_proposal(member: Auth<Member>, app: App, id: Path<String>) -> Reply {
    ok(app.learning.undo_proposal(&member, &id).await?)
}

/// Reopen a dismissed or undone proposal
#[utoipa::path(
    tag = "Proposals",
    security(("token" = ["maintainer"])),
    responses((status = 200, body = RuleProposal))
)]
#[post("/rule-proposals/{id}/reopen")]
async fn reopen_proposal(member: Auth<Member>, app: App, id: Path<String>) -> Reply {
    ok(app.learning.reopen_proposal(&member, &id).await?)
}
