//! Whether threads are resolved, which only GraphQL tells.

use reqwest::Method;
use serde_json::{Value, json};

use crate::api::MAX_PAGES;
use crate::{Error, RepoApi, Result, Thread, User};

const QUERY: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved resolvedBy { login } comments(first: 1) { nodes { fullDatabaseId } } }
    }
  } }
}";

impl RepoApi<'_> {
    pub async fn threads(&self, pr_number: u32) -> Result<Vec<Thread>> {
        let (owner, name) = self.repo.split_once('/').ok_or(Error::NotFound)?;
        let mut threads = Vec::new();
        let mut after = Value::Null;
        for _ in 0..MAX_PAGES {
            let body = json!({ "query": QUERY, "variables": { "owner": owner, "name": name, "number": pr_number, "after": after } });
            let reply: Value = self
                .github
                .call(
                    self.credential,
                    self.repo,
                    Method::POST,
                    self.github.graphql_url(),
                    Some(&body),
                )
                .await?
                .json()?;
            let page = &reply["data"]["repository"]["pullRequest"]["reviewThreads"];
            let refused = || {
                Error::Rejected(feedback_core::text::one_line(
                    reply["errors"][0]["message"].as_str().unwrap_or("no data"),
                    200,
                ))
            };
            threads.extend(page["nodes"].as_array().ok_or_else(refused)?.iter().filter_map(thread));
            if page["pageInfo"]["hasNextPage"] != true {
                break;
            }
            after = page["pageInfo"]["endCursor"].clone();
        }
        Ok(threads)
    }
}

fn thread(node: &Value) -> Option<Thread> {
    Some(Thread {
        // A 64-bit id comes as a string.
        root_id: node["comments"]["nodes"][0]["fullDatabaseId"].as_str()?.parse().ok()?,
        is_resolved: node["isResolved"] == true,
        resolved_by: serde_json::from_value::<User>(node["resolvedBy"].clone()).ok(),
    })
}
