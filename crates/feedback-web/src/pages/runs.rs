//! Runs.

use feedback_core::RunStatus;
use feedback_service::RunOrder;

use super::prelude::*;
use super::triage::{self, InRun};

const FINDINGS_PER_PAGE: u32 = 50;

pub fn register(app: &mut ServiceConfig) {
    app.service(list).service(one);
}

fn scope(run: &Run) -> Html {
    html! { @match run.pr_number {
        Some(number) => a href=(pull_url(&run.repo, number)) { (run.repo) " #" (number) },
        None => { (run.repo) " " (or_blank(&run.branch)) },
    } }
}

fn state(run: &Run) -> Html {
    let tone = match run.status {
        RunStatus::Started => Tone::Plain,
        RunStatus::Complete => Tone::Good,
        RunStatus::Partial => Tone::Warn,
        RunStatus::Failed => Tone::Bad,
    };
    html! { (badge(tone, run.status)) @if run.control { " " (badge(Tone::Info, "control")) } }
}

#[get("/runs")]
async fn list(visit: Visit) -> Reply {
    let query = &visit.query;
    let filter = RunFilter {
        repo: query.optional("repo")?,
        pr_number: query.optional("pr_number")?,
        tool: query.optional("tool")?,
    };
    let runs = visit
        .app
        .runs
        .runs(&visit.viewer, filter.clone(), &Page { limit: Some(25), ..query.page() })
        .await?;
    let total = total_of(query, &runs, visit.app.runs.count_runs(&visit.viewer, filter)).await?;
    let mut rows = Vec::new();
    for run in &runs.items {
        rows.push((run, visit.app.runs.gate(&visit.viewer, &run.id).await?));
    }
    let repos = visit.app.learning.repos(&visit.viewer).await?;
    let content = html! {
        (filters(html! {
            (query.repo("All", &repos)) (query.typed_input("number", "Pull request", "pr_number"))
            (query.input("Tool", "tool"))
        }))
        (counted(total, "run"))
        (table("Runs", &["Started", "Where", "Head", "Tool", "Status", "Gate", "Limitations"],
        &rows, "No run matches.", |(run, outcome)| html! {
            td { a href={ "/ui/runs/" (run.id) } { (time(run.created_at)) } }
            td.tight { (scope(run)) } td { (run.head_sha.short()) }
            td.tight { (run.tool) " " (or_blank(&run.category)) } td { (state(run)) }
            td { (gate(*outcome)) }
            td { @if !run.limitations.is_empty() { (badge(Tone::Warn, count(run.limitations.len(), "limitation"))) } }
        }))
        (pager(query, runs.next_cursor.as_deref()))
    };
    visit.page("Runs", "Each review, with the calibration that it was briefed with.", content)
}

#[get("/runs/{id}")]
async fn one(visit: Visit, id: Path<String>) -> Reply {
    let run = visit.app.runs.run(&visit.viewer, &id).await?;
    let page = Page { limit: Some(FINDINGS_PER_PAGE), ..visit.query.page() };
    let RunResult { mut findings, mut absent, gate: outcome, totals, next_cursor, .. } =
        visit.app.runs.run_result(&visit.viewer, &id, &page, RunOrder::IntroducedFirst).await?;
    findings.append(&mut absent);
    findings.sort_by_key(|finding| (!finding.holds_gate, !finding.introduced));
    let has_ended = run.status != RunStatus::Started;
    let content = html! {
        div.row #gate data-live {
            (scope(&run)) (state(&run)) @if has_ended { (gate(Some(outcome))) }
            span { "Briefed with: " (snapshot_link(run.calibration_snapshot_id.as_deref(), Some(&run.repo))) }
        }
        @if has_ended { p {
            (count(totals.raised, "finding")) " raised, of which " (totals.introduced) " introduced. "
            (count(totals.absent, "earlier one")) " not raised."
        } }
        @for limitation in run.limitations.iter().take(50) {
            (notice(Tone::Warn, html! { span { code { (limitation.code) } " " (limitation.detail) } }))
        }
        (triage::list(
            &visit, &findings, Some(InRun { id: &run.id, files_url: None }),
            if has_ended { "This run has no findings." } else { "This run has started, and has sent nothing yet." },
        ))
        (pager(&visit.query, next_cursor.as_deref()))
    };
    visit.page(
        &format!("Run on {}", run.repo),
        &format!(
            "By {} at {}, on {}.",
            run.tool,
            run.head_sha.short(),
            run.created_at.date_naive()
        ),
        content,
    )
}
