//! A repository in which reviews are submitted with the command line.

use std::path::PathBuf;

use feedback_tests::*;
use serde_json::json;

use crate::*;

/// It dereferences to its server.
pub struct WorkTree {
    pub server: Server,
    pub folder: PathBuf,
}

impl WorkTree {
    pub fn new() -> Self {
        Self::on(Database::sqlite())
    }

    pub fn on(database: Database) -> Self {
        Self::with(Server::start(database))
    }

    pub fn with(server: Server) -> Self {
        let parent = server.database.folder();
        git(parent, &["init", "-q", "-b", "main", "repository"]);
        Self { folder: parent.canonicalize().unwrap().join("repository"), server }
    }

    /// Runs Git with these space-separated arguments.
    pub fn git(&self, arguments: &str) -> String {
        git(&self.folder, &Vec::from_iter(arguments.split(' ')))
    }

    pub fn commit(&self, path: &str, content: &str) -> String {
        commit(&self.folder, &[(path, content.as_bytes())])
    }

    /// A commit that touches no finding's file.
    pub fn commit_elsewhere(&self) -> String {
        self.commit("NOTES", &rand::random::<u64>().to_string())
    }

    pub fn try_submit(&self, file: &Value, flags: &str) -> Ran {
        let file = self.database.file("review.json", file.to_string());
        let arguments = ["submit", &file, "--json", "--repo", "acme/api"];
        Ran::of(self.cli(&self.folder, &arguments).args(flags.split_whitespace()))
    }

    #[track_caller]
    pub fn submit(&self, file: &Value, flags: &str) -> Value {
        self.try_submit(file, flags).json()
    }

    pub fn require_review(&self, rule: &str) {
        self.post(
            "/orgs/default/rules",
            json!({ "rule_id": rule, "severity": "HIGH", "requires_review": true }),
        );
    }

    pub fn decide(&self, finding: &Value, status: &str) {
        triage(self, finding, json!({ "status": status }));
    }

    pub fn fixes(&self) -> usize {
        self.items("/outcomes?outcome=fixed").len()
    }

    pub fn vanishing_alerts(&self) -> usize {
        self.items("/silence-watch")
            .iter()
            .filter(|alert| alert.to_string().contains("confirmed_vanished"))
            .count()
    }
}

impl std::ops::Deref for WorkTree {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

/// A SARIF result of `rule` at `path:line`.
pub fn hit(rule: &str, position: &str, message: &str) -> Value {
    let (path, line) = position.rsplit_once(':').unwrap();
    let location = json!({
        "artifactLocation": { "uri": path }, "region": { "startLine": line.parse::<u32>().unwrap() }
    });
    json!({ "ruleId": rule, "message": { "text": message }, "locations": [{ "physicalLocation": location }] })
}

/// The result, with the code that it quotes.
pub fn quoting(mut result: Value, code: &str) -> Value {
    result["locations"][0]["physicalLocation"]["region"]["snippet"] = json!({ "text": code });
    result
}

/// `value`, with these fields too.
pub fn with(mut value: Value, more: Value) -> Value {
    value.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    value
}

pub fn run_of(tool: &str, results: &[Value]) -> Value {
    json!({ "tool": { "driver": { "name": tool } }, "results": results })
}

pub fn sarif_of(runs: &[Value]) -> Value {
    json!({ "version": "2.1.0", "runs": runs })
}

pub fn lint(results: &[Value]) -> Value {
    sarif_of(&[run_of("lint", results)])
}

/// A model's finding at `path:line`.
pub fn remark(rule: &str, position: &str, message: &str) -> Value {
    let (path, line) = position.rsplit_once(':').unwrap();
    json!({ "rule_id": rule, "severity": "HIGH", "path": path, "line": line, "message": message })
}

pub fn statuses(result: &Value) -> Vec<String> {
    each(list(&result["findings"]), "status")
}

pub fn on_pr(number: u32, head: &str) -> Value {
    json!({ "pr_number": number, "head_sha": head })
}
