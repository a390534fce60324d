//! Calling the API as a script would: with bare JSON, and none of the product's own types.

use std::sync::LazyLock;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::blocking::RequestBuilder;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

static HTTP: LazyLock<reqwest::blocking::Client> = LazyLock::new(|| {
    let builder = reqwest::blocking::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .timeout(Duration::from_secs(600));
    // The server closes a connection after five idle seconds.
    builder
        .pool_idle_timeout(Duration::from_secs(2))
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .expect("a client")
});

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub token: Option<String>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

impl Reply {
    #[track_caller]
    pub fn to(request: RequestBuilder) -> Self {
        let reply = request.send().expect("the server answers");
        Self {
            status: reply.status().as_u16(),
            headers: reply.headers().clone(),
            text: reply.text().expect("a body"),
        }
    }

    /// As `name=value`. Each of ours is out of reach of scripts and other sites.
    pub fn cookie(&self, name: &str) -> Option<String> {
        let mut set =
            self.headers.get_all("set-cookie").iter().filter_map(|line| line.to_str().ok());
        let line = set.find(|line| line.starts_with(&format!("{name}=")))?;
        assert!(line.contains("HttpOnly") && line.contains("SameSite"), "{line}");
        line.split(';').next().map(str::to_owned)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    /// The body, given that the request succeeded.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text);
        self.json()
    }

    /// The status and error code, as `409 stale_revision`.
    pub fn problem(&self) -> String {
        format!("{} {}", self.status, self.json()["code"].as_str().unwrap_or("(no code)"))
    }
}

impl Client {
    pub fn new(url: &str, token: Option<String>) -> Self {
        Self { url: url.to_owned(), token }
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let request =
            HTTP.request(method.parse().expect("a method"), format!("{}{path}", self.url));
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    /// `null` sends no body.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: Value) -> Reply {
        let request = self.request(method, path);
        Reply::to(if body.is_null() { request } else { request.json(&body) })
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send("GET", path, Value::Null).ok()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.send("POST", path, body).ok()
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: Value) -> Value {
        self.send("PUT", path, body).ok()
    }

    #[track_caller]
    pub fn patch(&self, path: &str, body: Value) -> Value {
        self.send("PATCH", path, body).ok()
    }

    /// Every item of a list, through all its pages.
    #[track_caller]
    pub fn items(&self, path: &str) -> Vec<Value> {
        let mut page = self.get(path);
        let mut items = Vec::new();
        loop {
            items.append(page["items"].as_array_mut().expect("a list"));
            let Some(cursor) = page["next_cursor"].as_str() else { return items };
            page = self.get(&format!(
                "{path}{}cursor={}",
                if path.contains('?') { '&' } else { '?' },
                encode(cursor)
            ));
        }
    }

    /// Starts a run on `acme/api`, unless `run` says otherwise.
    #[track_caller]
    pub fn start_run(&self, mut run: Value) -> Value {
        for (field, default) in [("repo", json!("acme/api")), ("head_sha", json!("a1"))] {
            run.as_object_mut().expect("an object").entry(field).or_insert(default);
        }
        self.post("/runs", run)
    }

    /// Starts a run and submits to it.
    #[track_caller]
    pub fn review(&self, run: Value, submission: Value) -> Value {
        self.put(
            &format!("/runs/{}/findings", self.start_run(run)["id"].as_str().expect("an id")),
            submission,
        )
    }

    /// One rule's health; null if it has none.
    #[track_caller]
    pub fn health(&self, rule_id: &str) -> Value {
        self.items("/rule-health")
            .into_iter()
            .find(|rule| rule["rule_id"] == rule_id)
            .unwrap_or_default()
    }
}

/// A dashboard session without a browser.
pub struct Session {
    client: Client,
    pub cookie: String,
}

impl Session {
    pub fn of(client: &Client) -> Self {
        let token = client.token.clone().unwrap_or_default();
        let client = Client::new(&client.url, None);
        let reply = Reply::to(client.request("POST", "/ui/sign-in").body(format!("token={token}")));
        let session = Self::from_reply(&client, &reply).expect("a session");
        assert!(!session.cookie.contains(&token));
        session
    }

    pub fn from_reply(server: &Client, reply: &Reply) -> Option<Self> {
        Some(Self {
            cookie: reply.cookie("feedback_session")?,
            client: Client::new(&server.url, None),
        })
    }

    /// A client with a token that the session's holder makes for themselves.
    #[track_caller]
    pub fn token(&self, role: &str) -> Client {
        let fields = format!("{}&name=mine&role={role}", self.csrf());
        let page = self.post("/ui/account/tokens", &fields, &[]).text;
        let start = page.find("rfl_").unwrap_or_else(|| panic!("no token in {page}"));
        Client::new(&self.client.url, Some(page[start..start + 52].to_owned()))
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::to(self.client.request("GET", path).header("Cookie", &self.cookie))
    }

    pub fn csrf(&self) -> String {
        self.get("/ui")
            .text
            .split("name=\"csrf\" value=\"")
            .nth(1)
            .expect("a form")
            .split('"')
            .next()
            .unwrap_or_default()
            .to_owned()
    }

    pub fn post(&self, path: &str, csrf: &str, headers: &[(&str, &str)]) -> Reply {
        let request = self
            .client
            .request("POST", path)
            .header("Cookie", &self.cookie)
            .body(format!("csrf={csrf}"));
        Reply::to(
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)),
        )
    }
}
