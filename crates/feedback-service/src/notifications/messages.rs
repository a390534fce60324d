//! The words of each message.

use feedback_core::text::{count, one_line, percent};
use feedback_notify::Message;
use feedback_wire::{Alert, Attention, ReviewValue};
use serde_json::json;

const PULL_REQUESTS_NAMED: usize = 10;

/// Each stays one line, whatever the names in it hold.
fn text(lines: Vec<String>, origin: Option<&str>, page: &str) -> String {
    let lines = lines.iter().map(|line| one_line(line, 400));
    Vec::from_iter(lines.chain(origin.map(|origin| format!("{origin}{page}")))).join("\n")
}

/// `first` are some of `total`.
pub(super) fn alerts(first: &[Alert], total: usize, origin: Option<&str>) -> Message {
    let mut lines = vec![format!("The silence watch raised {}.", count(total, "alert"))];
    lines.extend(first.iter().map(|Alert { rule_id, repo, summary, .. }| {
        format!("• {rule_id} in {}: {summary}", repo.as_deref().unwrap_or("every repository"))
    }));
    lines.extend((total > first.len()).then(|| format!("And {} more.", total - first.len())));
    Message {
        id: first.first().map(|alert| alert.id.clone()).unwrap_or_default(),
        event: "alerts",
        text: text(lines, origin, "/ui/watch"),
        data: json!({ "count": total, "alerts": first }),
    }
}

pub(super) fn digest(
    id: String,
    attention: &Attention,
    value: &ReviewValue,
    origin: Option<&str>,
) -> Message {
    let Attention {
        held,
        findings,
        reviews_asked,
        proposals,
        suggestions,
        spot_checks,
        alerts,
        ..
    } = attention;
    let mut lines = vec!["What needs a person".to_owned()];
    let waiting = [
        ("Silence alerts", alerts),
        ("Findings to triage", findings),
        ("Findings that need a review", reviews_asked),
        ("Proposals", proposals),
        ("Suggested guidance", suggestions),
        ("Spot checks", spot_checks),
    ];
    let waiting = waiting.into_iter().filter(|(_, total)| total.count > 0);
    lines.extend(waiting.map(|(name, total)| format!("• {name}: {total}")));
    let named =
        held.iter().take(PULL_REQUESTS_NAMED).map(|one| format!("{} #{}", one.repo, one.number));
    let named = Vec::from_iter(named).join(", ");
    lines.extend(
        (!held.is_empty())
            .then(|| format!("• {} held, such as {named}", count(held.len(), "pull request"))),
    );
    lines.extend(
        attention
            .broken_connections
            .iter()
            .map(|name| format!("• The connection {name} is failing")),
    );
    if lines.len() == 1 {
        lines.push("• Nothing".to_owned());
    }

    lines.push("The last seven days".to_owned());
    lines.push(format!(
        "• {} raised, {} saved",
        count(value.overall.total, "finding"),
        count(value.comments_saved, "comment")
    ));
    lines.extend(value.tools.iter().filter(|tool| tool.counts.decided() > 0).map(|tool| {
        let (name, counts) = (tool.key.as_deref().unwrap_or_default(), &tool.counts);
        format!(
            "• {name}: {} acted on, of {} decided",
            percent(counts.addressed_rate),
            counts.decided()
        )
    }));
    let hidden = &value.hidden;
    lines.extend((hidden.checked > 0).then(|| {
        format!(
            "In the last year, {} of {} hidden findings that were checked proved real.",
            hidden.real, hidden.checked
        )
    }));
    Message {
        id,
        event: "digest",
        text: text(lines, origin, "/ui"),
        data: json!({ "attention": attention, "value": value }),
    }
}
