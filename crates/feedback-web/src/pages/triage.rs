//! Lists of findings, and deciding them where they stand.

use actix_web::http::StatusCode;
use feedback_core::finding::{Evolution, FindingStatus};
use feedback_core::{ReasonCode, TriageStatus, text};
use feedback_service::Member;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::prelude::*;
use crate::layout::parts;
use crate::markdown;

const ACTION: &str = "/ui/findings/triage";
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');

/// What a person can say of a finding.
struct Choice {
    name: &'static str,
    label: &'static str,
    key: &'static str,
    status: TriageStatus,
    reason: Option<ReasonCode>,
}

#[rustfmt::skip]
const CHOICES: [Choice; 5] = [
    Choice {
        name: "real", label: "Real", key: "c",
        status: TriageStatus::Acknowledged, reason: None,
    },
    Choice {
        name: "false_positive", label: "False positive", key: "f",
        status: TriageStatus::FalsePositive, reason: Some(ReasonCode::FalsePositive),
    },
    Choice {
        name: "not_applicable", label: "Not applicable", key: "n",
        status: TriageStatus::Suppressed, reason: Some(ReasonCode::NotApplicableHere),
    },
    Choice {
        name: "accept_risk", label: "Accept the risk", key: "a",
        status: TriageStatus::Suppressed, reason: Some(ReasonCode::AcceptedRisk),
    },
    Choice {
        name: "reopen", label: "Reopen", key: "o",
        status: TriageStatus::Open, reason: None,
    },
];

pub fn register(app: &mut ServiceConfig) {
    app.service(decide);
}

/// The run in which findings are shown, and where its files can be read.
#[derive(Clone, Copy)]
pub struct InRun<'a> {
    pub id: &'a str,
    pub files_url: Option<&'a str>,
}

fn name_of(status: TriageStatus, reason: Option<ReasonCode>) -> &'static str {
    match (status, reason) {
        (TriageStatus::Open, _) => "Open",
        (TriageStatus::NeedsReview, _) => "Needs review",
        (TriageStatus::FalsePositive, _) | (_, Some(ReasonCode::FalsePositive)) => "False positive",
        (_, Some(ReasonCode::AcceptedRisk)) => "Accepted risk",
        (_, Some(ReasonCode::Fixed)) => "Marked fixed",
        (TriageStatus::Acknowledged, _) => "Real",
        (_, Some(ReasonCode::NotApplicableHere)) => "Not applicable",
        (TriageStatus::Suppressed, _) => "Dismissed with no reason",
    }
}

pub fn described(decision: &FindingDecision) -> String {
    let until = decision.expires_at.map(|at| format!(" until {}", last_day(at)));
    format!("{}{}", name_of(decision.status, decision.reason_code), until.unwrap_or_default())
}

fn holding(finding: &Finding) -> Option<&FindingDecision> {
    finding
        .decision
        .as_deref()
        .filter(|one| finding.hint.is_none() && one.status != TriageStatus::Open)
}

/// Which finding a control means, as it was shown.
fn seen(finding: &Finding, run: Option<&str>) -> String {
    let decided_at = finding.decision.as_ref().map(|one| one.at.timestamp_micros());
    format!(
        "{} {} {} {}",
        finding.id,
        finding.revision,
        or_blank(&decided_at),
        run.unwrap_or_default()
    )
}

fn read_seen(text: &str) -> Option<SeenFinding> {
    let [id, revision, decided_at, run] =
        <[&str; 4]>::try_from(Vec::from_iter(text.split(' '))).ok()?;
    Some(SeenFinding {
        id: id.parse().ok()?,
        revision: Some(revision.parse().ok()?),
        decided_at: decided_at.parse().ok().and_then(chrono::DateTime::from_timestamp_micros),
        run_id: Some(run.to_owned()).filter(|run| !run.is_empty()),
    })
}

pub fn list(visit: &Visit, findings: &[Finding], run: Option<InRun<'_>>, if_none: &str) -> Html {
    if findings.is_empty() {
        return empty(if_none);
    }
    form(visit, findings.len() > 1, rows(visit, findings, run))
}

