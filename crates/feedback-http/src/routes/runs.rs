//! Runs.

use feedback_service::{MAX_SUBMISSION_BYTES, RunOrder};

use super::prelude::*;
use crate::extract::origin;
use crate::large::large;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(start_run)
        .service(list_runs)
        .service(get_run)
        .service(run_baseline)
        .service(submit_findings)
        .service(run_result)
        .service(fail_run)
        .service(run_publication)
        .service(note_posted_comments)
        .service(run_as_sarif)
        .service(run_as_code_quality);
}

/// Start a run and get its briefing
#[utoipa::path(
    tag = "Runs",
    security(("token" = ["analyzer"])),
    params(IdempotencyKey),
    responses((status = 201, body = StartedRun))
)]
#[post("/runs")]
async fn start_run(
    analyzer: Auth<Analyzer>,
    app: App,
    request: HttpRequest,
    body: Json<NewRun>,
) -> Reply {
    created(
        app.runs
            .start_run(
                &analyzer,
                body.read_up_to(16 * MIB).await?,
                idempotency_key(&request)?,
                origin(&request),
            )
            .await?,
    )
}

/// List runs, newest first
#[utoipa::path(
    tag = "Runs",
    security(("token" = ["viewer"])),
    params(RunFilter, Page),
    responses((status = 200, body = List<Run>))
)]
#[get("/runs")]
async fn list_runs(viewer: Auth<Viewer>, app: App, query: Query<RunFilter>) -> Reply {
    ok(app.runs.runs(&viewer, query.filter()?, &query.page()?).await?)
}

/// Read one run
#[utoipa::path(
    tag = "Runs",
    security(("token" = ["viewer"])),
    responses((status = 200, body = Run))
)]
#[get("/runs/{id}")]
async fn get_run(viewer: Auth<Viewer>, app: App, id: Path<String>) -> Reply {
    ok(app.runs.run(&viewer, &id).await?)
}

/// Ask which runs this one will be compared with, to send diffs from their commits
#[utoipa::path(
    tag = "Runs",
    security(("token" = ["analyzer"])),
    responses((status = 200, body = Baseline))
)]
#[post("/runs/{id}/baseline")]
async fn run_baseline(
    analyzer: Auth<Analyzer>,
    app: App,
    id: Path<String>,
    body: Json<BaselineQuery>,
) -> Reply {
    ok(app.runs.baseline(&analyzer, &id, body.read().await?).await?)
}

/// Submit findings: the native envelope, or a SARIF or rdjson file as it is
#[utoipa::path(
    tag = "Runs",
    security(("token" = ["analyzer"])),
    params(SubmitOptions),
    responses((status = 200, body = RunResult))
)]
#[put("/runs/{id}/findings")]
async fn submit_findings(
    analyzer: Auth<Analyzer>,
    app: App,
    id: Path<String>,
    query: Query<SubmitOptions>,
    body: Json<Submission>,
) -> Reply {
    let options = query.filter()?;
    let reservation = match app.runs.reserve(body.declared_length()).await {
        Ok(reservation) => reservation,
        Err(busy) => {
            body.discard(MAX_SUBMISSION_BYTES).await;
            return Err(busy.into());
        }
    };
    let body = body.bytes(MAX_SUBMISSION_BYTES).await?;
    large(app.runs.submit_findings(&analyzer, &id, body, options).await?, Some(reservation)).await
}

/// Read a run's findings, gate and report under today's decisions: all, or with `limit` one page
#[utoipa::path(
    tag = "Runs",
    security(("token" = ["viewer"])),
    params(Page),
    responses((status = 200, body = RunResult))
)]
#[get("/runs/{id}/findings")]
async fn run_result(viewer: Auth<Viewer>, app: App, id: Path<String>, query: Query<Page>) -> Reply {
    large(app.runs.run_result(&viewer, &id, &query.page()?, RunOrder::AsSent).await?, None).await
}

/// Mark a run as failed
#[utoipa::path(
    tag = "Runs",
    security(("token" = ["analyzer"])),
    responses((status = 200, body = RunResult))
)]
#[post("/runs/{id}/fail")]
async fn fail_run(
    analyzer: Auth<Analyzer>,
    app: App,
    id: Path<String>,
    body: Json<FailRun>,
) -> Reply {
    ok(app.runs.fail_run(&analyzer, &id, body.read().await?).await?)
}

/// Read what a CI job should post for a run
#[utoipa::path(
    tag = "Runs",
    security(("token" = ["viewer"])),
    responses((status = 200, body = RunPublication))
)]
#[get("/runs/{id}/publication")]
async fn run_publication(viewer: Auth<Viewer>, app: App, id: Path<String>) -> Reply {
    ok(app.hosts.run_publication(&viewer, &id).await?)
}

/// Say which comments a CI job posted
#[utoipa::path(tag = "Runs", security(("token" = ["analyzer"])), responses((status = 204)))]
#[put("/runs/{id}/publication")]
async fn note_posted_comments(
    analyzer: Auth<Analyzer>,
    app: App,
    id: Path<String>,
    body: Json<PostedComments>,
) -> Reply {
    no_content(app.hosts.note_posted_comments(&analyzer, &id, body.read().await?).await?)
}

/// Read a run as SARIF 2.1.0
#[utoipa::path(
    tag = "Runs",
    security(("token" = ["viewer"])),
    params(SarifOptions),
    responses((status = 200, body = Object))
)]
#[get("/runs/{id}/sarif")]
async fn run_as_sarif(
    viewer: Auth<Viewer>,
    app: App,
    id: Path<String>,
    query: Query<SarifOptions>,
) -> Reply {
    large(app.runs.run_as_sarif(&viewer, &id, query.filter()?).await?, None).await
}

/// Read a run's open findings as a GitLab Code Quality report
#[utoipa::path(tag = "Runs", security(("token" = ["viewer"])), responses((status = 200, body = Vec<Object>)))]
#[get("/runs/{id}/code-quality")]
async fn run_as_code_quality(viewer: Auth<Viewer>, app: App, id: Path<String>) -> Reply {
    large(app.runs.run_as_code_quality(&viewer, &id).await?, None).await
}
