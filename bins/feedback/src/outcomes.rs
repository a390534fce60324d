//! What became of findings.

use feedback_core::RepoName;
use feedback_core::outcome::priors::Prior;
use feedback_core::outcome::{Grouping, Outcome};
use feedback_core::text::{or_dash, percent};
use feedback_wire::{AddressedGroup, FindingOutcome, OutcomeFilter, Page, RateFilter};

use crate::Session;
use crate::output::table;

#[derive(clap::Args)]
pub struct Outcomes {
    #[arg(long)]
    repo: Option<RepoName>,
    /// Show the addressed rate by repo, lens, severity, week, rule or tool
    #[arg(long, conflicts_with_all = ["priors", "outcome"])]
    by: Option<Grouping>,
    /// Show the repository's priors
    #[arg(long, requires = "repo", conflicts_with = "outcome")]
    priors: bool,
    /// fixed, acknowledged, dismissed, ignored or unknown
    #[arg(long)]
    outcome: Option<Outcome>,
    #[arg(long, default_value_t = 100)]
    limit: u32,
}

impl Outcomes {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        const NONE: &str = "There are no outcomes yet.";
        let client = session.client().await?;
        if let Some(repo) = self.repo.clone().filter(|_| self.priors) {
            let row = |prior: &Prior| {
                [
                    prior.lens.clone(),
                    percent(prior.addressed_rate),
                    prior.suppress.to_string(),
                    prior.note.clone(),
                ]
            };
            let header = ["LENS", "ADDRESSED", "SUPPRESS", "NOTE"];
            session.show(&client.priors(repo).await?, |priors| {
                table(header, priors.items.iter().map(row), NONE)
            })
        } else if self.by.is_some() {
            let row = |AddressedGroup { key, counts }: &AddressedGroup| {
                let [fixed, acknowledged, dismissed, ignored, unknown] = [
                    counts.fixed,
                    counts.acknowledged,
                    counts.dismissed,
                    counts.ignored,
                    counts.unknown,
                ]
                .map(|count| count.to_string());
                [
                    or_dash(key.as_ref()),
                    percent(counts.addressed_rate),
                    fixed,
                    acknowledged,
                    dismissed,
                    ignored,
                    unknown,
                ]
            };
            let filter = RateFilter { by: self.by, repo: self.repo, ..RateFilter::default() };
            let rate = client.addressed_rate(&filter).await?;
            let header = [
                &rate.by.as_str().to_uppercase(),
                "ADDRESSED",
                "FIXED",
                "ACKNOWLEDGED",
                "DISMISSED",
                "IGNORED",
                "UNKNOWN",
            ];
            session.show(&rate, |rate| table(header, rate.items.iter().map(row), NONE))
        } else {
            let row = |one: &FindingOutcome| {
                let head = or_dash(one.observed_sha.as_ref().map(|sha| sha.short()));
                [
                    one.finding_id.to_string(),
                    one.rule_id.to_string(),
                    one.outcome.to_string(),
                    one.basis.to_string(),
                    or_dash(one.confidence),
                    head,
                ]
            };
            let filter = OutcomeFilter {
                repo: self.repo,
                outcome: self.outcome,
                ..OutcomeFilter::default()
            };
            let header = ["FINDING", "RULE", "OUTCOME", "BASIS", "CONFIDENCE", "HEAD"];
            session.show(&client.outcomes(&filter, &Page::first(self.limit)).await?, |page| {
                table(header, page.items.iter().map(row), NONE)
            })
        }
    }
}
