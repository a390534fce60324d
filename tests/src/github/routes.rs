//! How the fake GitHub answers.

use std::collections::HashMap;
use std::sync::Mutex;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use feedback_core::Digest;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};

use super::{APP_KEY, Exchange, Fault, QUOTA, State, TOKEN, conformance, graphql, timestamp, user};

const INSTALLATION_TOKEN: &str = "ghs_7_installation";

type Answer = (u16, Value);

fn refusal(status: u16, message: &str) -> Answer {
    (status, json!({ "message": message }))
}

pub async fn handle(
    request: HttpRequest,
    body: web::Bytes,
    state: web::Data<Mutex<State>>,
) -> HttpResponse {
    let mut state = state.lock().expect("no panic");
    let method = request.method().as_str();
    let path = request.path().trim_start_matches("/api/v3");
    let header = |name| {
        request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    };
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    // The code is the login of whoever signs in.
    if path == "/login/oauth/access_token" {
        let is_ours = body["client_secret"] == "secret" && body["code_verifier"].is_string();
        return HttpResponse::Ok().body(match body["code"].as_str().filter(|_| is_ours) {
            Some("maintainer") => "access_token=ghu_maintainer&token_type=bearer",
            _ => "error=bad_verification_code",
        });
    }
    let fault = state.faults.pop_front_if(|fault| match fault {
        Fault::LostReply => method != "GET" && path.starts_with("/repos/"),
        Fault::TooQuick => method == "POST" && path.ends_with("/reviews"),
        Fault::Down | Fault::RateLimited => true,
    });
    match fault {
        Some(Fault::Down) => return HttpResponse::BadGateway().body("<html>Unicorn!</html>"),
        Some(Fault::RateLimited) => {
            return HttpResponse::Forbidden()
                .insert_header(("retry-after", "1"))
                .json(refusal(403, "secondary rate limit").1);
        }
        Some(Fault::TooQuick) => {
            let reply = json!({ "message": "Unprocessable Entity", "errors": ["was submitted too quickly"] });
            return HttpResponse::UnprocessableEntity()
                .insert_header(("retry-after", "1"))
                .json(reply);
        }
        Some(Fault::LostReply) | None => {}
    }
    if let Some((old, new)) = state
        .renames
        .iter()
        .find(|(old, _)| format!("{path}/").starts_with(&format!("/repos/{old}/")))
    {
        let moved = request.uri().to_string().replacen(old, new, 1);
        return HttpResponse::MovedPermanently().insert_header(("location", moved)).finish();
    }
    let (status, mut reply) = match caller(header("authorization").trim_start_matches("Bearer ")) {
        _ if header("user-agent").is_empty() => refusal(403, "a User-Agent is required"),
        _ if header("x-github-api-version") == "2022-11-28" => {
            refusal(410, "that version is retired")
        }
        _ if state.calls_spent >= QUOTA => refusal(403, "API rate limit exceeded"),
        _ if state.hidden.iter().any(|part| path.contains(part)) => refusal(404, "Not Found"),
        _ if state.use_examples => {
            return HttpResponse::Ok().json(conformance::example(method, path));
        }
        _ if state.forbidden.iter().any(|part| path.contains(part)) => {
            refusal(403, "Resource not accessible by integration")
        }
        None if !path.starts_with("/app-manifests/") => refusal(401, "Bad credentials"),
        login => route(&mut state, login.unwrap_or_default(), method, path, &body)
            .unwrap_or_else(|| refusal(404, "Not Found")),
    };

    let query: HashMap<String, String> =
        form_urlencoded::parse(request.query_string().as_bytes()).into_owned().collect();
    let mut response = HttpResponse::build(StatusCode::from_u16(status).expect("a status"));
    if let Some(items) = reply.as_array_mut() {
        if path.ends_with("/pulls") {
            items.retain(|pull| {
                path == format!(
                    "/repos/{}/pulls",
                    pull["base"]["repo"]["full_name"].as_str().unwrap_or_default()
                )
            });
            if query.get("sort").is_some_and(|sort| sort == "updated") {
                items.sort_by_key(|pull| pull["updated_at"].to_string());
            }
            items.reverse();
        }
        let number = |name: &str, default: usize| {
            query.get(name).and_then(|value| value.parse().ok()).unwrap_or(default)
        };
        let size = number("per_page", 30).min(100);
        let page = number("page", 1);
        if items.len() > size * page {
            let next = format!(
                "http://{}{}?per_page={size}&page={}",
                header("host"),
                request.path(),
                page + 1
            );
            response.insert_header(("link", format!("<{next}>; rel=\"next\"")));
        }
        *items = items.iter().skip(size * (page - 1)).take(size).cloned().collect();
    }
    let etag =
        format!("\"{}\"", Digest::of("etag", [reply.to_string(), state.token_number.to_string()]));
    let is_unchanged = status == 200 && header("if-none-match") == etag;
    state.calls_spent += u64::from(!is_unchanged);
    for (name, value) in [
        ("limit", QUOTA),
        ("remaining", QUOTA.saturating_sub(state.calls_spent)),
        ("reset", crate::now().timestamp().cast_unsigned() + 3600),
    ] {
        response.insert_header((format!("x-ratelimit-{name}"), value));
    }
    let method = method.to_owned();
    let path = path.to_owned();
    let query = query.into_keys().collect();
    state.exchanges.push(Exchange {
        method,
        path,
        query,
        request: body,
        status: if is_unchanged { 304 } else { status },
        reply: reply.clone(),
    });
    match fault {
        Some(_) => HttpResponse::GatewayTimeout().finish(),
        None if is_unchanged => response.status(StatusCode::NOT_MODIFIED).finish(),
        None => response.insert_header(("etag", etag)).json(reply),
    }
}

