//! Listing and deciding proposals.

use feedback_core::proposal::{Cost, ProposalStatus};
use feedback_core::text::count;
use feedback_wire::{ApplyProposal, ProposalFilter, RuleProposal};
use serde_json::json;

use crate::Session;
use crate::output::table;

pub fn effects(cost: &Cost) -> String {
    let Cost { confirmed, fixed, open, rejected, pull_requests_held, .. } = *cost;
    let counts = format!("{confirmed} confirmed, {fixed} fixed, {rejected} rejected, {open} open");
    match pull_requests_held {
        0 => counts,
        held => format!("{counts}; would have held {}", count(held, "pull request")),
    }
}

/// The rule, with its tool and repositories if the proposal is not for all.
pub fn rule(RuleProposal { rule_id, tool, repos, .. }: &RuleProposal) -> String {
    let tool = tool.as_ref().map(|tool| format!(" of {tool}")).unwrap_or_default();
    let repos = Vec::from_iter(repos.iter().map(ToString::to_string)).join(", ");
    format!("{rule_id}{tool}{}{repos}", if repos.is_empty() { "" } else { " in " })
}

pub fn cost(RuleProposal { cost, cautions, .. }: &RuleProposal) -> String {
    cautions.iter().fold(effects(cost), |text, caution| {
        format!("{text}; {}", caution.as_str().replace('_', " "))
    })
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
    /// Put back what an applied proposal changed
    Undo { id: String },
    /// Open a dismissed or undone proposal again
    Reopen { id: String },
}

impl Proposals {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client().await?;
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
            Some(Action::Undo { id }) => vec![client.undo_proposal(&id).await?],
            Some(Action::Reopen { id }) => vec![client.reopen_proposal(&id).await?],
        };
        let row = |one: &RuleProposal| {
            let evidence = format!(
                "{} rejected, {} confirmed, by {}",
                one.rejected, one.confirmed, one.people
            );
            [
                one.id.clone(),
                rule(one),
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
