//! Putting a run on its pull request. Each step first looks at what is there, so that running it
//! again after a crash doubles nothing.

use std::collections::HashMap;

use feedback_core::FindingId;
use feedback_core::diff::added_lines;
use feedback_core::finding::Gate;
use feedback_core::host::{Comment, CommentKind};
use feedback_core::report::{InlineComment, Publication};
use feedback_core::text::count;

use crate::http::MAX_PAGES;
use crate::{Error, RepoApi, Result, Review, Status, found};

/// A larger review can time out. The report lists every finding regardless.
const MAX_INLINE_COMMENTS: usize = 30;

/// The comments that now stand for a run.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Published {
    pub report_id: Option<i64>,
    pub inline_ids: Vec<(FindingId, i64)>,
    /// Steps that the credential may not take. The others were still taken.
    pub refusals: Vec<String>,
}

fn marker_of(body: &str) -> &str {
    body.lines().next().unwrap_or_default()
}

impl dyn RepoApi + '_ {
    /// The caller has checked that the publication's head is the pull request's.
    pub async fn publish(&self, number: u32, publication: &Publication) -> Result<Published> {
        let mut published = Published::default();
        let report = match self.rewrite_report(number, publication).await {
            Ok(None) => self.post_comment(number, &publication.report).await.map(Some),
            rewritten => rewritten,
        };
        published.report_id = published.unless_refused("report", report)?;
        let status = self.publish_status(number, publication).await;
        published.unless_refused("commit status", status)?;
        let inline = self.publish_inline(number, publication).await;
        published.inline_ids = published.unless_refused("inline comments", inline)?;
        Ok(published)
    }

    /// Brings the group's report up to date and gives its id, if one was posted.
    pub async fn rewrite_report(
        &self,
        number: u32,
        publication: &Publication,
    ) -> Result<Option<i64>> {
        let mut own = self.own_comments(CommentKind::Conversation, number).await?.into_iter();
        match own.find(|comment| comment.body.starts_with(&publication.report_opening)) {
            Some(posted) if posted.body.trim() == publication.report.trim() => Ok(Some(posted.id)),
            Some(Comment { id, .. }) => {
                found(self.edit_comment(number, id, &publication.report).await.map(|()| id))
            }
            None => Ok(None),
        }
    }

    /// Posts `body` unless a comment of ours already opens with its first line.
    pub async fn answer(&self, number: u32, root_id: Option<i64>, body: &str) -> Result<()> {
        let kinds =
            root_id.map(|_| CommentKind::Inline).into_iter().chain([CommentKind::Conversation]);
        for kind in kinds {
            let own = self.own_comments(kind, number).await?;
            if own.iter().any(|posted| marker_of(&posted.body) == marker_of(body)) {
                return Ok(());
            }
        }
        match root_id {
            Some(root_id) => self.post_reply(number, root_id, body).await.map(drop),
            None => self.post_comment(number, body).await.map(drop),
        }
    }

    /// Anyone can copy a marker, so a comment is ours by its author.
    async fn own_comments(&self, kind: CommentKind, number: u32) -> Result<Vec<Comment>> {
        let (login, mut own) = (self.own_login().await?, Vec::new());
        for page in 1..=MAX_PAGES {
            let listing = self.comments(kind, number, page).await?;
            own.extend(
                listing.items.into_iter().filter(|one| one.login().eq_ignore_ascii_case(&login)),
            );
            if !listing.has_more {
                break;
            }
        }
        Ok(own)
    }

    async fn publish_status(&self, pr_number: u32, publication: &Publication) -> Result<()> {
        let description = match publication.gate {
            Gate::Pass => "No finding is waiting for a decision",
            Gate::Hold => "A finding needs a person's decision",
            Gate::Incomplete => "The review failed or stopped early",
        };
        let status = Status {
            pr_number,
            context: &publication.status_context,
            gate: publication.gate,
            description,
        };
        self.set_status(&publication.head_sha, &status).await
    }

    async fn publish_inline(
        &self,
        number: u32,
        publication: &Publication,
    ) -> Result<Vec<(FindingId, i64)>> {
        if publication.inline.is_empty() {
            return Ok(Vec::new());
        }
        let mut posted = self.posted_inline(number).await?;
        let files = self.pull_request_files(number).await?;
        let added: HashMap<_, _> = files
            .iter()
            .filter_map(|file| Some((&file.path, added_lines(file.patch.as_ref()?))))
            .collect();
        let on_added_lines = |inline: &InlineComment| {
            let added = added.get(&inline.path).filter(|added| added.contains(&inline.line))?;
            let mut inline = inline.clone();
            inline
                .suggestion
                .take_if(|one| (inline.line..=one.end_line).any(|line| !added.contains(&line)));
            Some(inline)
        };
        let new =
            publication.inline.iter().filter(|one| !posted.contains_key(marker_of(&one.body)));
        let new = Vec::from_iter(new.filter_map(on_added_lines).take(MAX_INLINE_COMMENTS));
        if !new.is_empty() {
            // One line that has left the diff makes the host reject them all.
            if !self.try_review(number, publication, &new).await? {
                for one in new.chunks(1) {
                    self.try_review(number, publication, one).await?;
                }
            }
            posted = self.posted_inline(number).await?;
        }
        let id = |one: &InlineComment| {
            Some((one.finding_id.clone(), *posted.get(marker_of(&one.body))?))
        };
        Ok(publication.inline.iter().filter_map(id).collect())
    }

    async fn posted_inline(&self, number: u32) -> Result<HashMap<String, i64>> {
        let own = self.own_comments(CommentKind::Inline, number).await?;
        Ok(own.iter().map(|comment| (marker_of(&comment.body).to_owned(), comment.id)).collect())
    }

    /// Says whether the host took it.
    async fn try_review(
        &self,
        number: u32,
        publication: &Publication,
        comments: &[InlineComment],
    ) -> Result<bool> {
        let body =
            format!("{}\n{}", marker_of(&comments[0].body), count(comments.len(), "new finding"));
        match self
            .post_review(number, &Review { head: &publication.head_sha, body: &body, comments })
            .await
        {
            Err(Error::Rejected(_)) => Ok(false),
            posted => posted.map(|()| true),
        }
    }
}

impl Published {
    /// Notes a refusal and goes on. Any other error is worth trying the whole again.
    fn unless_refused<T: Default>(&mut self, step: &str, outcome: Result<T>) -> Result<T> {
        match outcome {
            Err(refusal) if refusal.is_refusal() => {
                self.refusals.push(format!("{step}: {refusal}"));
                Ok(T::default())
            }
            outcome => outcome,
        }
    }
}
