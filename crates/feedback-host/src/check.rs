//! Finding out what a credential lacks, by trying each thing that it must do.

use feedback_core::finding::Gate;
use feedback_core::{RepoName, Sha};

use crate::{Ability, Credential, Error, Host, Order, Result, Status};

#[derive(Debug, Clone, PartialEq)]
pub struct Check {
    /// Whom comments are posted as.
    pub login: String,
    pub missing: Vec<Missing>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Missing {
    pub add: String,
    pub until_then: &'static str,
}

/// Each write is aimed at something that cannot exist. So it changes nothing, and only a missing
/// permission makes the host deny it.
pub async fn check(
    host: &dyn Host,
    credential: &Credential,
    repo: Option<RepoName>,
) -> Result<Check> {
    let mut check = host.identity(credential).await?;
    let mut lacks = |missing: Missing| {
        if check.missing.iter().all(|known| known.add != missing.add) {
            check.missing.push(missing);
        }
    };
    let unreachable = |add: String| Missing { add, until_then: "nothing is published or polled" };
    let Some(repo) = repo else {
        lacks(unreachable("access to a repository on the allowlist".to_owned()));
        return Ok(check);
    };
    let api = host.repo(credential, repo.clone());
    match api.pull_requests(Order::LastUpdated, 1).await {
        Err(error) if error.is_refusal() => {
            lacks(unreachable(format!("access to the pull requests of {repo}")));
            return Ok(check);
        }
        listed => drop(listed?),
    }
    let nowhere: Sha = "0".repeat(40).parse().expect("a hash");
    let status = Status { pr_number: 0, context: "check", gate: Gate::Hold, description: "" };
    let tries = [
        (Ability::CheckAccess, api.may_check_access().await),
        (Ability::ReadFiles, api.compare(&nowhere, &nowhere).await.map(drop)),
        (Ability::Comment, api.post_comment(0, "check").await.map(drop)),
        (Ability::SetStatus, api.set_status(&nowhere, &status).await),
    ];
    for (ability, outcome) in tries {
        match outcome {
            Err(Error::Denied(_)) => lacks(ability.missing(host)),
            Err(limit @ Error::RateLimited(_)) => return Err(limit),
            _ => {}
        }
    }
    Ok(check)
}
