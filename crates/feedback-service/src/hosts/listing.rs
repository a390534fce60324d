//! Listing a pull request's comments, and telling what has changed.

use std::collections::{BTreeSet, HashMap};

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
    /// The kinds that were read from start to end, each with its number of pages.
    whole: Vec<(CommentKind, u32)>,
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
        let is_from_start = page == 1;
        loop {
            let listing = api.comments(kind, pr_number, page).await?;
            // A host may give a whole list as one page, which must not be too long ever to be read.
            let Some(left) = budget.checked_sub(listing.items.len().min(PAGE)) else {
                return Ok(Listed { resume: Some(Bookmark { kind: index, page }), ..listed });
            };
            *budget = left;
            listed.comments.extend(listing.items.into_iter().map(|comment| (kind, comment)));
            if !listing.has_more {
                listed.whole.extend(is_from_start.then_some((kind, page)));
                break;
            }
            page += 1;
        }
        page = 1;
    }
    Ok(listed)
}

impl Listed {
    /// A deletion between two pages can shift another comment out of sight. So a list of several
    /// pages is read again before a comment that it lacks is taken for deleted.
    pub async fn look_again(
        &mut self,
        api: &dyn RepoApi,
        pr_number: u32,
        known: &HashMap<String, Message>,
    ) -> Result<()> {
        for (kind, pages) in self.whole.clone().into_iter().filter(|(_, pages)| *pages > 1) {
            let mut absent = self.absent(kind, known);
            for page in 1..=pages {
                if absent.is_empty() {
                    break;
                }
                let comments = api.comments(kind, pr_number, page).await?.items.into_iter();
                let found = comments.filter(|comment| absent.remove(&comment.id));
                self.comments.extend(found.map(|comment| (kind, comment)));
            }
        }
        Ok(())
    }

    /// The comments of one kind that count, and were not listed.
    fn absent(&self, kind: CommentKind, known: &HashMap<String, Message>) -> BTreeSet<i64> {
        let counted = known.values().filter(|message| message.state.history.current().is_some());
        let mut ids = BTreeSet::from_iter(counted.filter_map(|message| kind.id_in(&message.key)));
        for (_, comment) in self.comments.iter().filter(|(other, _)| *other == kind) {
            ids.remove(&comment.id);
        }
        ids
    }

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
        let deleted = self.whole.iter().flat_map(|(kind, _)| {
            self.absent(*kind, known).into_iter().map(|id| {
                event(*kind, Comment { id, ..Comment::default() }, Change::Deleted { by: None })
            })
        });
        listed.filter(is_news).chain(deleted).collect()
    }
}
