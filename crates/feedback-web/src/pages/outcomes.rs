//! Whether review is worth it: what became of a period's findings.

use std::collections::BTreeMap;

use chrono::{Days, NaiveDate};
use feedback_core::outcome::{Addressed, Grouping, Outcome};
use feedback_core::{RepoName, Severity};

use super::prelude::*;
use crate::form::now;

const GROUPS_SHOWN: usize = 100;
const DEFAULT_PERIOD: Days = Days::new(89);
const LIST: &str = "/ui/outcomes/findings";

pub fn register(app: &mut ServiceConfig) {
    app.service(summary).service(list);
}

async fn period_controls(visit: &Visit, query: &Form) -> Result<Html, Error> {
    Ok(html! {
        (query.typed_input("date", "Raised from", "since")) (query.typed_input("date", "To", "until"))
        (query.repo("All", &visit.app.learning.repos(&visit.viewer).await?)) (query.input("Tool", "tool"))
    })
}

/// The part of a week that is within the query's period.
fn in_week(query: &Form, monday: NaiveDate) -> Form {
    let day = |name| query.text(name).parse::<NaiveDate>().ok();
    let sunday = monday + Days::new(6);
    let (since, until) = (
        day("since").map_or(monday, |day| day.max(monday)),
        day("until").map_or(sunday, |day| day.min(sunday)),
    );
    query.clone().and("since", since).and("until", until)
}

fn acted_on(counts: &Addressed) -> u64 {
    counts.fixed + counts.acknowledged
}

/// Each count leads to its findings.
fn groups(query: &Form, by: Grouping, groups: &[AddressedGroup]) -> Html {
    let name = spoken(by);
    let headings = [
        &name,
        "Acted on, with its 95% interval",
        "Fixed",
        "Acknowledged",
        "Dismissed",
        "Ignored",
        "Unknown",
    ];
    let shown = &groups[..groups.len().min(GROUPS_SHOWN)];
    html! {
        (table(&name, &headings, shown, "No finding was raised in this period.", |AddressedGroup { key, counts }| {
            let own = key.as_ref().map(|key| match (by, charts::monday(key)) {
                (Grouping::Week, Some(monday)) => in_week(query, monday),
                (Grouping::Rule, _) => query.clone().and("rule_id", key),
                _ => query.clone().and(by.as_str(), key),
            });
            let cells = [
                (Outcome::Fixed, counts.fixed), (Outcome::Acknowledged, counts.acknowledged),
                (Outcome::Dismissed, counts.dismissed), (Outcome::Ignored, counts.ignored), (Outcome::Unknown, counts.unknown),
            ];
            html! {
                td { (or_dash(key.as_ref())) } td { (charts::rate(acted_on(counts), counts.decided())) }
                @for (outcome, number) in cells { td { @match own.as_ref().filter(|_| number > 0) {
                    Some(own) => a href={ (LIST) (own.with("outcome", outcome.as_str())) } { (number) },
                    None => (number),
                } } }
            }
        }))
        @if groups.len() > GROUPS_SHOWN { p.quiet { (GROUPS_SHOWN) " of " (groups.len()) " are shown; the API gives all." } }
    }
}

