//! How the fake GitLab answers.

use std::sync::Mutex;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use serde_json::{Value, json};

use super::repository::{diffs, git, is_on_added_line, tree};
use super::{MEMBER_TOKEN, OUTSIDE_TOKEN, PROJECT_ID, SERVICE_ACCOUNT, State, user};
use crate::hosts::{COLLEAGUE, OUTSIDER, WRITER};

const ACCOUNT: &str = "review-account";
/// The first two are members through a private group, which only other members can see.
const LEVELS: [(&str, u32); 5] =
    [(WRITER, 30), (COLLEAGUE, 40), (OUTSIDER, 20), (ACCOUNT, 30), (SERVICE_ACCOUNT, 30)];

type Answer = (u16, Value);

struct Call<'a> {
    login: &'a str,
    method: &'a str,
    query: Vec<(String, String)>,
    body: Value,
}

impl Call<'_> {
    fn values(&self, name: &str) -> Vec<&str> {
        self.query.iter().filter(|(key, _)| key == name).map(|(_, value)| value.as_str()).collect()
    }

    fn value(&self, name: &str) -> &str {
        self.values(name).pop().unwrap_or_default()
    }
}

fn refusal(status: u16, message: &str) -> Answer {
    (status, json!({ "message": message }))
}

pub async fn handle(
    request: HttpRequest,
    body: web::Bytes,
    state: web::Data<Mutex<State>>,
) -> HttpResponse {
    let mut state = state.lock().expect("no panic");
    let bearer = request
        .headers()
        .get("authorization")
        .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let login = match bearer {
        Some(MEMBER_TOKEN) => ACCOUNT,
        Some(OUTSIDE_TOKEN) => "passer-by",
        _ => return HttpResponse::Unauthorized().json(refusal(401, "401 Unauthorized").1),
    };
    let call = Call {
        login,
        method: request.method().as_str(),
        query: form_urlencoded::parse(request.query_string().as_bytes()).into_owned().collect(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    let parts = Vec::from_iter(request.uri().path().split('/').skip(2));
    let answer = match parts[..] {
        ["graphql"] => Some((200, editor(&state, &call.body))),
        ["v4", "user"] => Some((200, user(login))),
        ["v4", "users"] => Some((200, json!([user(call.value("username"))]))),
        ["v4", "users", id] => {
            Some((200, json!({ "bot": id.parse().ok() == user(SERVICE_ACCOUNT)["id"].as_u64() })))
        }
        ["v4", "projects"] => {
            Some((200, json!([{ "id": PROJECT_ID, "path_with_namespace": state.path() }])))
        }
        ["v4", "projects", name, ref rest @ ..] => {
            let path = name.replace("%2F", "/");
            if name == PROJECT_ID.to_string() || path == state.path() {
                project(&mut state, &call, rest)
            } else if !state.paths.contains(&path) {
                Some(refusal(404, "404 Project Not Found"))
            } else if call.method == "GET" {
                let moved = request.uri().to_string().replacen(name, &PROJECT_ID.to_string(), 1);
                return HttpResponse::MovedPermanently()
                    .insert_header(("location", moved))
                    .finish();
            } else {
                Some(refusal(405, "Non GET methods are not allowed for moved projects"))
            }
        }
        _ => None,
    };
    let (status, mut reply) = answer.unwrap_or_else(|| refusal(404, "404 Not found"));
    let mut response = HttpResponse::build(StatusCode::from_u16(status).expect("a status"));
    if status == 429 {
        response.insert_header(("retry-after", "1"));
    }
    if let Some(items) = reply.as_array_mut() {
        let (size, page) = (
            call.value("per_page").parse().unwrap_or(20).min(100),
            call.value("page").parse().unwrap_or(1),
        );
        if items.len() > size * page {
            response.insert_header((
                "link",
                format!("<{}?page={}>; rel=\"next\"", request.path(), page + 1),
            ));
        }
        *items = items.drain(..).skip(size * (page - 1)).take(size).collect();
    }
    match reply {
        Value::String(raw) => response.body(raw),
        reply => response.json(reply),
    }
}

fn editor(state: &State, body: &Value) -> Value {
    let mut notes = state.requests.values().flat_map(|request| &request.notes);
    let note =
        notes.find(|note| body["variables"]["id"] == format!("gid://gitlab/Note/{}", note["id"]));
    json!({ "data": { "note": note.map(|note| json!({ "lastEditedBy": note["editor"] })) } })
}

fn project(state: &mut State, call: &Call<'_>, path: &[&str]) -> Option<Answer> {
    let folder = state.folder.clone();
    Some(match (call.method, path) {
        ("POST" | "PUT", _) if call.login != ACCOUNT => {
            (403, json!({ "error": "insufficient_scope" }))
        }
        ("GET", []) => (200, json!({ "id": PROJECT_ID, "path_with_namespace": state.path() })),
        ("GET", ["members", "all", id]) => {
            let mut visible = LEVELS.iter().skip(if call.login == ACCOUNT { 0 } else { 2 });
            let (_, level) =
                visible.find(|(login, _)| id.parse().ok() == user(login)["id"].as_u64())?;
            (200, json!({ "access_level": level, "state": "active" }))
        }
        ("GET", ["repository", "merge_base"]) => {
            match git(&folder, &[vec!["merge-base"], call.values("refs[]")].concat()) {
                Some(id) => (200, json!({ "id": id.trim() })),
                None => refusal(400, "Could not find ref"),
            }
        }
        ("GET", ["repository", "compare"]) if call.value("straight") == "true" => (
            200,
            json!({ "diffs": diffs(&folder, call.value("from"), call.value("to"))?, "compare_timeout": false }),
        ),
        ("GET", ["repository", "commits", id]) => {
            let parents = git(&folder, &["show", "-s", "--format=%P", id])?;
            (200, json!({ "parent_ids": Vec::from_iter(parents.split_whitespace()) }))
        }
        ("GET", ["repository", "tree"]) => (200, json!(tree(&folder, call.value("ref"))?)),
        ("GET", ["repository", "blobs", id, "raw"]) => {
            (200, json!(git(&folder, &["cat-file", "blob", id])?))
        }
        ("POST", ["statuses", commit]) => set_status(state, commit, &call.body)?,
        ("GET", ["merge_requests"]) => {
            let mut all = Vec::from_iter(
                state.requests.keys().filter_map(|number| state.describe(*number, false)),
            );
            if call.value("order_by") == "updated_at" {
                all.sort_by_key(|one| one["updated_at"].to_string());
            }
            (200, all.into_iter().rev().collect())
        }
        (_, ["merge_requests", number, rest @ ..]) => {
            merge_request(state, call, number.parse().ok()?, rest)?
        }
        _ => return None,
    })
}

fn set_status(state: &mut State, commit: &str, body: &Value) -> Option<Answer> {
    git(&state.folder, &["cat-file", "-e", commit])?;
    let last =
        state.statuses.iter().rfind(|one| one["sha"] == commit && one["name"] == body["name"]);
    match body["state"].as_str()? {
        "pending" if last.is_some_and(|last| last["state"] == "pending") => {
            return Some(refusal(400, "Cannot transition status via :enqueue from :pending"));
        }
        "pending" | "running" | "success" | "failed" | "canceled" => {}
        _ => return Some(refusal(400, "state does not have a valid value")),
    }
    let mut status = body.clone();
    status["sha"] = json!(commit);
    state.statuses.push(status.clone());
    Some((201, status))
}

fn merge_request(state: &mut State, call: &Call<'_>, number: u64, path: &[&str]) -> Option<Answer> {
    let described = state.describe(number, true)?;
    let (folder, body) = (state.folder.clone(), &call.body["body"]);
    let (base, head) = (described["diff_refs"]["base_sha"].as_str()?, described["sha"].as_str()?);
    if call.method != "GET" {
        let text = body.as_str()?.replace('\r', "");
        state
            .quick_actions
            .extend(text.lines().filter(|line| line.starts_with('/')).map(str::to_owned));
        if state.notes_until_limit.take_if(|left| *left == 0).is_some() {
            return Some(refusal(429, "This endpoint has been requested too many times"));
        }
        state.notes_until_limit.iter_mut().for_each(|left| *left -= 1);
    }
    Some(match (call.method, path) {
        ("GET", []) => (200, described.clone()),
        ("GET", ["diffs"]) => (200, json!(diffs(&folder, base, head)?)),
        ("GET", ["discussions"]) => (200, json!(discussions(&state.request(number).notes))),
        ("GET", ["notes", id, "award_emoji"]) => {
            let id = id.parse().ok()?;
            state.request(number).notes.iter().find(|note| note["id"] == id)?;
            (200, json!(state.emoji.get(&id).cloned().unwrap_or_default()))
        }
        ("POST", ["notes"]) => (201, state.add_note(number, ACCOUNT, json!({ "body": body }))),
        ("POST", ["discussions", id, "notes"]) => {
            state.request(number).notes.iter().find(|note| note["discussion"] == *id)?;
            (201, state.add_note(number, ACCOUNT, json!({ "body": body, "discussion": id })))
        }
        ("POST", ["discussions"])
            if is_on_added_line(&folder, base, head, &call.body["position"]) =>
        {
            let note = state.add_note(number, ACCOUNT, call.body.clone());
            (201, json!(discussions(&[note]).pop()))
        }
        ("POST", ["discussions"]) => {
            refusal(400, "400 Bad request - Note {:line_code=>[\"can't be blank\"]}")
        }
        ("PUT", ["notes", id]) => {
            let note = state.touch_note(&json!(id.parse::<u64>().ok()?))?;
            (note["body"], note["editor"]) = (body.clone(), user(ACCOUNT));
            (200, note.clone())
        }
        _ => return None,
    })
}

fn discussions(notes: &[Value]) -> Vec<Value> {
    let mut threads = std::collections::BTreeMap::<String, Vec<Value>>::new();
    for mut note in notes.iter().filter_map(|note| note.as_object().cloned()) {
        note.remove("editor");
        let id = note.remove("discussion").and_then(|id| id.as_str().map(str::to_owned));
        threads.entry(id.unwrap_or_default()).or_default().push(note.into());
    }
    threads.into_iter().map(|(id, notes)| json!({ "id": id, "notes": notes })).collect()
}
