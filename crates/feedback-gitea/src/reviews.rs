//! Reviews and their inline comments. Gitea has no threads, so they are worked out here.

use std::collections::HashMap;

use feedback_core::host::{self, Thread};
use feedback_host::Result;
use feedback_host::http::{MAX_PAGES, Rest};

use crate::api::Repo;
use crate::model::{Comment, user};

/// An inline comment, and its thread if it opens one.
pub type Inline = (host::Comment, Option<Thread>);

impl Repo<'_> {
    /// Those that were submitted. The list has no links, so it is read until a page is empty.
    pub async fn reviews(&self, number: u32) -> Result<Vec<Comment>> {
        let mut reviews = Vec::new();
        for page in 1..=MAX_PAGES {
            let listed = self
                .page::<Comment>(self.url(&["pulls", &number.to_string(), "reviews"]), page)
                .await?
                .items;
            if listed.is_empty() {
                break;
            }
            reviews.extend(listed.into_iter().filter(|review| review.state != "PENDING"));
        }
        Ok(reviews)
    }

    pub async fn inline_comments(&self, number: u32) -> Result<Vec<Inline>> {
        let mut all = Vec::new();
        for review in
            self.reviews(number).await?.into_iter().filter(|review| review.comments_count > 0)
        {
            let path =
                ["pulls", &number.to_string(), "reviews", &review.id.to_string(), "comments"];
            let comments = self.get::<Option<Vec<Comment>>>(&path).await?.unwrap_or_default();
            all.push((review, comments));
        }
        Ok(threaded(all))
    }
}

/// A reply joins the review of the comment that it answers, on the same line.
fn threaded(reviews: Vec<(Comment, Vec<Comment>)>) -> Vec<Inline> {
    let opens = |review: &Comment, one: &Comment| {
        one.user == review.user && one.created_at <= review.created_at
    };
    let line = |one: &Comment| (one.path.clone(), one.position, one.original_position);
    // The web shows an author's comments on one line as one thread, so a reply there could mean any.
    let shown_with = |one: &Comment| {
        (line(one), one.commit_id.clone(), user(one.user.clone()).map(|by| by.login))
    };
    let mut openers: HashMap<_, usize> = HashMap::new();
    for (review, comments) in &reviews {
        for one in comments.iter().filter(|one| opens(review, one)) {
            *openers.entry(shown_with(one)).or_default() += 1;
        }
    }
    let mut all = Vec::new();
    for (review, mut comments) in reviews {
        comments.sort_by_key(|one| one.id);
        let mut roots = HashMap::new();
        for one in comments {
            let is_sole = openers.get(&shown_with(&one)).is_none_or(|count| *count == 1);
            let (root, is_sole) = *roots.entry(line(&one)).or_insert((one.id, is_sole));
            let is_reply = root != one.id && (is_sole || !opens(&review, &one));
            let thread = (!is_reply).then(|| Thread {
                root_id: one.id,
                is_resolved: one.resolver.is_some(),
                resolved_by: user(one.resolver.clone()),
            });
            let root_id = (is_reply && is_sole).then_some(root);
            all.push((
                host::Comment { root_id, commit: review.commit_id.parse().ok(), ..one.into() },
                thread,
            ));
        }
    }
    all.sort_by_key(|(comment, _)| comment.id);
    all
}