/// Whose credential it is. The App itself, as against its installation, is `app`.
fn caller(bearer: &str) -> Option<&'static str> {
    match bearer {
        TOKEN => Some("review-account"),
        "ghu_maintainer" => Some("maintainer"),
        "ghs_workflow" => Some("github-actions[bot]"),
        INSTALLATION_TOKEN => Some("acme-review[bot]"),
        "" => None,
        jwt => {
            let claims = jsonwebtoken::decode::<Value>(
                jwt,
                &DecodingKey::from_rsa_der(&APP_KEY.1),
                &Validation::new(Algorithm::RS256),
            )
            .ok()?
            .claims;
            (claims["iss"] == "7" && claims["exp"].as_i64()? - crate::now().timestamp() <= 600)
                .then_some("app")
        }
    }
}

fn route(state: &mut State, login: &str, method: &str, path: &str, body: &Value) -> Option<Answer> {
    let parts: Vec<&str> = path.split('/').skip(1).collect();
    Some(match (method, parts.as_slice(), login) {
        ("POST", ["app-manifests", "good-code", "conversions"], _) => {
            let app = json!({
                "id": 7, "slug": "acme-review", "html_url": "https://github.example/apps/acme-review",
                "pem": APP_KEY.0, "webhook_secret": "from-github", "client_id": "client", "client_secret": "secret",
            });
            (201, app)
        }
        ("GET", ["app"], "app") => (200, state.app.clone()),
        ("GET", ["app", "installations"], "app") => (200, json!([{ "id": 70 }])),
        ("GET", ["repos", _, _, "installation"], "app") => (200, json!({ "id": 70 })),
        ("POST", ["app", "installations", "70", "access_tokens"], "app") => {
            (201, json!({ "token": INSTALLATION_TOKEN, "expires_at": timestamp(-3600) }))
        }
        (_, _, "app") => refusal(401, "Bad credentials"),
        ("GET", ["user"], _) if login.ends_with("[bot]") => {
            refusal(403, "Resource not accessible by integration")
        }
        ("GET", ["user"], _) => (200, user(login)),
        ("GET", ["user", "repos"], _) => (200, json!([{ "full_name": "acme/api" }])),
        ("GET", ["installation", "repositories"], _) => {
            (200, json!({ "repositories": [{ "full_name": "acme/api" }] }))
        }
        ("POST", ["api", "graphql"], _) => (200, graphql::answer(state, login, body)),
        ("GET", ["repos", owner, name], _) => {
            (200, json!({ "id": 1, "full_name": format!("{owner}/{name}") }))
        }
        ("GET", ["repos", _, _, rest @ ..], _) => (200, read(state, rest)?),
        (_, ["repos", _, _, rest @ ..], _) => write(state, login, method, rest, body)?,
        _ => return None,
    })
}

