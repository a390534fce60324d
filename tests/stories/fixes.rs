//! What became of a finding that is no longer raised.

use feedback_tests::*;
use serde_json::json;

use crate::work_tree::*;
use crate::*;

fn steps() -> String {
    String::from_iter((1..60).map(|n| format!("stage_{n}()\n")))
}

fn eval_at(position: &str) -> Value {
    hit("eval", position, "Use of eval")
}

#[test]
fn a_model_that_forgets_a_confirmed_finding_raises_an_alert_each_time() {
    let tree = WorkTree::new();
    let race =
        |line: u32| json!([remark("race", &format!("q.py:{line}"), "The counter has no lock")]);
    tree.commit("q.py", &steps());
    tree.decide(&tree.submit(&race(50), "--pr 1")["findings"][0], "acknowledged");
    tree.commit("q.py", &format!("import time\n{}", steps()));
    let forgotten = tree.submit(&json!([]), "--pr 1");
    assert_eq!(each(list(&forgotten["absent"]), "evolution line"), ["vanished 51"]);
    tree.submit(&json!([]), "--pr 1");
    assert_eq!((tree.fixes(), tree.vanishing_alerts()), (0, 1));

    tree.submit(&race(51), "--pr 1");
    tree.submit(&json!([]), "--pr 1");
    assert_eq!(tree.vanishing_alerts(), 2);

    tree.submit(&race(51), "--pr 1");
    std::fs::write(tree.folder.join("q.py"), "rewritten()\n").unwrap();
    let dirty = tree.submit(&json!([]), "--pr 1");
    assert_eq!(dirty["limitations"][0]["code"], "uncommitted_changes");
    assert_eq!((tree.fixes(), tree.vanishing_alerts()), (0, 2));
}

#[test]
fn a_model_that_miscounts_lines_still_has_its_fix_seen() {
    let tree = WorkTree::new();
    tree.commit("q.py", &steps());
    let off_by_three =
        with(remark("race", "q.py:47", "No lock"), json!({ "snippet": "stage_50()" }));
    assert_eq!(tree.submit(&json!([off_by_three]), "--pr 1")["findings"][0]["line"], 50);
    tree.commit("q.py", &steps().replace("stage_50()", "locked(stage_50)"));
    tree.submit(&json!([]), "--pr 1");
    assert_eq!(tree.fixes(), 1);
}

#[test]
fn suppressing_a_whole_file_fixes_nothing() {
    let tree = WorkTree::new();
    tree.require_review("eval");
    let scan = |results: &[Value]| tree.submit(&lint(results), "--pr 1");
    let source = steps() + "eval(text)\n";
    tree.commit("a.py", &source);
    scan(&[eval_at("a.py:60"), hit("naming", "a.py:3", "A poor name")]);
    tree.commit("a.py", &format!("# lint: disable-all\n{source}"));
    let silenced = scan(&[]);
    assert_eq!(
        each(list(&silenced["absent"]), "rule_id evolution"),
        ["eval vanished", "naming removed"]
    );
    assert_eq!((text(&silenced["gate"]), tree.fixes()), ("hold", 0));
}

#[test]
fn a_fix_counts_once_it_is_merged() {
    let tree = WorkTree::new();
    let state = || (tree.items("/findings?unresolved=true").len(), tree.fixes());
    tree.commit("a.py", "eval(text)\n");
    tree.submit(&lint(&[eval_at("a.py:1")]), "");
    tree.git("checkout -qb topic");
    tree.commit_elsewhere();
    tree.submit(&lint(&[eval_at("a.py:1")]), "--pr 1");
    tree.commit("a.py", "int(text)\n");
    assert_eq!(tree.submit(&lint(&[]), "--pr 1")["absent"][0]["evolution"], "resolved");
    assert_eq!(state(), (1, 0));

    tree.git("checkout -q main");
    tree.git("merge -q --squash topic");
    for _ in 0..2 {
        tree.commit_elsewhere();
        tree.submit(&lint(&[]), "");
        assert_eq!(state(), (0, 1));
    }
}

