//! Discussions and their notes.

use feedback_core::host::{Comment, CommentKind, Editor, Reaction, Thread};
use feedback_core::outcome::Observed;
use feedback_core::report::InlineComment;
use feedback_core::{Sha, Time};
use feedback_host::http::{Method, Rest};
use feedback_host::{Error, Result, Review, lenient_text};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::Project;
use crate::model::{self, DiffRefs, User};
use crate::quick_actions::Inert;

#[derive(Deserialize)]
pub struct Discussion {
    pub id: String,
    pub notes: Vec<Note>,
}

#[derive(Deserialize)]
pub struct Note {
    pub id: i64,
    #[serde(default, deserialize_with = "lenient_text")]
    body: String,
    author: Option<User>,
    created_at: Time,
    updated_at: Option<Time>,
    system: bool,
    internal: Option<bool>,
    /// What `internal` was called before.
    confidential: Option<bool>,
    position: Option<Position>,
    resolved: Option<bool>,
    resolved_by: Option<User>,
}

#[derive(Deserialize)]
struct Position {
    head_sha: Option<Sha>,
    new_path: Option<String>,
    new_line: Option<u32>,
}

impl Discussion {
    /// An internal note is never read, so that nothing can quote it to someone who may not see it.
    pub fn comments(self, kind: CommentKind) -> impl Iterator<Item = Comment> {
        let root = self.notes.first().filter(|root| root.position.is_some()).map(|root| root.id);
        let is_wanted = root.is_some() == (kind == CommentKind::Inline);
        let is_open = |note: &Note| {
            !note.system && note.internal != Some(true) && note.confidential != Some(true)
        };
        self.notes.into_iter().filter(move |note| is_wanted && is_open(note)).map(move |note| {
            Comment {
                id: note.id,
                author: note.author.and_then(User::read),
                body: note.body,
                created_at: Some(note.created_at),
                updated_at: note.updated_at,
                path: note.position.as_ref().and_then(|at| at.new_path.as_ref()?.parse().ok()),
                line: note.position.as_ref().and_then(|at| at.new_line),
                commit: note.position.and_then(|at| at.head_sha),
                root_id: root.filter(|root| *root != note.id),
                ..Comment::default()
            }
        })
    }

    pub fn thread(self) -> Option<Thread> {
        let root = self.notes.into_iter().next().filter(|root| root.position.is_some())?;
        let resolved_by = root.resolved_by.and_then(User::read);
        Some(Thread { root_id: root.id, is_resolved: root.resolved?, resolved_by })
    }
}

#[derive(Deserialize)]
pub struct Emoji {
    id: i64,
    name: String,
    user: User,
    created_at: Time,
}

impl Emoji {
    pub fn read(self) -> Option<Reaction> {
        // A name may go on with a skin tone.
        let kind = match self.name.split('_').next()? {
            "thumbsup" => Observed::ThumbsUp,
            "thumbsdown" => Observed::ThumbsDown,
            _ => return None,
        };
        Some(Reaction { id: self.id, user: self.user.read()?, kind, at: self.created_at })
    }
}

impl Project<'_> {
    /// Every note that we post or edit goes through here. Gives the reply.
    pub async fn send_note(
        &self,
        method: Method,
        path: &[&str],
        body: Inert,
        position: Option<Value>,
    ) -> Result<Value> {
        let mut fields = json!({ "body": body });
        position.into_iter().for_each(|position| fields["position"] = position);
        self.change(method, &[&["merge_requests"], path].concat(), fields).await?.json()
    }

    /// GitLab takes them one at a time. One that it rejects is left out, and the report still has it.
    pub async fn post_discussions(&self, number: u32, review: &Review<'_>) -> Result<()> {
        let refs = self.merge_request(number).await?.diff_refs;
        let Some(DiffRefs { base_sha, start_sha, head_sha }) =
            refs.filter(|refs| refs.head_sha.as_ref() == Some(review.head))
        else {
            return Err(Error::Unavailable(
                "it has not yet worked out this head's diff".to_owned(),
            ));
        };
        let files = self.changed_files(number).await?;
        for comment in review.comments {
            let file = files.iter().find(|file| file.path == comment.path);
            let position = json!({
                "position_type": "text", "base_sha": base_sha, "start_sha": start_sha, "head_sha": head_sha,
                "old_path": file.and_then(|file| file.renamed_from.as_ref()).unwrap_or(&comment.path),
                "new_path": comment.path, "new_line": comment.line,
            });
            let path = [&number.to_string(), "discussions"];
            match self.send_note(Method::POST, &path, body_of(comment), Some(position)).await {
                Ok(_) | Err(Error::Rejected(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Only GraphQL says who edited a note. An emoji or a resolved thread moves its time too.
    pub async fn last_editor(&self, note: i64) -> Result<Editor> {
        let query = "query($id: NoteID!) { note(id: $id) { lastEditedBy { username } } }";
        let body =
            json!({ "query": query, "variables": { "id": format!("gid://gitlab/Note/{note}") } });
        let reply: Value = self
            .call(Method::POST, self.gitlab.client.url(["graphql"]), Some(&body))
            .await?
            .json()?;
        let editor = |by: &Value| model::user(None, by["username"].as_str()?.to_owned());
        Ok(match reply["data"]["note"].get("lastEditedBy") {
            Some(Value::Null) => Editor::Nobody,
            by => by.and_then(editor).map_or(Editor::Unknown, Editor::User),
        })
    }
}

/// A suggestion's fence says how many further lines it replaces.
fn body_of(comment: &InlineComment) -> Inert {
    let suggested = comment.suggestion.as_ref().and_then(|suggestion| {
        let fence = format!("```suggestion:-0+{}\n", suggestion.end_line - comment.line);
        Inert::unchanged(&suggestion.body.replacen("```suggestion\n", &fence, 1))
    });
    suggested.unwrap_or_else(|| Inert::new(&comment.body))
}
