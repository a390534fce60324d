//! The code hosts that the programs know. A new kind of host is one line here.

use std::sync::Arc;

use feedback_gitea::Gitea;
use feedback_github::Github;
pub use feedback_github::{PUBLIC_API as GITHUB_API, saved_alerts};
use feedback_gitlab::Gitlab;
use feedback_host::{Error, Host, Result};

/// The host at `url`. Its `name` is its kind, or for one of several, its kind and a suffix: `gitea-eu`.
pub fn open(name: &str, url: &str) -> Result<Arc<dyn Host>> {
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    Ok(match name.split('-').next().filter(|_| is_plain) {
        Some("github") => Arc::new(Github::new(url)?),
        Some("gitea" | "forgejo") => Arc::new(Gitea::new(url)?),
        Some("gitlab") => Arc::new(Gitlab::new(url)?),
        _ => {
            let kinds = "github, gitlab, gitea or forgejo, with a suffix such as -eu if you like";
            return Err(Error::Invalid(format!("a host's name is {kinds}, and not {name:?}")));
        }
    })
}
