//! The fake's answers to our three GraphQL queries.

use serde_json::{Value, json};

use super::State;

pub fn answer(state: &mut State, login: &str, request: &Value) -> Value {
    let variables = &request["variables"];
    if state.is_graphql_limited {
        json!({ "errors": [{ "type": "RATE_LIMITED", "message": "API rate limit exceeded" }] })
    } else if let Some(number) = variables["number"].as_u64() {
        threads(state, number)
    } else if let Some(id) = variables["id"].as_str() {
        let editor = id.parse().ok().and_then(|id| state.editors.get(&id));
        let user = editor.map(|login| json!({ "login": login, "__typename": "User" }));
        json!({ "data": { "node": { "lastEditedAt": editor.map(|_| super::timestamp(0)), "editor": user } } })
    } else {
        json!({ "data": { "viewer": { "login": login } } })
    }
}

fn threads(state: &mut State, number: u64) -> Value {
    let comments = state.comments(number, "pulls").clone();
    let node = |root: &Value| {
        let resolver = root["id"].as_u64().and_then(|id| state.resolved.get(&id));
        let first = json!({ "nodes": [{ "fullDatabaseId": root["id"].to_string() }] });
        json!({
            "isResolved": resolver.is_some(), "resolvedBy": resolver.map(|login| json!({ "login": login })),
            "comments": first
        })
    };
    let nodes: Vec<Value> =
        comments.iter().filter(|comment| comment["in_reply_to_id"].is_null()).map(node).collect();
    json!({
        "data": {
            "repository": {
                "pullRequest": { "reviewThreads": { "pageInfo": { "hasNextPage": false }, "nodes": nodes } }
            }
        }
    })
}
