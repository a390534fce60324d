//! Rule edits, as a scanner's configuration.

use std::path::PathBuf;

use feedback_client::Client;
use feedback_core::{Name, RepoName};
use feedback_formats::scanner_config::{Scanner, Written};
use feedback_git::Checkout;
use feedback_wire::ToolRulesFilter;

use crate::context::repository;
use crate::exit::Exit;
use crate::files;
use crate::output::print;

#[derive(clap::Args)]
pub struct Config {
    /// Ruff, Bandit, ESLint, Semgrep or golangci-lint, as its runs name it
    #[arg(long)]
    tool: Name,
    /// Add this repository's edits to those that hold in all [default: the checkout's]
    #[arg(long)]
    repo: Option<RepoName>,
    /// Edit the scanner's file, and keep what people wrote there
    #[arg(long)]
    write: bool,
    /// The file [default: the one that the scanner reads, at the checkout's root]
    #[arg(long)]
    file: Option<PathBuf>,
}

impl Config {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { tool, repo, write, file } = self;
        let known = "Ruff, Bandit, ESLint, Semgrep and golangci-lint";
        let scanner = Scanner::named(&tool)
            .ok_or_else(|| Exit::Input.because(format!("{tool} is none of {known}")))?;
        let root = files::root();
        let usual = || scanner.file(|name| std::fs::read_to_string(root.join(name)).ok());
        let file = file.or_else(|| Some(root.join(usual()?)));
        if write && usual().is_none() {
            let why = format!("{tool} has no file for this; leave out --write to get its flags");
            return Err(Exit::Input.because(why));
        }
        let file = file.unwrap_or_default();
        let old = if write { files::read(&file)? } else { String::new() };

        let repo = repo.or_else(|| repository(Checkout::around(".".as_ref()).ok().as_ref()));
        let rules = client.tool_rules(&ToolRulesFilter { tool: tool.clone(), repo }).await?.items;
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let Written { text, left_out } = (scanner.write(&rules, &name, &old))
            .map_err(|cause| Exit::Input.because(format!("{}: {cause}", file.display())))?;
        left_out.iter().for_each(|why| eprintln!("Left out: {why}"));
        if rules.iter().any(|rule| !rule.enabled || !rule.excluded_paths.is_empty()) {
            eprintln!("What {tool} no longer raises cannot be spot-checked.");
        }
        if write { files::write(&file, &old, &text) } else { print(&text) }
    }
}
