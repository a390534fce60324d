//! What a CI job's environment says about it.

use std::path::PathBuf;
use std::str::FromStr;

use feedback_core::{Name, RepoName, Sha};
use serde_json::Value;

/// Outside CI, all of it is absent.
pub struct Job {
    pub repo: Option<RepoName>,
    pub pr_number: Option<u32>,
    pub head: Option<Sha>,
    pub base: Option<Sha>,
    pub branch: Option<Name>,
    pub default_branch: Option<Name>,
}

/// The kind of host that runs the job, and the variables that hold its API's address and a token for it.
pub struct HostVariables {
    pub kind: &'static str,
    pub url: &'static str,
    pub token: &'static str,
}

fn variable<T: FromStr>(name: &str) -> Option<T> {
    std::env::var(name).ok()?.parse().ok()
}

impl HostVariables {
    pub fn current() -> Self {
        let is_set = |name| std::env::var_os(name).is_some();
        let github = Self { kind: "github", url: "GITHUB_API_URL", token: "GITHUB_TOKEN" };
        if is_set("GITLAB_CI") {
            // The job's own token may post neither notes nor statuses.
            Self { kind: "gitlab", url: "CI_API_V4_URL", token: "GITLAB_TOKEN" }
        } else if is_set("GITEA_ACTIONS") || is_set("FORGEJO_ACTIONS") {
            Self { kind: "gitea", ..github }
        } else {
            github
        }
    }
}

impl Job {
    pub fn current() -> Self {
        if HostVariables::current().kind == "gitlab" {
            Self::on_gitlab()
        } else {
            Self::on_actions()
        }
    }

    fn on_gitlab() -> Self {
        let of_request = |name: &str| format!("CI_MERGE_REQUEST_{name}");
        Self {
            // A fork's pipeline runs in the fork.
            repo: variable(&of_request("PROJECT_PATH")).or_else(|| variable("CI_PROJECT_PATH")),
            pr_number: variable(&of_request("IID")),
            // The first of each is set only for merged results, when CI_COMMIT_SHA is the merge.
            head: variable(&of_request("SOURCE_BRANCH_SHA")).or_else(|| variable("CI_COMMIT_SHA")),
            base: variable(&of_request("TARGET_BRANCH_SHA"))
                .or_else(|| variable(&of_request("DIFF_BASE_SHA"))),
            branch: variable(&of_request("SOURCE_BRANCH_NAME"))
                .or_else(|| variable("CI_COMMIT_REF_NAME")),
            default_branch: variable("CI_DEFAULT_BRANCH"),
        }
    }

    /// Gitea's and Forgejo's jobs have GitHub's variables too.
    fn on_actions() -> Self {
        fn field<T: FromStr>(value: &Value) -> Option<T> {
            value.as_str()?.parse().ok()
        }
        let file =
            variable::<PathBuf>("GITHUB_EVENT_PATH").and_then(|path| std::fs::read(path).ok());
        let event: Value = serde_json::from_slice(&file.unwrap_or_default()).unwrap_or_default();
        // On a pull request GITHUB_SHA is a merge commit, and under `workflow_run` the default branch.
        let trigger = &event["workflow_run"];
        let pull = event.get("pull_request").unwrap_or(&trigger["pull_requests"][0]);
        let in_ref = || {
            variable::<String>("GITHUB_REF")?
                .strip_prefix("refs/pull/")?
                .split('/')
                .next()?
                .parse()
                .ok()
        };
        Self {
            repo: variable("GITHUB_REPOSITORY"),
            pr_number: pull["number"]
                .as_u64()
                .and_then(|number| number.try_into().ok())
                .or_else(in_ref),
            head: (field(&pull["head"]["sha"]).or_else(|| field(&trigger["head_sha"])))
                .or_else(|| variable("GITHUB_SHA")),
            base: field(&pull["base"]["sha"]).or_else(|| field(&event["merge_group"]["base_sha"])),
            branch: (variable("GITHUB_HEAD_REF").or_else(|| field(&trigger["head_branch"])))
                .or_else(|| variable("GITHUB_REF_NAME")),
            default_branch: field(&event["repository"]["default_branch"]),
        }
    }
}
