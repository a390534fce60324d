//! Addressed rate, priors and outcomes.

use feedback_core::RepoName;
use feedback_core::outcome::Grouping;

use super::prelude::*;

const GROUPS_SHOWN: usize = 100;

pub fn register(app: &mut ServiceConfig) {
    app.service(list);
}

pub fn by_week(rate: &AddressedRate) -> Html {
    let weeks: Vec<_> = rate
        .items
        .iter()
        .map(|week| (or_blank(&week.key), week.counts.addressed_rate, week.counts.decided()))
        .collect();
    if weeks.is_empty() { empty("No finding has been raised yet.") } else { charts::weekly(&weeks) }
}

#[get("/outcomes")]
async fn list(visit: Visit) -> Reply {
    let app = &visit.app;
    let viewer = &visit.viewer;
    let query = &visit.query;
    let (repo, by): (Option<RepoName>, _) =
        (query.optional("repo")?, query.optional("by")?.unwrap_or(Grouping::Tool));
    let mut rate = app
        .findings
        .addressed_rate(viewer, RateFilter { by: Some(by), repo: repo.clone() })
        .await?;
    let chart = (by == Grouping::Week && !rate.items.is_empty()).then(|| by_week(&rate));
    match by {
        Grouping::Week => rate.items.reverse(),
        _ => rate.items.sort_by_key(|group| std::cmp::Reverse(group.counts.total)),
    }
    let groups = rate.items.len();
    rate.items.truncate(GROUPS_SHOWN);
    let priors = match &repo {
        Some(repo) => Some(app.findings.priors(viewer, repo).await?),
        None => None,
    };
    let outcomes = app
        .findings
        .outcomes(
            viewer,
            OutcomeFilter { repo, ..OutcomeFilter::default() },
            &Page { limit: Some(20), ..query.page() },
        )
        .await?;
    let content = html! {
        (filters(html! { (query.repo("All", &app.learning.repos(viewer).await?)) (hidden("by", by)) }))
        (tabs(query, "by", Grouping::ALL, &by))
        @if let Some(chart) = chart { (chart) }
        (table("Addressed rate", &[&spoken(by), "Addressed", "Decided", "Unknown", "What it rests on"],
        &rate.items, "No finding has been raised yet.", |group| html! {
            td.tight { (or_dash(group.key.as_ref())) } td { (charts::share(group.counts.addressed_rate)) }
            td { (group.counts.decided()) } td { (group.counts.unknown) }
            td.quiet.small.words {
                (
                    group.counts.by_basis.iter().filter(|(basis, _)| basis.confidence().is_some()).map(
                        |(basis, n)| format!("{n} {}", spoken(basis).to_lowercase())
                    ).collect::<Vec<_>>().join(", ")
                )
            }
        }))
        @if groups > GROUPS_SHOWN { p.quiet { (GROUPS_SHOWN) " of " (groups) " are shown; the API gives all." } }
        h2 { "Priors" }
        @match &priors {
            None => (empty("Choose a repository to see which lenses it hardly ever acts on.")),
            Some(priors) => {
                p.quiet {
                    (
                        if priors.enabled {
                            "Suppressed lenses are named in briefings, and dropped from plans."
                        } else { "Priors are off, so nothing here reaches a reviewer." }
                    )
                }
                (table("Priors", &["Lens", "Addressed", "Evidence", "Suppressed"], &priors.items,
                "No finding here has a lens.", |prior| html! {
                    td { (prior.lens) } td { (charts::share(prior.addressed_rate)) } td.words { (prior.note) }
                    td {
                        @if prior.suppress {
                            (badge(Tone::Warn, if priors.enabled { "suppressed" } else { "would be" }))
                        } @else { span.quiet { "No" } }
                    }
                }))
            },
        }
        h2 { "Latest outcomes" }
        (table("Outcomes", &["Raised", "Rule", "Repository", "Outcome", "Basis", "Confidence"],
        &outcomes.items, "There are none yet.", |one| html! {
            td.tight { (finding_link(&one.finding_id, one.raised_at.date_naive())) }
            td { (rule_link(&one.rule_id)) } td.tight { (one.repo) }
            td { (outcome(one.outcome)) } td.tight { (spoken(one.basis)) } td { (or_dash(one.confidence)) }
        }))
        (pager(query, outcomes.next_cursor.as_deref()))
    };
    visit.page(
        "Outcomes",
        "What people did about findings. Addressed rate is not precision: people fix wrong findings and \
         leave right ones.",
        content
    )
}