/// `content` holds rows. The note and the date go with whichever button is pressed.
pub fn form(visit: &Visit, has_several: bool, content: Html) -> Html {
    if !visit.is(Role::Member) {
        return content;
    }
    let blank = Form::default();
    html! { form.triage method="post" action=(ACTION) {
        (visit.guard())
        // Enter in a field presses the first button, which must decide nothing.
        button hidden disabled {}
        div.bar {
            (blank.input("Note for your next decision; briefings may quote it", "note"))
            (blank.typed_input("date", "Holds until (optional)", "expires_at"))
            @if has_several { div.row.selection {
                label.check { input.select-all type="checkbox"; "Select all" }
                @for choice in &CHOICES { button name="decision" value=(choice.name) data-key=(choice.key) { (choice.label) } }
            } }
        }
        (content)
        p.keys.quiet.small {
            kbd { "j" } " " kbd { "k" } " move · "
            @for choice in &CHOICES { kbd { (choice.key) } " " (choice.label.to_lowercase()) " · " }
            kbd { "x" } " select · " kbd { "u" } " undo · " kbd { "/" } " search"
        }
    } }
}

pub fn rows(visit: &Visit, findings: &[Finding], run: Option<InRun<'_>>) -> Html {
    let run_id = run.map(|run| run.id);
    html! { ul.findings { @for finding in findings { li.finding {
        (checkbox(visit, finding, run_id))
        div {
            a.title href={ "/ui/findings/" (finding.id) @if let Some(id) = run_id { "?run_id=" (id) } } {
                @let first_line = finding.title.as_ref().unwrap_or(&finding.message).lines().find(|line| !line.trim().is_empty());
                @if let Some(line) = first_line { (markdown::inline(&brief(line))) } @else { (finding.reference) }
            }
            div.row.small {
                @if let Some(known) = finding.severity { (severity(known)) }
                (rule_link(&finding.rule_id)) span.quiet { (&*finding.tool) }
                (place(finding, run.and_then(|run| run.files_url)))
            }
            @if let Some(reason) = finding.explained.as_ref().and_then(|why| why.reason.as_ref()) {
                blockquote.small { (brief(reason)) }
            }
            @if let Some(snippet) = &finding.snippet { (code(finding.line, text::head(snippet, 400), 4)) }
        }
        (state(visit, finding, run_id))
    } } } }
}

fn place(finding: &Finding, files_url: Option<&str>) -> Html {
    let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
    html! { span.quiet.place {
        @match finding.pr_number {
            Some(number) => a href=(pull_url(&finding.repo, number)) { (finding.repo) " #" (number) },
            None => (finding.repo),
        }
        @if let Some(path) = &finding.path { " · " @match files_url {
            Some(files) => a href={ (files) "/" (utf8_percent_encode(path, IN_A_PATH)) (line.replace(':', "#L")) } { (brief(path)) (line) },
            None => { (brief(path)) (line) },
        } }
    } }
}

/// Its first `limit` lines, numbered from `first` if that is known.
pub fn code(first: Option<u32>, snippet: &str, limit: usize) -> Html {
    html! { pre.code { @for (offset, line) in (0..).zip(snippet.lines().take(limit)) {
        span data-line=[first.map(|first| first.saturating_add(offset))] { (line) }
    } } }
}

fn checkbox(visit: &Visit, finding: &Finding, run: Option<&str>) -> Html {
    html! { span id={ "select-" (finding.id) } { @if visit.is(Role::Member) {
        input type="checkbox" name="finding" value=(seen(finding, run)) data-key="x" aria-label={ "Select " (finding.reference) };
    } } }
}

/// What triage changes.
fn state(visit: &Visit, finding: &Finding, run: Option<&str>) -> Html {
    let (decision, seen) = (holding(finding), seen(finding, run));
    let current = decision.map_or("Open", |one| name_of(one.status, one.reason_code));
    let is_for_good = decision.is_some_and(|one| one.expires_at.is_none());
    let (tone, change) = match finding.evolution {
        Evolution::Resolved => (Tone::Good, "fixed"),
        Evolution::Removed => (Tone::Plain, "gone, with no fix"),
        Evolution::Vanished => (Tone::Warn, "lost: the code is unchanged"),
        Evolution::NotAnalysed => (Tone::Plain, "not analysed"),
        _ if !finding.introduced => (Tone::Plain, "in the base too"),
        Evolution::New => (Tone::Info, "new"),
        Evolution::Persisting => (Tone::Plain, "raised again"),
    };
    html! { div.state id={ "state-" (finding.id) } {
        div.row.small {
            @if finding.holds_gate { (badge(Tone::Bad, "holds the gate")) }
            (badge(tone, change))
            @if finding.explained.is_some() { (badge(Tone::Info, "explained")) }
            @match (decision, finding.muted_reason) {
                (Some(decision), _) => { strong { (described(decision)) } span.quiet { "by " (decision.actor) } },
                (None, Some(why)) => (badge(Tone::Plain, why)),
                (None, None) => @if finding.status == FindingStatus::Open { span.quiet { "Undecided" } },
            }
        }
        @if visit.is(Role::Member) { div.row {
            @for choice in CHOICES.iter().filter(|choice| choice.status != TriageStatus::Open || decision.is_some()) {
                @let unsettles = current == "Accepted risk" && choice.name == "real";
                button name=(choice.name) value=(seen) data-key=(choice.key)
                    aria-pressed=[(is_for_good && current == name_of(choice.status, choice.reason)).then_some("true")]
                    data-confirm=[unsettles.then_some("The risk will no longer be accepted, so this can hold the gate again. Go on?")]
                { (choice.label) }
            }
            @if decision.is_some_and(|one| one.actor == visit.me.name) {
                button name="undo" value=(seen) data-key="u" { "Undo" }
            }
        } }
    } }
}

