//! Editing one rule, or previewing that.

use feedback_client::Client;
use feedback_core::{Globs, Name, RepoName, RuleChanges, RuleId, Severity};
use feedback_wire::RuleEdit;

use crate::Session;
use crate::exit::Exit;
use crate::proposals::effects;

#[derive(clap::Args)]
pub struct Edit {
    rule_id: RuleId,
    /// Only this tool's rule
    #[arg(long)]
    tool: Option<Name>,
    /// Only in this repository; may be repeated
    #[arg(long)]
    repo: Vec<RepoName>,
    #[command(flatten)]
    fields: Fields,
    /// Print the cost, and change nothing
    #[arg(long)]
    preview: bool,
}

#[derive(clap::Args)]
#[group(required = true)]
struct Fields {
    #[arg(long)]
    enabled: Option<bool>,
    #[arg(long)]
    severity: Option<Severity>,
    #[arg(long)]
    requires_review: Option<bool>,
    /// Patterns that replace the present ones
    #[arg(long, num_args = 0.., value_name = "GLOB")]
    excluded_paths: Option<Vec<String>>,
}

impl Edit {
    pub async fn run(self, session: &Session, client: &Client) -> anyhow::Result<()> {
        let Fields { enabled, severity, requires_review, excluded_paths } = self.fields;
        let excluded_paths = excluded_paths.map(Globs::new).transpose();
        let excluded_paths =
            excluded_paths.map_err(|cause| Exit::Input.because(cause.to_string()))?;
        let changes = RuleChanges {
            enabled,
            severity,
            requires_review,
            excluded_paths,
            ..RuleChanges::default()
        };
        let edit = RuleEdit { rule_id: self.rule_id, tool: self.tool, repos: self.repo, changes };
        let cost = client.preview_edit(&edit).await?;
        if !self.preview {
            client.edit_rule(&edit).await?;
        }
        let done = if self.preview {
            "Nothing is saved. It would hide or lower"
        } else {
            "Saved. It hides or lowers"
        };
        session.show(&cost, |cost| format!("{done} {}.\n", effects(cost)))
    }
}
