//! Signals, outcomes, addressed rate and priors.

use feedback_core::outcome::Signal;
use feedback_core::outcome::priors::Plan;

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(record_signal)
        .service(list_signals)
        .service(run_reactions)
        .service(list_outcomes)
        .service(addressed_rate)
        .service(priors)
        .service(plan);
}

/// Report what an agent did or a host saw, and get the finding's outcome
#[utoipa::path(
    tag = "Outcomes",
    security(("token" = ["analyzer"])),
    responses((status = 201, body = FindingOutcome))
)]
#[post("/findings/{id}/signals")]
async fn record_signal(
    analyzer: Auth<Analyzer>,
    app: App,
    id: Path<String>,
    body: Json<NewSignal>,
) -> Reply {
    created(app.findings.record_signal(&analyzer, &id, body.read().await?).await?)
}

/// List a finding's signals, oldest first
#[utoipa::path(
    tag = "Outcomes",
    security(("token" = ["viewer"])),
    responses((status = 200, body = List<Signal>))
)]
#[get("/findings/{id}/signals")]
async fn list_signals(viewer: Auth<Viewer>, app: App, id: Path<String>) -> Reply {
    ok(app.findings.signals(&viewer, &id).await?)
}

/// Count the thumbs on a run's report and messages
#[utoipa::path(
    tag = "Outcomes",
    security(("token" = ["viewer"])),
    responses((status = 200, body = RunReactions))
)]
#[get("/runs/{id}/reactions")]
async fn run_reactions(viewer: Auth<Viewer>, app: App, id: Path<String>) -> Reply {
    ok(app.findings.run_reactions(&viewer, &id).await?)
}

/// List outcomes, the most recently active first
#[utoipa::path(
    tag = "Outcomes",
    security(("token" = ["viewer"])),
    params(OutcomeFilter, Page),
    responses((status = 200, body = List<FindingOutcome>))
)]
#[get("/outcomes")]
async fn list_outcomes(viewer: Auth<Viewer>, app: App, query: Query<OutcomeFilter>) -> Reply {
    ok(app.findings.outcomes(&viewer, query.filter()?, &query.page()?).await?)
}

/// Read how often findings are addressed
#[utoipa::path(
    tag = "Outcomes",
    security(("token" = ["viewer"])),
    params(RateFilter),
    responses((status = 200, body = AddressedRate))
)]
#[get("/addressed-rate")]
async fn addressed_rate(viewer: Auth<Viewer>, app: App, query: Query<RateFilter>) -> Reply {
    ok(app.findings.addressed_rate(&viewer, query.filter()?).await?)
}

/// Read a repository's priors, by lens
#[utoipa::path(
    tag = "Outcomes",
    security(("token" = ["viewer"])),
    params(OneRepo),
    responses((status = 200, body = Priors))
)]
#[get("/priors")]
async fn priors(viewer: Auth<Viewer>, app: App, query: Query<OneRepo>) -> Reply {
    ok(app.findings.priors(&viewer, &query.filter()?.repo).await?)
}

/// Drop the hypotheses in suppressed lenses, and append the baseline
#[utoipa::path(
    tag = "Outcomes",
    security(("token" = ["analyzer"])),
    responses((status = 200, body = Plan))
)]
#[post("/plans")]
async fn plan(analyzer: Auth<Analyzer>, app: App, body: Json<NewPlan>) -> Reply {
    ok(app.findings.plan(&analyzer, body.read().await?).await?)
}
