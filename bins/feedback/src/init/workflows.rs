//! The CI file for each host.

use std::fmt::Write;

use super::Host;
use super::scanners::Scanner;

const VERSION: &str = env!("CARGO_PKG_VERSION");

impl Host {
    pub fn file(self, root: &std::path::Path) -> String {
        // Gitea and Forgejo read only the first of these that exists.
        let folders = [".forgejo/workflows", ".gitea/workflows", ".github/workflows"];
        let folder = match self {
            Self::Github => folders[2],
            Self::Gitlab => ".gitlab",
            Self::Gitea => {
                folders.into_iter().find(|one| root.join(one).exists()).unwrap_or(folders[1])
            }
        };
        format!("{folder}/feedback.yml")
    }

    pub fn what_is_left(self) -> &'static str {
        match self {
            Self::Github | Self::Gitea => {
                "In the repository's Actions settings, set the variable FEEDBACK_URL to your server's address, \
                 and the secret FEEDBACK_TOKEN to an analyzer token."
            }
            Self::Gitlab => {
                "Add `include: .gitlab/feedback.yml` to .gitlab-ci.yml, set the CI variable FEEDBACK_URL to your \
                 server's address, and trust the project on the dashboard's Tokens page. Jobs that have rules of their \
                 own must allow merge request pipelines."
            }
        }
    }

    /// `source` is the repository on GitHub that releases this program.
    pub fn workflow(self, scanners: &[Scanner], default_branch: &str, source: &str) -> String {
        let install = format!(
            "curl -fsSL https://github.com/{source}/releases/download/v{VERSION}/install.sh | FEEDBACK_INSTALL_DIR=/usr/local/bin sh"
        );
        // JSON is YAML, so no name can break out of its quotes.
        let branch = serde_json::json!(default_branch);
        let mut text = match self {
            Self::Github => format!(
                "name: Review\non: {{ pull_request: {{}}, merge_group: {{}}, push: {{ branches: [{branch}] }} }}\n\
                 permissions: {{ contents: read, pull-requests: write, statuses: write }}\njobs:\n"
            ),
            Self::Gitea => format!(
                "name: Review\non: {{ pull_request: {{}}, push: {{ branches: [{branch}] }} }}\njobs:\n"
            ),
            Self::Gitlab => include_str!("gitlab-workflow.yml").to_owned(),
        };
        for Scanner { name, command, image, .. } in scanners {
            let pipx = if command.starts_with("pipx") { "pip install -q pipx && " } else { "" };
            let _ = match self {
                Self::Github => write!(
                    text,
                    include_str!("github.yml.in"),
                    name = name,
                    command = command,
                    source = source,
                    version = VERSION
                ),
                Self::Gitea => write!(
                    text,
                    include_str!("gitea.yml.in"),
                    name = name,
                    command = command,
                    install = install
                ),
                Self::Gitlab => write!(
                    text,
                    include_str!("gitlab.yml.in"),
                    name = name,
                    command = command,
                    install = install,
                    image = image,
                    pipx = pipx
                ),
            };
        }
        text
    }
}
