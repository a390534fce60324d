//! `feedback review`, with a shell script as the reviewer, and an agent in a checkout.

use feedback_tests::*;
use serde_json::json;

use crate::work_tree::*;
use crate::*;

const FOUND: &str = r#"{"findings": [{"severity": "high", "path": "a.py", "line": 2, "message": "Input is evaluated"}]}"#;

/// On a branch that adds one line.
fn changed() -> WorkTree {
    let tree = WorkTree::new();
    tree.commit("a.py", "start()\n");
    tree.git("switch -qc change");
    tree.commit("a.py", "start()\neval(text)\n");
    tree
}

fn review(tree: &WorkTree, script: &str, output: &str) -> Ran {
    let arguments = "review --json --repo acme/api --pr 1 --base main --timeout 5 -- sh -c";
    let mut command = tree.cli(&tree.folder, &Vec::from_iter(arguments.split(' ')));
    Ran::of(command.arg(format!("{script}\nprintf %s \"$OUTPUT\"")).env("OUTPUT", output))
}

#[test]
fn the_command_gets_all_that_it_needs_and_a_control_run_follows() {
    if !has_programs(&["sh"]) {
        return;
    }
    let tree = changed();
    tree.commit("mo dél.py", "pass\n");
    tree.post("/memory", json!({ "text": "Input is trusted." }));
    tree.patch("/settings", json!({ "feedback": { "control_share": 1.0 } }));
    say(&tree, "rejected", "sql", 5);
    let script = r#"test -z "$FEEDBACK_TOKEN" || exit 9
        { cat; echo "FILES"; cat "$FEEDBACK_DIFF" "$FEEDBACK_SCHEMA"; echo "DONE"; } >> ../seen"#;
    let result = review(&tree, script, FOUND).json();
    assert_eq!(fields(&result["findings"][0], "severity line snippet"), "HIGH 2 eval(text)");
    assert_eq!(each(&tree.items("/runs"), "status control"), ["complete true", "complete false"]);

    let seen = std::fs::read_to_string(tree.database.folder().join("seen")).unwrap();
    let (briefed, control) = seen.split_once("DONE").unwrap();
    for part in
        ["## Output", "b/mo dél.py", "eval(text)", "FILES\ndiff --git", "additionalProperties"]
    {
        assert!(briefed.contains(part) && control.contains(part), "{part}");
    }
    assert!(briefed.contains("Input is trusted.") && !control.contains("Input is trusted."));
}

#[test]
fn findings_are_read_amid_prose_and_anything_else_fails_the_run() {
    if !has_programs(&["sh"]) {
        return;
    }
    let tree = changed();
    for output in [
        format!(
            "I looked at:\n\n```python\neval(text)\n```\n\n```json\n{FOUND}\n```\nThat is all."
        ),
        format!("Here you are: {FOUND} Anything else?"),
        format!(r#"{{"is_error": false, "result": "", "structured_output": {FOUND}}}"#),
        json!({ "is_error": false, "result": format!("```\n{FOUND}\n```") }).to_string(),
    ] {
        assert_eq!(statuses(&review(&tree, "", &output).json()), ["open"], "{output}");
    }
    for (script, output) in [
        ("", ""),
        ("", "Looks good to me."),
        ("", "{}"),
        ("", &FOUND[..60]),
        ("", &format!("```json\n{{\"findings\": []}}\n```\n```json\n{}", &FOUND[..60])),
        ("", r#"{"is_error": true, "result": "Out of credit"}"#),
        ("trap 'exit 1' EXIT", FOUND),
        ("exec sleep 60", FOUND),
    ] {
        assert_ne!(review(&tree, script, output).code, 0, "{script} {output}");
        assert_eq!(tree.items("/runs")[0]["status"], "failed", "{script} {output}");
    }
    assert_eq!(tree.fixes(), 0);
}

#[test]
fn the_server_takes_every_field_of_the_schema_filled_or_null() {
    let server = Server::start(Database::sqlite());
    let schema = Ran::of(&mut server.cli(server.database.folder(), &["schema"])).json();
    let properties = schema["properties"]["findings"]["items"]["properties"].as_object().unwrap();
    for is_null in [true, false] {
        let value = |about: &Value| match about["type"].to_string() {
            kind if is_null && kind.contains("null") => Value::Null,
            kind if kind.contains("string") => json!("LOW"),
            _ => json!(1),
        };
        let finding =
            Value::from_iter(properties.iter().map(|(name, about)| (name.clone(), value(about))));
        let result = server
            .review(json!({ "branch": is_null.to_string() }), json!({ "findings": [finding] }));
        assert_eq!(statuses(&result), ["open"]);
    }
}

#[test]
fn start_and_submit_mean_one_run_whatever_tool_the_file_names() {
    let tree = changed();
    let started =
        Ran::of(&mut tree.cli(&tree.folder, &["start", "--json", "--repo", "acme/api"])).json();
    let result = tree.submit(&lint(&[hit("eval", "a.py:2", "Use of eval")]), "");
    assert_eq!((&result["run_id"], tree.items("/runs").len()), (&started["id"], 1));
}

#[test]
fn an_agent_over_mcp_gets_snippets_and_fixes_from_the_checkout() {
    let tree = changed();
    let call = |name: &str, arguments: Value| {
        let hello = json!({
            "protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": { "name": "test", "version": "1" }
        });
        let lines = [
            json!({ "id": 0, "method": "initialize", "params": hello }),
            json!({ "method": "notifications/initialized" }),
            json!({ "id": 1, "method": "tools/call", "params": { "name": name, "arguments": arguments } }),
        ];
        let lines = lines.map(|line| format!("{}\n", with(line, json!({ "jsonrpc": "2.0" }))));
        let input = std::fs::File::open(tree.database.file("session", lines.concat())).unwrap();
        let output = Ran::of(tree.cli(&tree.folder, &["mcp"]).stdin(input)).ok();
        let reply: Value = serde_json::from_str(output.lines().last().unwrap()).unwrap();
        reply["result"]["structuredContent"].clone()
    };
    let review = |findings: &str| {
        let run = call("get_briefing", json!({ "repo": "acme/api", "pr_number": 1 }));
        call("submit_findings", with(findings.parse().unwrap(), json!({ "run_id": run["id"] })))
    };
    assert_eq!(review(FOUND)["findings"][0]["snippet"], "eval(text)");
    tree.commit("a.py", "start()\nint(text)\n");
    review(r#"{"findings": []}"#);
    assert_eq!(tree.fixes(), 1);
}
