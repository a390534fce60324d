use std::path::{Path, PathBuf};
use std::process::Command;

use feedback_tests::*;
use serde_json::json;

use crate::team::*;
use crate::*;

fn checkout(database: &Database) -> PathBuf {
    git(database.folder(), &["init", "-q", "-b", "main", "checkout"]);
    let folder = database.folder().join("checkout");
    git(&folder, &["remote", "add", "origin", "git@github.example:acme/api.git"]);
    folder
}

/// The command line as a workflow runs it on pull request 1.
fn in_actions(team: &Team, folder: &Path, base: &str, arguments: &[&str]) -> Ran {
    let pull = json!({ "number": 1, "head": { "sha": git(folder, &["rev-parse", "HEAD"]) }, "base": { "sha": base } });
    let event = team.database.file("event.json", json!({ "pull_request": pull }).to_string());
    let environment = [
        ("GITHUB_EVENT_PATH", event.as_str()),
        ("GITHUB_SHA", "a-merge-commit"),
        ("GITHUB_TOKEN", "ghs_workflow"),
        ("GITHUB_API_URL", &team.github.api_url),
    ];
    Ran::of(team.cli(folder, arguments).envs(environment))
}

#[test]
fn a_team_closes_the_loop_from_its_pull_request() {
    if !has_programs(&["ruff"]) {
        return;
    }
    let team = Team::new(Database::sqlite());
    let folder = checkout(&team.database);
    let base = commit(&folder, &[]);
    let push = |source: &str| {
        team.github.state().push(
            1,
            &commit(&folder, &[("app.py", source.as_bytes())]),
            &["app.py"],
        );
        let scan = [
            "check",
            "--no-cache",
            "--isolated",
            "--select",
            "F401",
            "--exit-zero",
            "--output-format",
            "sarif",
            "-o",
            "../ruff.sarif",
        ];
        Ran::of(Command::new("ruff").current_dir(&folder).args(scan)).ok();
        let printed = in_actions(&team, &folder, &base, &["submit", "../ruff.sarif"]).ok();
        team.settle();
        printed
    };
    let imports = "import os\nimport re\nimport sys\nimport json\nimport time\n";
    let printed = push(imports);
    let report = team.posted(1, "issues", "report").remove(0);
    assert!(
        report["body"] == printed
            && printed.contains("Review by ruff")
            && printed.contains("`app.py:1`"),
        "{printed}"
    );

    let threads = team.posted(1, "pulls", "finding");
    team.replies(1, "maintainer", &threads[0], "@feedback wrong: re-exported for plugins");
    let answer = team.posted(1, "pulls", "answer").remove(0);
    assert!(text(&answer["body"]).contains("1 of 5 findings judged, 4 more"), "{answer}");

    push(&format!("\"\"\"Every line moves.\"\"\"\n{imports}"));
    let rewritten = team.posted(1, "issues", "report");
    assert_eq!(each(&rewritten, "id"), [fields(&report, "id")]);
    let body = text(&rewritten[0]["body"]);
    assert!(
        body.contains("4 findings") && body.contains("Settled as a false positive by maintainer"),
        "{body}"
    );
    assert_eq!(team.posted(1, "pulls", "finding").len(), 5);

    assert!(!in_actions(&team, &folder, &base, &["start"]).ok().contains("calibration"));
    threads[1..]
        .iter()
        .for_each(|thread| drop(team.replies(1, "maintainer", thread, "@feedback wrong")));
    let briefing = in_actions(&team, &folder, &base, &["start"]).ok();
    assert!(
        briefing.contains("- `F401`: 0 of 5 prior findings confirmed by reviewers, 5 rejected.")
            && briefing.contains("re-exported for plugins")
    );
    assert!(Ran::of(&mut team.cli(&folder, &["health"])).ok().contains("F401"));
}

