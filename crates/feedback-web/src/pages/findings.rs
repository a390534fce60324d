//! Searching findings, and each one's page.

use feedback_core::finding::{FindingStatus, Lapse};
use feedback_core::{Severity, text};

use super::prelude::*;
use super::triage::{self, InRun};
use crate::markdown;

const LONGEST_TEXT: usize = 20_000;

pub fn register(app: &mut ServiceConfig) {
    app.service(list).service(split).service(apply_hint).service(one);
}

#[get("/findings")]
async fn list(visit: Visit) -> Reply {
    let (app, viewer, query) = (&visit.app, &visit.viewer, &visit.query);
    query.globs("path")?;
    let filter = FindingFilter {
        repo: query.optional("repo")?,
        rule_id: query.optional("rule_id")?,
        status: query.optional("status")?,
        severity: query.optional("severity")?,
        tool: query.optional("tool")?,
        branch: query.optional("branch")?,
        pr_number: query.optional("pr_number")?,
        path: query.optional("path")?,
        q: query.optional("q")?,
        introduced: query.is_checked("introduced").then_some(true),
        unresolved: (!query.is_checked("resolved")).then_some(true),
        reference: None,
    };
    let findings = app.findings.findings(viewer, filter.clone(), &query.page()).await?;
    let total = total_of(query, &findings, app.findings.count_findings(viewer, filter)).await?;
    let content = html! {
        (filters(html! {
            (query.typed_input("search", "Words, code, rule or path:line", "q"))
            (query.repo("All", &app.learning.repos(viewer).await?)) (query.input("Tool", "tool"))
            (query.select("Status", "status", Some("Any"), FindingStatus::ALL))
            (query.select("Severity", "severity", Some("Any"), Severity::ALL))
            (query.input("Exact rule", "rule_id")) (query.input("Branch", "branch"))
            (query.typed_input("number", "Pull request", "pr_number")) (query.input("Path, such as src/**", "path"))
            (query.checkbox("Introduced only", "introduced")) (query.checkbox("With resolved", "resolved"))
        }))
        (counted(total, "finding"))
        (triage::list(&visit, &findings.items, None, "No finding matches."))
        (pager(query, findings.next_cursor.as_deref()))
    };
    visit.page("Findings", "Each decision on a finding is also a verdict on its rule.", content)
}

#[post("/findings/{id}/apply-hint")]
async fn apply_hint(posted: Posted, id: Path<String>) -> Reply {
    let options = FindingOptions { run_id: posted.form.optional("run_id")? };
    let Triaged { finding, .. } =
        posted.visit.app.findings.apply_hint(&posted.visit.proof()?, &id, options).await?;
    posted.done(&format!("{} is {}.", finding.reference, spoken(finding.status).to_lowercase()))
}

#[post("/findings/{id}/split")]
async fn split(posted: Posted, id: Path<String>) -> Reply {
    let new = posted.visit.app.findings.split_finding(&posted.visit.proof()?, &id).await?;
    posted.done(&format!("The later wording is now {}, and is open.", new.reference))
}

