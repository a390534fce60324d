//! A decision stays on its finding, and never lands on another.

use feedback_tests::*;
use serde_json::json;

use crate::work_tree::*;
use crate::*;

const DISMISSED: &str = "false_positive";

#[test]
fn a_masked_secret_does_not_settle_the_next_one() {
    let tree = WorkTree::new();
    let leak = |at| {
        sarif_of(&[run_of(
            "gitleaks",
            &[quoting(hit("generic-key", at, "A key in conf.py"), "REDACTED")],
        )])
    };
    tree.commit("conf.py", "EXAMPLE = 'not-a-key-1'\n");
    tree.decide(&tree.submit(&leak("conf.py:1"), "--pr 1")["findings"][0], DISMISSED);
    tree.commit("conf.py", "import sys\nEXAMPLE = 'not-a-key-1'\n");
    assert_eq!(statuses(&tree.submit(&leak("conf.py:2"), "--pr 1")), [DISMISSED]);
    tree.commit("conf.py", "import sys\nPRODUCTION = 'not-a-key-2'\n");
    assert_eq!(statuses(&tree.submit(&leak("conf.py:2"), "--pr 2")), ["open"]);
    assert_eq!(statuses(&tree.submit(&leak("conf.py:2"), "--pr 1")), ["open"]);
}

#[test]
fn a_vulnerability_is_settled_for_its_own_package_alone() {
    let tree = WorkTree::new();
    let cve = |path: &str, package: &str, version: &str| {
        let message = format!("Package: {package}\nInstalled Version: {version}");
        sarif_of(&[run_of("Trivy", &[hit("CVE-2030-7", &format!("{path}:1"), &message)])])
    };
    tree.commit("go.mod", "module shop\nrequire yaml\n");
    tree.decide(&tree.submit(&cve("go.mod", "yaml", "2.1"), "--pr 1")["findings"][0], DISMISSED);
    tree.commit("go.mod", "module shop\nrequire toml\n");
    assert_eq!(statuses(&tree.submit(&cve("go.mod", "toml", "2.1"), "--pr 2")), ["open"]);

    let in_image = tree.submit(&cve("shop/server", "curl", "8.1"), "--pr 3");
    triage(
        &tree,
        &in_image["findings"][0],
        json!({ "status": "acknowledged", "reason_code": "accepted_risk" }),
    );
    tree.commit_elsewhere();
    let next = tree.submit(&cve("shop/server", "curl", "8.1"), "--pr 4");
    assert_eq!(next["findings"][0]["settled"]["reason_code"], "accepted_risk");
}

#[test]
fn another_problem_on_a_dismissed_line_is_open() {
    let tree = WorkTree::new();
    tree.commit("get.py", "fetch(url, verify=False)\n");
    let review =
        |message, flags| tree.submit(&json!([remark("security", "get.py:1", message)]), flags);
    tree.decide(&review("Certificates are not checked", "--pr 1")["findings"][0], DISMISSED);
    tree.commit_elsewhere();
    for flags in ["--pr 2", "--pr 1"] {
        assert_eq!(statuses(&review("The caller chooses which host is reached", flags)), ["open"]);
    }
}

#[test]
fn a_dismissal_survives_a_formatter() {
    let tree = WorkTree::new();
    let scan =
        |at| tree.submit(&lint(&[hit("ARG001", at, "Unused function argument: `retries`")]), "");
    tree.commit("net.py", "def get(url, retries, log): return load(url, log)\n");
    tree.decide(&scan("net.py:1")["findings"][0], DISMISSED);
    tree.commit(
        "net.py",
        "def get(\n    url,\n    retries,\n    log,\n):\n    return load(url, log)\n",
    );
    assert_eq!(
        each(list(&scan("net.py:3")["findings"]), "evolution status"),
        ["persisting false_positive"]
    );
    assert_eq!(tree.fixes(), 0);
}

