//! Listing a pull request's comments, and telling what has changed.

use std::collections::{HashMap, HashSet};

use feedback_core::Settings;
use feedback_core::comments::Version;
use feedback_core::host::{Change, Comment, CommentEvent, CommentKind, Editor, KnownEdit};
use feedback_host::RepoApi;
use feedback_store::{Bookmark, Message};

use crate::{Result, now};

/// How many comments a page counts for, at most.
pub(super) const PAGE: usize = 100;

/// What a cycle read of one pull request's comments.
#[derive(Default)]
pub(super) struct Listed {
    pub comments: Vec<(CommentKind, Comment)>,
    /// The kinds that were read in one page, so that an absent comment is a deleted one.
    whole: Vec<CommentKind>,
    pub resume: Option<Bookmark>,
}

/// Reads on from where the last cycle stopped, until the comments or the budget run out.
pub(super) async fn list(
    api: &dyn RepoApi,
    pr_number: u32,
    resume: Option<Bookmark>,
    budget: &mut usize,
) -> Result<Listed> {
    let mut listed = Listed::default();
    let Bookmark { kind: first, mut page } = resume.unwrap_or(Bookmark { kind: 0, page: 1 });
    for (index, kind) in CommentKind::ALL.iter().copied().enumerate().skip(first) {
        loop {
            let listing = api.comments(kind, pr_number, page).await?;
            // A host may give a whole list as one page, which must not be too long ever to be read.
            let Some(left) = budget.checked_sub(listing.items.len().min(PAGE)) else {
                return Ok(Listed { resume: Some(Bookmark { kind: index, page }), ..listed });
            };
            *budget = left;
            listed.comments.extend(listing.items.into_iter().map(|comment| (kind, comment)));
            if !listing.has_more {
                // Between two pages a deletion can shift a comment out of sight.
                listed.whole.extend((page == 1).then_some(kind));
                break;
            }
            page += 1;
        }
        page = 1;
    }
    Ok(listed)
}

impl Listed {
    /// The comments that are new, changed or gone.
    pub fn changes(
        &self,
        host: &str,
        pr_number: u32,
        known: &HashMap<String, Message>,
        edit: Option<&KnownEdit>,
        settings: &Settings,
    ) -> Vec<CommentEvent> {
        let horizon = settings.retention.feedback_horizon(now());
        let event = |kind, comment, change| CommentEvent {
            pr_number,
            head: None,
            kind,
            comment,
            change,
            backfilled: false,
        };
        let is_news = |on: &CommentEvent| {
            let state = known.get(&on.kind.key(host, on.comment.id)).map(|message| &message.state);
            on.comment.created_at.is_some_and(|at| at >= horizon)
                && on.why_ignored(&settings.hosts).is_none()
                && !state.is_some_and(|state| {
                    state.raised_on.is_some() || on.is_known_to(&state.history, horizon)
                })
        };
        let editor = |comment: &Comment| {
            let own = edit.filter(|edit| {
                edit.comment_id == comment.id && edit.text == Version::digest(&comment.body)
            });
            own.map_or(Editor::Nobody, |edit| Editor::User(edit.by.clone()))
        };
        let listed = self
            .comments
            .iter()
            .map(|(kind, comment)| event(*kind, comment.clone(), Change::Listed(editor(comment))));
        let present: HashSet<String> =
            self.comments.iter().map(|(kind, comment)| kind.key(host, comment.id)).collect();
        let counted = known.values().filter(|message| {
            message.state.history.current().is_some() && !present.contains(&message.key)
        });
        let deleted = counted.filter_map(|message| {
            let (kind, id) =
                self.whole.iter().find_map(|kind| Some((*kind, kind.id_in(&message.key)?)))?;
            Some(event(kind, Comment { id, ..Comment::default() }, Change::Deleted { by: None }))
        });
        listed.filter(is_news).chain(deleted).collect()
    }
}