#[get("/findings/{id}")]
async fn one(visit: Visit, id: Path<String>) -> Reply {
    let app = &visit.app;
    let viewer = &visit.viewer;
    let page = &visit.query.page();
    let run_id: Option<String> = visit.query.optional("run_id")?;
    let finding =
        app.findings.finding(viewer, &id, FindingOptions { run_id: run_id.clone() }).await?;
    let about =
        FeedbackFilter { finding_id: Some(finding.id.clone()), ..FeedbackFilter::default() };
    let records = app.verdicts.feedback(viewer, about, page).await?;
    let notes = app.findings.notes(viewer, &finding.id).await?.items;
    let in_run = run_id.as_deref().map(|id| InRun { id, files_url: None });
    let judged = app
        .findings
        .outcomes(
            viewer,
            OutcomeFilter { finding_id: Some(finding.id.clone()), ..OutcomeFilter::default() },
            &Page::first(1),
        )
        .await?;
    let signals: Vec<_> =
        app.findings.signals(viewer, &finding.id).await?.items.into_iter().rev().take(50).collect();
    let decided = |decision: &FindingDecision| {
        html! { (triage::described(decision)) ", by " (decision.actor) " on " (time(decision.at)) }
    };
    let content = html! {
        (triage::list(&visit, std::slice::from_ref(&finding), in_run, ""))
        @if finding.title.is_some() || finding.message.trim() != brief(&finding.message) {
            (markdown::render(text::head(&finding.message, LONGEST_TEXT)))
        }
        @if let Some(confidence) = finding.confidence { p.quiet { "The reviewer is " (confidence.percent()) "% sure." } }
        @if let Some(snippet) = finding.snippet.as_ref().filter(|code| code.len() > 400 || code.lines().count() > 4) {
            (triage::code(finding.line, text::head(snippet, LONGEST_TEXT), usize::MAX))
        }
        @if let Some(code) = &finding.suggestion { p { "Suggested instead:" } pre { (text::head(code, LONGEST_TEXT)) } }
        div #history data-live {
        @if let Some(why) = &finding.explained {
            (notice(Tone::Info, html! {
                span {
                    "Explained by " a href={ "/ui/precedents?id=" (why.precedent_id) } { "a precedent" }
                    " from " (why.actor)
                    @if let Some(reason) = &why.reason { ": “" (reason) "”" }
                }
            }))
        }
        @if let Some(first) = &finding.taken_for { (notice(Tone::Plain, html! {
            span.words { "Taken for an earlier finding: “" (first) "”" }
            @if visit.is(Role::Member) {
                (visit.button(&format!("/ui/findings/{}/split", finding.id), "They are different"))
            }
        })) }
        @if let Some(decision) = &finding.settled {
            (notice(Tone::Plain, html! {
                span {
                    "Settled: " (decided(decision))
                    @if let Some(note) = &decision.note { ": “" (note) "”" }
                }
            }))
        }
        @if let Some((decision, lapse)) = finding.hint.as_ref().and_then(|hint| Some((hint, hint.lapse?))) {
            (notice(Tone::Warn, html! {
                span { (decided(decision)) ", but " (lapse.explanation()) "." }
                @if visit.is(Role::Member) && lapse == Lapse::OtherTool {
                    (visit.form(&format!("/ui/findings/{}/apply-hint", finding.id), html! {
                        (hidden("run_id", or_blank(&run_id))) button { "Decide the same here" }
                    }))
                }
            }))
        }
        @for twin in &finding.twins {
            p { "Also raised by " (twin.tool) " as " (finding_link(&twin.id, &twin.reference)) "." }
        }
        @if let Some(why) = finding.muted_reason {
            (notice(Tone::Plain, html! { "Folded away in reports: " (spoken(why).to_lowercase()) "." }))
        }
        @if let Some(judged) = judged.items.first() { p {
            "Outcome: " (outcome(judged.outcome))
            @if let Some(confidence) = judged.confidence {
                span.quiet { " " (spoken(judged.basis)) ", confidence " (confidence) }
            }
            @if finding.thread_resolved { span.quiet { " · its thread is resolved" } }
        } }
        h2 { "What people said" }
        (super::feedback::records(&visit, &records.items, "Nobody has said anything yet."))
        @for note in &notes { blockquote {
            (note.text) " " span.quiet.small { "— " (note.actor) ", " (time(note.at)) }
            @if visit.is(Role::Admin) { (super::audit::redact_button(&visit, &note.event_id)) }
        } }
        (pager(&visit.query, records.next_cursor.as_deref()))
        h2 { "What was observed" }
        (table("Signals", &["When", "Signal", "From", "Head"], &signals, "Nothing has been observed yet.",
        |signal| html! {
            td { (time(signal.at)) } td { (spoken(signal.kind)) }
            td { (spoken(signal.voice)) span.quiet { " " (or_blank(&signal.actor)) } }
            td { (or_dash(signal.observed_sha.as_ref().map(|sha| sha.short()))) }
        }))
        }
    };
    let lead = format!(
        "Raised by {}, first on {} and last on {}.",
        finding.tool,
        finding.first_seen_at.date_naive(),
        finding.last_seen_at.date_naive()
    );
    visit.page(&format!("Finding {}", finding.reference), &lead, content)
}