#[test]
fn a_dismissal_survives_any_one_fingerprint_changing() {
    let server = Server::start(Database::sqlite());
    let changes = [
        (json!({ "text": "9a1b", "spot": "77aa" }), json!({ "text": "9a1b", "spot": "88bb" })),
        (json!({ "v1": "9a1b" }), json!({ "v1": "9a1b", "v2": "99cc" })),
        (json!({ "v1": "9a1b" }), json!({ "v1": "00dd" })),
    ];
    for (number, (before, after)) in (1..).zip(changes) {
        let scan = |head, at, prints| {
            let result = quoting(hit(&format!("rule-{number}"), at, "Unsafe call"), "load(data)");
            server.review(
                on_pr(number, head),
                lint(&[with(result, json!({ "partialFingerprints": prints }))]),
            )
        };
        triage(
            &server,
            &scan("a1", "io.py:4", before)["findings"][0],
            json!({ "status": DISMISSED }),
        );
        assert_eq!(statuses(&scan("b2", "io.py:9", after)), [DISMISSED], "change {number}");
    }
}

#[test]
fn a_dismissal_survives_its_rule_being_renamed() {
    let server = Server::start(Database::sqlite());
    let scan = |head, rule, rules: Value| {
        let mut run = run_of("lint", &[quoting(hit(rule, "io.js:4", "Unsafe call"), "load(data)")]);
        run["tool"]["driver"]["rules"] = rules;
        server.review(on_pr(1, head), sarif_of(&[run]))
    };
    triage(&server, &scan("a1", "first", json!([]))["findings"][0], json!({ "status": DISMISSED }));
    assert_eq!(
        statuses(&scan("b2", "second", json!([{ "id": "second", "deprecatedIds": ["first"] }]))),
        [DISMISSED]
    );
    server.patch("/settings", json!({ "findings": { "rule_aliases": { "second": "third" } } }));
    assert_eq!(statuses(&scan("c3", "third", json!([]))), [DISMISSED]);
    assert_eq!(statuses(&scan("d4", "unrelated", json!([]))), ["open"]);
}

#[test]
fn the_diff_tells_identical_lines_apart() {
    let tree = WorkTree::new();
    let functions = |names: &[&str]| {
        String::from_iter(names.iter().map(|name| format!("def {name}():\n    spawn(line)\n\n")))
    };
    let scan = |lines: &[u32], flags| {
        tree.submit(
            &lint(&Vec::from_iter(
                lines.iter().map(|line| hit("S603", &format!("sh.py:{line}"), "A subprocess")),
            )),
            flags,
        )
    };
    tree.commit("sh.py", &functions(&["build", "clean"]));
    tree.decide(&scan(&[2, 5], "")["findings"][0], DISMISSED);
    tree.git("checkout -qb topic");
    tree.commit("sh.py", &functions(&["deploy", "build", "clean"]));
    assert_eq!(
        each(list(&scan(&[2, 5, 8], "--pr 1 --base main")["findings"]), "status introduced"),
        ["open true", "false_positive false", "open false"]
    );
}

#[test]
fn an_echoed_ref_outranks_rule_line_and_wording() {
    let tree = WorkTree::new();
    tree.commit("job.py", "users = everyone()\nfor user in users:\n    mail(user)\n");
    let first = tree.submit(
        &json!([remark("design", "job.py:2", "Each mail is sent alone")]), "--pr 1"
    )["findings"][0].clone();
    tree.decide(&first, DISMISSED);
    tree.commit_elsewhere();
    let echo =
        with(remark("speed", "job.py:3", "Use the bulk call"), json!({ "ref": first["ref"] }));
    let again = tree.submit(&json!([echo]), "--pr 1");
    assert_eq!(
        each(list(&again["findings"]), "id status"),
        [format!("{} {DISMISSED}", text(&first["id"]))]
    );
}

#[test]
fn two_tools_never_share_a_finding_and_a_name_has_no_case() {
    let server = Server::start(Database::sqlite());
    let scan = |named: Value, tool| {
        let file = sarif_of(&[run_of(
            tool,
            &[quoting(hit("S307", "a.py:1", "Use of eval"), "eval(text)")],
        )]);
        server.review(json!({ "tool": named }), file)["findings"][0].clone()
    };
    let ruff = scan(json!("Ruff"), "ruff");
    assert_eq!(fields(&scan(json!("RUFF"), "ruff"), "id tool"), fields(&ruff, "id tool"));
    assert_ne!(scan(json!("bandit"), "bandit")["id"], ruff["id"]);
    assert_ne!(
        scan(Value::Null, "one")["id"],
        scan(Value::Null, "other")["id"],
        "in runs that name no tool"
    );
    assert_eq!(server.items("/findings?tool=ruff").len(), 1);
}
