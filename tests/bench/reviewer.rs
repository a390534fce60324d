//! What the briefing does to any reviewer's comments, on the cases in `fixtures/reviewer`.

use std::ffi::OsString;

use feedback_tests::{Database, Ran, Server, commit, git, repository};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::report;

#[derive(Deserialize)]
struct Case {
    path: String,
    guidance: Vec<String>,
    rejected: Vec<Rejection>,
    code: Vec<Part>,
}

#[derive(Deserialize)]
struct Rejection {
    lens: String,
    path: String,
    message: String,
    reason: String,
}

#[derive(Deserialize)]
struct Part {
    label: Option<Label>,
    #[serde(default)]
    words: Vec<String>,
    text: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Label {
    Real,
    Harmless,
}

#[derive(Clone, Copy, PartialEq)]
enum Shown {
    Posted,
    Folded,
    NotRaised,
}

/// The shown of each labelled part, and with no label, of each finding that is about none.
type Results = Vec<(Option<Label>, Shown)>;

pub fn run(command: &[OsString]) {
    let files = std::fs::read_dir(repository().join("fixtures/reviewer")).expect("the cases");
    let files = files.flatten().map(|file| file.path());
    let read = |path| toml::from_slice(&std::fs::read(path).expect("a file")).expect("a case");
    let cases: Vec<Case> =
        files.filter(|path| path.extension().is_some_and(|end| end == "toml")).map(read).collect();
    // All at once, because a model is slow.
    let both: [Results; 2] = std::thread::scope(|scope| {
        let start = |is_briefed| {
            Vec::from_iter(
                cases.iter().map(|case| scope.spawn(move || case.review(command, is_briefed))),
            )
        };
        [false, true].map(start).map(|reviews| {
            reviews.into_iter().flat_map(|review| review.join().expect("a review")).collect()
        })
    });
    println!("\n| {} cases | With no history | With the briefing |\n|---|---|---|", cases.len());
    let labels = [
        (Some(Label::Real), "real faults"),
        (Some(Label::Harmless), "harmless code"),
        (None, "other findings"),
    ];
    let results =
        [(Shown::Posted, "posted"), (Shown::Folded, "folded"), (Shown::NotRaised, "not raised")];
    for (label, what) in labels {
        for (shown, how) in results.into_iter().take(if label.is_some() { 3 } else { 2 }) {
            let counts = both
                .each_ref()
                .map(|all| all.iter().filter(|one| **one == (label, shown)).count().to_string());
            report(&format!("{what}, {how}"), counts.join(" | "));
        }
    }
}

impl Case {
    fn review(&self, command: &[OsString], is_briefed: bool) -> Results {
        let server = Server::start(Database::sqlite());
        if is_briefed {
            self.tell(&server);
        }
        let folder = server.database.folder().join("repository");
        git(server.database.folder(), &["init", "-q", "-b", "main", "repository"]);
        let base = commit(&folder, &[("README", b"")]);
        let source = String::from_iter(self.code.iter().map(|part| part.text.as_str()));
        git(&folder, &["switch", "-qc", "change"]);
        commit(&folder, &[(&self.path, source.as_bytes())]);
        let arguments = [
            "review", "--json", "--repo", "acme/api", "--tool", "model", "--pr", "2", "--base",
            &base, "--",
        ];
        let ran = Ran::of(server.cli(&folder, &arguments).args(command));
        let result: Value = serde_json::from_str(&ran.ok()).expect("a result");
        self.judge(result["findings"].as_array().expect("findings"))
    }

    fn tell(&self, server: &Server) {
        for (number, Rejection { lens, path, message, reason }) in (100..).zip(&self.rejected) {
            let finding = json!({ "lens": lens, "path": path, "line": 1, "severity": "HIGH", "message": message });
            let run = json!({ "tool": "model", "pr_number": number });
            let result = server.review(run, json!({ "findings": [finding] }));
            let id = result["findings"][0]["id"].as_str().expect("an id");
            server.patch(
                &format!("/findings/{id}"),
                json!({ "status": "false_positive", "note": reason }),
            );
        }
        for text in &self.guidance {
            server.post("/memory", json!({ "text": text }));
        }
    }

    fn judge(&self, findings: &[Value]) -> Results {
        let shown = |finding: &Value| {
            if finding["explained"].is_null() { Shown::Posted } else { Shown::Folded }
        };
        let (mut results, mut rest, mut first) = (Results::new(), findings.to_vec(), 1);
        for part in &self.code {
            let lines = first..first + part.text.lines().count() as u64;
            first = lines.end;
            let is_about = |finding: &mut Value| {
                let words = format!("{} {}", finding["title"], finding["message"]).to_lowercase();
                finding["line"].as_u64().is_some_and(|line| lines.contains(&line))
                    && part.words.iter().any(|word| words.contains(word))
            };
            let own = Vec::from_iter(rest.extract_if(.., is_about).map(|finding| shown(&finding)));
            let loudest =
                [Shown::Posted, Shown::Folded].into_iter().find(|shown| own.contains(shown));
            results
                .extend(part.label.map(|label| (Some(label), loudest.unwrap_or(Shown::NotRaised))));
        }
        results.extend(rest.iter().map(|finding| (None, shown(finding))));
        results
    }
}
