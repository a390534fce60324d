//! The example that embeds the core gives what the server gives.

use feedback_tests::*;
use serde_json::json;

use crate::work_tree::with;
use crate::*;

/// Without ids, fence codes and links, which differ between any two installations.
fn comparable(text: &Value) -> String {
    let varying = regex::Regex::new(r"F-[0-9a-f]+|fb_\w+|QUOTE \w+|FINDINGS \w+|<!--.*-->|\[See the whole run.*|\[precedent\]\(http[^)]*\)").unwrap();
    varying.replace_all(crate::text(text), "").replace(['`', '(', ')', ' ', '\n'], "")
}

#[test]
fn the_example_briefs_reports_and_proposes_as_the_server_does() {
    let (server, folder) = (Server::start(Database::sqlite()), tempfile::tempdir().unwrap());
    let folder = folder.path();
    let example = |request: Value| {
        std::fs::write(folder.join(".git/request"), request.to_string()).unwrap();
        let input = std::fs::File::open(folder.join(".git/request")).unwrap();
        Ran::of(program("embedded").current_dir(folder).stdin(input)).json()
    };
    let review = |number: Option<u32>,
                  base: &str,
                  head: &str,
                  found: &dyn Fn(&Value) -> Value,
                  changes: Value| {
        let target = number.map_or(
            json!("default_branch"),
            |number| json!({ "pull_request": { "number": number, "merge_base": base } }),
        );
        let common = json!({ "repo": "acme/api", "tool": "model", "kind": "model" });
        let review = with(common.clone(), json!({ "target": target, "head": head }));
        let ours = example(json!({ "start": { "id": head, "review": review } }));
        let theirs = server.start_run(with(
            common,
            json!({ "pr_number": number, "head_sha": head, "base_sha": number.map(|_| base) }),
        ));
        assert_eq!(comparable(&ours["text"]), comparable(&theirs["briefing"]["text"]));
        let result = server.put(
            &format!("/runs/{}/findings", text(&theirs["id"])),
            json!({ "findings": found(&theirs["briefing"]), "changes": changes,
                    "checkout": { "ancestors": Vec::from_iter(number.map(|_| base)) } }),
        );
        let own = example(json!({ "submit": { "id": head, "findings": found(&ours) } }));
        assert_eq!(
            (&own["gate"], comparable(&own["report"])),
            (&result["gate"], comparable(&result["report"]))
        );
        (own, result)
    };
    let answer = |own: &Value, theirs: &Value, [answer, status]: [&str; 2], note: &str| {
        example(
            json!({ "answer": { "finding": own, "answer": answer, "member": "admin", "note": note } }),
        );
        triage(&server, theirs, json!({ "status": status, "note": note }));
    };

    git(folder, &["init", "-q"]);
    std::fs::write(folder.join(".git/info/exclude"), "reviews.json").unwrap();
    let base = commit(folder, &[("a.py", b"pass\n")]);
    let (own, theirs) =
        review(None, "", &base, &|_| findings("sql", 6)["findings"].take(), Value::Null);
    for n in 0..5 {
        answer(
            &own["open"][n],
            &theirs["findings"][n],
            ["false_positive", "false_positive"],
            "The name is a constant.",
        );
    }
    assert_eq!(
        each(list(&example(json!("propose"))), "rule_id kind repos"),
        each(&proposals::refresh(&server), "rule_id kind repos")
    );

    let head = commit(folder, &[("a.py", b"eval(text)\n")]);
    let grave = json!({ "rule_id": "eval", "severity": "CRITICAL", "message": "Use of eval",
                        "path": "a.py", "line": 1, "snippet": "eval(text)" });
    let citing = |briefing: &Value| {
        with(finding("sql", 9), json!({ "explained_by": briefing["precedents"][0]["id"] }))
    };
    let patch =
        |from, to| json!([{ "path": "a.py", "patch": format!("@@ -1 +1 @@\n-{from}\n+{to}\n") }]);
    let (own, _) = review(
        Some(7),
        &base,
        &head,
        &|briefing| json!([grave, finding("sql", 0), citing(briefing)]),
        patch("pass", "eval(text)"),
    );
    assert_eq!((&own["gate"], list(&own["open"]).len()), (&json!("hold"), 1));
    assert!(text(&own["report"]).contains("1 explained"));

    let fixed = commit(folder, &[("a.py", b"int(text)\n")]);
    let (own, _) = review(
        Some(7),
        &base,
        &fixed,
        &|briefing| json!([citing(briefing)]),
        patch("eval(text)", "int(text)"),
    );
    assert_eq!(own["gate"], "pass");

    // Fixing one explained finding unfolds the other, in that same report.
    let here = |briefing: &Value| {
        with(
            citing(briefing),
            json!({ "path": "a.py", "line": 1, "snippet": "query()", "message": "Joined" }),
        )
    };
    let head = commit(folder, &[("a.py", b"query()\n")]);
    review(
        Some(7),
        &base,
        &head,
        &|briefing| json!([citing(briefing), here(briefing)]),
        patch("int(text)", "query()"),
    );
    let head = commit(folder, &[("a.py", b"bound(1)\n")]);
    let (own, _) = review(
        Some(7),
        &base,
        &head,
        &|briefing| json!([citing(briefing)]),
        patch("query()", "bound(1)"),
    );
    assert_eq!(list(&own["open"]).len(), 1);
}
