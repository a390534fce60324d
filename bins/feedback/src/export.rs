//! What was learned, for other tools.

use feedback_core::RepoName;
use feedback_wire::SarifOptions;

use crate::Session;
use crate::output::print;

#[derive(clap::Subcommand)]
pub enum Export {
    /// Print a run as SARIF, with settled findings marked as suppressed
    Sarif {
        run: String,
        /// Leave them out instead, for GitHub, which ignores suppressions
        #[arg(long)]
        omit_settled: bool,
    },
    /// Print approved memory as Markdown, for an AGENTS.md or a bot's rules file
    Memory {
        #[arg(long)]
        repo: RepoName,
    },
}

impl Export {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client()?;
        print(&match self {
            Self::Sarif { run, omit_settled } => {
                client
                    .run_as_sarif(&run, &SarifOptions { omit_settled: Some(omit_settled) })
                    .await?
                    + "\n"
            }
            Self::Memory { repo } => client.memory_as_markdown(repo).await?,
        })
    }
}
