//! What another review bot says of its own comment. Only fixed forms are read, never prose.

use std::sync::LazyLock;

use regex::Regex;

use crate::{RuleId, Severity};

/// A heading comes first; further down, a bot may be quoting someone.
const HEADING_LINES: usize = 5;

static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        // CodeRabbit, with or without a severity.
        r"^_(?:[^\sA-Za-z_]+|:[a-z_]+:) (?<rule>[A-Za-z][A-Za-z &]*)_(?: \| _(?:[^\sA-Za-z_]+|:[a-z_]+:) (?<severity>[A-Za-z]+)_.*)?$",
        // Greptile.
        r#"^(?:<a [^<>]*>)?<img [^<>]*?\balt="(?<severity>P[0-3])""#,
        r"^\*\*(?<rule>logic|syntax|style):\*\*",
        // Sourcery.
        r"^(?:\S{1,20} )?\*\*(?<rule>issue|suggestion|nitpick|question)(?:\*\*:|:\*\*)",
        r"^(?:\S{1,20} )?\*\*(?:issue|suggestion|nitpick|question) \((?<rule>[a-z_ -]+)\):\*\*",
        // Qodo, and PR-Agent before it.
        r#"^<img src="https://img\.shields\.io/badge/(?<severity>[A-Za-z]+)-"#,
        r"^\d+\\?\. .*?<code>\S+ (?<rule>[A-Za-z][A-Za-z ]*)</code>",
        r"^\*\*Suggestion:\*\* .*\[(?<rule>[A-Za-z][A-Za-z ]*)(?:, importance: (?<severity>\d+))?\]$",
        // Claude.
        r"^(?<severity>🔴|🟡|🟣|:(?:red|yellow|purple)_circle:) ",
        // Gemini Code Assist.
        r"^!\[(?:security-)?(?<severity>[a-z]+)\]\(https://www\.gstatic\.com/codereviewagent/",
        // Codex.
        r"^(?:\*\*|<sub>)*!\[(?<severity>P[0-3]) Badge\]",
        r"(?i)^\*\*(?<severity>[a-z]+) severity\*\*$",
        r"(?i)^[*_]*severity[*_]*:[*_ `]*(?<severity>[a-z]+)[*_`]*$",
        r"(?i)^[*_]*rule[*_]*:[*_]* *`?(?<rule>[^\s`]+)`?$",
    ]
    .map(|form| Regex::new(form).expect("a valid pattern")).to_vec()
});

/// A bot's own labels for a comment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BotLabels {
    /// Under the bot's name, so that no bot's record weighs on another reviewer's rule.
    pub rule_id: RuleId,
    /// `None` if the comment states none.
    pub severity: Option<Severity>,
}

impl BotLabels {
    /// ```
    /// use feedback_core::{Severity, comments::BotLabels};
    ///
    /// let labels = BotLabels::read("rabbit", "_⚠️ Potential issue_ | _🟠 Major_\n\nThe lock is not released.");
    /// assert_eq!((labels.rule_id.as_str(), labels.severity), ("rabbit/potential-issue", Some(Severity::High)));
    /// let labels = BotLabels::read("rabbit", "This is a critical problem.");
    /// assert_eq!((labels.rule_id.as_str(), labels.severity), ("rabbit/unknown", None));
    /// ```
    pub fn read(bot: &str, comment: &str) -> Self {
        let heading = comment.lines().map(str::trim).filter(|line| !line.is_empty());
        let found: Vec<_> = heading
            .take(HEADING_LINES)
            .take_while(|line| !line.starts_with("```"))
            .flat_map(|line| FORMS.iter().filter_map(|form| form.captures(line)))
            .collect();
        let stated = |name| found.iter().filter_map(move |form| Some(form.name(name)?.as_str()));
        let rule =
            stated("rule").next().unwrap_or("unknown").to_lowercase().replace([' ', '_'], "-");
        let rule_id = crate::text::one_line(&format!("{bot}/{rule}"), 200).parse();
        Self {
            rule_id: rule_id.expect("one short line"),
            severity: stated("severity").find_map(severity),
        }
    }
}

/// The comment without the lines that hold only labels, which every comment of the bot shares.
pub(super) fn without_labels(comment: &str) -> String {
    let is_label = |line: &str| {
        FORMS.iter().any(|form| {
            form.find(line.trim()).is_some_and(|found| {
                found.len() == line.trim().len() && !line.starts_with("**Suggestion")
            })
        })
    };
    Vec::from_iter(comment.lines().filter(|line| !is_label(line))).join("\n")
}

fn severity(word: &str) -> Option<Severity> {
    match word.to_ascii_lowercase().as_str() {
        "p0" => Some(Severity::Critical),
        "p1" | "major" | "🔴" | ":red_circle:" | "9" | "10" => Some(Severity::High),
        "p2" | "minor" | "🟣" | ":purple_circle:" | "7" | "8" => Some(Severity::Medium),
        "p3" | "trivial" | "🟡" | ":yellow_circle:" | "1" | "2" | "3" | "4" | "5" | "6" => {
            Some(Severity::Low)
        }
        word => word.parse().ok(),
    }
}
