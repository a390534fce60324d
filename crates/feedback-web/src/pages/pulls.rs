//! Pull requests: why a gate holds, and what each tool found.

use feedback_core::finding::{Evolution, Gate};

use super::prelude::*;
use super::triage::{self, InRun};

/// A heading, and which findings go under it. Each goes under the first that takes it.
type Section = (&'static str, fn(&Finding) -> bool);

const SECTIONS: [Section; 6] = [
    ("Must be settled for the gate", |one| one.holds_gate),
    ("Explained by a precedent", |one| one.evolution.is_raised() && one.explained.is_some()),
    ("Introduced", |one| one.evolution.is_raised()),
    ("Lost: no longer raised, with the code unchanged", |one| one.evolution == Evolution::Vanished),
    ("Fixed", |one| one.evolution == Evolution::Resolved),
    ("Gone with no fix, or not analysed", |_| true),
];

pub fn register(app: &mut ServiceConfig) {
    app.service(list).service(page);
}

pub fn gates(pulls: &[PullRequestGate], if_none: &str) -> Html {
    table(
        "Pull requests",
        &["Pull request", "Gate", "Tools", "Last reviewed"],
        pulls,
        if_none,
        |pull| {
            html! {
                td { a href=(pull_url(&pull.repo, pull.number)) { (pull.repo) " #" (pull.number) } }
                td { (gate(Some(pull.gate))) } td { (pull.tools.join(", ")) } td { (time(pull.reviewed_at)) }
            }
        },
    )
}

#[get("/pulls")]
async fn list(visit: Visit) -> Reply {
    let (app, viewer, query) = (&visit.app, &visit.viewer, &visit.query);
    let repo = query.optional("repo")?;
    if let Some(number) = query.optional::<u32>("number")? {
        let repo = repo.ok_or_else(|| Error::invalid("repo", "is needed with a number"))?;
        return show(&visit, &repo, number).await;
    }
    let pulls = app.runs.pull_requests(viewer, RepoFilter { repo }, &query.page()).await?;
    let content = html! {
        (filters(html! {
            (query.repo("All", &app.learning.repos(viewer).await?))
            (query.typed_input("number", "Number, open or closed", "number"))
        }))
        (gates(&pulls.items, "No open pull request has been reviewed."))
        (pager(query, pulls.next_cursor.as_deref()))
    };
    visit.page(
        "Pull requests",
        "Those that are not known to be closed, the last active first.",
        content,
    )
}

#[get("/pulls/{number}")]
async fn page(visit: Visit, number: Path<u32>) -> Reply {
    show(&visit, &visit.query.required("repo")?, *number).await
}

fn why(pull: &PullRequestReview) -> Html {
    let held = |review: &ToolReview| findings_of(review).filter(|one| one.holds_gate).count();
    html! {
        @if pull.summary.gate == Gate::Pass { (notice(Tone::Good, html! { "The gate passes." })) }
        @for review in &pull.reviews { @match review.result.gate {
            Gate::Hold => (notice(Tone::Bad, html! {
                (review.run.tool) " holds the gate for " (count(held(review), "finding"))
                @if held(review) == findings_of(review).count() && review.result.next_cursor.is_some() { " or more" }
                ". Fix each, reject it, or accept its risk. Calling it real does not release it."
            })),
            Gate::Incomplete => (notice(Tone::Warn, html! { (review.run.tool) " did not finish, so the gate cannot pass. Run it again." })),
            Gate::Pass => {},
        } }
    }
}

fn findings_of(review: &ToolReview) -> impl Iterator<Item = &Finding> {
    review.result.findings.iter().chain(&review.result.absent)
}

async fn show(visit: &Visit, repo: &feedback_core::RepoName, number: u32) -> Reply {
    let pull = visit.app.runs.pull_request(&visit.viewer, repo, number).await?;
    let under = |section: usize, review: &ToolReview| {
        let is_here =
            |one: &&Finding| SECTIONS.iter().position(|(_, takes)| takes(one)) == Some(section);
        Vec::from_iter(findings_of(review).filter(is_here).cloned())
    };
    let sections = html! { @for (section, (heading, _)) in SECTIONS.iter().enumerate() {
        @let lists = Vec::from_iter(pull.reviews.iter().map(|review| (review, under(section, review))).filter(|(_, own)| !own.is_empty()));
        @if !lists.is_empty() { h2 { (heading) " " span.quiet { (lists.iter().map(|(_, own)| own.len()).sum::<usize>()) } } }
        @for (ToolReview { run, files_url, .. }, own) in &lists {
            (triage::rows(visit, own, Some(InRun { id: &run.id, files_url: files_url.as_deref() })))
        }
    } };
    let content = html! {
        @if let Some(url) = &pull.url { p { a href=(url) { "Open it on its host" } } }
        div #gate data-live=(Vec::from_iter(pull.reviews.iter().map(|one| one.run.id.as_str())).join(" ")) {
            (why(&pull))
            (table("Reviews", &["Tool", "Gate", "Head", "Introduced", "In the base too", "Notes"], &pull.reviews, "",
            |ToolReview { run, result, .. }| html! {
                @let url = format!("/ui/runs/{}", run.id);
                td { a href=(url) { (run.tool) " " (or_blank(&run.category)) } } td { (gate(Some(result.gate))) }
                td { (run.head_sha.short()) }
                td { a href=(url) { (result.totals.introduced) } }
                td { a href=(url) { (result.totals.raised - result.totals.introduced) } }
                td.words.small {
                    @if result.next_cursor.is_some() { div { "Only its first 100 are below; its run has all." } }
                    @for limitation in run.limitations.iter().take(5) { div { (limitation.detail) } }
                }
            }))
        }
        @match pull.reviews.iter().flat_map(findings_of).count() {
            0 => (empty("It introduced no finding.")),
            shown => (triage::form(visit, shown > 1, sections)),
        }
    };
    visit.page(
        &format!("{repo} #{number}"),
        "What it answers for, by each tool's last review.",
        content,
    )
}
