//! Scanners' files as they really come.

use feedback_tests::*;
use serde_json::json;

use crate::work_tree::*;
use crate::*;

fn upload(server: &Server, body: impl Into<Vec<u8>>) -> Reply {
    let path = format!("/runs/{}/findings", text(&server.start_run(json!({}))["id"]));
    Reply::to(server.request("PUT", &path).body(body.into()))
}

#[test]
fn a_secret_is_never_copied_from_the_checkout() {
    let tree = WorkTree::new();
    let mut secrets = run_of("Trivy", &[hit("gh-pat", "ci.env:2", "Match: PAT=********")]);
    secrets["tool"]["driver"]["rules"] =
        json!([{ "id": "gh-pat", "properties": { "tags": ["secret"] } }]);
    let style = run_of(
        "lint",
        &[hit("long-line", "ci.env:2", "Too long"), hit("case", "ci.env:1", "Lower case")],
    );
    tree.commit("ci.env", "mode=fast\nPAT=sample-value-one\n");
    let first = tree.submit(&sarif_of(&[secrets.clone(), style]), "--pr 1");
    assert_eq!(each(list(&first["findings"]), "snippet"), ["null", "null", "mode=fast"]);
    tree.commit("ci.env", "mode=fast\nPAT=sample-value-two\n");
    tree.submit(&sarif_of(&[secrets]), "--pr 1");
    // A linter may report on such a line before any scanner has.
    tree.commit("app.py", "password = 'sample-value-three'\n");
    tree.submit(&lint(&[hit("quotes", "app.py:1", "Single quotes")]), "--pr 1");
    assert!(!tree.database.holds("sample-value"));
}

#[test]
fn rdjsonl_of_any_length_is_read() {
    let server = Server::start(Database::sqlite());
    let line = |rule| {
        json!({
            "message": "Unclear", "source": { "name": "vale" }, "code": { "value": rule },
            "location": { "path": "a.md" }
        })
    };
    assert_eq!(
        each(list(&upload(&server, format!("{}\n", line("A"))).ok()["findings"]), "rule_id"),
        ["A"]
    );
    assert_eq!(
        each(
            list(&upload(&server, format!("{}\r\n\r\n{}", line("A"), line("B"))).ok()["findings"]),
            "rule_id"
        ),
        ["A", "B"]
    );
    assert_eq!(upload(&server, format!("{}\n{{\"mess", line("A"))).status, 400);
}

#[test]
fn only_a_file_that_is_understood_passes_for_a_clean_run() {
    let server = Server::start(Database::sqlite());
    let tool = json!({ "tool": { "driver": { "name": "lint" } } });
    let succeeded = with(tool.clone(), json!({ "invocations": [{ "executionSuccessful": true }] }));
    let elsewhere =
        with(succeeded.clone(), json!({ "externalPropertyFileReferences": { "results": [{}] } }));
    let files = [
        (sarif_of(&[succeeded]), "pass"),
        (json!({ "source": { "name": "lint" } }), "pass"),
        (sarif_of(&[tool]), "incomplete"),
        (sarif_of(&[]), "incomplete"),
        (sarif_of(&[elsewhere]), "null"),
        (json!({ "source": { "name": "lint" }, "issues": [{ "text": "A problem" }] }), "null"),
        (json!({ "version": "2.1.0", "results": [{}] }), "null"),
        (json!({ "rdjson": { "issues": [{}] } }), "null"),
        (json!([{ "filePath": "a.js", "messages": [{}] }]), "null"),
    ];
    for (file, gate) in files {
        assert_eq!(fields(&upload(&server, file.to_string()).json(), "gate"), gate, "{file}");
    }
    assert!(upload(&server, "\n").text.contains("the file is empty"));
}

#[test]
fn one_odd_character_in_a_snippet_does_not_refuse_the_file() {
    let server = Server::start(Database::sqlite());
    let file = lint(&[quoting(hit("r", "a.py:1", "A problem"), "a@b")]).to_string();
    let (before, after) = file.split_once('@').unwrap();
    for odd in [&br"\u0000"[..], br"\ud83d", br"\uDE00", b"\xe9"] {
        let result = upload(&server, [before.as_bytes(), odd, after.as_bytes()].concat()).ok();
        assert_eq!(result["findings"][0]["snippet"], "a\u{fffd}b");
    }
    let whole = upload(&server, file.replace('@', r"\ud83d\ude00\\ud83d")).ok();
    assert_eq!(whole["findings"][0]["snippet"], r"a😀\ud83db");
}

