//! Proposals: their evidence, and deciding them.

use feedback_core::proposal::{ProposalKind, ProposalStatus};

use super::prelude::*;
use super::rules;

pub fn register(app: &mut ServiceConfig) {
    app.service(list).service(refresh).service(apply).service(dismiss);
}

#[get("/proposals")]
async fn list(visit: Visit) -> Reply {
    let query = &visit.query;
    let status = visit.query.optional("status")?.unwrap_or(ProposalStatus::Open);
    let page = Page { limit: Some(20), ..query.page() };
    let proposals = visit
        .app
        .learning
        .proposals(&visit.viewer, ProposalFilter { status: Some(status), rule_id: None }, &page)
        .await?;
    let mut cards = Vec::new();
    for proposal in &proposals.items {
        cards.push(card(
            &visit,
            proposal,
            &visit.app.learning.rule(&visit.viewer, &proposal.rule_id).await?,
            None,
        ));
    }
    let content = html! {
        (tabs(query, "status", ProposalStatus::ALL, &status))
        @for card in &cards { (card) }
        @if cards.is_empty() {
            (empty(
                "There are none. A stored rule gets one when enough of its findings have been judged the \
                 same way."
            ))
        }
        (pager(query, proposals.next_cursor.as_deref()))
        @if visit.is(Role::Admin) { (visit.button("/ui/proposals/refresh", "Refresh now")) }
    };
    visit.page(
        "Proposals",
        "Edits to rules that the evidence supports. None takes effect until an admin applies it.",
        content,
    )
}

pub fn cost(RuleProposal { cost, cautions, kind, .. }: &RuleProposal) -> Html {
    html! {
        @match kind {
            ProposalKind::Disable | ProposalKind::ExcludePaths | ProposalKind::LowerSeverity => {
                "It would have " (if *kind == ProposalKind::LowerSeverity { "lowered " } else { "hidden " })
                strong { (cost.confirmed) " confirmed" } ", " strong { (cost.fixed) " fixed" } " and "
                (cost.rejected) " rejected findings."
            },
            ProposalKind::Restore => "People confirmed or fixed findings that the rule now mutes.",
            ProposalKind::RequireReview | ProposalKind::StopRequiringReview => "It hides and lowers nothing.",
        }
        @for caution in cautions { " " (badge(Tone::Warn, caution)) }
    }
}

fn card(
    visit: &Visit,
    proposal: &RuleProposal,
    stored: &StoredRule,
    refused: Option<&Refused<'_>>,
) -> Html {
    let edited = stored.rule.changed(proposal.changes.clone());
    let action = format!("/ui/proposals/{}/apply", proposal.id);
    let is_open = proposal.status == ProposalStatus::Open;
    html! { article.card {
        h2 { (spoken(proposal.kind)) ": " (rule_link(&proposal.rule_id)) }
        p {
            strong { (proposal.rejected) " rejected" } " and " strong { (proposal.confirmed) " confirmed" }
            " of " (count(proposal.samples, "finding"))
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
                @for folder in proposal.folders.iter().take(10) {
                    li {
                        code { (folder.pattern) } " " (folder.rejected) " rejected, " (folder.confirmed)
                        " confirmed"
                    }
                }
            }
        }
        p { (cost(proposal)) }
        @if is_open { (field_diff(&json!(stored.rule), &json!(edited))) } @else {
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
        @if visit.is(Role::Admin) && is_open {
            div.row {
                (visit.form(&action, html! {
                    (hidden("as_proposed", true)) (hidden("revision", stored.revision))
                    button.primary { "Apply" }
                }))
                (visit.button(&format!("/ui/proposals/{}/dismiss", proposal.id), "Dismiss"))
            }
            details open[refused.is_some()] {
                summary { "Edit, then apply" }
                (visit.form(&action, html! {
                    (rules::editor(stored, &edited, refused)) button.primary { "Apply as edited" }
                }))
            }
        } @else if refused.is_some() {
            (visit.form(&rule_url(&proposal.rule_id), html! {
                (rules::editor(stored, &edited, refused)) button.primary { "Save to the rule anyway" }
            }))
        }
    } }
}

#[post("/proposals/{id}/apply")]
async fn apply(posted: Posted, id: Path<String>) -> Reply {
    let Posted { visit, form } = &posted;
    let app = &visit.app;
    let admin = visit.proof()?;
    let is_edited = !form.is_checked("as_proposed");
    let applying = async {
        let request = ApplyProposal {
            changes: is_edited.then(|| rules::changes(form)).transpose()?,
            rule_revision: Some(form.required("revision")?),
        };
        app.learning.apply_proposal(&admin, &id, request).await
    };
    match applying.await {
        Ok(_) => posted.go_to("/ui/proposals", "The proposal is applied.", &[]),
        Err(error) if is_edited => {
            let refused = Refused { typed: form, error };
            let proposal = app.learning.proposal(&visit.viewer, &id).await?;
            let card = card(
                visit,
                &proposal,
                &app.learning.rule(&visit.viewer, &proposal.rule_id).await?,
                Some(&refused),
            );
            visit.page_after(
                Some(&refused),
                "Proposals",
                "This is the proposal as it now stands.",
                card,
            )
        }
        Err(error) => Err(error.into()),
    }
}

#[post("/proposals/{id}/dismiss")]
async fn dismiss(posted: Posted, id: Path<String>) -> Reply {
    posted.visit.app.learning.dismiss_proposal(&posted.visit.proof()?, &id).await?;
    posted.go_to(
        "/ui/proposals",
        "The proposal is dismissed. Only findings judged from now on count toward the next.",
        &[],
    )
}

#[post("/proposals/refresh")]
async fn refresh(posted: Posted) -> Reply {
    let Refreshed { created, updated, withdrawn, .. } =
        posted.visit.app.learning.refresh_proposals(&posted.visit.proof()?).await?;
    posted.done(&format!("{created} new, {updated} updated, {withdrawn} withdrawn."))
}
