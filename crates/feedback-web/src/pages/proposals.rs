//! Proposals: their evidence, and deciding them.

use feedback_core::proposal::{Cost, ProposalKind, ProposalStatus};

use super::prelude::*;
use super::rule_editor;

pub fn register(app: &mut ServiceConfig) {
    app.service(list)
        .service(refresh)
        .service(apply)
        .service(dismiss)
        .service(undo)
        .service(reopen);
}

#[get("/proposals")]
async fn list(visit: Visit) -> Reply {
    let query = &visit.query;
    let status = visit.query.optional("status")?.unwrap_or(ProposalStatus::Open);
    let page = Page { limit: Some(20), ..query.page() };
    let proposals = visit
        .app
        .learning
        .proposals(
            &visit.viewer,
            ProposalFilter { status: Some(status), rule_id: query.optional("rule_id")? },
            &page,
        )
        .await?;
    let mut cards = Vec::new();
    for proposal in &proposals.items {
        let stored =
            visit.app.learning.rule_in(&visit.viewer, &proposal.rule_id, &proposal.scope()).await?;
        cards.push(card(&visit, proposal, &stored));
    }
    let content = html! {
        (filters(html! { (query.input("Rule", "rule_id")) (hidden("status", status)) }))
        (tabs(query, "status", ProposalStatus::ALL, &status))
        @for card in &cards { (card) }
        @if cards.is_empty() {
            (empty(
                "There are none. A rule gets one when enough of its findings have been judged the \
                 same way."
            ))
        }
        (pager(query, proposals.next_cursor.as_deref()))
        @if visit.is(Role::Admin) { (visit.button("/ui/proposals/refresh", "Refresh now")) }
    };
    visit.page(
        "Proposals",
        "Edits to rules that the evidence supports. None takes effect until a person applies it.",
        content,
    )
}

pub fn scope(RuleProposal { tool, repos, .. }: &RuleProposal) -> String {
    let repos = Vec::from_iter(repos.iter().map(ToString::to_string)).join(", ");
    let repos = if repos.is_empty() { "every repository" } else { &repos };
    format!("{} in {repos}", tool.as_deref().unwrap_or("every tool"))
}

pub fn cost(RuleProposal { cost, cautions, kind, .. }: &RuleProposal) -> Html {
    html! {
        @if *kind == ProposalKind::Restore { "People confirmed or fixed findings that the rule now mutes. " }
        @if *kind == ProposalKind::RequireReview { "Each finding of it will hold its pull request until someone decides it. " }
        (effects(cost))
        @for caution in cautions { " " (badge(Tone::Warn, caution)) }
    }
}

pub fn effects(cost: &Cost) -> Html {
    html! {
        @if cost.confirmed + cost.fixed + cost.rejected + cost.open == 0 { "It hides and lowers nothing." } @else {
            "It would have hidden or lowered " strong { (cost.confirmed) " confirmed" } ", "
            strong { (cost.fixed) " fixed" } ", " strong { (cost.open) " open" } " and "
            (cost.rejected) " rejected findings."
        }
        @if cost.pull_requests_held > 0 {
            " It would have held " strong { (count(cost.pull_requests_held, "pull request")) } "."
        }
    }
}