#[test]
fn every_spelling_of_a_path_gives_the_same_file() {
    let tree = WorkTree::new();
    tree.commit("deploy/net.tf", "port = 22\n");
    let below = json!({
        "originalUriBaseIds": {
            "SRCROOT": { "uri": format!("file://{}/deploy/stage/", tree.folder.display()) }
        }
    });
    let mut based = hit("r", "../net.tf:1", "Open port");
    based["locations"][0]["physicalLocation"]["artifactLocation"]["uriBaseId"] = json!("SRCROOT");
    let path_in =
        |file: Value, flags| fields(&tree.submit(&file, flags)["findings"][0], "path snippet");
    assert_eq!(
        path_in(sarif_of(&[with(run_of("lint", &[based]), below)]), ""),
        "deploy/net.tf port = 22"
    );

    let absolute = format!("{}/deploy/net.tf", tree.folder.display());
    let spellings = [
        ("/deploy/net.tf", ""),
        ("./docs/../deploy//net.tf", ""),
        (&absolute, ""),
        ("file:///d:/Build/deploy/net.tf", r"--root D:\build"),
        (r"D:\build\deploy\net.tf", r"--root d:\build\"),
    ];
    for (path, flags) in spellings {
        let rdjson = json!({
            "diagnostics": [
                {
                    "message": "Open port",
                    "location": { "path": path, "range": { "start": { "line": 1 } } }
                }
            ]
        });
        let position = format!("{path}:1");
        for file in [
            lint(&[hit("r", &position, "Open port")]),
            rdjson,
            json!([remark("r", &position, "Open port")]),
        ] {
            assert_eq!(path_in(file, flags), "deploy/net.tf port = 22", "{path}");
        }
    }
    let foreign = tree.submit(&lint(&[hit("r", "/opt/agent/deploy/net.tf:1", "Open port")]), "");
    assert_eq!(foreign["limitations"][0]["code"], "paths_not_in_checkout");
}

#[test]
fn a_file_s_own_category_keeps_shards_apart() {
    let tree = WorkTree::new();
    let shard = |id: &str, results: &[Value]| {
        sarif_of(&[with(run_of("lint", results), json!({ "automationDetails": { "id": id } }))])
    };
    tree.commit("web/Page.kt", "risky()\n");
    tree.submit(&shard("web/", &[hit("r", "web/Page.kt:1", "Risky")]), "--pr 1");
    tree.commit("web/Page.kt", "safe()\n");
    assert!(!text(&tree.submit(&shard("core/", &[]), "--pr 1")["report"]).contains("Page.kt"));
    assert_eq!(
        tree.submit(&shard("web/run-2", &[]), "--pr 1")["absent"][0]["evolution"],
        "resolved"
    );
    tree.review(json!({ "tool": "lint" }), shard("bare/7", &[]));
    assert_eq!(each(&tree.items("/runs"), "category"), ["bare", "web", "core", "web"]);
}

#[test]
fn each_tool_of_a_merged_file_has_its_own_run_and_a_repeat_is_one_finding() {
    let tree = WorkTree::new();
    tree.commit("a.cs", "Risky();\n");
    let run = |tool| run_of(tool, &[quoting(hit("CA2000", "a.cs:1", "Dispose it"), "Risky();")]);
    let merged = sarif_of(&[run("roslyn"), run("sonar"), run("Roslyn")]);
    let by_api = tree.review(on_pr(1, "a1"), merged.clone());
    for result in [&by_api, &tree.submit(&merged, "--pr 2")] {
        assert_eq!(each(list(&result["findings"]), "tool"), ["roslyn", "sonar"]);
        assert_eq!(list(&result["other_run_ids"]).len(), 1);
    }
    let again = tree.put(&format!("/runs/{}/findings", text(&by_api["run_id"])), merged);
    assert_eq!((again, tree.items("/runs").len()), (by_api, 4));
}

#[test]
fn large_submissions_at_once_all_get_their_turn() {
    let server = Server::start(Database::sqlite());
    let padded = findings("sql", 2).to_string() + &" ".repeat(2 << 20);
    std::thread::scope(|scope| {
        let uploads = [(); 9].map(|()| scope.spawn(|| upload(&server, padded.clone()).status));
        assert_eq!(uploads.map(|upload| upload.join().unwrap()), [200; 9]);
    });
    assert_eq!(server.items("/findings").len(), 2);
}
