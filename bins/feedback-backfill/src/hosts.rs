//! The commands that read a code host.

use std::path::{Path, PathBuf};

use anyhow::Context;
use feedback_core::outcome::Addressed;
use feedback_core::{Name, RepoName};
use feedback_service::backfill::{Backfill, HostedRepo, PastPulls, SavedAlerts};

const SAVED_ALERT_BYTES: u64 = 256 << 20;

#[derive(clap::Subcommand)]
pub enum FromHost {
    /// Read past pull requests, and print each review bot's addressed rate; needs GITHUB_TOKEN
    Github(Pulls),
    /// The same from any code host; needs CODE_HOST_TOKEN
    PullRequests {
        /// As the server has it, such as gitea=https://git.example.com
        #[arg(long, value_name = "NAME=URL", value_parser = name_and_url)]
        code_host: (String, String),
        #[command(flatten)]
        pulls: Pulls,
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

#[derive(clap::Args)]
pub struct Pulls {
    /// OWNER/NAME
    #[arg(long)]
    repo: RepoName,
    /// The prefix of the repository's connection, if it has one
    #[arg(long)]
    prefix: Option<Name>,
    /// A review bot's login, to watch from now on too; may be repeated
    #[arg(long = "bot", value_name = "LOGIN", value_delimiter = ',')]
    bots: Vec<Name>,
    /// Read only the newest pull requests [default: all within retention]
    #[arg(long, value_name = "NUMBER")]
    limit: Option<u64>,
}

/// Each tool's outcomes.
pub type Rates = Vec<(String, Addressed)>;

fn name_and_url(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, url)| (name.to_owned(), url.to_owned()))
        .ok_or("it must be NAME=URL")
}

impl FromHost {
    /// Its name and address, unless it is GitHub.
    pub fn other_host(&self) -> Option<(&str, &str)> {
        if let Self::PullRequests { code_host: (name, url), .. } = self {
            Some((name, url))
        } else {
            None
        }
    }

    pub async fn run(self, backfill: &mut Backfill<'_>) -> anyhow::Result<Rates> {
        let (host, variable) = self
            .other_host()
            .map_or(("github", "GITHUB_TOKEN"), |(name, _)| (name, "CODE_HOST_TOKEN"));
        let host = host.to_owned();
        let hosted = |path, prefix| {
            let token = std::env::var(variable).with_context(|| format!("set {variable}"))?;
            anyhow::Ok(HostedRepo { host, path, prefix, token: token.trim().to_owned() })
        };
        match self {
            Self::Github(pulls) | Self::PullRequests { pulls, .. } => {
                let Pulls { repo, prefix, bots, limit } = pulls;
                return Ok(backfill
                    .pull_requests(PastPulls { repo: hosted(repo, prefix)?, bots, limit })
                    .await?);
            }
            Self::CodeScanning { repo, from: Some(path) } => {
                let saved = read_alerts(&path).with_context(|| path.display().to_string())?;
                backfill.saved_alerts(saved, repo.as_ref()).await?
            }
            Self::CodeScanning { repo, from: None } => {
                backfill.alerts(hosted(repo.context("pass --repo")?, None)?).await?
            }
        }
        Ok(Rates::new())
    }
}

fn read_alerts(path: &Path) -> anyhow::Result<SavedAlerts> {
    anyhow::ensure!(
        path.metadata()?.len() <= SAVED_ALERT_BYTES,
        "the limit is 256 MiB; save fewer pages to a file"
    );
    feedback_adapters::saved_alerts(&feedback_formats::json::decode(&std::fs::read(path)?)?)
        .map_err(anyhow::Error::msg)
}

pub fn describe((tool, counts): &(String, Addressed)) -> String {
    let rate = feedback_core::text::percent(counts.addressed_rate);
    format!("{tool}: {rate} addressed, of {} decided; {} unknown", counts.decided(), counts.unknown)
}
