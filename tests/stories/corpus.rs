use std::collections::BTreeSet;

use feedback_tests::*;
use serde_json::json;

use crate::*;

on_both_databases!(every_real_sarif_file_submits_with_its_counts);

pub fn human_comments() -> Option<Vec<String>> {
    let lines = std::fs::read_to_string(corpus("comments")?.join("human.jsonl")).unwrap();
    Some(
        lines
            .lines()
            .map(|line| text(&serde_json::from_str::<Value>(line).unwrap()["body"]).to_owned())
            .collect(),
    )
}

fn every_real_sarif_file_submits_with_its_counts(database: Database) {
    let Some(folder) = corpus("sarif") else { return };
    let server = Server::start(database);
    let mut firsts = String::new();
    for line in std::fs::read_to_string(folder.join("expected.tsv")).unwrap().lines().skip(1) {
        let row: Vec<&str> = line.split('\t').collect();
        let number = |column: usize| row[column].parse::<usize>().unwrap();
        let file = std::fs::read(folder.join(row[0])).unwrap();
        let sarif: Value = serde_json::from_slice(&file).unwrap();
        let results = list(&sarif["runs"]).iter().flat_map(|run| list(&run["results"]));
        let not_problems: Vec<_> = results
            .filter(|result| result["kind"] == "pass" || result["baselineState"] == "absent")
            .collect();

        let path =
            format!("/runs/{}/findings", text(&server.start_run(json!({ "repo": row[0] }))["id"]));
        let submit = || Reply::to(server.request("PUT", &path).body(file.clone())).ok();
        let result = submit();
        let found = list(&result["findings"]);
        let rules: BTreeSet<_> = found
            .iter()
            .map(|one| text(&one["rule_id"]))
            .chain(not_problems.iter().map(|one| text(&one["ruleId"])))
            .collect();
        let ids: BTreeSet<_> = each(found, "id").into_iter().collect();
        let suppressed = found.iter().filter(|one| one["status"] == "suppressed").count();
        assert_eq!(
            (ids.len() + not_problems.len(), rules.len(), suppressed),
            (number(2), number(3), number(4)),
            "{}",
            row[0]
        );

        let stored = server.items(&format!("/findings?repo={}", row[0]));
        assert_eq!(submit(), result, "{}", row[0]);
        assert_eq!(server.items(&format!("/findings?repo={}", row[0])), stored);
        let next = server.review(json!({ "repo": row[0], "head_sha": "b2" }), sarif.clone());
        assert_eq!(
            each(list(&next["findings"]), "id evolution"),
            each(found, "id").iter().map(|id| format!("{id} persisting")).collect::<Vec<_>>()
        );
        firsts += &format!("{} {}\n", row[0], fields(&found[0], "severity line lens"));
    }
    insta::allow_duplicates! { insta::assert_snapshot!("first_finding_of_each_sarif_file", firsts) }
}

#[test]
fn the_scanner_demotes_at_most_one_real_comment_in_a_thousand() {
    let Some(comments) = human_comments() else { return };
    let demoted: Vec<_> = comments
        .iter()
        .filter_map(|comment| Some((feedback_core::scanner::scan(comment)?, comment)))
        .collect();
    println!("{} of {} demoted", demoted.len(), comments.len());
    assert!(demoted.len() * 1000 <= comments.len(), "{demoted:#?}");
}
