//! Local repositories, read through the `git` program.

mod checkout;
mod mirror;

use std::path::Path;
use std::process::{Command, Stdio};

pub use checkout::Checkout;
pub use mirror::Mirror;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git cannot be run: {0}")]
    Missing(#[from] std::io::Error),
    #[error("git failed: {0}")]
    Failed(String),
}

/// With these, Git reaches neither the network nor a terminal.
const OFFLINE: [(&str, &str); 3] =
    [("GIT_TERMINAL_PROMPT", "0"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")];

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.args(["-c", "core.quotePath=false"]).current_dir(folder).stdin(Stdio::null()).envs(OFFLINE);
    git
}

fn output(git: &mut Command) -> Result<Vec<u8>> {
    let output = git.output()?;
    if !output.status.success() {
        return Err(Error::Failed(feedback_core::text::one_line(
            &String::from_utf8_lossy(&output.stderr),
            300,
        )));
    }
    Ok(output.stdout)
}
