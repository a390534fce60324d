//! One suite for every code host: a real Gitea, and the fake GitHub and GitLab.

/// Runs each of these functions against each host.
macro_rules! on_every_host {
    ($($story:ident),+ $(,)?) => {
        on_every_host!(gitea: RealGitea, $($story),+);
        on_every_host!(github: HostedFake, $($story),+);
        on_every_host!(gitlab: FakeGitlab, $($story),+);
    };
    ($name:ident: $host:ident, $($story:ident),+) => {
        mod $name {
            $(#[test]
            fn $story() {
                if let Some(host) = feedback_tests::hosts::$host::start() {
                    super::$story(super::Project::on(Box::new(host)));
                }
            })+
        }
    };
}

mod connecting;
mod on_gitlab;
mod reading;
mod reviewing;

use feedback_tests::hosts::{TestHost, WEBHOOK_SECRET};
use feedback_tests::*;
use serde_json::json;

use crate::work_tree::*;
use crate::*;

const CONNECTION: &str = "/orgs/default/connections/main";

/// A server, a host, and a checkout of the host's repository on a new branch.
struct Project {
    tree: WorkTree,
    host: Box<dyn TestHost>,
}

impl Project {
    fn on(mut host: Box<dyn TestHost>) -> Self {
        let tree = WorkTree::with(Server::start_with(
            Database::sqlite(),
            &["--code-host", &host.option()],
        ));
        // Polls happen when a test asks.
        tree.patch("/settings", json!({ "github": { "poll_seconds": 86_400 } }));
        tree.commit("GUIDE.md", "Money is in cents.\n");
        host.push(&tree.folder);
        tree.git("switch -qc change");
        Self { tree, host }
    }

    fn connection(&self, token: String) -> Value {
        let owner = self.host.repo().replace("/api", "/*");
        json!({ "host": self.host.option().split('=').next(), "repos": [owner], "token": token })
    }

    fn connect_without_webhook(&self) {
        let made = self.put(CONNECTION, self.connection(self.host.token(true)));
        assert_eq!(made["check"], json!({ "login": "review-account", "missing": [] }));
    }

    fn connect(&mut self) {
        self.connect_without_webhook();
        let changed = self.patch(CONNECTION, json!({ "webhook_secret": WEBHOOK_SECRET }));
        self.host.send_webhooks(&self.tree, text(&changed["webhook_path"]));
    }

    /// Opens a pull request that adds `app.py`.
    fn open(&mut self, source: &str) -> u64 {
        self.tree.commit("app.py", source);
        self.host.open(&self.tree.folder)
    }

    fn amend(&mut self, source: &str) {
        self.tree.git("reset -q --hard main");
        self.tree.commit("app.py", source);
        self.host.push(&self.tree.folder);
    }

    /// With no checkout, so that the server must ask the host. Each line that calls `eval` is a finding.
    fn scan(&self, number: u64) -> Value {
        let source = std::fs::read_to_string(self.tree.folder.join("app.py")).unwrap();
        let calls = (1..).zip(source.lines()).filter(|(_, code)| code.contains("eval("));
        let results = calls.map(|(line, code)| {
            quoting(hit("eval", &format!("app.py:{line}"), "Use of eval"), code)
        });
        let (head, base) = (self.head(), self.tree.git("rev-parse main"));
        let run = json!({ "repo": self.host.repo(), "pr_number": number, "head_sha": head, "base_sha": base });
        let result = self.review(run, lint(&Vec::from_iter(results)));
        self.settle();
        result
    }

    fn head(&self) -> String {
        self.tree.git("rev-parse HEAD")
    }

    fn poll(&self) {
        self.post("/orgs/default/poll", Value::Null);
        self.settle_with_poll();
    }

    fn report(&self, number: u64) -> String {
        let mut reports = self.host.conversation(number);
        reports.retain(|comment| text(&comment["body"]).starts_with("<!-- feedback-report"));
        assert!(reports.len() < 2);
        reports.first().map_or("", |report| text(&report["body"])).to_owned()
    }

    #[track_caller]
    fn await_status(&self, commit: &str, state: &str) {
        eventually(state, || self.host.status(commit).filter(|found| found == state));
    }

    /// The records that count or once did, the latest first, once there are so many.
    #[track_caller]
    fn await_records(&self, count: usize) -> Vec<Value> {
        eventually("the records", || Some(self.items("/feedback")).filter(|all| all.len() >= count))
    }
}

impl std::ops::Deref for Project {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.tree
    }
}
