//! What was learned, for other tools.

use std::path::PathBuf;

use feedback_core::RepoName;
use feedback_core::memory::ContextStatus;
use feedback_formats::guidance;
use feedback_wire::{MemoryFilter, SarifOptions};

use crate::exit::Exit;
use crate::output::print;
use crate::scanner_config::Config;
use crate::{Session, files};

#[derive(clap::Subcommand)]
pub enum Export {
    /// Print a run as SARIF, with settled findings marked as suppressed
    Sarif {
        run: String,
        /// Leave them out instead, for GitHub, which ignores suppressions
        #[arg(long)]
        omit_settled: bool,
    },
    /// Print a run's open findings as a GitLab Code Quality report
    CodeQuality { run: String },
    /// Print the applied rule edits in a scanner's own terms, or write them into its file
    Config(Config),
    /// Print approved memory as Markdown, or write it where another bot reads it
    Memory {
        #[arg(long)]
        repo: RepoName,
        /// Write our own marked part of that bot's file, and leave the rest
        #[arg(long = "for", value_name = "BOT")]
        reader: Option<Reader>,
        /// The file [default: the bot's usual one, from the checkout's root]
        #[arg(long, requires = "reader")]
        file: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Reader {
    /// AGENTS.md
    Agents,
    /// .coderabbit.yaml
    Coderabbit,
    /// .github/copilot-instructions.md
    Copilot,
    /// .pr_agent.toml
    PrAgent,
}

impl Reader {
    fn usual_file(self) -> PathBuf {
        files::root().join(match self {
            Self::Agents => "AGENTS.md",
            Self::Coderabbit => ".coderabbit.yaml",
            Self::Copilot => ".github/copilot-instructions.md",
            Self::PrAgent => ".pr_agent.toml",
        })
    }
}

impl Export {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client().await?;
        let (repo, reader, file) = match self {
            Self::CodeQuality { run } => {
                return print(&(client.run_as_code_quality(&run).await? + "\n"));
            }
            Self::Config(config) => return config.run(&client).await,
            Self::Sarif { run, omit_settled } => {
                let options = SarifOptions { omit_settled: Some(omit_settled) };
                return print(&(client.run_as_sarif(&run, &options).await? + "\n"));
            }
            Self::Memory { repo, reader: None, .. } => {
                return print(&client.memory_as_markdown(repo).await?);
            }
            Self::Memory { repo, reader: Some(reader), file } => {
                (repo, reader, file.unwrap_or_else(|| reader.usual_file()))
            }
        };
        let old = files::read(&file)?;
        let new = match reader {
            Reader::Agents | Reader::Copilot => {
                guidance::into_markdown(&old, &client.memory_as_markdown(repo).await?)
            }
            Reader::PrAgent => {
                guidance::into_pr_agent(&old, &client.memory_as_markdown(repo).await?)
            }
            Reader::Coderabbit => {
                let filter = MemoryFilter {
                    repo: Some(repo.clone()),
                    kind: None,
                    status: Some(ContextStatus::Active),
                };
                let (all, withheld) =
                    (client.memory(&filter).await?, client.withheld_precedents(repo).await?);
                guidance::into_coderabbit(
                    &old,
                    all.iter().map(|one| &one.context).filter(|one| !withheld.contains(&one.id)),
                )
            }
        };
        let new =
            new.map_err(|cause| Exit::Input.because(format!("{}: {cause}", file.display())))?;
        files::write(&file, &old, &new)
    }
}
