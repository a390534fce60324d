//! A synthetic past for the fake's repository, in which two bots review every pull request.

use serde_json::{Value, json};

use super::{State, timestamp, user};

pub const BOTS: [&str; 2] = ["rabbit[bot]", "quiet-reviewer[bot]"];

impl State {
    /// Opens, reviews, answers and merges a pull request, and gives the webhooks that told of it.
    /// What people do about the first bot's comment goes round six ways; the second bot is ignored.
    pub fn play_pull_request(&mut self, number: u64) -> Vec<(&'static str, Value)> {
        let first = format!("a{number}");
        let last = format!("b{number}");
        let mut events = Vec::new();
        let mut tell = |name, action: &str, pull: &Value, mut payload: Value| {
            payload["action"] = json!(action);
            payload["pull_request"] = pull.clone();
            payload["sender"] = user("maintainer");
            payload["repository"] = json!({ "id": 1, "full_name": "acme/api" });
            events.push((name, payload));
        };
        let pull = self.push(number, &first, &["src/a.py"]);
        tell("pull_request", "opened", &pull, json!({}));
        let bodies = [
            "_⚠️ Potential issue_ | _🟠 Major_\n\nThis query is built from input.",
            "Consider a critical look at this.",
        ];
        let [root, other] = [0, 1].map(|bot| {
            let fields = json!({
                "body": bodies[bot], "path": "src/a.py", "original_line": 10 + 20 * bot,
                "original_commit_id": first
            });
            self.comment(number, "pulls", BOTS[bot], fields)
        });
        let reply = ["Good catch!", "@feedback wrong"].get(number as usize % 6);
        let reply = reply.map(|body| {
            self.comment(
                number,
                "pulls",
                "maintainer",
                json!({ "body": body, "path": "src/a.py", "in_reply_to_id": root["id"] }),
            )
        });
        for comment in [&root, &other].into_iter().chain(&reply) {
            tell("pull_request_review_comment", "created", &pull, json!({ "comment": comment }));
        }
        let mut files = Vec::new();
        match number % 6 {
            2 => self.react(&root, "maintainer", "-1"),
            3 => {
                self.resolved.insert(root["id"].as_u64().expect("an id"), "maintainer".to_owned());
                tell(
                    "pull_request_review_thread",
                    "resolved",
                    &pull,
                    json!({ "thread": { "comments": [root] } }),
                );
            }
            4 => files.push(json!({
                "filename": "src/a.py", "status": "modified", "patch": "@@ -10 +10 @@\n-old\n+new"
            })),
            _ => {}
        }
        self.comparisons
            .insert(format!("{first}...{last}"), json!({ "status": "ahead", "files": files }));
        let mut pull = self.push(number, &last, &["src/a.py"]);
        tell("pull_request", "synchronize", &pull, json!({}));
        pull["closed_at"] = json!(timestamp(0));
        pull["merged_at"] = json!(timestamp(0));
        tell("pull_request", "closed", &pull, json!({}));
        self.pulls.entry(number).or_default().fields = pull;
        events
    }
}

/// A code scanning alert of the rule `sql`, on line 10 of `src/NUMBER.py`.
pub fn dismissed_alert(number: u64, reason: Option<&str>) -> Value {
    json!({
        "number": number, "state": "dismissed",
        "url": format!("https://github.example/api/v3/repos/acme/api/code-scanning/alerts/{number}"),
        "updated_at": timestamp(60), "dismissed_at": timestamp(60), "dismissed_by": user("maintainer"),
        "dismissed_reason": reason,
        "rule": { "id": "sql", "severity": "warning", "security_severity_level": "high" }, "tool": { "name": "CodeQL" },
        "most_recent_instance": { "location": { "path": format!("src/{number}.py"), "start_line": 10 } },
    })
}
