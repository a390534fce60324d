//! Runs.

use feedback_core::RunStatus;
use feedback_service::RunOrder;

use super::prelude::*;

const FINDINGS_PER_PAGE: u32 = 50;

pub fn register(app: &mut ServiceConfig) {
    app.service(list).service(one);
}

fn scope(run: &Run) -> String {
    let within =
        run.pr_number.map(|number| format!("#{number}")).unwrap_or_else(|| or_blank(&run.branch));
    format!("{} {within}", run.repo)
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
    let runs = visit.app.runs.runs(&visit.viewer, filter, &query.page()).await?;
    let repos = visit.app.learning.repos(&visit.viewer).await?;
    let content = html! {
        (filters(html! {
            (query.repo("All", &repos)) (query.typed_input("number", "Pull request", "pr_number"))
            (query.input("Tool", "tool"))
        }))
        (table("Runs", &["Started", "Where", "Head", "Tool", "Status", "Snapshot", "Limitations"],
        &runs.items, "No run matches.", |run| html! {
            td { a href={ "/ui/runs/" (run.id) } { (time(run.created_at)) } }
            td.tight { (scope(run)) } td { (run.head_sha.short()) }
            td.tight { (run.tool) " " (or_blank(&run.category)) } td { (state(run)) }
            td { (snapshot_link(run.calibration_snapshot_id.as_deref())) }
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
    let RunResult { mut findings, mut absent, gate, totals, next_cursor, .. } =
        visit.app.runs.run_result(&visit.viewer, &id, &page, RunOrder::IntroducedFirst).await?;
    findings.append(&mut absent);
    findings.sort_by_key(|finding| !finding.introduced);
    let content = html! {
        div.row {
            (state(&run)) span { "Snapshot: " (snapshot_link(run.calibration_snapshot_id.as_deref())) }
            @if let Some(snapshot) = &run.calibration_snapshot_id {
                a href={ "/ui/calibration/snapshots/" (snapshot) "?repo=" (encoded(&run.repo)) }
                { "Compare with today" }
            }
        }
        div.tiles {
            (tile(None, spoken(gate), "Gate")) (tile(None, totals.raised, "Raised"))
            (tile(None, totals.introduced, "Introduced")) (tile(None, totals.absent, "Absent"))
        }
        @for limitation in run.limitations.iter().take(50) {
            (notice(Tone::Warn, html! { span { code { (limitation.code) } " " (limitation.detail) } }))
        }
        @if findings.is_empty() { (empty("This run has no findings.")) } @else {
            (super::findings::triage_list(&visit, &findings, Some(&run.id)))
        }
        (pager(&visit.query, next_cursor.as_deref()))
    };
    visit.page(
        &format!("Run on {}", scope(&run)),
        &format!(
            "By {} at {}, on {}.",
            run.tool,
            run.head_sha.short(),
            run.created_at.date_naive()
        ),
        content,
    )
}
