//! The commands that read GitHub.

use std::path::PathBuf;

use anyhow::Context;
use feedback_core::outcome::Addressed;
use feedback_core::{Name, RepoName};
use feedback_service::backfill::{Backfill, PastPulls};

#[derive(clap::Subcommand)]
pub enum FromGithub {
    /// Read past pull requests, and print each review bot's addressed rate; needs GITHUB_TOKEN
    Github {
        /// OWNER/NAME
        #[arg(long)]
        repo: RepoName,
        /// A review bot's login, to watch from now on too; may be repeated
        #[arg(long = "bot", value_name = "LOGIN", value_delimiter = ',')]
        bots: Vec<Name>,
        /// Read only the newest pull requests [default: all within retention]
        #[arg(long, value_name = "NUMBER")]
        limit: Option<u64>,
    },
    /// Import dismissed code scanning alerts, from a saved file or with GITHUB_TOKEN
    CodeScanning {
        /// OWNER/NAME
        #[arg(long, required_unless_present = "from")]
        repo: Option<RepoName>,
        /// Saved replies of the alerts API
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
}

/// Each tool's outcomes.
pub type Rates = Vec<(String, Addressed)>;

impl FromGithub {
    pub async fn run(self, backfill: &mut Backfill<'_>) -> anyhow::Result<Rates> {
        let token = || {
            anyhow::Ok(std::env::var("GITHUB_TOKEN").context("set GITHUB_TOKEN")?.trim().to_owned())
        };
        match self {
            Self::Github { repo, bots, limit } => {
                return Ok(backfill
                    .pull_requests(PastPulls { repo, token: token()?, bots, limit })
                    .await?);
            }
            Self::CodeScanning { repo, from: Some(path) } => {
                backfill.saved_alerts(&path, repo.as_ref()).await?
            }
            Self::CodeScanning { repo, from: None } => {
                backfill.alerts(&repo.context("pass --repo")?, token()?).await?
            }
        }
        Ok(Rates::new())
    }
}

pub fn describe((tool, counts): &(String, Addressed)) -> String {
    let rate = feedback_core::text::percent(counts.addressed_rate);
    format!("{tool}: {rate} addressed, of {} decided; {} unknown", counts.decided(), counts.unknown)
}
