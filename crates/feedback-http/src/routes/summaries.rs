//! What needs a person, where pull requests stand, and what review has been worth.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(attention)
        .service(list_pull_requests)
        .service(get_pull_request)
        .service(review_value);
}

/// Count what waits for a person
#[utoipa::path(
    tag = "Summaries",
    security(("token" = ["viewer"])),
    responses((status = 200, body = Attention))
)]
#[get("/attention")]
async fn attention(viewer: Auth<Viewer>, app: App) -> Reply {
    ok(app.attention(&viewer).await?)
}

/// List open pull requests with their gates, the last active first
#[utoipa::path(
    tag = "Summaries",
    security(("token" = ["viewer"])),
    params(RepoFilter, Page),
    responses((status = 200, body = List<PullRequestGate>))
)]
#[get("/pull-requests")]
async fn list_pull_requests(viewer: Auth<Viewer>, app: App, query: Query<RepoFilter>) -> Reply {
    ok(app.runs.pull_requests(&viewer, query.filter()?, &query.page()?).await?)
}

/// Read each tool's last review of a pull request
#[utoipa::path(
    tag = "Summaries",
    security(("token" = ["viewer"])),
    params(OneRepo),
    responses((status = 200, body = PullRequestReview))
)]
#[get("/pull-requests/{number}")]
async fn get_pull_request(
    viewer: Auth<Viewer>,
    app: App,
    number: Path<u32>,
    query: Query<OneRepo>,
) -> Reply {
    ok(app.runs.pull_request(&viewer, &query.filter()?.repo, *number).await?)
}

/// Read what became of a period's findings, by week and by tool
#[utoipa::path(
    tag = "Summaries",
    security(("token" = ["viewer"])),
    params(RateFilter),
    responses((status = 200, body = ReviewValue))
)]
#[get("/review-value")]
async fn review_value(viewer: Auth<Viewer>, app: App, query: Query<RateFilter>) -> Reply {
    ok(app.review_value(&viewer, query.filter()?).await?)
}
