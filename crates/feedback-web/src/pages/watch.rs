//! The silence watch.

use feedback_core::watch::{Evidence, RateStatus, Rates};

use super::prelude::*;

const ROWS_SHOWN: usize = 100;

pub fn register(app: &mut ServiceConfig) {
    app.service(page).service(acknowledge).service(set_calibrated);
}

#[get("/watch")]
async fn page(visit: Visit) -> Reply {
    let query = &visit.query;
    let is_past = visit.query.text("show") == "acknowledged";
    let filter = WatchFilter { repo: query.optional("repo")?, acknowledged: Some(is_past) };
    let mut watch = visit
        .app
        .learning
        .silence_watch(&visit.viewer, filter, &Page { limit: Some(20), ..query.page() })
        .await?;
    watch.rates.sort_by_key(|rate| rate.status);
    watch.rates.truncate(ROWS_SHOWN);
    let mut controls: Vec<_> = watch.controls.iter().collect();
    controls.sort_by_key(|(_, seen)| seen.calibrated_only as i64 - seen.control_only as i64);
    controls.truncate(ROWS_SHOWN);
    let of = |rates: Rates| format!("{} of {} runs", rates.fired, rates.runs);
    let content = html! {
        (filters(html! {
            (query.repo("All", &visit.app.learning.repos(&visit.viewer).await?)) (hidden("show", query.text("show")))
        }))
        (tabs(query, "show", &["open", "acknowledged"], if is_past { &"acknowledged" } else { &"open" }))
        (cards(&visit, &watch.items).await?)
        @if watch.items.is_empty() { (empty("There are no such alerts.")) }
        (pager(query, watch.next_cursor.as_deref()))
        h2 { "How often calibrated rules fire" }
        (table("Rates", &["Rule", "Tool", "Before", "Since", "Verdict"], &watch.rates,
        "No rule has been calibrated in a run yet.", |rate| html! {
            td { (rule_link(&rate.rule_id)) } td.tight { (rate.tool) } td.tight { (of(rate.before)) }
            td.tight { (of(rate.after)) }
            td { (badge(tone(rate.status), rate.status)) }
        }))
        h2 { "Control runs" }
        (table("Control runs", &["Rule", "Only without calibration", "Only with it"], &controls,
        "No control run has differed from its calibrated run.", |(rule_id, seen)| html! {
            td { (rule_link(rule_id)) } td { (seen.control_only) } td { (seen.calibrated_only) }
        }))
    };
    visit.page(
        "Silence watch",
        "A reviewer that has been talked out of a finding looks just like clean code. These are the signs \
         that one has.",
        content
    )
}

fn tone(status: RateStatus) -> Tone {
    match status {
        RateStatus::Dropped => Tone::Bad,
        RateStatus::NoDrop => Tone::Good,
        RateStatus::TooLittleData => Tone::Plain,
    }
}

pub async fn cards(visit: &Visit, alerts: &[Alert]) -> Result<Html, Error> {
    let taken_out = visit.app.accounts.settings(&visit.viewer).await?.feedback.uncalibrated_rules;
    Ok(html! { @for alert in alerts {
        @let finding = finding_of(visit, alert).await;
        (card(visit, alert, finding.as_ref(), taken_out.contains(&alert.rule_id)))
    } })
}

/// As it stands now, unless it has been purged.
async fn finding_of(visit: &Visit, alert: &Alert) -> Option<Finding> {
    let (Evidence::ConfirmedVanished { finding_id, .. }
    | Evidence::ExplanationOverturned { finding_id, .. }) = &alert.evidence
    else {
        return None;
    };
    visit.app.findings.finding(&visit.viewer, finding_id, FindingOptions::default()).await.ok()
}

fn card(visit: &Visit, alert: &Alert, finding: Option<&Finding>, is_taken_out: bool) -> Html {
    let is_back = matches!(alert.evidence, Evidence::ConfirmedVanished { .. })
        && finding
            .is_some_and(|one| one.evolution.is_raised() && one.last_seen_at > alert.created_at);
    html! { article.card {
        div.row {
            (badge(Tone::Bad, alert.kind)) (rule_link(&alert.rule_id))
            span.quiet.words { (or_blank(&alert.repo)) }
        }
        p.words {
            @if is_back { "A confirmed finding was lost. " strong { "It has been raised again since." } } @else { (brief(&alert.summary)) }
        }
        @if let Some(finding) = finding { blockquote {
            (crate::markdown::inline(&brief(&finding.message))) " "
            span.quiet { (or_blank(&finding.path)) @if let Some(line) = finding.line { ":" (line) } }
        } }
        p.quiet.small {
            (time(alert.created_at)) " · " a href={ "/ui/runs/" (alert.run_id) } { "the run" }
            " · snapshot " (snapshot_link(alert.snapshot_id.as_deref(), alert.repo.as_deref()))
            @match &alert.evidence {
                Evidence::ConfirmedVanished { finding_id, .. } => { " · " (finding_link(finding_id, "the finding")) },
                Evidence::ControlOnly { control_run_id, .. } => {
                    " · " a href={ "/ui/runs/" (control_run_id) } { "the control run" }
                },
                Evidence::ExplanationOverturned { finding_id, precedent_id, .. } => {
                    " · " (finding_link(finding_id, "the finding")) " · "
                    a href={ "/ui/precedents?id=" (precedent_id) } { "the precedent" }
                },
                Evidence::RateDrop { p_value, .. } => { " · p = " (format!("{p_value:.1e}")) },
            }
            @if let Some(by) = &alert.acknowledged_by { " · acknowledged by " (by) }
        }
        div.row {
            @if visit.is(Role::Member) && alert.acknowledged_at.is_none() {
                (visit.button(&format!("/ui/watch/{}/acknowledge", alert.id), "Acknowledge"))
            }
            (calibration_switch(visit, &alert.rule_id, is_taken_out))
        }
    } }
}

pub fn calibration_switch(visit: &Visit, rule_id: &str, is_taken_out: bool) -> Html {
    let label = if is_taken_out {
        "Put the rule back in calibration"
    } else {
        "Take the rule out of calibration"
    };
    html! {
        @if visit.is(Role::Admin) {
            (visit.form("/ui/watch/calibrated", html! {
                (hidden("rule_id", rule_id)) (hidden("calibrated", is_taken_out)) button { (label) }
            }))
        }
    }
}

#[post("/watch/{id}/acknowledge")]
async fn acknowledge(posted: Posted, id: Path<String>) -> Reply {
    posted.visit.app.learning.acknowledge_alert(&posted.visit.proof()?, &id).await?;
    posted.done("The alert is acknowledged.")
}

#[post("/watch/calibrated")]
async fn set_calibrated(posted: Posted) -> Reply {
    let is_calibrated = posted.form.is_checked("calibrated");
    posted
        .visit
        .app
        .learning
        .set_calibrated(&posted.visit.proof()?, posted.form.text("rule_id"), is_calibrated)
        .await?;
    posted.done(if is_calibrated {
        "The rule is back in calibration."
    } else {
        "The rule is out of calibration, from the next run on."
    })
}
