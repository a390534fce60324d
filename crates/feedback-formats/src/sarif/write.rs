//! A run as SARIF 2.1.0.

use std::collections::BTreeSet;

use feedback_core::{FindingId, RepoPath, RuleId, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// One finding of the run.
#[derive(Debug, Clone)]
pub struct SarifFinding<'a> {
    pub id: &'a FindingId,
    pub rule_id: &'a RuleId,
    pub severity: Option<Severity>,
    pub message: &'a str,
    pub path: Option<&'a RepoPath>,
    pub line: Option<u32>,
    /// Why it is suppressed, if it is.
    pub justification: Option<String>,
}

#[derive(Serialize)]
struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run; 1],
}

#[derive(Serialize)]
struct Run {
    #[serde(flatten)]
    heading: Value,
    /// Each is text already: as values they would take ten times the memory.
    results: Vec<Box<RawValue>>,
}

/// `is_complete` tells a reader not to take what is missing for fixed.
pub fn write_sarif(
    tool: &str,
    category: Option<&str>,
    is_complete: bool,
    findings: &[SarifFinding<'_>],
) -> impl Serialize + use<> {
    let rules: BTreeSet<&RuleId> = findings.iter().map(|finding| finding.rule_id).collect();
    let mut heading = json!({
        "tool": { "driver": { "name": tool, "rules": Vec::from_iter(rules.iter().map(|id| json!({ "id": id }))) } },
        "invocations": [{ "executionSuccessful": is_complete }],
    });
    if let Some(category) = category {
        heading["automationDetails"] = json!({ "id": format!("{category}/") });
    }
    let results = findings
        .iter()
        .map(|finding| to_raw_value(&result(finding)).expect("a value is JSON"))
        .collect();
    Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [Run { heading, results }],
    }
}

fn result(finding: &SarifFinding<'_>) -> Value {
    let level = match finding.severity {
        Some(Severity::Low) => "note",
        Some(Severity::Medium) => "warning",
        Some(Severity::High | Severity::Critical) | None => "error",
    };
    let suppression =
        |why| json!({ "kind": "external", "status": "accepted", "justification": why });
    let mut result = json!({
        "ruleId": finding.rule_id,
        "level": level,
        "message": { "text": finding.message },
        "partialFingerprints": { "reviewFeedback/v1": finding.id },
        "suppressions": Vec::from_iter(finding.justification.as_ref().map(suppression)),
        "properties": { "severity": finding.severity },
    });
    // No level says "critical".
    if finding.severity == Some(Severity::Critical) {
        result["properties"]["security-severity"] = json!("9.5");
    }
    if let Some(path) = finding.path {
        let mut place = json!({ "artifactLocation": { "uri": utf8_percent_encode(path, IN_PATH).to_string() } });
        if let Some(line) = finding.line.filter(|line| *line > 0) {
            place["region"] = json!({ "startLine": line });
        }
        result["locations"] = json!([{ "physicalLocation": place }]);
    }
    result
}
