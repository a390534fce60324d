//! Rules, their health, and proposals.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use feedback_core::health::RuleHealth;
use feedback_core::proposal::ProposalStatus;
use feedback_core::{Name, RepoName, Rule};
use feedback_formats::history::{RuleRow, Table};
use feedback_wire::{
    ApplyProposal, HealthFilter, ProposalFilter, RulePatch, RuleProposal, StoredRule,
};
use serde_json::json;

use crate::Session;
use crate::exit::Exit;
use crate::output::{or_dash, percent, table};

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
            .client()?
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

pub fn cost(RuleProposal { cost, cautions, .. }: &RuleProposal) -> String {
    let counts =
        format!("{} confirmed, {} fixed, {} rejected", cost.confirmed, cost.fixed, cost.rejected);
    cautions
        .iter()
        .fold(counts, |text, caution| format!("{text}; {}", caution.as_str().replace('_', " ")))
}

#[derive(clap::Args)]
pub struct Proposals {
    #[arg(long, default_value = "open")]
    status: ProposalStatus,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Work every proposal out again now
    Refresh,
    /// Make the proposed change to the rule
    Apply { id: String },
    /// Leave the rule as it is
    Dismiss { id: String },
}

impl Proposals {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client()?;
        let items = match self.action {
            None => {
                client
                    .proposals(&ProposalFilter { status: Some(self.status), rule_id: None })
                    .await?
            }
            Some(Action::Refresh) => client.refresh_proposals().await?.items,
            Some(Action::Apply { id }) => {
                vec![client.apply_proposal(&id, &ApplyProposal::default()).await?]
            }
            Some(Action::Dismiss { id }) => vec![client.dismiss_proposal(&id).await?],
        };
        let row = |one: &RuleProposal| {
            let evidence = format!(
                "{} rejected, {} confirmed, by {}",
                one.rejected, one.confirmed, one.people
            );
            [
                one.id.clone(),
                one.rule_id.to_string(),
                one.kind.to_string(),
                json!(one.changes).to_string(),
                evidence,
                cost(one),
                one.status.to_string(),
            ]
        };
        let header =
            ["ID", "RULE", "KIND", "CHANGES", "EVIDENCE", "WOULD HAVE HIDDEN OR LOWERED", "STATUS"];
        session.show(&json!({ "items": items }), |_| {
            table(header, items.iter().map(row), "There are no such proposals.")
        })
    }
}

#[derive(clap::Subcommand)]
pub enum Rules {
    /// List the stored rules
    List,
    /// Store the rules in a JSON, JSON Lines or CSV file; of a stored rule, only the given fields change
    Import { file: PathBuf },
}

impl Rules {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client()?;
        let org = client.me().await?.org_id;
        let stored = client.rules(&org).await?;
        let Self::Import { file } = self else {
            let row = |StoredRule { rule, .. }: &StoredRule| {
                [
                    rule.rule_id.to_string(),
                    rule.severity.to_string(),
                    rule.enabled.to_string(),
                    or_dash(rule.lens.as_ref()),
                    or_dash(rule.title.as_ref()),
                ]
            };
            let header = ["RULE", "SEVERITY", "ENABLED", "LENS", "TITLE"];
            return session.show(&json!({ "items": stored }), |_| {
                table(header, stored.iter().map(row), "No rule is stored.")
            });
        };

        // The whole file is checked before anything is stored.
        let stored: HashMap<_, _> = stored.iter().map(|one| (&one.rule.rule_id, one)).collect();
        let (known, new): (Vec<RuleRow>, Vec<RuleRow>) =
            read(&file)?.into_iter().partition(|row| stored.contains_key(&row.rule_id));
        let new: Vec<Rule> = new.iter().map(new_rule).collect::<Result<_, _>>()?;
        for rule in &new {
            client.create_rule(&org, rule).await?;
        }
        let differs = |row: &&RuleRow| {
            stored[&row.rule_id].rule.changed(row.fields.clone()) != stored[&row.rule_id].rule
        };
        let changed: Vec<&RuleRow> = known.iter().filter(differs).collect();
        for row in &changed {
            client
                .update_rule(
                    &org,
                    &row.rule_id,
                    &RulePatch { changes: row.fields.clone(), revision: None },
                )
                .await?;
        }
        let (created, updated, unchanged) = (new.len(), changed.len(), known.len() - changed.len());
        let counts = json!({ "created": created, "updated": updated, "unchanged": unchanged });
        session.show(&counts, |_| {
            format!("{created} created, {updated} updated, {unchanged} unchanged\n")
        })
    }
}

pub fn read(path: &Path) -> anyhow::Result<Vec<RuleRow>> {
    let (mut rows, mut problems, mut lines) = (Vec::new(), Vec::new(), HashMap::new());
    let outcome = Table { path, syntax: None, date_order: None }.read::<RuleRow>(|entry| {
        match entry.parsed.map(|row| (lines.insert(row.rule_id.clone(), entry.line), row)) {
            Ok((None, row)) => rows.push(row),
            Ok((Some(first), row)) => problems
                .push(format!("line {}: {} is also on line {first}", entry.line, row.rule_id)),
            Err(cause) => problems.push(format!("line {}: {cause}", entry.line)),
        }
        ControlFlow::Continue(())
    });
    problems.extend(outcome.err().map(|error| error.to_string()));
    if problems.is_empty() {
        Ok(rows)
    } else {
        Err(Exit::Input.because(format!("{}: {}", path.display(), problems.join("\n"))))
    }
}

pub fn new_rule(RuleRow { rule_id, fields }: &RuleRow) -> anyhow::Result<Rule> {
    let severity = fields
        .severity
        .ok_or_else(|| Exit::Input.because(format!("the rule {rule_id} needs a severity")))?;
    Ok(Rule::new(rule_id.clone(), severity).changed(fields.clone()))
}
