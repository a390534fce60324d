//! The few fields that we use of GitLab's objects.

use feedback_core::{RepoName, Sha, Time, host};
use feedback_host::lenient_text;
use serde::Deserialize;

#[derive(Clone, Deserialize)]
pub struct User {
    pub id: i64,
    #[serde(deserialize_with = "lenient_text")]
    pub username: String,
    #[serde(default)]
    pub is_admin: bool,
}

/// GitLab gives a deleted account's notes to `ghost`.
pub fn user(id: Option<i64>, login: String) -> Option<host::User> {
    // A note's author has no flag for it, but a token's account is named `project_1_bot_…` or the like.
    let is_bot = matches!(
        Vec::from_iter(login.split('_'))[..],
        ["project" | "group", number, bot, ..] if number.parse::<u64>().is_ok() && bot.starts_with("bot")
    ) || login.starts_with("service_account_");
    (login != "ghost").then_some(host::User { id, login, is_bot })
}

impl User {
    pub fn read(self) -> Option<host::User> {
        user(Some(self.id), self.username)
    }
}

#[derive(Clone, Deserialize)]
pub struct Project {
    pub id: i64,
    pub path_with_namespace: RepoName,
}

#[derive(Deserialize)]
pub struct MergeRequest {
    iid: u32,
    pub sha: Option<Sha>,
    state: String,
    updated_at: Time,
    merged_at: Option<Time>,
    closed_at: Option<Time>,
    pub source_branch: String,
    pub source_project_id: Option<i64>,
    pub target_project_id: i64,
    references: References,
    /// A list has neither of these.
    pub diff_refs: Option<DiffRefs>,
    pub head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct References {
    /// Such as `acme/api!7`.
    full: String,
}

#[derive(Deserialize)]
pub struct DiffRefs {
    pub base_sha: Option<Sha>,
    pub start_sha: Option<Sha>,
    pub head_sha: Option<Sha>,
}

#[derive(Deserialize)]
pub struct Pipeline {
    pub id: i64,
    pub project_id: i64,
    pub sha: Sha,
    #[serde(rename = "ref")]
    pub reference: String,
}

impl From<MergeRequest> for host::PullRequest {
    fn from(request: MergeRequest) -> Self {
        let is_merged = request.state == "merged";
        let ended_at = request.merged_at.or(request.closed_at).unwrap_or(request.updated_at);
        let name = request.references.full.rsplit_once('!').and_then(|(path, _)| path.parse().ok());
        Self {
            number: request.iid,
            head: request.sha,
            base: request.diff_refs.and_then(|refs| refs.start_sha),
            updated_at: Some(request.updated_at),
            closed_at: (is_merged || request.state == "closed").then_some(ended_at),
            is_merged,
            target: name.map(|name| host::Repository { id: Some(request.target_project_id), name }),
        }
    }
}
