//! What a test can do on any code host, so that one suite runs against each.

mod gitea;
mod github;
mod gitlab;

use std::path::Path;

pub use gitea::{PASSWORD, RealGitea};
pub use github::HostedFake;
pub use gitlab::FakeGitlab;
use serde_json::Value;

use crate::Server;

pub const WEBHOOK_SECRET: &str = "webhook-secret";
/// It may write. On Gitea that is only through a team.
pub const WRITER: &str = "maintainer";
/// It may write too.
pub const COLLEAGUE: &str = "colleague";
/// It may only read.
pub const OUTSIDER: &str = "outsider";
/// Another review bot.
pub const BOT: &str = "helper";

/// One repository. Comments are as the host's API gives them, with at least an `id` and a `body`.
pub trait TestHost {
    /// The value of `--code-host`.
    fn option(&self) -> String;
    fn repo(&self) -> String;
    /// One that may do everything, or one that may only read.
    fn token(&self, may_write: bool) -> String;
    /// The environment of a CI job on a pull request. Any file that it names is put in `folder`.
    fn job_variables(&self, number: u64, head: &str, folder: &Path) -> Vec<(&'static str, String)>;
    fn send_webhooks(&mut self, server: &Server, path: &str);

    /// Force-pushes the checked-out branch.
    fn push(&mut self, folder: &Path);
    /// Pushes the checked-out branch, and opens a pull request into `main`.
    fn open(&mut self, folder: &Path) -> u64;
    fn merge(&self, number: u64);
    fn rename(&mut self, name: &str);

    fn say(&self, number: u64, login: &str, body: &str) -> Value;
    fn say_inline(&self, number: u64, login: &str, path: &str, line: u32, body: &str);
    fn reply(&self, number: u64, login: &str, root: &Value, body: &str);
    fn edit(&self, number: u64, login: &str, comment: &Value, body: &str);
    fn delete(&self, number: u64, login: &str, comment: &Value);
    fn react(&self, login: &str, comment: &Value, content: &str);
    fn resolve(&self, login: &str, root: &Value);

    fn conversation(&self, number: u64) -> Vec<Value>;
    fn inline_comments(&self, number: u64) -> Vec<Value>;
    /// The state of the commit's last status.
    fn status(&self, commit: &str) -> Option<String>;
}

/// What GitHub's and Gitea's jobs have in common.
fn actions_job(
    host: &dyn TestHost,
    number: u64,
    head: &str,
    folder: &Path,
) -> Vec<(&'static str, String)> {
    let event =
        serde_json::json!({ "pull_request": { "number": number, "head": { "sha": head } } });
    let file = folder.join("event.json");
    std::fs::write(&file, event.to_string()).expect("a writable folder");
    let file = file.display().to_string();
    vec![
        ("GITHUB_REPOSITORY", host.repo()),
        ("GITHUB_EVENT_PATH", file),
        ("GITHUB_TOKEN", host.token(true)),
    ]
}

fn git(folder: &Path, arguments: &str) -> String {
    crate::git(folder, &Vec::from_iter(arguments.split(' ')))
}
