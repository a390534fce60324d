//! The verdict log.

use feedback_core::{Source, Verdict};

use super::prelude::*;

pub fn register(app: &mut ServiceConfig) {
    app.service(list).service(export).service(revoke_actor).service(one).service(act);
}

fn filter(query: &Form) -> Result<FeedbackFilter, Error> {
    Ok(FeedbackFilter {
        rule_id: query.optional("rule_id")?,
        finding_id: None,
        verdict: query.optional("verdict")?,
        source: query.optional("source")?,
        trusted: query.optional("trusted")?,
        repo: query.optional("repo")?,
        actor: query.optional("actor")?,
        q: query.optional("q")?,
        since: query.day("since")?,
        until: query.end_of_day("until")?,
    })
}

#[get("/feedback")]
async fn list(visit: Visit) -> Reply {
    let query = &visit.query;
    let log = visit.app.verdicts.feedback(&visit.viewer, filter(query)?, &query.page()).await?;
    let total =
        total_of(query, &log, visit.app.verdicts.count_feedback(&visit.viewer, filter(query)?))
            .await?;
    let repos = visit.app.learning.repos(&visit.viewer).await?;
    let trust = [("true", "Trusted"), ("false", "Untrusted")]
        .map(|(value, shown)| (value.to_owned(), shown.to_owned()));
    let content = html! {
        (filters(html! {
            (query.typed_input("search", "Words", "q")) (query.input("Person", "actor"))
            (query.input("Rule", "rule_id")) (query.repo("All", &repos))
            (query.select("Verdict", "verdict", Some("Any"), Verdict::ALL))
            (query.select("Source", "source", Some("Any"), Source::ALL))
            (query.choice("Trust", "trusted", Some("Any"), trust.into_iter()))
            (query.typed_input("date", "From", "since")) (query.typed_input("date", "To", "until"))
        }))
        p.quiet {
            "Export these records as " a href={ "/ui/feedback/export.csv" (query.with("cursor", "")) } { "CSV" }
            " or " a href={ "/ui/feedback/export.jsonl" (query.with("cursor", "")) } { "JSON Lines" } "."
        }
        (counted(total, "record"))
        @if visit.is(Role::Admin) && !query.text("actor").is_empty() && !log.items.is_empty() {
            (visit.form("/ui/feedback/revoke-actor", html! {
                @for name in ["actor", "since", "until"] { (hidden(name, query.text(name))) }
                button.danger data-confirm="Only the person and the dates count, not the other filters. Revoke them for good?" {
                    "Revoke all that " (query.text("actor")) " said in this period"
                }
            }))
        }
        (records(&visit, &log.items, "No record matches."))
        (pager(query, log.next_cursor.as_deref()))
    };
    visit.page(
        "Feedback log",
        "Everything that anyone stated, newest first. A record can be taken back, but never changed.",
        content
    )
}

pub fn records(visit: &Visit, records: &[FeedbackRecord], if_none: &str) -> Html {
    table("Feedback", &["When", "Verdict", "About", "Said", ""], records, if_none, |record| {
        html! {
            td {
                a href={ "/ui/feedback/" (record.id) } { (time(record.occurred_at)) }
                div.small { a href={ "/ui/feedback?actor=" (encoded(&record.actor)) } { (record.actor) } }
            }
            td {
                @if record.revoked { (badge(Tone::Plain, "revoked")) " " s.quiet { (spoken(record.verdict)) } }
                @else { (verdict(record.verdict)) }
                @if let Some(reason) = record.reason_code { div.quiet.small { (spoken(reason)) } }
            }
            td {
                @if let Some(rule_id) = &record.rule_id { (rule_link(rule_id)) }
                div.quiet.small {
                    (or_blank(&record.repo))
                    @if let Some(id) = record.finding_id.as_ref().filter(|id| id.is_ours()) {
                        " · " (finding_link(id, "finding"))
                    }
                }
            }
            td.words {
                @if record.redacted { span.quiet { "(redacted)" } } @else {
                    (brief(record.comment.as_deref().unwrap_or_default()))
                }
                @if let Some(why) = record.not_calibrated_reason { div.quiet.small {
                    (badge(Tone::Warn, "not calibrated")) " " (why.explanation())
                    @if let Some(reason) = &record.untrusted_reason { " (" (reason) ")" }
                } }
            }
            td { div.row {
                @if !record.revoked && (visit.is(Role::Admin) || (
                    visit.is(Role::Member) && record.person_id == visit.me.person_id
                    && (record.person_id.is_some() || record.actor == visit.me.name)
                )) {
                    (visit.dangerous_button(
                        &format!("/ui/feedback/{}/revoke", record.id), "Revoke",
                        "Stop this record counting, for good?"
                    ))
                }
                @if visit.is(Role::Admin) && record.comment.is_some() {
                    (visit.dangerous_button(
                        &format!("/ui/feedback/{}/redact", record.id), "Redact",
                        "Remove this text from the database, for good?"
                    ))
                }
            } }
        }
    })
}

#[get("/feedback/export.{format:csv|jsonl}")]
async fn export(visit: Visit, format: Path<String>) -> Reply {
    let format = if *format == "csv" { ExportFormat::Csv } else { ExportFormat::Jsonl };
    Ok(feedback_http::download(&visit.app, &visit.viewer, filter(&visit.query)?, format)
        .await
        .map_err(|error| error.0)?)
}

#[get("/feedback/{id}")]
async fn one(visit: Visit, id: Path<String>) -> Reply {
    let record = visit.app.verdicts.feedback_record(&visit.viewer, &id).await?;
    let content = html! {
        (records(&visit, std::slice::from_ref(&record), ""))
        @if let Some(taken) = &record.revocation {
            (notice(Tone::Warn, html! {
                span { (spoken(taken.kind)) " by " (taken.actor) " on " (time(taken.at)) "." }
            }))
        }
        @if let Some(comment) = &record.comment {
            h2 { "The whole comment" } pre { (comment) }
            @if visit.is(Role::Admin) && record.trusted && !record.revoked {
                (visit.button(&format!("/ui/feedback/{}/remember", record.id), "Suggest it as memory"))
            }
        }
    };
    let imported = if record.backfilled { ", imported" } else { "" };
    visit.page(
        &format!("Record {}", record.id),
        &format!(
            "{}{imported}. Writer: {}.",
            spoken(record.source),
            spoken(record.trust_basis).to_lowercase()
        ),
        content,
    )
}

#[post("/feedback/{id}/{action:revoke|redact|remember}")]
async fn act(posted: Posted, path: Path<(String, String)>) -> Reply {
    let visit = &posted.visit;
    let (id, action) = path.into_inner();
    let said = match action.as_str() {
        "revoke" => visit
            .app
            .verdicts
            .revoke_feedback(&visit.proof()?, &id)
            .await
            .map(|_| "The record no longer counts."),
        "redact" => visit
            .app
            .verdicts
            .redact_feedback(&visit.proof()?, &id)
            .await
            .map(|_| "The text is gone, from every record and note that had it."),
        _ => visit
            .app
            .memory
            .remember_feedback(&visit.proof()?, &id)
            .await
            .map(|_| "It is waiting for approval under Memory."),
    };
    posted.done(said?)
}

#[post("/feedback/revoke-actor")]
async fn revoke_actor(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let admin = visit.proof()?;
    let request = RevokeActor {
        actor: form.required("actor")?,
        since: form.day("since")?,
        until: form.end_of_day("until")?,
    };
    let Revoked { revoked } = visit.app.verdicts.revoke_actor(&admin, request).await?;
    posted.done(&format!("{} revoked.", count(revoked, "record")))
}