#[test]
fn a_job_posts_with_its_own_token_and_sends_what_the_checkout_knows() {
    let team = Team::without_credential(Database::sqlite());
    let folder = checkout(&team.database);
    let source = "one\nquery(name)\nthree\nfour\nfive\n".as_bytes();
    let base = commit(&folder, &[]);
    std::os::unix::fs::symlink(team.database.file("outside", "\nsecret"), folder.join("link.py"))
        .unwrap();
    let submit = |files: &[(&str, &[u8])], paths: &[&str]| {
        team.github.state().push(1, &commit(&folder, files), paths);
        let findings: Vec<_> = paths
            .iter()
            .map(|path| {
                json!({
                    "rule_id": "sql", "severity": "low", "message": "m", "path": path, "line": 2
                })
            })
            .collect();
        in_actions(&team, &folder, &base, &["start", "--tool", "model"]).ok();
        in_actions(
            &team,
            &folder,
            &base,
            &[
                "submit",
                &team.database.file("findings.json", json!(findings).to_string()),
                "--post",
                "--json",
            ],
        )
        .json()
    };
    let first = submit(
        &[("a.py", source), ("café b.py", b"x\nrun(it)\n")],
        &["a.py", "café b.py", "link.py", "../outside"],
    );
    assert_eq!(
        each(list(&first["findings"]), "snippet tool"),
        ["query(name) model", "run(it) model", "null model", "null model"]
    );

    git(&folder, &["mv", "a.py", "moved.py"]);
    let second = submit(&[("café b.py", b"x\nsafe(it)\n")], &["moved.py"]);
    assert_eq!(
        fields(&second["findings"][0], "id evolution"),
        format!("{} persisting", text(&first["findings"][0]["id"]))
    );
    assert_eq!(fields(&second["absent"][0], "path evolution"), "café b.py resolved");
    assert_eq!(each(&team.items("/outcomes?outcome=fixed"), "basis"), ["resolved_near_change"]);
    assert_eq!(
        (each(&team.posted(1, "issues", "report"), "body"), team.items("/runs").len()),
        (vec![fields(&second, "report")], 2)
    );

    team.replies(1, "maintainer", &team.posted(1, "pulls", "finding")[0], "@feedback wrong");
    assert_eq!(team.items("/feedback")[0]["finding_id"], first["findings"][0]["id"]);

    let other_tool = repository().join("fixtures/findings.rdjson").display().to_string();
    assert_eq!(
        in_actions(&team, &folder, &base, &["submit", &other_tool, "--json"]).json()["absent"],
        json!([]),
        "it is not the started run's"
    );
    assert_eq!(
        submit(&[("call.py", b"x\nexecute(\n  name)\nrest")], &["moved.py", "call.py"])["findings"]
            [1]["snippet"],
        "execute(\n  name)"
    );

    git(&folder, &["reset", "-q", "--hard", &base]);
    assert_eq!(
        submit(&[("moved.py", b"rewritten")], &[])["absent"][0]["evolution"],
        "resolved",
        "the checkout shows a fix that was force-pushed"
    );
}

#[test]
fn exit_codes_tell_failures_apart_and_a_review_goes_on_without_the_server() {
    let server = Server::start(Database::sqlite());
    let folder = checkout(&server.database);
    commit(&folder, &[]);
    let run = |arguments: &[&str]| Ran::of(&mut server.cli(&folder, arguments));
    let rules = server.database.file(
        "rules.csv",
        "Rule ID;Severity;Requires review;Excluded paths\nsql;high;yes;tests/ docs/**\n",
    );
    assert_eq!(run(&["rules", "import", &rules]).ok(), "1 created, 0 updated, 0 unchanged\n");
    assert_eq!(run(&["rules", "import", &rules]).ok(), "0 created, 0 updated, 1 unchanged\n");
    assert_eq!(
        run(&["rules", "list", "--json"]).json()["items"][0]["excluded_paths"],
        json!(["tests/**", "docs/**"])
    );

    let file = server.database.file("findings.json", findings("sql", 1).to_string());
    let codes = [
        &["submit", &file][..],
        &["submit"],
        &["submit", &file, "--gate"],
        &["health", "--token", "wrong"],
        &["submit", &rules],
        &["fail"],
        &["doctor"],
    ];
    assert_eq!(codes.map(|arguments| run(arguments).code), [0, 2, 3, 5, 6, 0, 0]);
    say(&server, "rejected", "sql", 5);
    assert!(run(&["proposals", "refresh"]).ok().contains("disable"));
    assert!(
        run(&["outcomes", "--by", "rule"]).ok().contains("sql")
            && run(&["outcomes"]).ok().contains("undecided")
    );
    let added = run(&["memory", "add", "Money is in cents.", "--json"]).json();
    assert!(run(&["start"]).ok().contains("Money is in cents."));
    assert!(run(&["memory", "retire", text(&added["id"])]).ok().contains("inactive"));

    let mut start = server.cli(&folder, &["start"]);
    let mut submit = server.cli(&folder, &["submit", &file]);
    let _folder = server.database.clone();
    drop(server);
    let down = Ran::of(&mut start);
    assert!(down.stderr.starts_with("warning") && down.ok().is_empty());
    assert_eq!(Ran::of(&mut submit).code, 4);
}

