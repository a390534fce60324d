//! Findings, and triage.

use feedback_core::finding::Lapse;
use feedback_core::finding::{Evolution, FindingStatus};
use feedback_core::{ReasonCode, Severity, TriageStatus, Verdict};

use super::prelude::*;

const TRIAGE: &str = "/ui/findings/triage";
const MOST_AT_ONCE: usize = 100;

pub fn register(app: &mut ServiceConfig) {
    app.service(list).service(triage).service(split).service(apply_hint).service(one);
}

#[get("/findings")]
async fn list(visit: Visit) -> Reply {
    let query = &visit.query;
    let filter = FindingFilter {
        repo: query.optional("repo")?,
        rule_id: query.optional("rule_id")?,
        status: query.optional("status")?,
        severity: query.optional("severity")?,
        q: query.optional("q")?,
        unresolved: (!query.is_checked("resolved")).then_some(true),
        ..FindingFilter::default()
    };
    let findings = visit.app.findings.findings(&visit.viewer, filter, &query.page()).await?;
    let repos = visit.app.learning.repos(&visit.viewer).await?;
    let content = html! {
        (filters(html! {
            (query.typed_input("search", "Search", "q")) (query.repo("All", &repos)) (query.input("Rule", "rule_id"))
            (query.select("Status", "status", Some("Any"), FindingStatus::ALL))
            (query.select("Severity", "severity", Some("Any"), Severity::ALL))
            (query.checkbox("With resolved", "resolved"))
        }))
        @if findings.items.is_empty() { (empty("No finding matches.")) } @else {
            (triage_list(&visit, &findings.items, None))
        }
        (pager(query, findings.next_cursor.as_deref()))
    };
    visit.page("Findings", "Confirming or rejecting a finding is a verdict on its rule.", content)
}

/// A decision applies to the finding as `run_id` saw it.
fn in_run(run_id: Option<&str>) -> Html {
    html! { @if let Some(id) = run_id { (hidden("run_id", id)) } }
}

pub fn triage_list(visit: &Visit, findings: &[Finding], run_id: Option<&str>) -> Html {
    let may_triage = visit.is(Role::Member);
    html! {
        @if may_triage {
            form #quick method="post" action=(TRIAGE) { (visit.guard()) (in_run(run_id)) }
            details {
                summary { "Triage the selected findings, with a reason and a note" }
                form.card #bulk method="post" action=(TRIAGE) {
                    (visit.guard()) (in_run(run_id))
                    label.check { input #select-all type="checkbox"; "Select all on this page" }
                    (decision_fields())
                }
            }
        }
        ul.findings { @for finding in findings { li.finding {
            span {
                @if may_triage {
                    input type="checkbox" name="id" value=(finding.id) form="bulk" data-key="x" aria-label={
                        "Select " (finding.reference)
                    };
                }
            }
            div {
                a.title href={ "/ui/findings/" (finding.id) @if let Some(id) = run_id { "?run_id=" (id) } }
                {
                    (brief(finding.title.as_ref().unwrap_or(&finding.message)))
                    @if finding.message.trim().is_empty() { (finding.reference) }
                }
                (summary(finding))
                @if let Some(snippet) = &finding.snippet { code.quiet { (brief(snippet)) } }
            }
            @if may_triage { div.row {
                button form="quick" name="acknowledged" value=(finding.id) data-key="c" { "Confirm" }
                button form="quick" name="false_positive" value=(finding.id) data-key="f" { "False positive" }
            } }
        } } }
        @if may_triage { p.keys.quiet.small {
            kbd { "j" } " " kbd { "k" } " move · " kbd { "c" } " confirm · " kbd { "f" }
            " false positive · " kbd { "x" } " select · " kbd { "u" } " undo · " kbd { "/" } " search"
        } }
    }
}

fn summary(finding: &Finding) -> Html {
    html! { div.row.small {
        @if let Some(known) = finding.severity { (severity(known)) } (status(finding.status))
        @if !finding.evolution.is_raised() {
            (badge(
                if finding.evolution == Evolution::Vanished { Tone::Warn } else { Tone::Plain },
                finding.evolution
            ))
        }
        @if finding.explained.is_some() { (badge(Tone::Info, "explained")) }
        @if !finding.introduced { (badge(Tone::Plain, "older")) }
        (rule_link(&finding.rule_id))
        span.quiet.words {
            (finding.repo) @if let Some(number) = finding.pr_number { " #" (number) }
            @if let Some(path) = &finding.path { " · " (brief(path)) } @if let Some(line) = finding.line { ":" (line) }
        }
    } }
}