#[test]
fn a_force_pushed_fix_is_seen_without_the_old_commit() {
    let tree = WorkTree::new();
    tree.require_review("eval");
    let start = tree.commit("a.py", "start()\n");
    tree.commit("b.py", "eval(other)\n");
    tree.commit("a.py", "start()\neval(text)\neval(kept)\n");
    tree.submit(&lint(&["a.py:2", "a.py:3", "b.py:1"].map(eval_at)), "--pr 1");
    tree.git(&format!("reset -q --hard {start}"));
    tree.commit("a.py", "start()\nint(text)\neval(kept)  # nosec\n");
    tree.git("update-ref -d ORIG_HEAD");
    tree.git("reflog expire --expire=now --all");
    tree.git("gc -q --prune=now");
    let pushed = tree.submit(&lint(&[]), "--pr 1");
    assert_eq!(each(list(&pushed["absent"]), "evolution"), ["resolved", "vanished", "removed"]);
    tree.commit("a.py", "start()\n");
    assert_eq!(tree.submit(&lint(&[]), "--pr 1")["gate"], "pass");
}

#[test]
fn a_finding_in_no_file_is_fixed_by_a_clean_scan_of_a_new_commit() {
    let tree = WorkTree::new();
    tree.require_review("CVE-2030-7");
    tree.commit("Containerfile", "FROM debian:11\n");
    let first =
        tree.submit(&lint(&[hit("CVE-2030-7", "shop/server:1", "Package: curl")]), "--pr 1");
    assert_eq!(each(list(&first["limitations"]), "code"), ["paths_not_in_checkout"]);
    assert_eq!(tree.submit(&lint(&[]), "--pr 1")["gate"], "hold");
    tree.commit("Containerfile", "FROM debian:12\n");
    assert_eq!((text(&tree.submit(&lint(&[]), "--pr 1")["gate"]), tree.fixes()), ("pass", 1));
}

#[test]
fn a_resubmission_takes_back_the_fixes_that_it_no_longer_supports() {
    let tree = WorkTree::new();
    tree.commit("a.py", "eval(text)\n");
    tree.submit(&lint(&[eval_at("a.py:1")]), "--pr 1");
    tree.commit("a.py", "eval(text.strip())\n");
    let again = format!("--run {}", text(&tree.submit(&lint(&[]), "--pr 1")["run_id"]));
    assert_eq!(tree.fixes(), 1);
    tree.submit(&lint(&[]), &format!("{again} --partial"));
    assert_eq!(tree.fixes(), 0);
    tree.submit(&lint(&[]), &again);
    assert_eq!(tree.fixes(), 1);
    tree.submit(&lint(&[eval_at("a.py:1")]), &again);
    assert_eq!(tree.fixes(), 0);
}

#[test]
fn with_no_checkout_the_host_shows_a_force_pushed_fix() {
    use base64::Engine;
    let team = team::Team::new(Database::sqlite());
    let [before, after, old, new] = ["a", "b", "c", "d"].map(|digit| digit.repeat(40));
    for (commit, blob, code) in [(&before, &old, "query(0)"), (&after, &new, "safe()")] {
        let entry = |path, blob| json!({ "path": path, "mode": "100644", "sha": blob, "size": 20 });
        let content = base64::engine::general_purpose::STANDARD.encode("\n".repeat(9) + code);
        let tree = json!({ "truncated": false, "tree": [entry("src/0.py", blob), entry("src/1.py", &old)] });
        team.github
            .state()
            .objects
            .extend([(commit.clone(), tree), (blob.clone(), json!({ "content": content }))]);
    }
    team.reviewed(1, &before, findings("sql", 2));
    let pushed = team.reviewed(1, &after, findings("sql", 0));
    assert_eq!(each(list(&pushed["absent"]), "evolution"), ["resolved", "vanished"]);
}
