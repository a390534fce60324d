//! The labels of other bots' comments, as each writes them.

use feedback_core::comments::BotLabels;

#[test]
fn each_bots_rule_and_severity_are_read() {
    for (heading, expected) in [
        ("_:warning: Potential issue_ | _:orange_circle: Major_", "potential-issue HIGH"),
        (r##"<a href="#"><img alt="P1" src="p1.svg" align="top"></a> **Lock**"##, "unknown HIGH"),
        ("**logic:** The lock is kept", "logic -"),
        ("**issue (bug_risk):** The lock is kept", "bug-risk -"),
        ("🚨 **suggestion (security):** Escape it", "security -"),
        (
            "**Suggestion:** Release the lock. [possible issue, importance: 7]",
            "possible-issue MEDIUM",
        ),
        ("1\\. Lock is kept <code>🐞 Bug</code>", "bug -"),
        ("🔴 The lock is kept", "unknown HIGH"),
        (":yellow_circle: A typo", "unknown LOW"),
        ("The major issue (logic): 🔴 is not a label", "unknown -"),
    ] {
        let BotLabels { rule_id, severity } =
            BotLabels::read("bot", &format!("{heading}\n\nMore."));
        let severity = severity.map_or("-", |severity| severity.as_str());
        assert_eq!(format!("{rule_id} {severity}"), format!("bot/{expected}"), "{heading}");
    }
}
