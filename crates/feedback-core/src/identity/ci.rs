//! What a CI job may speak for, given the claims of its identity token.

use serde::{Deserialize, Serialize};

use crate::{Name, Scope};

words! {
    /// Whose claims an issuer writes.
    CiKind { GithubActions = "github_actions", GitlabCi = "gitlab_ci" }
}

impl CiKind {
    /// That of github.com or gitlab.com.
    pub fn public_issuer(self) -> &'static str {
        match self {
            Self::GithubActions => "https://token.actions.githubusercontent.com",
            Self::GitlabCi => "https://gitlab.com",
        }
    }
}

/// The runs that a job may start and end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mandate {
    PullRequest(u32),
    /// Its claims do not say which one it is about.
    AnyPullRequest,
    /// The branch, and any pull request. Only someone who may write can push there.
    Branch(Name),
}

impl Mandate {
    pub fn covers(&self, scope: &Scope) -> bool {
        match (self, scope) {
            (Self::PullRequest(own), Scope::PullRequest(number)) => own == number,
            (_, Scope::PullRequest(_)) => true,
            (Self::Branch(own), Scope::Branch(name)) => name.as_ref() == Some(own),
            (_, Scope::Branch(_)) => false,
        }
    }
}

/// The claims that matter. The subject is not among them: a repository's owner can reword it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct CiClaims {
    repository_id: Option<String>,
    event_name: String,
    #[serde(rename = "ref")]
    reference: String,
    project_id: Option<String>,
    job_project_id: Option<String>,
    source_project_id: Option<String>,
    pipeline_source: String,
    ref_path: String,
}

impl CiClaims {
    /// The host's id of the repository whose code it runs.
    pub fn repository(&self, kind: CiKind) -> Option<&str> {
        match kind {
            CiKind::GithubActions => self.repository_id.as_deref(),
            CiKind::GitlabCi => self.project_id.as_deref(),
        }
    }

    /// Or why it gets none. Whatever may run a fork's code speaks for no branch.
    pub fn mandate(&self, kind: CiKind) -> Result<Mandate, &'static str> {
        let branch = |path: &str| {
            let name = path.strip_prefix("refs/heads/").and_then(|name| name.parse().ok());
            name.map(Mandate::Branch).ok_or("it is not on a branch or a pull request")
        };
        match kind {
            CiKind::GithubActions => match self.event_name.as_str() {
                "push" | "schedule" | "workflow_dispatch" | "merge_group" => {
                    branch(&self.reference)
                }
                "pull_request" => (self.reference.strip_prefix("refs/pull/"))
                    .and_then(|rest| rest.split('/').next()?.parse().ok())
                    .map(Mandate::PullRequest)
                    .ok_or("its ref names no open pull request"),
                // The workflow is the base's own, but the file that it submits may be a fork's.
                "workflow_run" => Ok(Mandate::AnyPullRequest),
                _ => Err("its event may run a fork's code with the base's identity"),
            },
            CiKind::GitlabCi => {
                let mut others =
                    [&self.job_project_id, &self.source_project_id].into_iter().flatten();
                if others.any(|id| Some(id) != self.project_id.as_ref()) {
                    return Err("it runs one project's code in another");
                }
                match self.pipeline_source.as_str() {
                    "push" | "schedule" | "web" | "api" | "trigger" => branch(&self.ref_path),
                    // Before GitLab 18.2, a fork's pipeline in the parent has the parent's ids.
                    _ => Ok(Mandate::AnyPullRequest),
                }
            }
        }
    }
}
