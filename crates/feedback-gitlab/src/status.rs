//! The gate, as a commit status. GitLab makes each one a job of some pipeline.

use feedback_core::Sha;
use feedback_core::finding::Gate;
use feedback_host::http::{Method, Rest};
use feedback_host::{Error, Result, Status, found};
use serde::Deserialize;
use serde_json::json;

use crate::api::Project;
use crate::model::{MergeRequest, Pipeline};

#[derive(Deserialize)]
struct Commit {
    parent_ids: Vec<Sha>,
}

impl Project<'_> {
    pub async fn post_status(&self, commit: &Sha, status: &Status<'_>) -> Result<()> {
        let state = match status.gate {
            Gate::Pass => "success",
            Gate::Hold => "pending",
            Gate::Incomplete => "failed",
        };
        let mut body =
            json!({ "state": state, "name": status.context, "description": status.description });
        let mut commit = commit;
        let request = found(self.merge_request(status.pr_number).await)?;
        if let Some(request) = &request {
            match pipeline_on(request, commit) {
                // A pipeline of our own would replace it, and our success would hide its failure.
                Some(Pipeline { id, sha, reference, .. }) => {
                    if reference.ends_with("/merge") && sha != commit {
                        self.must_merge(sha, commit).await?;
                    }
                    (commit, body["pipeline_id"], body["ref"]) = (sha, json!(id), json!(reference));
                }
                None if request.source_project_id == Some(request.target_project_id) => {
                    body["ref"] = json!(request.source_branch);
                }
                None => {
                    body["ref"] = json!(format!("refs/merge-requests/{}/head", status.pr_number))
                }
            }
        }
        match self.change(Method::POST, &["statuses", commit], body).await {
            // It is pending already.
            Err(Error::Rejected(why))
                if status.gate == Gate::Hold && why.contains("Cannot transition") =>
            {
                Ok(())
            }
            posted => posted.map(drop),
        }
    }

    /// Until a push has its own pipeline, the merge request shows the one before. A refusal is
    /// tried again, and holds up no comment.
    async fn must_merge(&self, merged: &Sha, head: &Sha) -> Result<()> {
        let Commit { parent_ids } = self.get(&["repository", "commits", merged]).await?;
        let is_merged = parent_ids.contains(head);
        is_merged.ok_or_else(|| Error::Rejected("the head has no pipeline yet".to_owned()))
    }
}

/// The merge request's pipeline, if it is in this project and tests the commit, alone or merged.
fn pipeline_on<'a>(request: &'a MergeRequest, commit: &Sha) -> Option<&'a Pipeline> {
    request.head_pipeline.as_ref().filter(|pipeline| {
        let is_merged_result = pipeline.reference.starts_with("refs/merge-requests/")
            && !pipeline.reference.ends_with("/head")
            && request.sha.as_ref() == Some(commit);
        pipeline.project_id == request.target_project_id
            && (pipeline.sha == *commit || is_merged_result)
    })
}
