//! Previews under other settings.

use std::collections::BTreeSet;

use feedback_core::health::RuleHealth;

use super::prelude::*;
use super::settings::{EVIDENCE, controls, patch, save_groups};

const ROWS_SHOWN: usize = 100;

pub fn register(app: &mut ServiceConfig) {
    app.service(page).service(adopt);
}

#[get("/what-if")]
async fn page(visit: Visit) -> Reply {
    let app = &visit.app;
    let viewer = &visit.viewer;
    let settings = app.accounts.settings(viewer).await?;
    let typed = Some(&visit.query).filter(|query| !query.0.is_empty());
    let repo: Option<feedback_core::RepoName> = visit.query.optional("repo")?;
    let preview = match typed {
        Some(form) => {
            let settings = patch(&visit, &[EVIDENCE], &settings, form).await?;
            Some(app.learning.what_if(viewer, WhatIf { settings, repo: repo.clone() }).await?)
        }
        None => None,
    };
    let today = app.learning.rule_health(viewer, HealthFilter { repo, tool: None }).await?;
    let now_in = BTreeSet::from_iter(
        today.value.items.iter().filter(|rule| rule.calibrated).map(|rule| &rule.rule_id),
    );
    let is_moved = |rule: &&RuleHealth| rule.calibrated != now_in.contains(&rule.rule_id);
    let calibrated = |health: &Health| health.items.iter().filter(|rule| rule.calibrated).count();
    let content = html! {
        form.card method="get" {
            (controls(&EVIDENCE, &settings, typed))
            div.filters { (visit.query.repo("The whole organisation", &app.learning.repos(viewer).await?)) button.primary { "Preview" } }
        }
        @if let Some(preview) = &preview {
            div.tiles {
                (tile(
                    None, preview.health.items.iter().filter(|rule| rule.precision.is_some()).count(),
                    "Rules with a precision"
                ))
                (tile(
                    None, calibrated(&preview.health),
                    &format!("Rules in the block, against {} now", calibrated(&today.value))
                ))
                (tile(None, preview.proposals.len(), "Proposals"))
            }
            @if visit.is(Role::Admin) { (visit.form("/ui/what-if", html! {
                (version(&json!(settings)))
                @for (name, _) in EVIDENCE.1 { (hidden(name, visit.query.text(name))) }
                button { "Adopt the settings of this preview" }
            })) }
            h2 { "Rules, with those that would enter or leave the block first" }
            @let (moved, rest): (Vec<_>, Vec<_>) = preview.health.items.iter().partition(is_moved);
            @let rules = Vec::from_iter(moved.into_iter().chain(rest).take(ROWS_SHOWN));
            (table("Rules", &["Rule", "Precision", "In the block"], &rules, "No rule has feedback.", |rule| html! {
                td { (rule_link(&rule.rule_id)) } td { (charts::precision(rule, preview.health.thresholds.min_samples)) }
                td { (super::rules::calibrated(rule)) @if is_moved(rule) { " " (badge(Tone::Warn, "changes")) } }
            }))
            h2 { "Proposals" }
            (table("Proposals", &["Rule", "Edit", "Cost"],
            &preview.proposals[..preview.proposals.len().min(ROWS_SHOWN)], "There would be none.",
            |one| html! {
                td { (rule_link(&one.rule_id)) " " span.quiet { (super::proposals::scope(one)) } } td.tight { (spoken(one.kind)) }
                td.words { (super::proposals::cost(one)) }
            }))
            h2 { "The block" }
            @match &preview.text { Some(text) => pre { (text) }, None => (empty("There would be none.")) }
        }
    };
    visit.page(
        "What if",
        "Try other settings on today's feedback. Nothing is saved until you adopt them.",
        content,
    )
}

#[post("/what-if")]
async fn adopt(posted: Posted) -> Reply {
    save_groups(&posted, &[EVIDENCE]).await?;
    posted.done("These settings are now the organisation's.")
}