#[test]
fn a_scan_of_a_subfolder_names_its_findings_and_its_coverage_from_the_root() {
    let server = Server::start(Database::sqlite());
    let folder = checkout(&server.database);
    let submit = |source: &[u8], findings: Value| {
        commit(&folder, &[("backend/src/0.py", source)]);
        let file = server.database.file("findings.json", findings.to_string());
        Ran::of(&mut server.cli(&folder.join("backend"), &["submit", &file, "--path", "src"])).ok();
        each(&server.items("/findings"), "path evolution")
    };
    assert_eq!(submit(b"query(0)", findings("sql", 1)), ["backend/src/0.py new"]);
    assert_eq!(submit(b"safe()", findings("sql", 0)), ["backend/src/0.py resolved"]);
}

#[test]
fn only_a_real_fix_releases_the_gate() {
    if !has_programs(&["ruff"]) {
        return;
    }
    let server = Server::start(Database::sqlite());
    server.post(
        "/orgs/default/rules",
        json!({ "rule_id": "S307", "severity": "HIGH", "requires_review": true }),
    );
    let folder = checkout(&server.database);
    let scan = |source: &str| {
        commit(&folder, &[("a.py", source.as_bytes())]);
        let scan =
            "check --no-cache --isolated --select S307 -e --output-format sarif -o ../ruff.sarif";
        Ran::of(Command::new("ruff").current_dir(&folder).args(scan.split(' '))).ok();
        let submit = ["submit", "../ruff.sarif", "--gate", "--head", "HEAD"];
        let code = Ran::of(&mut server.cli(&folder, &submit)).code;
        format!("{code} {}", each(&server.items("/outcomes?rule_id=S307"), "outcome").concat())
    };
    assert_eq!(scan("eval(input())\n"), "3 unknown");
    assert_eq!(scan("eval(input())\ndef (:\n"), "3 unknown");
    assert_eq!(scan("eval(input())\n"), "3 unknown");
    assert_eq!(scan("eval(input())  # noqa: S307\n"), "3 unknown");
    assert_eq!(scan("int(input())\n"), "0 fixed");
}

#[test]
fn a_rename_in_a_branch_s_first_run_keeps_the_finding() {
    let server = Server::start(Database::sqlite());
    let folder = checkout(&server.database);
    let submit = |path: &str| {
        commit(&folder, &[(path, b"query(0)")]);
        let mut found = finding("sql", 0);
        found["path"] = json!(path);
        let file = server.database.file("findings.json", json!([found]).to_string());
        Ran::of(&mut server.cli(&folder, &["submit", &file, "--json"])).json()["findings"][0].take()
    };
    let first = submit("a.py");
    git(&folder, &["checkout", "-q", "-b", "feature"]);
    git(&folder, &["mv", "a.py", "b.py"]);
    assert_eq!(submit("b.py")["id"], first["id"]);
    assert_eq!(each(&server.items("/findings"), "path"), ["a.py"], "as the default branch has it");
}
