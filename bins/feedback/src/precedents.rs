//! Precedents, and how they have fared.

use feedback_core::RepoName;
use feedback_wire::{PrecedentFilter, PrecedentRecord};
use serde_json::json;

use crate::Session;
use crate::output::table;

#[derive(clap::Args)]
pub struct Precedents {
    #[arg(long)]
    repo: Option<RepoName>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Offer an overturned precedent again
    Restore { id: String },
}

impl Precedents {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client().await?;
        if let Some(Action::Restore { id }) = self.action {
            return session.show(&client.restore_precedent(&id).await?, |_| {
                format!("{id} is back in briefings.\n")
            });
        }
        let all = client.precedents(&PrecedentFilter { repo: self.repo, id: None }).await?;
        let row = |one: &PrecedentRecord| {
            let state = if one.withheld {
                "withheld"
            } else if one.unused {
                "not cited for 90 days"
            } else {
                "in force"
            };
            [
                one.id.clone(),
                one.comments_saved.to_string(),
                one.overturned.to_string(),
                state.to_owned(),
                one.text.clone(),
            ]
        };
        session.show(&json!({ "items": all }), |_| {
            table(
                ["ID", "SAVED", "OVERTURNED", "STATE", "TEXT"],
                all.iter().map(row),
                "There are no precedents.",
            )
        })
    }
}
