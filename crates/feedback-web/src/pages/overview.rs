//! What needs a person now.

use feedback_core::finding::FindingStatus;
use feedback_core::health::RuleHealth;
use feedback_core::memory::ContextStatus;
use feedback_core::outcome::Grouping;
use feedback_core::proposal::ProposalStatus;

use super::prelude::*;

const COUNTED: u32 = 99;

pub fn register(app: &mut ServiceConfig) {
    app.service(overview);
}

fn up_to<T>(list: &List<T>) -> String {
    format!("{}{}", list.items.len(), if list.next_cursor.is_some() { "+" } else { "" })
}

#[actix_web::routes]
#[get("")]
#[get("/")]
async fn overview(visit: Visit) -> Reply {
    let app = &visit.app;
    let viewer = &visit.viewer;
    let page = &Page::first(COUNTED);
    let health = &app.learning.rule_health(viewer, HealthFilter::default()).await?.value;
    if health.items.is_empty()
        && app.runs.runs(viewer, RunFilter::default(), &Page::first(1)).await?.items.is_empty()
    {
        return visit.page(
            "Overview",
            "Nothing has been reviewed yet. The first run takes three steps.",
            first_steps(&visit),
        );
    }
    let open = FindingFilter {
        status: Some(FindingStatus::Open),
        unresolved: Some(true),
        ..FindingFilter::default()
    };
    let findings = app.findings.findings(viewer, open, page).await?;
    let proposals = app
        .learning
        .proposals(
            viewer,
            ProposalFilter { status: Some(ProposalStatus::Open), rule_id: None },
            page,
        )
        .await?;
    let suggestions = app
        .memory
        .memory(
            viewer,
            MemoryFilter { status: Some(ContextStatus::Suggested), ..MemoryFilter::default() },
            page,
        )
        .await?;
    let rate = app
        .findings
        .addressed_rate(viewer, RateFilter { by: Some(Grouping::Week), repo: None })
        .await?;

    let watch = app.learning.silence_watch(viewer, WatchFilter::default(), page).await?;
    let alerts = List { items: watch.items, next_cursor: watch.next_cursor };

    let mut judged: Vec<&RuleHealth> =
        health.items.iter().filter(|rule| rule.precision.is_some()).collect();
    judged.sort_by(|a, b| a.precision.unwrap_or(0.0).total_cmp(&b.precision.unwrap_or(0.0)));
    let (noisy, sound) = judged.split_at(judged.partition_point(|rule| rule.precision < Some(0.5)));
    let ranking = |name: &str, rules: Vec<&&RuleHealth>, if_none: &str| {
        html! { section { h2 { (name) } (table(name, &["Rule", "Precision"], &rules, if_none, |rule| html! {
            td { (rule_link(&rule.rule_id)) } td { (charts::precision(rule, health.thresholds.min_samples)) }
        })) } }
    };
    let content = html! {
        div.tiles {
            (tile(Some("/ui/watch"), up_to(&alerts), "Silence alerts"))
            (tile(Some("/ui/proposals"), up_to(&proposals), "Proposals to decide"))
            (tile(Some("/ui/memory?status=suggested"), up_to(&suggestions), "Memories to approve"))
            (tile(Some("/ui/findings?status=open"), up_to(&findings), "Findings to triage"))
        }
        @if let Some(alert) = alerts.items.first() {
            (super::watch::card(
                &visit, alert, health.thresholds.uncalibrated_rules.contains(&alert.rule_id)
            ))
        }
        h2 { "Addressed rate by week" }
        p.quiet {
            "Findings that were fixed or acknowledged, of those with a known outcome, by the week they were \
             raised. Overall: "
            (percent(rate.overall.addressed_rate)) "."
        }
        (super::outcomes::by_week(&rate))
        div.columns {
            (ranking(
                "Noisiest rules", noisy.iter().take(5).collect(),
                "No rule with enough verdicts is rejected more often than confirmed."
            ))
            (ranking(
                "Best rules", sound.iter().rev().take(5).collect(),
                "No rule with enough verdicts is mostly confirmed yet."
            ))
        }
    };
    visit.page("Overview", "What needs a person now, and how the reviewers are doing.", content)
}

fn first_steps(visit: &Visit) -> Html {
    let origin = visit.request.connection_info();
    html! {
        section.card {
            h2 { "1. Give your reviewer a token" }
            p {
                "It needs the analyzer role, which runs reviews but gives no verdicts. "
                @if visit.is(Role::Admin) {
                    a href="/ui/tokens" { "Create one." }
                } @else { "Ask an admin for one." }
            }
            pre { "export FEEDBACK_URL=" (origin.scheme()) "://" (origin.host()) " FEEDBACK_TOKEN=rfl_…" }
        }
        section.card {
            h2 { "2. Submit its findings from a Git checkout" }
            p { "Any SARIF or rdjson file will do." }
            pre { "ruff check --output-format sarif --exit-zero -o ruff.sarif\nfeedback submit ruff.sarif" }
        }
        section.card {
            h2 { "3. Say which were right" }
            p {
                "Triage them under " a href="/ui/findings" { "Findings" }
                ", or from their pull request once a code host is connected. When five findings of a rule \
                 have been judged, its precision appears and the next briefing is calibrated."
            }
        }
    }
}
