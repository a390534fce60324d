//! Listing, applying and dismissing proposals.

use feedback_core::proposal::ProposalStatus;
use feedback_wire::{ApplyProposal, ProposalFilter, RuleProposal};
use serde_json::json;

use crate::Session;
use crate::output::table;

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
