use std::ops::ControlFlow;

use super::{DojoFinding, Layout, RuleRow, Table};

/// The rows that were handed on, and why reading stopped.
fn read<T: Layout>(text: &str) -> (Vec<Result<T, String>>, Option<String>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut rows = Vec::new();
    let outcome = Table { path: file.path(), syntax: None, date_order: None }.read(|entry| {
        rows.push(entry.parsed);
        ControlFlow::Continue(())
    });
    (rows, outcome.err().map(|error| error.to_string()))
}

#[test]
fn a_rules_file_may_use_synonyms() {
    let (rows, _) = read::<RuleRow>("Rule,Needs review,Active,Ignore paths,\na,yes,no,tests/**,\n");
    let fields = &rows[0].as_ref().unwrap().fields;
    assert_eq!((fields.requires_review, fields.enabled), (Some(true), Some(false)));
    assert!(fields.excluded_paths.as_ref().unwrap().matches("tests/a.py"));
}

#[test]
fn a_rules_file_may_not_nearly_name_a_field() {
    let cause = "unknown field \"gate\"; the known ones are rule_id, severity, title, description, \
                 lens, enabled, requires_review, excluded_paths";
    assert_eq!(read::<RuleRow>("id,gate\na,yes\n"), (vec![], Some(cause.to_owned())));
    for json in [r#"{"id": "a", "gate": true}"#, r#"[{"id": "a", "gate": null}]"#] {
        assert_eq!(read::<RuleRow>(json).0, [Err(cause.to_owned())]);
    }
    let listed =
        r#"{"items": [{"rule_id": "a", "revision": 2, "Remarks": "ours"}], "next_cursor": null}"#;
    assert!(matches!(&read::<RuleRow>(listed).0[..], [Ok(_)]));
}

#[test]
fn a_defectdojo_flag_that_came_with_the_import_is_no_statement() {
    let (rows, _) = read::<DojoFinding>(
        "id,false_p,verified,title,other,created,last_status_update\n\
         1,False,True,a,,2026-01-05T10:00:00.2Z,2026-01-05T10:00:00.1Z\n\
         2,True,False,a,,2026-01-05T10:00:00Z,2026-01-05T10:00:20Z\n\
         3,True,False,a,,2026-01-05T10:00:00Z,2026-01-05T10:05:00Z\n\
         4,True,False,a,,,2026-01-05T10:00:00Z\n",
    );
    let stated = Vec::from_iter(rows.into_iter().map(|row| row.unwrap().statement.is_some()));
    assert_eq!(stated, [false, false, true, true]);
}

#[test]
fn one_page_of_a_defectdojo_reply_is_refused_before_any_row() {
    let results = r#""results": [{"id": 1, "false_p": true, "title": "a", "date": "2026-01-05"}]"#;
    let next = r#""next": "/api/v2/findings/?offset=1""#;
    for reply in [format!("{{{next}, {results}}}"), format!("{{{results}, {next}}}")] {
        let (rows, cause) = read::<DojoFinding>(&reply);
        assert!(rows.is_empty() && cause.unwrap().contains("?limit=N"));
    }
    let (rows, cause) = read::<DojoFinding>(&format!(r#"{{"next": null, {results}}}"#));
    assert!(matches!((&rows[..], cause), ([Ok(_)], None)));
}
