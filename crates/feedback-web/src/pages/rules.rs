//! Rule health, and each rule's page.

use std::collections::BTreeMap;

use chrono::{Days, Weekday};
use feedback_core::health::RuleHealth;
use feedback_core::tally::Judged;
use feedback_core::{Rule, RuleId, RuleScope, Severity};

use super::prelude::*;
use super::rule_editor::{changes, editor, preview};

const RULES_PER_PAGE: usize = 100;

pub fn register(app: &mut ServiceConfig) {
    app.service(list).service(one).service(save).service(remove_override);
}

type Sort = (&'static str, fn(&RuleHealth) -> f64);

/// The least precise first, and otherwise the largest.
const SORTS: [Sort; 6] = [
    ("rule", |_| 0.0),
    ("precision", |rule| rule.precision.unwrap_or(2.0)),
    ("confirmed", |rule| -(rule.confirmed as f64)),
    ("rejected", |rule| -(rule.rejected as f64)),
    ("unclear", |rule| -(rule.unclear as f64)),
    ("untrusted", |rule| -(rule.untrusted as f64)),
];

#[get("/rules")]
async fn list(visit: Visit) -> Reply {
    let query = &visit.query;
    let health = visit
        .app
        .learning
        .rule_health(
            &visit.viewer,
            HealthFilter { repo: query.optional("repo")?, tool: query.optional("tool")? },
        )
        .await?;
    let Health { thresholds, items, .. } = &health.value;
    let repos = visit.app.learning.repos(&visit.viewer).await?;
    let disabled = visit.app.learning.disabled_rules(&visit.viewer).await?;
    let wanted = query.text("q").to_lowercase();
    let first = query.optional("cursor")?.unwrap_or(0usize);
    let mut rules: Vec<&RuleHealth> =
        items.iter().filter(|rule| rule.rule_id.to_lowercase().contains(&wanted)).collect();
    let (sorted_by, key) =
        SORTS.into_iter().find(|(name, _)| *name == query.text("sort")).unwrap_or(SORTS[1]);
    rules.sort_by(|a, b| key(a).total_cmp(&key(b)));
    // A rule that is off makes no noise.
    rules.sort_by_key(|rule| disabled.get(&rule.rule_id) == Some(&true));

    let head = html! {
        @for (name, _) in SORTS {
            @let order = if ["rule", "precision"].contains(&name) { "ascending" } else { "descending" };
            th aria-sort=[(name == sorted_by).then_some(order)] { a href=(query.with("sort", name)) { (spoken(name)) } }
        }
        th { "In the block" }
    };
    let body = html! { @for rule in rules.iter().skip(first).take(RULES_PER_PAGE) { tr {
        td {
            (rule_link(&rule.rule_id)) " "
            @match rule.severity {
                Some(level) => (severity(level)), None => (badge(Tone::Plain, "not stored"))
            }
            @if let Some(is_everywhere) = disabled.get(&rule.rule_id) {
                " " (badge(Tone::Warn, if *is_everywhere { "disabled" } else { "disabled in places" }))
            }
        }
        td { (charts::precision(rule, thresholds.min_samples)) }
        @let log = format!("/ui/feedback?rule_id={}&repo={}", encoded(&rule.rule_id), encoded(query.text("repo")));
        @for (verdict, number) in [("confirmed", rule.confirmed), ("rejected", rule.rejected), ("unclear", rule.unclear)] {
            td { @if number > 0 { a href={ (log) "&trusted=true&verdict=" (verdict) } { (number) } } @else { "0" } }
        }
        td { (rule.untrusted) }
        td.tight { (calibrated(rule)) }
    } } };
    let next = first.saturating_add(RULES_PER_PAGE);
    let content = html! {
        (filters(html! {
            (query.typed_input("search", "Search", "q")) (query.repo("All", &repos))
            (query.input("Tool", "tool")) (hidden("sort", sorted_by))
        }))
        (counted(Total { count: rules.len() as u64, has_more: false }, "rule"))
        @if rules.is_empty() {
            (empty("No rule has feedback here yet."))
        } @else { (scrolling_table("Rules", head, body)) }
        (pager(query, (next < rules.len()).then(|| next.to_string()).as_deref()))
    };
    visit.page(
        "Rule health",
        "Precision is the share of a rule's verdicts that confirm it, drawn within its 95% interval. Each \
         finding counts once, or once each way if people disagreed.",
        content
    )
}

pub fn calibrated(rule: &RuleHealth) -> Html {
    html! { @match rule.not_calibrated_reason {
        None => (badge(Tone::Good, "calibrated")),
        Some(why) => span.quiet.small title=(why.explanation()) { "No: " (spoken(why).to_lowercase()) },
    } }
}

#[get("/rules/one")]
async fn one(visit: Visit) -> Reply {
    let (visit, id): (_, RuleId) = (&visit, visit.query.required("id")?);
    let app = &visit.app;
    let viewer = &visit.viewer;
    let health = &app.learning.rule_health(viewer, HealthFilter::default()).await?.value;
    let rule = health.items.iter().find(|rule| rule.rule_id == id);
    let stored = app.learning.rule(viewer, &id).await.ok();
    let mut overrides = app.learning.rule_overrides(viewer).await?.items;
    overrides.retain(|other| other.rule_id == id);
    let latest = FeedbackFilter {
        rule_id: Some(id.clone()),
        trusted: Some(true),
        ..FeedbackFilter::default()
    };
    let mut latest =
        app.verdicts.feedback(viewer, latest, &Page::first(Page::MAX_LIMIT)).await?.items;
    latest.retain(|record| !record.revoked && record.verdict.is_decisive());
    let raised = app
        .findings
        .findings(
            viewer,
            FindingFilter { rule_id: Some(id.clone()), ..FindingFilter::default() },
            &Page::first(1),
        )
        .await?
        .items;
    let seen_at = raised
        .first()
        .and_then(|finding| finding.severity)
        .or(latest.iter().find_map(|record| record.severity))
        .unwrap_or(Severity::Medium);
    let quotes: Vec<FeedbackRecord> =
        latest.iter().filter(|record| record.comment.is_some()).take(8).cloned().collect();

    let proposals = ProposalFilter { status: None, rule_id: Some(id.clone()) };
    let proposals = app.learning.proposals(viewer, proposals, &Page::first(20)).await?.items;
    let (action, log) = (rule_url(&id), format!("/ui/feedback?rule_id={}", encoded(&id)));
    let content = html! {
        @if stored.as_ref().is_some_and(|stored| !stored.rule.enabled) {
            (notice(Tone::Warn, html! { "This rule is disabled, so its findings are muted." }))
        }
        @if let Some(rule) = rule {
            div.tiles {
                (tile(None, percent(rule.precision), "Precision"))
                @for (verdict, number) in [("confirmed", rule.confirmed), ("rejected", rule.rejected), ("unclear", rule.unclear)] {
                    (tile(Some(&format!("{log}&trusted=true&verdict={verdict}")), number, &spoken(verdict)))
                }
                (tile(Some(&format!("{log}&trusted=false")), rule.untrusted, "Untrusted"))
            }
            div.row {
                (charts::precision(rule, health.thresholds.min_samples)) (calibrated(rule))
                (super::watch::calibration_switch(
                    visit, &id, health.thresholds.uncalibrated_rules.contains(&id)
                ))
            }
        }
        p {
            a href={ "/ui/findings?rule_id=" (encoded(&id)) } { "Its findings" } " · "
            a href=(log) { "Its records" }
            @if visit.is(Role::Admin) { " · " a href={ "/ui/audit?target=" (encoded(&id)) } { "Its edits" } }
        }
        @match (&stored, visit.is(Role::Admin)) {
            (Some(stored), true) => details {
                summary { "Edit the rule" }
                div.card { (visit.form(&action, editor("rule", stored, &stored.rule, "Save"))) }
            },
            (Some(stored), false) => (field_diff(&json!(null), &json!(stored.rule))),
            (None, true) => (notice(Tone::Plain, html! {
                "This rule is built into its reviewer. Store it to edit it for every tool and repository."
                (visit.form(&action, html! {
                    (hidden("severity", seen_at))
                    button.primary { "Store as " (spoken(seen_at).to_lowercase()) }
                }))
            })),
            (None, false) => {},
        }
        @if !overrides.is_empty() {
            h2 { "Overrides" }
            (table("Overrides", &["Tool", "Repository", "Changes"], &overrides, "", |layer| html! {
                td { (layer.tool.as_deref().unwrap_or("All")) }
                td { @if let Some(repo) = &layer.repo { (repo) } @else { "All" } }
                td {
                    (field_diff(&json!(null), &json!(layer.changes)))
                    @if visit.is(Role::Admin) { (visit.form("/ui/rules/overrides/remove", html! {
                        (hidden("id", &id)) (hidden("tool", or_blank(&layer.tool)))
                        (hidden("repo", or_blank(&layer.repo))) button { "Remove" }
                    })) }
                }
            }))
        }
        @if !proposals.is_empty() {
            h2 { "Its proposals" }
            (table("Proposals", &["Edit", "For", "Status", "Effect"], &proposals, "", |one| html! {
                td { a href={ "/ui/proposals?status=" (one.status) "&rule_id=" (encoded(&id)) } { (spoken(one.kind)) } }
                td { (super::proposals::scope(one)) } td { (spoken(one.status)) } td.words { (super::proposals::cost(one)) }
            }))
        }
        h2 { "Confirmed share by week" }
        @if latest.is_empty() { (empty("No verdict yet.")) } @else {
            p.quiet { "From its latest " (count(latest.len(), "verdict")) "." } (trend(&latest, &log))
        }
        h2 { "In people's words" }
        (super::feedback::records(visit, &quotes, "Nobody has given a reason yet."))
    };
    let title = stored.as_ref().and_then(|stored| stored.rule.title.as_deref());
    visit.page(&id, title.unwrap_or("How this rule is doing."), content)
}

/// Counted by subject, as the rule's health is.
fn trend(records: &[FeedbackRecord], log: &str) -> Html {
    let mut subjects: BTreeMap<_, Judged> = BTreeMap::new();
    for record in records {
        let subject = record.finding_id.as_deref().unwrap_or(&record.id);
        let monday = record.occurred_at.date_naive().week(Weekday::Mon).first_day();
        subjects.entry((monday, subject)).or_default().note(record.verdict);
    }
    let mut weeks: BTreeMap<_, (u64, u64)> = BTreeMap::new();
    for ((monday, _), judged) in subjects {
        let (confirmed, all) = weeks.entry(monday).or_default();
        (*confirmed, *all) =
            (*confirmed + judged.confirmed, *all + judged.confirmed + judged.rejected);
    }
    charts::weekly(&weeks, |monday| {
        format!("{log}&trusted=true&since={monday}&until={}", monday + Days::new(6))
    })
}

#[post("/rules/one")]
async fn save(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let (admin, id): (_, RuleId) = (visit.proof()?, visit.query.required("id")?);
    let Some(revision) = form.optional("revision")? else {
        visit.app.learning.create_rule(&admin, Rule::new(id, form.required("severity")?)).await?;
        return posted.done("The rule is stored.");
    };
    let stored = visit.app.learning.rule(&visit.viewer, &id).await?.rule;
    if form.has("preview") {
        return preview(&posted, &stored, RuleScope::default()).await;
    }
    let patch = RulePatch { changes: changes(form, &stored)?, revision: Some(revision) };
    visit.app.learning.update_rule(&admin, &id, patch).await?;
    posted.done("The rule is saved.")
}

#[post("/rules/overrides/remove")]
async fn remove_override(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let key = OverrideKey {
        rule_id: form.required("id")?,
        tool: form.optional("tool")?,
        repo: form.optional("repo")?,
    };
    visit.app.learning.remove_override(&visit.proof()?, key).await?;
    posted.done("The override is removed.")
}
