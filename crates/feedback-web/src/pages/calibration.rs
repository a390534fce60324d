//! What the reviewer is told, and was told.

use feedback_core::calibration::Entry;

use super::prelude::*;

const LEFT_OUT_SHOWN: usize = 100;

pub fn register(app: &mut ServiceConfig) {
    app.service(current).service(snapshot);
}

#[get("/calibration")]
async fn current(visit: Visit) -> Reply {
    let app = &visit.app;
    let viewer = &visit.viewer;
    let query = &visit.query;
    let block = app.learning.calibration(viewer, query.optional("repo")?).await?;
    let repos = app.learning.repos(viewer).await?;
    let health = app.learning.rule_health(viewer, HealthFilter::default()).await?;
    let mut left_out: Vec<_> = health.value.items.iter().filter(|rule| !rule.calibrated).collect();
    left_out.sort_by_key(|rule| std::cmp::Reverse(rule.samples));
    let more = left_out.len().saturating_sub(LEFT_OUT_SHOWN);
    left_out.truncate(LEFT_OUT_SHOWN);
    let content = html! {
        (filters(query.repo("The whole organisation", &repos)))
        @match &block.text {
            Some(text) => {
                p {
                    "Snapshot " (snapshot_link(block.snapshot_id.as_deref(), Some(query.text("repo")))) ", " (text.chars().count())
                    " characters."
                }
                pre { (text) }
            },
            None => (empty("There is no block, so the reviewer gets its rules alone.")),
        }
        @if !block.entries.is_empty() {
            h2 { "In the block, and the records behind each line" } (entries(&block.entries))
        }
        h2 { "Left out, and why" }
        (table("Rules left out", &["Rule", "Judged", "Why"], &left_out, "No rule is left out.", |rule| html! {
            td { (rule_link(&rule.rule_id)) } td { (rule.samples) }
            td { (or_blank(&rule.not_calibrated_reason.map(|why| spoken(why.explanation())))) }
        }))
        @if more > 0 { p.quiet { "And " (more) " more, under " a href="/ui/rules" { "Rule health" } "." } }
    };
    visit.page(
        "What reviewers are told",
        "The calibration block, exactly as it goes after the rules. Counts are organisation-wide; quotes come only from the \
         repository and its cluster.",
        content
    )
}

pub fn entries(entries: &[Entry]) -> Html {
    table("Entries", &["Rule", "Confirmed", "Rejected", "Quotes"], entries, "", |entry| {
        html! {
            td {
                (rule_link(&entry.rule_id)) " "
                a.small href={ "/ui/feedback?trusted=true&rule_id=" (encoded(&entry.rule_id)) }
                { "records" }
            }
            td { (entry.judged.confirmed) } td { (entry.judged.rejected) }
            td.words {
                @for quote in &entry.quotes {
                    div {
                        a href={ "/ui/feedback/" (quote.feedback_id) }
                        { (quote.text.as_deref().unwrap_or("(no longer shown)")) }
                    }
                }
            }
        }
    })
}

fn lines(entry: &Option<Entry>) -> String {
    let Some(Entry { rule_id, judged, quotes }) = entry else { return String::new() };
    let counts = format!(
        "{rule_id}: {} of {} confirmed, {} rejected\n",
        judged.confirmed, judged.samples, judged.rejected
    );
    quotes.iter().fold(counts, |all, quote| {
        format!("{all}    {}\n", quote.text.as_deref().unwrap_or("(no longer shown)"))
    })
}

#[get("/calibration/snapshots/{id}")]
async fn snapshot(visit: Visit, id: Path<String>) -> Reply {
    let app = &visit.app;
    let viewer = &visit.viewer;
    let query = &visit.query;
    let snapshot = app.learning.snapshot(viewer, &id).await?;
    let other = match query.optional::<String>("with")? {
        Some(other) => Some(other.trim().to_owned()),
        None if query.has("repo") => {
            app.learning.calibration(viewer, query.optional("repo")?).await?.snapshot_id
        }
        // Each repository has its own block, so today's cannot be told.
        None => None,
    };
    let changes = match &other {
        Some(other) => app.learning.compare_snapshots(viewer, &id, other).await?.items,
        None => Vec::new(),
    };
    let content = html! {
        (entries(&snapshot.entries))
        h2 { "What differs" }
        form.filters method="get" {
            (query.repo("The whole organisation", &app.learning.repos(viewer).await?))
            (query.input("Or another snapshot's id", "with")) button { "Compare" }
        }
        @if other.is_some() {
            p {
                @if query.text("with").is_empty() { "Against today's block, " } @else { "Against " }
                (snapshot_link(other.as_deref(), query.has("repo").then(|| query.text("repo")))) "."
            }
        }
        @if other.is_none() && !query.has("repo") { (empty("Choose what to compare it with.")) } @else if changes.is_empty() {
            (empty(if other.is_some() { "Nothing differs." } else { "There is no block today." }))
        } @else {
            (diff(
                &changes.iter().map(
                    |change| feedback_core::memory::diff(&lines(&change.before), &lines(&change.after))
                ).collect::<String>()
            ))
        }
    };
    visit.page(
        &format!("Snapshot {}", snapshot.snapshot_id),
        &format!("The block as it was first composed on {}.", snapshot.created_at.date_naive()),
        content,
    )
}
