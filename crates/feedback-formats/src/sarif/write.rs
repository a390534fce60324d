//! A run as SARIF 2.1.0.

use std::collections::BTreeMap;

use feedback_core::comments::marker;
use feedback_core::{FindingId, Reference, RepoPath, RuleId, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Code scanning refuses a whole file if a result has no location.
pub(super) const NO_FILE: &str = "no-file";

/// One finding of the run.
#[derive(Debug, Clone)]
pub struct SarifFinding<'a> {
    pub id: &'a FindingId,
    pub reference: &'a Reference,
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
    // No level says "critical", so such a rule needs a score, and code scanning reads that only from the rule.
    let mut is_scored: BTreeMap<&RuleId, bool> = BTreeMap::new();
    for finding in findings {
        *is_scored.entry(finding.rule_id).or_default() |=
            finding.severity == Some(Severity::Critical);
    }
    let rule = |(id, is_scored): (&&RuleId, &bool)| match is_scored {
        true => {
            json!({ "id": id, "properties": { "security-severity": score(Severity::Critical), "tags": ["security"] } })
        }
        false => json!({ "id": id }),
    };
    let mut heading = json!({
        "tool": { "driver": { "name": tool, "rules": Vec::from_iter(is_scored.iter().map(rule)) } },
        "invocations": [{ "executionSuccessful": is_complete }],
    });
    if let Some(category) = category {
        heading["automationDetails"] = json!({ "id": format!("{category}/") });
    }
    let results = findings
        .iter()
        .map(|finding| {
            to_raw_value(&result(finding, is_scored[finding.rule_id])).expect("a value is JSON")
        })
        .collect();
    Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [Run { heading, results }],
    }
}

fn score(severity: Severity) -> &'static str {
    ["2.0", "5.5", "8.0", "9.5"][severity as usize]
}

fn result(finding: &SarifFinding<'_>, is_scored: bool) -> Value {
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
        "message": { "text": finding.message.to_owned() + &marker::exported(finding.reference) },
        "partialFingerprints": { "reviewFeedback/v1": finding.id },
        "suppressions": Vec::from_iter(finding.justification.as_ref().map(suppression)),
        "properties": { "severity": finding.severity },
    });
    if let Some(severity) = finding.severity.filter(|_| is_scored) {
        result["properties"]["security-severity"] = json!(score(severity));
    }
    let uri = finding
        .path
        .map_or_else(|| NO_FILE.to_owned(), |path| utf8_percent_encode(path, IN_PATH).to_string());
    let mut location = json!({ "artifactLocation": { "uri": uri } });
    if let Some(line) = finding.line.filter(|line| *line > 0) {
        location["region"] = json!({ "startLine": line });
    }
    result["locations"] = json!([{ "physicalLocation": location }]);
    result
}