fn card(visit: &Visit, proposal: &RuleProposal, stored: &StoredRule) -> Html {
    let edited = stored.rule.changed(proposal.changes.clone());
    let action = format!("/ui/proposals/{}/apply", proposal.id);
    let is_open = proposal.status == ProposalStatus::Open;
    html! { article.card {
        h2 { (spoken(proposal.kind)) ": " (rule_link(&proposal.rule_id)) }
        p.words {
            @if let Some(title) = &proposal.description.title { strong { (title) } " " }
            "For " (scope(proposal)) "."
            @for tag in &proposal.description.tags { " " span.quiet.small { (tag) } }
            @if let Some(uri) = &proposal.description.help_uri {
                " " a href=(uri) rel="noreferrer" { "About the rule" }
            }
        }
        p {
            strong { (proposal.rejected) " rejected" } " and " strong { (proposal.confirmed) " confirmed" }
            " verdicts on " (count(proposal.samples, "finding"))
            @if proposal.rejected + proposal.confirmed > proposal.samples { ", some of which got both" }
            ", judged by " (proposal.people) (if proposal.people == 1 { " person." } else { " people." })
            @if let Some(interval) = proposal.precision_interval {
                " Its precision is likely between " (percent(Some(interval.low))) " and "
                (percent(Some(interval.high))) "."
            }
        }
        @if !proposal.folders.is_empty() {
            p {
                "It is useful elsewhere, but in these folders nearly every finding is rejected, even \
                 allowing for how few there are:"
            }
            ul {
                @for folder in &proposal.folders {
                    li {
                        code { (folder.pattern) } " " (folder.rejected) " rejected, " (folder.confirmed)
                        " confirmed"
                    }
                }
            }
        }
        p { (cost(proposal)) }
        @if proposal.kind == ProposalKind::Restore {
            p { a href={ "/ui/feedback?trusted=true&verdict=confirmed&rule_id=" (encoded(&proposal.rule_id)) } {
                "See what was confirmed"
            } }
        }
        @if is_open {
            (field_diff(&json!(stored.rule), &json!(edited)))
        } @else {
            (field_diff(&json!(null), &json!(proposal.changes)))
        }
        @for quote in &proposal.quotes {
            blockquote {
                (quote.text) " "
                span.quiet.small {
                    "— " a href={ "/ui/feedback/" (quote.feedback_id) } { (quote.actor) } ", "
                    (quote.verdict)
                }
            }
        }
        @if let Some((by, at)) = proposal.decided_by.as_ref().zip(proposal.decided_at) {
            p.quiet { (spoken(proposal.status)) " by " (by) " on " (time(at)) }
        }
        @if visit.me.may_decide(&proposal.repos) {
            @match proposal.status {
                ProposalStatus::Applied => (visit.button(&format!("/ui/proposals/{}/undo", proposal.id), "Undo")),
                ProposalStatus::Dismissed | ProposalStatus::Undone => {
                    (visit.button(&format!("/ui/proposals/{}/reopen", proposal.id), "Reopen"))
                },
                ProposalStatus::Open | ProposalStatus::Withdrawn => {},
            }
        }
        @if visit.me.may_decide(&proposal.repos) && is_open {
            div.row {
                (visit.form(&action, html! {
                    (hidden("as_proposed", true)) (hidden("revision", stored.revision))
                    button.primary { "Apply" }
                }))
                (visit.button(&format!("/ui/proposals/{}/dismiss", proposal.id), "Dismiss"))
            }
            details {
                summary { "Edit, then apply" }
                (visit.form(&action, rule_editor::editor(&proposal.id, stored, &edited, "Apply as edited")))
            }
        }
    } }
}

#[post("/proposals/{id}/apply")]
async fn apply(posted: Posted, id: Path<String>) -> Reply {
    let Posted { visit, form } = &posted;
    let app = &visit.app;
    let admin = visit.proof()?;
    let is_edited = !form.is_checked("as_proposed");
    let proposal = app.learning.proposal(&visit.viewer, &id).await?;
    let stored = app.learning.rule_in(&visit.viewer, &proposal.rule_id, &proposal.scope()).await?;
    if form.has("preview") {
        return rule_editor::preview(&posted, &stored.rule, proposal.scope()).await;
    }
    let request = ApplyProposal {
        changes: is_edited.then(|| rule_editor::changes(form, &stored.rule)).transpose()?,
        rule_revision: Some(form.required("revision")?),
    };
    app.learning.apply_proposal(&admin, &id, request).await?;
    posted.done(&format!("The proposal is applied to {}.", proposal.rule_id))
}

#[post("/proposals/{id}/dismiss")]
async fn dismiss(posted: Posted, id: Path<String>) -> Reply {
    posted.visit.app.learning.dismiss_proposal(&posted.visit.proof()?, &id).await?;
    posted.go_to(
        "/ui/proposals",
        "The proposal is dismissed. Only findings judged from now on count toward the next.",
    )
}

#[post("/proposals/{id}/undo")]
async fn undo(posted: Posted, id: Path<String>) -> Reply {
    posted.visit.app.learning.undo_proposal(&posted.visit.proof()?, &id).await?;
    posted.done("The proposal is undone. The rule is as it was.")
}

#[post("/proposals/{id}/reopen")]
async fn reopen(posted: Posted, id: Path<String>) -> Reply {
    let proposal = posted.visit.app.learning.reopen_proposal(&posted.visit.proof()?, &id).await?;
    let said = match proposal.status {
        ProposalStatus::Open => "The proposal is open again.",
        _ => "Its evidence counts again, but no longer supports that edit.",
    };
    posted.go_to("/ui/proposals", said)
}

#[post("/proposals/refresh")]
async fn refresh(posted: Posted) -> Reply {
    let Refreshed { created, updated, withdrawn, .. } =
        posted.visit.app.learning.refresh_proposals(&posted.visit.proof()?).await?;
    posted.done(&format!("{created} new, {updated} updated, {withdrawn} withdrawn."))
}
