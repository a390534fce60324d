//! Putting a run on its pull request. Each step first looks at what is there, so that running it
//! again after a crash doubles nothing.

use std::collections::HashMap;

use feedback_core::FindingId;
use feedback_core::diff::added_lines;
use feedback_core::finding::Gate;
use feedback_core::report::{Publication, Suggestion};
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::error::found;
use crate::{Comment, CommentKind, Error, RepoApi, Result};

/// GitHub allows 80 new comments a minute. The report lists every finding regardless.
const MAX_INLINE_COMMENTS: usize = 50;

/// The comments that now stand for a run.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Published {
    pub report_id: Option<i64>,
    pub inline_ids: Vec<(FindingId, i64)>,
    /// Steps that the credential may not take. The others were still taken.
    pub refusals: Vec<String>,
}

impl RepoApi<'_> {
    /// The caller has checked that the publication's head is the pull request's.
    pub async fn publish(&self, pr_number: u32, publication: &Publication) -> Result<Published> {
        let mut published = Published::default();
        let report = self.publish_report(pr_number, publication).await;
        published.report_id = published.unless_refused("report", report)?;
        let status = self.publish_status(publication).await;
        published.unless_refused("commit status", status)?;
        let inline = self.publish_inline(pr_number, publication).await;
        published.inline_ids =
            published.unless_refused("inline comments", inline)?.unwrap_or_default();
        Ok(published)
    }

    async fn publish_report(&self, pr_number: u32, publication: &Publication) -> Result<i64> {
        let own = self.own_comments(CommentKind::Conversation, pr_number).await?;
        if let Some(posted) =
            own.iter().find(|comment| comment.body.starts_with(&publication.report_opening))
        {
            let id = posted.id.to_string();
            let body = json!({ "body": publication.report });
            if posted.body.trim() == publication.report.trim()
                || found(
                    self.write::<IgnoredAny>(Method::PATCH, &["issues", "comments", &id], body)
                        .await,
                )?
                .is_some()
            {
                return Ok(posted.id);
            }
        }
        Ok(self.post_comment(pr_number, None, &publication.report).await?.id)
    }

    async fn publish_status(&self, publication: &Publication) -> Result<IgnoredAny> {
        let (state, description) = match publication.gate {
            Gate::Pass => ("success", "No finding is waiting for a decision"),
            Gate::Hold => ("pending", "A finding needs a person's decision"),
            Gate::Incomplete => ("error", "The review failed or stopped early"),
        };
        let status = json!({ "state": state, "description": description, "context": publication.status_context });
        self.write(Method::POST, &["statuses", &publication.head_sha], status).await
    }

    async fn publish_inline(
        &self,
        pr_number: u32,
        publication: &Publication,
    ) -> Result<Vec<(FindingId, i64)>> {
        if publication.inline.is_empty() {
            return Ok(Vec::new());
        }
        let own = self.own_comments(CommentKind::Inline, pr_number).await?;
        let posted: HashMap<_, _> =
            own.iter().map(|comment| (comment.body.lines().next(), comment.id)).collect();
        let files = self.pull_request_files(pr_number).await?;
        let added: HashMap<_, _> = files
            .iter()
            .filter_map(|file| Some((&file.path, added_lines(file.patch.as_ref()?))))
            .collect();

        let mut ids = Vec::new();
        let mut room = MAX_INLINE_COMMENTS;
        for inline in &publication.inline {
            if let Some(id) = posted.get(&inline.body.lines().next()) {
                ids.push((inline.finding_id.clone(), *id));
            } else if room > 0
                && added.get(&inline.path).is_some_and(|added| added.contains(&inline.line))
            {
                room -= 1;
                let mut body = json!({
                    "body": inline.body, "commit_id": publication.head_sha, "path": inline.path, "line": inline.line, "side": "RIGHT",
                });
                let is_changed = |line| added[&inline.path].contains(&line);
                if let Some(Suggestion { end_line, body: text }) = inline
                    .suggestion
                    .as_ref()
                    .filter(|one| (inline.line..=one.end_line).all(is_changed))
                {
                    (body["body"], body["line"]) = (json!(text), json!(end_line));
                    if *end_line > inline.line {
                        (body["start_line"], body["start_side"]) =
                            (json!(inline.line), json!("RIGHT"));
                    }
                }
                match self
                    .write::<Comment>(
                        Method::POST,
                        &["pulls", &pr_number.to_string(), "comments"],
                        body,
                    )
                    .await
                {
                    // The line has left the diff since we looked.
                    Err(Error::Rejected(_)) => {}
                    comment => ids.push((inline.finding_id.clone(), comment?.id)),
                }
            }
        }
        Ok(ids)
    }
}

impl Published {
    /// Notes a refusal and goes on. Any other error is worth trying the whole again.
    fn unless_refused<T>(&mut self, step: &str, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(refusal @ (Error::Denied(_) | Error::Rejected(_) | Error::NotFound)) => {
                self.refusals.push(format!("{step}: {refusal}"));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}
