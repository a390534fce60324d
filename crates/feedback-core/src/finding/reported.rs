//! A finding as a reviewer reports it.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Certainty;
use crate::code::CodeHash;
use crate::{Name, Prose, RepoPath, RuleId, Severity, lenient};

words! {
    /// How a scanner rates a result, in SARIF's words.
    Level { Note = "note", Warning = "warning", Error = "error" }
}

impl Level {
    /// Its severity, unless the settings give another for the tool.
    pub fn severity(self) -> Severity {
        match self {
            Self::Note => Severity::Low,
            Self::Warning => Severity::Medium,
            Self::Error => Severity::High,
        }
    }
}

/// A finding as a reviewer reports it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema), schema(as = ReportedFinding))]
pub struct Reported {
    /// Its file, from the repository's root.
    #[serde(default, deserialize_with = "lenient::blank", skip_serializing_if = "Option::is_none")]
    pub path: Option<RepoPath>,
    /// A finding with none is counted under `no-rule/TOOL/LENS`.
    #[serde(default = "RuleId::none", deserialize_with = "lenient::rule")]
    #[cfg_attr(feature = "schema", schema(value_type = Option<String>, required = false))]
    pub rule_id: RuleId,
    /// Its first line, counted from 1.
    #[serde(default, deserialize_with = "lenient::line", skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Tells apart findings that are otherwise the same.
    #[serde(default, deserialize_with = "lenient::line", skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// The last line of its own code.
    #[serde(default, deserialize_with = "lenient::line", skip_serializing_if = "Option::is_none")]
    pub end_line: Option<u32>,
    /// How serious the reviewer finds it.
    pub severity: Severity,
    /// The scanner's level, if `severity` comes from that. Settings can remap a tool's levels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    /// What is wrong, in the reviewer's words.
    pub message: Prose,
    /// A short heading for it.
    #[serde(default, deserialize_with = "lenient::blank", skip_serializing_if = "Option::is_none")]
    pub title: Option<Prose>,
    /// From 0 to 1. It is shown, and decides nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schema(value_type = Option<f64>))]
    pub confidence: Option<Certainty>,
    /// Code to put in place of the lines from `line` to `end_line`.
    #[serde(default, deserialize_with = "lenient::blank", skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Prose>,
    /// The id of a precedent in the briefing that states a fact which covers this very code.
    #[serde(default, deserialize_with = "lenient::blank", skip_serializing_if = "Option::is_none")]
    pub explained_by: Option<Prose>,
    /// The code that it is about.
    #[serde(
        default,
        deserialize_with = "lenient::snippet",
        skip_serializing_if = "Option::is_none"
    )]
    pub snippet: Option<Prose>,
    /// Any text that stays the same for this finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Prose>,
    /// More fingerprints. One that matches is enough.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fingerprints: Vec<Prose>,
    /// The `ref` of an earlier finding that this one repeats.
    #[serde(rename = "ref", default, deserialize_with = "lenient::blank")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<Name>,
    /// Its category, such as `security`.
    #[serde(default, deserialize_with = "lenient::blank", skip_serializing_if = "Option::is_none")]
    pub lens: Option<Name>,
    /// The tool says that a comment in the code, or its own configuration, suppresses it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suppressed: bool,
    /// Its code is a secret, so it is never copied from the checkout.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
    /// Git tracks no file at its path, as for a container image.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untracked: bool,
    /// SARIF's `baselineState`: whether the scanner's own baseline has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_baseline: Option<bool>,
    /// A keyed hash of its code, which `feedback submit` takes from the checkout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schema(value_type = Option<String>))]
    pub code_hash: Option<CodeHash>,
}

/// What tools write where they have no value to give.
const PLACEHOLDERS: [&str; 8] =
    ["requires login", "n/a", "none", "null", "unknown", "todo", "-", "undefined"];

/// What tools write over a secret.
static MASK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"REDACTED|redacted|\*{4}|<masked>|\[MASKED\]|••••").expect("a valid pattern")
});

/// How rules and messages name a secret.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)secret|(?:api|private)[-_ ]?key|access[-_ ]?token|hard[-_ ]?coded[-_ ]?(?:password|credential)")
        .expect("a valid pattern")
});

impl Reported {
    /// With no place in the code. Add that with `..`.
    pub fn new(rule_id: RuleId, severity: Severity, message: Prose) -> Self {
        Self {
            path: None,
            rule_id,
            line: None,
            column: None,
            end_line: None,
            severity,
            level: None,
            message,
            title: None,
            confidence: None,
            suggestion: None,
            explained_by: None,
            snippet: None,
            fingerprint: None,
            fingerprints: Vec::new(),
            reference: None,
            lens: None,
            suppressed: false,
            secret: false,
            untracked: false,
            in_baseline: None,
            code_hash: None,
        }
    }

    /// Whether the tool says that its code is a secret, or has masked part of it.
    pub fn is_secret(&self) -> bool {
        self.secret
            || SECRET.is_match(&self.rule_id)
            || SECRET.is_match(crate::text::head(&self.message, 80))
            || is_masked(&self.message)
            || self.snippet.as_deref().is_some_and(is_masked)
    }

    /// The id in `explained_by`, without any quotes or brackets around it.
    pub fn cited(&self) -> Option<&str> {
        let id = self.explained_by.as_deref()?.trim_matches(|c: char| !c.is_alphanumeric());
        (!is_placeholder(id)).then_some(id)
    }

    /// The fingerprints that are neither a placeholder nor made from the line number.
    pub(super) fn usable_fingerprints(&self) -> impl Iterator<Item = &str> {
        let names_line = |text: &str| {
            let mut numbers = text.split([':', '#', '@', '|']).map(|part| part.parse::<u32>().ok());
            self.line.is_some() && numbers.any(|number| number == self.line)
        };
        let all = self.fingerprint.iter().chain(&self.fingerprints).map(Prose::as_str);
        all.filter(move |text| !is_placeholder(text) && !names_line(text))
    }
}

pub(super) fn is_masked(text: &str) -> bool {
    MASK.is_match(text)
}

pub(super) fn is_placeholder(text: &str) -> bool {
    let text = text.trim();
    text.bytes().all(|byte| byte == b'0')
        || PLACEHOLDERS.iter().any(|word| text.eq_ignore_ascii_case(word))
}