#[get("/outcomes")]
async fn summary(visit: Visit) -> Reply {
    let (app, viewer) = (&visit.app, &visit.viewer);
    let since = if visit.query.has("since") {
        visit.query.text("since").to_owned()
    } else {
        (now().date_naive() - DEFAULT_PERIOD).to_string()
    };
    let query = &visit.query.clone().and("since", &since);
    let by = query.optional("by")?.unwrap_or(Grouping::Tool);
    let filter = RateFilter {
        by: Some(by),
        repo: query.optional("repo")?,
        tool: query.optional("tool")?,
        since: query.day("since")?,
        until: query.end_of_day("until")?,
    };
    let ReviewValue { overall, weeks, tools, comments_saved, hidden: checks } =
        Box::pin(app.review_value(viewer, filter.clone())).await?;
    let trend = BTreeMap::from_iter(weeks.iter().filter_map(|week| {
        Some((charts::monday(week.key.as_ref()?)?, (acted_on(&week.counts), week.counts.decided())))
    }));
    let mut rows = match by {
        Grouping::Week => weeks.into_iter().rev().collect(),
        Grouping::Tool => tools,
        _ => app.findings.addressed_rate(viewer, filter.clone()).await?.items,
    };
    if by != Grouping::Week {
        rows.sort_by_key(|group| std::cmp::Reverse(group.counts.total));
    }
    let all = format!("{LIST}{}", query.query());
    let content = html! {
        (filters(html! { (period_controls(&visit, query).await?) (hidden("by", by)) }))
        div.tiles {
            (tile(Some(&all), overall.total, "Findings raised"))
            (tile(Some(&all), percent(overall.addressed_rate), &format!(
                "Acted on: {} of {} with a known outcome", acted_on(&overall), overall.decided()
            )))
            (tile(Some("/ui/precedents"), comments_saved, "Comments saved by precedents"))
            (tile(Some("/ui/spot-checks"), percent(checks.share), &match checks.checked {
                0 => "Real among the hidden: no spot check yet".to_owned(),
                checked => format!(
                    "Real among the hidden: {}, from {checked} checked in a year, over all tools",
                    super::spot_checks::range(&checks)
                ),
            }))
        }
        @if !trend.is_empty() {
            h2 { "Acted on, by the week raised" }
            p.quiet { "Each line is a 95% interval. The latest weeks have had the least time." }
            (charts::weekly(&trend, |monday| format!("{LIST}{}", in_week(query, monday).query())))
        }
        h2 { "Side by side" }
        // Without `since`, a link would fall back to the default period.
        (tabs(&query.clone().and("since", if since.is_empty() { "1970-01-01" } else { &since }), "by", Grouping::ALL, &by))
        (groups(query, by, &rows))
        @if let Some(repo) = &filter.repo { (priors(&visit, repo).await?) }
    };
    let lead = "Acted on means fixed or acknowledged. It is not precision: people fix wrong findings and \
                leave right ones, and an accepted risk counts as dismissed.";
    visit.page("Is our review worth it?", lead, content)
}

async fn priors(visit: &Visit, repo: &RepoName) -> Result<Html, Error> {
    let Priors { enabled, items } = visit.app.findings.priors(&visit.viewer, repo).await?;
    Ok(html! {
        h2 { "Lenses that this repository hardly acts on" }
        p.quiet {
            "From its latest outcomes, whatever the period. "
            @if enabled { "Suppressed lenses are named in briefings, and dropped from plans." }
            @else { "Priors are off, so nothing here reaches a reviewer." }
        }
        (table("Priors", &["Lens", "Addressed", "Evidence", "Suppressed"], &items, "No finding here has a lens.", |prior| html! {
            td { (prior.lens) } td { (charts::share(prior.addressed_rate)) } td.words { (prior.note) }
            td {
                @if prior.suppress { (badge(Tone::Warn, if enabled { "suppressed" } else { "would be" })) }
                @else { span.quiet { "No" } }
            }
        }))
    })
}

#[get("/outcomes/findings")]
async fn list(visit: Visit) -> Reply {
    let (app, viewer, query) = (&visit.app, &visit.viewer, &visit.query);
    let filter = OutcomeFilter {
        finding_id: None,
        repo: query.optional("repo")?,
        rule_id: query.optional("rule_id")?,
        tool: query.optional("tool")?,
        outcome: query.optional("outcome")?,
        lens: query.optional("lens")?,
        severity: query.optional("severity")?,
        since: query.day("since")?,
        until: query.end_of_day("until")?,
    };
    let outcomes = app.findings.outcomes(viewer, filter.clone(), &query.page()).await?;
    let total = total_of(query, &outcomes, app.findings.count_outcomes(viewer, filter)).await?;
    let known = app
        .findings
        .references(viewer, outcomes.items.iter().map(|one| &one.finding_id).collect())
        .await?;
    let content = html! {
        (filters(html! {
            (period_controls(&visit, query).await?) (query.input("Rule", "rule_id")) (query.input("Lens", "lens"))
            (query.select("Severity", "severity", Some("Any"), Severity::ALL))
            (query.select("Outcome", "outcome", Some("Any"), Outcome::ALL))
        }))
        (counted(total, "finding"))
        (table("Outcomes", &["Finding", "Raised", "Rule", "Where", "Outcome", "Because"],
        &outcomes.items, "No finding matches.", |one| html! {
            td.tight { @match known.get(&one.finding_id) {
                Some(reference) => (finding_link(&one.finding_id, reference)),
                None => span.quiet { "Imported or purged" },
            } }
            td.tight { (one.raised_at.date_naive()) } td { (rule_link(&one.rule_id)) }
            td { (one.repo) " " span.quiet { (one.tool) } } td { (outcome(one.outcome)) } td { (spoken(one.basis)) }
        }))
        (pager(query, outcomes.next_cursor.as_deref()))
    };
    visit.page("Outcomes", "What became of each finding, the last active first.", content)
}
