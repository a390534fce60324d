//! A running `feedback-api`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};

use serde_json::json;

use crate::{Client, Database};

/// It dereferences to a client with an admin token of the organisation `default`.
pub struct Server {
    pub database: Database,
    pub url: String,
    admin: Client,
    process: Child,
}

impl Server {
    pub fn start(database: Database) -> Self {
        Self::start_with(database, &[])
    }

    pub fn start_with(database: Database, arguments: &[&str]) -> Self {
        Self::start_on(0, database, arguments)
    }

    pub fn start_on(port: u16, database: Database, arguments: &[&str]) -> Self {
        let mut command = database
            .command("feedback-api", &["--listen", &format!("127.0.0.1:{port}"), "--log", "error"]);
        Self::spawn(database, command.args(arguments))
    }

    /// `command` must end by running the server, on any free port.
    pub fn spawn(database: Database, command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().expect("the server starts");
        let (mut token, mut url) = (None, None);
        for line in
            BufReader::new(process.stdout.take().expect("a pipe")).lines().map_while(Result::ok)
        {
            let word = |prefix: &str| {
                line.split_whitespace().find(|word| word.starts_with(prefix)).map(str::to_owned)
            };
            token = token.or(word("rfl_"));
            url = word("http://").map(|url| url.split("/ui").next().unwrap_or_default().to_owned());
            if url.is_some() {
                break;
            }
        }
        let url = url.expect("the server says where it listens");
        let token = token.unwrap_or_else(|| database.token("default", "admin", "admin"));
        Self { admin: Client::new(&url, Some(token)), database, url, process }
    }

    /// A client with a new token of the organisation `default`.
    pub fn as_role(&self, role: &str, name: &str) -> Client {
        self.with_token(json!({ "role": role, "name": name }))
    }

    pub fn with_token(&self, request: serde_json::Value) -> Client {
        Client::new(&self.url, self.post("/tokens", request)["token"].as_str().map(str::to_owned))
    }

    pub fn admin_of(&self, org: &str) -> Client {
        Client::new(&self.url, Some(self.database.token(org, "admin", "admin")))
    }

    pub fn anonymous(&self) -> Client {
        Client::new(&self.url, None)
    }

    /// Waits until no job is left but the recurring poll.
    #[track_caller]
    pub fn settle(&self) {
        crate::eventually("the jobs are done", || {
            self.items("/jobs").iter().all(|job| job["key"] == "poll").then_some(())
        });
    }

    /// Waits until every job is done, and the poll is not due for an hour.
    #[track_caller]
    pub fn settle_with_poll(&self) {
        let in_an_hour = crate::github::timestamp(-3600);
        let is_resting = |job: &serde_json::Value| job["run_at"].as_str() > Some(&in_an_hour);
        crate::eventually("a cycle ends", || {
            self.items("/jobs").iter().all(is_resting).then_some(())
        });
    }

    /// The command line, with the admin token, in `folder`.
    pub fn cli(&self, folder: &std::path::Path, arguments: &[&str]) -> Command {
        let mut command = crate::program("feedback");
        command
            .current_dir(folder)
            .args(arguments)
            .env("FEEDBACK_URL", &self.url)
            .envs(self.token.iter().map(|token| ("FEEDBACK_TOKEN", token)));
        command
    }

    /// Sends SIGTERM, and waits.
    pub fn stop(mut self) -> ExitStatus {
        crate::Ran::of(Command::new("sh").args(["-c", &format!("kill {}", self.pid())])).ok();
        self.process.wait().expect("a child")
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.admin
    }
}

/// With SIGKILL, so every test is also a small test of crash recovery.
impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