fn read(state: &mut State, path: &[&str]) -> Option<Value> {
    let listed = |state: &mut State, number: &str, kind| {
        let mut comments =
            state.pulls.get(&number.parse().ok()?)?.comments.get(kind).cloned().unwrap_or_default();
        for comment in comments.iter_mut().filter(|_| kind != "reviews") {
            let reactions = state.reactions.get(&comment["id"].as_u64()?);
            let count = |content: &str| {
                reactions
                    .into_iter()
                    .flatten()
                    .filter(|reaction| reaction["content"] == content)
                    .count()
            };
            comment["reactions"] = json!({ "+1": count("+1"), "-1": count("-1") });
        }
        Some(json!(comments))
    };
    Some(match path {
        ["collaborators", login, "permission"] => {
            json!({ "permission": state.permissions.get(*login).unwrap_or(&"read"), "role_name": "custom" })
        }
        ["pulls"] => state.pulls.values().map(|pull| pull.fields.clone()).collect(),
        ["pulls", number] => state.pulls.get(&number.parse().ok()?)?.fields.clone(),
        ["pulls", number, "files"] => json!(state.pulls.get(&number.parse().ok()?)?.files),
        ["pulls", number, "comments"] => listed(state, number, "pulls")?,
        ["issues", number, "comments"] => listed(state, number, "issues")?,
        ["pulls", number, "reviews"] => listed(state, number, "reviews")?,
        ["pulls" | "issues", "comments", id, "reactions"] => {
            json!(state.reactions.get(&id.parse().ok()?).cloned().unwrap_or_default())
        }
        ["compare", range] => state.comparisons.get(*range)?.clone(),
        ["git", "trees" | "blobs", hash] => state.objects.get(*hash)?.clone(),
        ["code-scanning", "alerts"] => json!(state.alerts),
        _ => return None,
    })
}

fn write(
    state: &mut State,
    login: &str,
    method: &str,
    path: &[&str],
    body: &Value,
) -> Option<Answer> {
    if body["body"].as_str().is_some_and(|text| text.chars().count() > 65_536) {
        return Some(refusal(422, "Body is too long (maximum is 65536 characters)"));
    }
    Some(match (method, path) {
        ("POST", ["issues", number, "comments"]) => {
            let number = number.parse().ok().filter(|number| state.pulls.contains_key(number))?;
            (201, state.comment(number, "issues", login, body.clone()))
        }
        ("POST", ["pulls", number, "reviews"]) => {
            let number = number.parse().ok()?;
            let (pull, comments) = (state.pulls.get(&number)?, body["comments"].as_array()?);
            let is_in_diff =
                |comment: &Value| pull.files.iter().any(|file| file["filename"] == comment["path"]);
            if !comments.iter().all(is_in_diff) || body["commit_id"] != pull.fields["head"]["sha"] {
                return Some(refusal(422, "Validation Failed"));
            }
            for comment in comments {
                let fields = json!({
                    "body": comment["body"], "path": comment["path"], "original_commit_id": body["commit_id"],
                    "original_line": comment["line"], "original_start_line": comment["start_line"],
                });
                state.comment(number, "pulls", login, fields);
            }
            let mut review =
                state.comment(number, "reviews", login, json!({ "body": body["body"] }));
            review["state"] = json!("COMMENTED");
            (200, review)
        }
        ("POST", ["pulls", number, "comments", root, "replies"]) => {
            let fields =
                json!({ "body": body["body"], "in_reply_to_id": root.parse::<u64>().ok()? });
            (201, state.comment(number.parse().ok()?, "pulls", login, fields))
        }
        // Like GitHub, it lets a writer edit anyone's comment.
        ("PATCH", ["issues", "comments", id]) => {
            let mut comments = state
                .pulls
                .values_mut()
                .filter_map(|pull| pull.comments.get_mut("issues"))
                .flatten();
            let comment = comments.find(|comment| comment["id"].as_u64() == id.parse().ok())?;
            comment["body"] = body["body"].clone();
            (200, comment.clone())
        }
        ("POST", ["statuses", commit]) if commit.bytes().all(|digit| digit == b'0') => {
            refusal(422, "No commit found")
        }
        ("POST", ["statuses", commit]) => {
            let mut status = body.clone();
            status["commit"] = json!(commit);
            state.statuses.push(status);
            (201, body.clone())
        }
        _ => return None,
    })
}