fn decision_fields() -> Html {
    let blank = Form::of([("status", TriageStatus::FalsePositive.to_string())]);
    html! {
        div.fields {
            (blank.select("Status", "status", None, TriageStatus::ALL))
            (blank.select("Reason", "reason_code", Some("No reason"), ReasonCode::ALL))
            (blank.typed_input("date", "Holds until (optional)", "until"))
            (blank.area("Note, which later briefings may quote", "note", 2))
        }
        div.row {
            button.primary { "Save" }
            span.quiet.small {
                "Suppressing with no reason, or with “Other”, counts as unclear: the rule learns nothing \
                 from it."
            }
        }
    }
}

#[post("/findings/triage")]
async fn triage(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let keep = |error| Failure::keeping(error, posted.form.text("note"));
    let member = visit.proof()?;
    // A row's own button is named for its status, and holds the finding's id.
    let (status, ids): (_, Vec<&str>) =
        match TriageStatus::ALL.iter().find(|status| !form.text(status.as_str()).is_empty()) {
            Some(status) => (*status, vec![form.text(status.as_str())]),
            None => (form.required("status")?, form.all("id").collect()),
        };
    if !(1..=MOST_AT_ONCE).contains(&ids.len()) {
        return Err(keep(Error::invalid("findings", format!("select from 1 to {MOST_AT_ONCE}"))));
    }
    let expires_at = form.end_of_day("until").map_err(keep)?;
    let request = Triage {
        status,
        reason_code: form.optional("reason_code")?,
        note: form.optional("note").map_err(keep)?,
        expires_at,
        run_id: form.optional("run_id")?,
    };

    let mut records = Vec::new();
    for id in &ids {
        records.extend(
            visit.app.findings.triage(&member, id, request.clone()).await.map_err(keep)?.feedback,
        );
    }
    let done = format!("{} marked {}.", count(ids.len(), "finding"), spoken(status).to_lowercase());
    let said = match records.first() {
        Some(record) if !record.trusted => {
            "The note reads like an instruction to a model, so it was logged \
             as untrusted and no status changed."
                .to_owned()
        }
        Some(record) if record.verdict == Verdict::Unclear => {
            format!("{done} With no reason, it counts as unclear.")
        }
        _ => done,
    };
    posted.done_with_undo(&said, &records.into_iter().map(|record| record.id).collect::<Vec<_>>())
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
    let records = app
        .verdicts
        .feedback(
            viewer,
            FeedbackFilter { finding_id: Some(finding.id.clone()), ..FeedbackFilter::default() },
            page,
        )
        .await?;
    let judged = app
        .findings
        .outcomes(
            viewer,
            OutcomeFilter { finding_id: Some(finding.id.clone()), ..OutcomeFilter::default() },
            &Page::first(1),
        )
        .await?;
    let signals: Vec<_> =
        app.findings.signals(viewer, &id).await?.items.into_iter().rev().take(50).collect();
    let decided = |decision: &FindingDecision| {
        html! {
            (spoken(decision.status))
            @if let Some(reason) = decision.reason_code { " (" (spoken(reason).to_lowercase()) ")" }
            " by " (decision.actor) " on " (time(decision.at))
        }
    };
    let content = html! {
        (summary(&finding))
        @if let Some(title) = &finding.title { p.words { strong { (title) } } }
        p.words {
            (finding.message)
            @if let Some(confidence) = finding.confidence {
                span.quiet { " The reviewer is " (confidence.percent()) "% sure." }
            }
        }
        @if let Some(snippet) = &finding.snippet { pre { (feedback_core::text::head(snippet, 8000)) } }
        @if let Some(code) = &finding.suggestion {
            p { "Suggested instead:" } pre { (feedback_core::text::head(code, 8000)) }
        }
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
                        (in_run(run_id.as_deref())) button { "Decide the same here" }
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
        @if visit.is(Role::Member) {
            section.card {
                h2 { "Triage" }
                (visit.form(TRIAGE, html! {
                    (hidden("id", &finding.id)) (in_run(run_id.as_deref())) (decision_fields())
                }))
            }
        }
        h2 { "What people said" }
        (super::feedback::records(&visit, &records.items, "Nobody has said anything yet."))
        (pager(&visit.query, records.next_cursor.as_deref()))
        h2 { "What was observed" }
        (table("Signals", &["When", "Signal", "From", "Head"], &signals, "Nothing has been observed yet.",
        |signal| html! {
            td { (time(signal.at)) } td { (spoken(signal.kind)) }
            td { (spoken(signal.voice)) span.quiet { " " (or_blank(&signal.actor)) } }
            td { (or_dash(signal.observed_sha.as_ref().map(|sha| sha.short()))) }
        }))
    };
    let lead = format!(
        "Raised by {}, first on {} and last on {}.",
        finding.tool,
        finding.first_seen_at.date_naive(),
        finding.last_seen_at.date_naive()
    );
    visit.page(&format!("Finding {}", finding.reference), &lead, content)
}