/// Says what was done, and whether it can be undone.
async fn act(
    posted: &Posted,
    member: &Member,
    choice: Option<&Choice>,
    findings: Vec<SeenFinding>,
) -> Result<(String, bool), Error> {
    let Posted { visit, form } = posted;
    let these = count(findings.len(), "finding");
    let Some(&Choice { status, reason, .. }) = choice else {
        let undone = visit.app.findings.undo_triage(member, UndoTriage { findings }).await?;
        let rest = match undone.withheld_precedents.is_empty() {
            true => "",
            false => {
                " The precedent that was overturned stays withheld until an admin restores it."
            }
        };
        return Ok((format!("Undone: {these} as before.{rest}"), false));
    };
    let expires_at = form.expiry("expires_at")?.filter(|_| status != TriageStatus::Open);
    let triage = Triage {
        status,
        reason_code: reason,
        note: form.optional("note")?,
        expires_at,
        run_id: None,
    };
    let done = visit.app.findings.triage_many(member, BulkTriage { findings, triage }).await?;
    if done.items.iter().flat_map(|one| &one.feedback).any(|record| !record.trusted) {
        return Err(Error::invalid(
            "note",
            "reads like an instruction to a model, so it was logged as untrusted and decided nothing",
        ));
    }
    let until = expires_at.map(|at| format!(" until {}", last_day(at))).unwrap_or_default();
    let named = done
        .items
        .iter()
        .take(3)
        .map(|one| brief(one.finding.path.as_deref().unwrap_or(&one.finding.reference)));
    let (named, rest) =
        (Vec::from_iter(named).join(", "), if done.items.len() > 3 { ", …" } else { "" });
    Ok((
        format!(
            "{these} marked {}{until}. ({named}{rest})",
            name_of(status, reason).to_lowercase()
        ),
        true,
    ))
}

#[post("/findings/triage")]
async fn decide(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let member = visit.proof()?;
    // A row's own button is named for its choice. The others are for what is selected.
    let own = CHOICES.iter().map(|choice| choice.name).chain(["undo"]).find(|name| form.has(name));
    let chosen = CHOICES.iter().find(|choice| choice.name == own.unwrap_or(form.text("decision")));
    let findings = Vec::from_iter(form.all(own.unwrap_or("finding")).filter_map(read_seen));
    if chosen.is_none() && own.is_none() {
        return Err(Error::invalid("decision", "is needed").into());
    }
    let outcome = match act(&posted, &member, chosen, findings.clone()).await {
        Ok((said, _)) if !posted.is_from_script() => return posted.done(&said),
        Err(error) if !posted.is_from_script() || error.code != ErrorCode::StaleRevision => {
            return Err(error.into());
        }
        outcome => outcome,
    };
    let mut shown = Vec::new();
    for SeenFinding { id, run_id, revision, .. } in findings {
        let options = FindingOptions { run_id: run_id.clone() };
        let finding = visit.app.findings.finding(&visit.viewer, &id, options).await?;
        // The row keeps the code that it was shown with.
        shown.push((Finding { revision: revision.unwrap_or_default(), ..finding }, run_id));
    }
    let elements = html! {
        @for (finding, run) in &shown { (checkbox(visit, finding, run.as_deref())) (state(visit, finding, run.as_deref())) }
        div #flash { @match &outcome {
            Ok((said, can_undo)) => (notice(Tone::Info, html! {
                span { (said) }
                @if *can_undo { (visit.form(ACTION, html! {
                    @for (finding, run) in &shown { (hidden("undo", seen(finding, run.as_deref()))) }
                    button data-key="u" { "Undo" }
                })) }
            })),
            Err(error) => (notice(Tone::Bad, html! { "Nothing was changed: " (error.detail) ". It is now shown as it stands." })),
        } }
    };
    parts(if outcome.is_ok() { StatusCode::OK } else { StatusCode::CONFLICT }, "Triage", elements)
}
