//! Rule health.

use feedback_core::health::RuleHealth;
use feedback_core::text::{or_dash, percent};
use feedback_core::{Name, RepoName};
use feedback_wire::HealthFilter;

use crate::Session;
use crate::output::table;

#[derive(clap::Args)]
pub struct Health {
    #[arg(long)]
    repo: Option<RepoName>,
    #[arg(long)]
    tool: Option<Name>,
}

impl Health {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let health = session
            .client()
            .await?
            .rule_health(&HealthFilter { repo: self.repo, tool: self.tool })
            .await?;
        session.show(&health, health_table)
    }
}

pub fn health_table(health: &feedback_wire::Health) -> String {
    let row = |rule: &RuleHealth| {
        let interval = rule
            .precision_interval
            .map(|range| format!("{} to {}", percent(Some(range.low)), percent(Some(range.high))));
        [
            rule.rule_id.to_string(),
            rule.confirmed.to_string(),
            rule.rejected.to_string(),
            rule.unclear.to_string(),
            percent(rule.precision),
            or_dash(interval),
            rule.not_calibrated_reason
                .map_or("yes".to_owned(), |why| format!("no: {}", why.explanation())),
        ]
    };
    let header =
        ["RULE", "CONFIRMED", "REJECTED", "UNCLEAR", "PRECISION", "95% INTERVAL", "CALIBRATED"];
    table(header, health.items.iter().map(row), "No rule has feedback yet.")
}
