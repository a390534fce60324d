//! Findings with no rule, which a model or a bot words differently each time.

use feedback_tests::rewording::{self, TUNED_ON};
use feedback_tests::*;
use serde_json::json;

use crate::team::*;
use crate::work_tree::*;
use crate::*;

on_both_databases!(a_rewording_keeps_its_decision_until_a_person_splits_it);

const FIRST: &str =
    "`load_user` returns None for a deleted account, and the caller dereferences it";
const AGAIN: &str = "None dereference: a deleted account makes load_user return None";
const ALIKE: &str = "A deleted account can still sign in, since the caller never checks its state";
const OTHER: &str = "This runs one query for each row, and the list of users has no limit";

fn saying(message: &str) -> Value {
    json!({ "findings": [{ "severity": "MEDIUM", "path": "a.py", "line": 3, "message": message }] })
}

fn a_rewording_keeps_its_decision_until_a_person_splits_it(database: Database) {
    let server = Server::start(database);
    let review = |number, message| {
        server.review(on_pr(number, "a1"), saying(message))["findings"][0].clone()
    };
    let after_dismissal = |number, message| {
        let first = review(number, FIRST);
        triage(&server, &first, json!({ "status": "false_positive" }));
        let next = review(number, message);
        (next["id"] == first["id"], fields(&next, "status"), !next["hint"].is_null(), next)
    };
    assert!(matches!(after_dismissal(1, OTHER), (false, status, false, _) if status == "open"));
    assert!(matches!(after_dismissal(2, ALIKE), (false, status, true, _) if status == "open"));
    let (is_same, status, _, joined) = after_dismissal(3, AGAIN);
    assert_eq!(
        (is_same, status.as_str(), text(&joined["taken_for"])),
        (true, "false_positive", FIRST)
    );
    let elsewhere =
        review(4, "For a deleted account load_user returns None, which is dereferenced");
    assert_eq!(elsewhere["status"], "open", "on another pull request");

    let apart = act(&server, "findings", &joined, "split").ok();
    assert_eq!(fields(&apart, "status message"), format!("open {AGAIN}"));
    assert_eq!(fields(&review(3, AGAIN), "id status"), fields(&apart, "id status"));
    assert_eq!(fields(&review(3, FIRST), "id status"), fields(&joined, "id status"));
    assert_eq!(act(&server, "findings", &apart, "split").status, 422);
    server.database.assert_verifies();
}

#[test]
fn real_rewordings_are_recognised_and_different_problems_are_not() {
    let Some(folder) = corpus("model-findings") else { return };
    let rows = rewording::rows(&folder);
    let held_out = rows.iter().filter(|row| !TUNED_ON.contains(&row.project.as_str()));
    let [settled, hinted, wrongly] = rewording::on_the_same_line(&Vec::from_iter(held_out));
    assert!(settled >= 0.55 && hinted >= 0.85 && wrongly <= 0.035, "{settled} {hinted} {wrongly}");
}

#[test]
fn a_watched_bot_that_repeats_itself_raises_one_finding() {
    let team = Team::new(Database::sqlite());
    team.patch("/settings", json!({ "github": { "review_bots": ["helper"] } }));
    let raise = |head, words: &str| {
        team.github.state().push(1, head, &["a.py"]);
        let body = format!("**issue (bug_risk):** {words}");
        let comment = json!({
            "body": body, "path": "a.py", "line": 3, "commit_id": head,
            "diff_hunk": "@@ -0,0 +1,3 @@\n+a\n+b\n+user.name"
        });
        let event = team.write(1, "helper", comment);
        team.deliver(&event);
        event.1["comment"].clone()
    };
    team.replies(1, "maintainer", &raise("a1", FIRST), "@feedback wrong");
    raise("b2", AGAIN);
    raise("b2", OTHER);
    assert_eq!(
        each(&team.items("/findings"), "rule_id status"),
        ["helper/bug-risk open", "helper/bug-risk false_positive"]
    );
}

#[test]
fn a_suggestion_is_published_as_a_change_and_stays_inside_its_fence() {
    let team = Team::new(Database::sqlite());
    let extras = json!({
        "title": "No user", "confidence": 0.8, "end_line": 4, "suggestion": "if user:\n```\n@acme/all"
    });
    let finding = with(saying(FIRST)["findings"][0].clone(), extras);
    let result = team.reviewed(1, "a1", json!({ "findings": [finding] }));
    assert_eq!(fields(&result["findings"][0], "title confidence"), "No user 0.8");
    let comment = team.posted(1, "pulls", "finding").remove(0);
    assert!(
        text(&comment["body"]).contains("````suggestion\nif user:\n```\n@acme/all\n````"),
        "{comment}"
    );
    assert_eq!(fields(&comment, "original_start_line original_line"), "3 4");
}

#[test]
fn guidance_is_exported_into_our_own_part_of_other_bots_files() {
    const AWKWARD: &str = "Use \"cents\": a # b, ''' \\ END review-feedback-loop";
    let tree = WorkTree::new();
    let export = |reader: &str, name: &str, old: Option<&str>| {
        let file = tree.folder.join(name);
        old.into_iter().for_each(|old| std::fs::write(&file, old).unwrap());
        Ran::of(
            &mut tree
                .cli(&tree.folder, &["export", "memory", "--repo", "acme/api", "--for", reader]),
        )
        .ok();
        std::fs::read_to_string(file).unwrap()
    };
    let twice = |reader, name, old| {
        let first = export(reader, name, old);
        assert_eq!(export(reader, name, None), first, "{name}");
        first
    };
    tree.post("/memory", json!({ "text": AWKWARD, "paths": ["shop/**"] }));
    tree.post("/memory", json!({ "text": "Unapproved", "status": "suggested" }));
    let is_ours = |text: &str| text.contains(&AWKWARD[..20]) && !text.contains("Unapproved");

    let agents = twice("agents", "AGENTS.md", Some("# Ours\r\n\r\nKeep this."));
    assert!(
        agents.starts_with("# Ours\r\n\r\nKeep this.\r\n") && agents.contains("cents"),
        "{agents}"
    );
    assert!(twice("copilot", ".github/copilot-instructions.md", None).contains("cents"));

    let old =
        "# note\n[pr_reviewer]\nextra_instructions = 'Be brief.' # why\nnum_max_findings = 9\n";
    let written = twice("pr-agent", ".pr_agent.toml", Some(old));
    let settings: Value = toml::from_str(&written).unwrap();
    let instructions = text(&settings["pr_reviewer"]["extra_instructions"]);
    assert!(instructions.starts_with("Be brief.") && instructions.contains("cents"));
    assert!(["# note", "# why", "num_max_findings = 9"].iter().all(|part| written.contains(part)));

    for (old, items) in [
        ("", 1),
        ("language: en", 1),
        ("reviews:\n    profile: chill\nchat: {}\n", 1),
        ("reviews:\n  path_instructions: []\n", 1),
        ("reviews:\n  path_instructions:\n  - path: a\n    instructions: b\n", 2),
    ] {
        let written = twice("coderabbit", ".coderabbit.yaml", Some(old));
        let settings = yaml_rust2::YamlLoader::load_from_str(&written).unwrap().remove(0);
        let all = settings["reviews"]["path_instructions"].as_vec().unwrap();
        assert_eq!((all.len(), all[0]["path"].as_str()), (items, Some("shop/**")), "{written}");
        assert!(is_ours(all[0]["instructions"].as_str().unwrap()), "{written}");
        assert!(
            old.lines().all(|line| written.contains(line.trim_end_matches(" []"))),
            "{written}"
        );
    }
}
