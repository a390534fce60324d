//! Spot checks of hidden findings, and how far tools overlap.

use feedback_core::RepoName;
use feedback_core::stats::Estimate;
use feedback_core::text::{or_dash, percent};
use feedback_wire::{Finding, RepoFilter, ToolOverlap};

use crate::Session;
use crate::output::table;

#[derive(clap::Args)]
pub struct InRepo {
    #[arg(long)]
    repo: Option<RepoName>,
}

pub async fn spot_checks(session: &Session, InRepo { repo }: InRepo) -> anyhow::Result<()> {
    let checks = session.client().await?.spot_checks(&RepoFilter { repo }).await?;
    let waiting = |one: &Finding| {
        [
            one.id.to_string(),
            one.repo.to_string(),
            one.rule_id.to_string(),
            or_dash(one.path.as_ref()),
            one.message.to_string(),
        ]
    };
    let estimate = |(name, one): (String, Estimate)| {
        let range = one
            .interval
            .map(|ends| format!("{} to {}", percent(Some(ends.low)), percent(Some(ends.high))));
        [name, format!("{} of {}", one.real, one.checked), percent(one.share), or_dash(range)]
    };
    session.show(&checks, |checks| {
        let rules = checks
            .rules
            .iter()
            .map(|one| (format!("{} of {}", one.rule_id, one.tool), one.estimate));
        let precedents =
            checks.precedents.iter().map(|one| (one.precedent_id.clone(), one.estimate));
        let all = [("all".to_owned(), checks.overall)].into_iter().chain(rules).chain(precedents);
        format!(
            "{}\n{}",
            table(
                ["FINDING", "REPOSITORY", "RULE", "PATH", "MESSAGE"],
                checks.items.iter().map(waiting),
                "Nothing waits for a verdict."
            ),
            table(["HIDDEN BY", "REAL", "SHARE", "95% INTERVAL"], all.map(estimate), ""),
        )
    })
}

pub async fn overlap(session: &Session, InRepo { repo }: InRepo) -> anyhow::Result<()> {
    let row =
        |one: &ToolOverlap| [one.tool.clone(), one.useful.to_string(), one.unique.to_string()];
    session.show(&session.client().await?.tool_overlap(&RepoFilter { repo }).await?, |all| {
        let header = ["TOOL", "CONFIRMED OR FIXED", "FOUND BY NO OTHER"];
        table(header, all.items.iter().map(row), "No finding has been confirmed or fixed.")
    })
}
