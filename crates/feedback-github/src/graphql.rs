//! What only GraphQL tells: resolved threads, who edited a comment, and whose a token is.

use std::time::Duration;

use feedback_core::host::{Comment, Editor, Thread, User};
use feedback_core::text::one_line;
use feedback_host::http::{MAX_PAGES, Method, Reply, Rest, Url};
use feedback_host::{Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Github, model};

const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved resolvedBy { login } comments(first: 1) { nodes { fullDatabaseId } } }
    }
  } }
}";

const EDITOR: &str = "query($id: ID!) { node(id: $id) { ... on Comment { lastEditedAt editor { login \
     __typename } } } }";

pub trait Graphql: Rest {
    fn graphql_url(&self) -> Url;
}

/// A failure, and even a rate limit, comes with the status 200.
fn data(reply: Reply) -> Result<Value> {
    let mut body: Value = reply.json()?;
    let error = &body["errors"][0];
    if error["type"].as_str().is_some_and(|kind| kind.starts_with("RATE_LIMIT")) {
        let wait = reply.quota.and_then(|quota| quota.wait());
        Err(Error::RateLimited(wait.unwrap_or(Duration::from_mins(1))))
    } else if let Some(message) = error["message"].as_str() {
        Err(Error::Rejected(one_line(message, 200)))
    } else {
        Ok(body.get_mut("data").map(Value::take).unwrap_or_default())
    }
}

async fn ask(repo: &impl Graphql, query: &str, variables: Value) -> Result<Value> {
    let body = json!({ "query": query, "variables": variables });
    data(repo.call(Method::POST, repo.graphql_url(), Some(&body)).await?)
}

fn user(value: &Value) -> Option<User> {
    model::user(model::User::deserialize(value).ok())
}

fn no_data() -> Error {
    Error::Rejected("no data".to_owned())
}

pub async fn viewer(github: &Github, token: &str) -> Result<String> {
    let body = json!({ "query": "{ viewer { login } }" });
    let reply = data(
        github.http.send(Some(token), Method::POST, github.graphql_url(), Some(&body)).await?,
    )?;
    Ok(user(&reply["viewer"]).ok_or_else(no_data)?.login)
}

pub async fn editor(repo: &impl Graphql, comment: &Comment) -> Result<Editor> {
    let Some(id) = &comment.global_id else { return Ok(Editor::Unknown) };
    let node = &ask(repo, EDITOR, json!({ "id": id })).await?["node"];
    Ok(match node.get("lastEditedAt") {
        Some(Value::Null) => Editor::Nobody,
        _ => user(&node["editor"]).map_or(Editor::Unknown, Editor::User),
    })
}

pub async fn threads(repo: &impl Graphql, path: &str, number: u32) -> Result<Vec<Thread>> {
    let (owner, name) = path.split_once('/').unwrap_or_default();
    let (mut threads, mut after) = (Vec::new(), Value::Null);
    for _ in 0..MAX_PAGES {
        let variables = json!({ "owner": owner, "name": name, "number": number, "after": after });
        let page =
            &ask(repo, THREADS, variables).await?["repository"]["pullRequest"]["reviewThreads"];
        threads.extend(page["nodes"].as_array().ok_or_else(no_data)?.iter().filter_map(thread));
        if page["pageInfo"]["hasNextPage"] != true {
            break;
        }
        after = page["pageInfo"]["endCursor"].clone();
    }
    Ok(threads)
}

fn thread(node: &Value) -> Option<Thread> {
    Some(Thread {
        // A 64-bit id comes as a string.
        root_id: node["comments"]["nodes"][0]["fullDatabaseId"].as_str()?.parse().ok()?,
        is_resolved: node["isResolved"] == true,
        resolved_by: user(&node["resolvedBy"]),
    })
}
