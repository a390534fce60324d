//! Previews under other settings.

use super::prelude::*;
use super::settings::{EVIDENCE, controls, patch};

const ROWS_SHOWN: usize = 100;

pub fn register(app: &mut ServiceConfig) {
    app.service(page);
}

#[get("/what-if")]
async fn page(visit: Visit) -> Reply {
    let app = &visit.app;
    let viewer = &visit.viewer;
    let settings = app.accounts.settings(viewer).await?;
    let typed = Some(&visit.query).filter(|query| !query.0.is_empty());
    let preview = match typed {
        Some(form) => Some(
            app.learning
                .what_if(
                    viewer,
                    WhatIf { settings: patch(&[EVIDENCE], &settings, form), repo: None },
                )
                .await?,
        ),
        None => None,
    };
    let today = app.learning.rule_health(viewer, HealthFilter::default()).await?;
    let calibrated = |health: &Health| health.items.iter().filter(|rule| rule.calibrated).count();
    let content = html! {
        form.card method="get" { (controls(&EVIDENCE, &settings, typed)) button.primary { "Preview" } }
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
    visit.page("What if", "Try other settings on today's feedback. Nothing here is saved.", content)
}
