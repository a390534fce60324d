//! GitLab's reports: Code Quality, which is read and written, and SAST.

use feedback_core::finding::Reported;
use feedback_core::{
    FindingId, InvalidText, Name, Prose, RepoPath, ReviewerKind, RuleDescription, RuleId, Severity,
    lenient, text,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::json::{self, Unreadable};
use crate::paths::Paths;
use crate::scan::Scan;

#[derive(Deserialize)]
struct Violation {
    #[serde(default = "RuleId::none", deserialize_with = "lenient::rule")]
    check_name: RuleId,
    description: String,
    fingerprint: Option<Prose>,
    severity: Option<String>,
    location: Location,
}

#[derive(Deserialize)]
struct Location {
    path: String,
    lines: Option<Lines>,
    positions: Option<Positions>,
}

#[derive(Deserialize)]
struct Lines {
    #[serde(default, deserialize_with = "lenient::line")]
    begin: Option<u32>,
    #[serde(default, deserialize_with = "lenient::line")]
    end: Option<u32>,
}

#[derive(Deserialize)]
struct Positions {
    begin: Option<Position>,
    end: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    #[serde(default, deserialize_with = "lenient::line")]
    line: Option<u32>,
    #[serde(default, deserialize_with = "lenient::line")]
    column: Option<u32>,
}

/// The two reports have different words, and mean different things by `critical`.
fn severity(word: Option<&str>, words: [(&str, Severity); 5]) -> Result<Severity, Unreadable> {
    let word = word.unwrap_or_default().trim().to_lowercase();
    let found = words.into_iter().find(|(known, _)| *known == word).map(|(_, severity)| severity);
    found.or(matches!(word.as_str(), "" | "unknown").then_some(Severity::Medium)).ok_or_else(|| {
        let known = words.map(|(known, _)| known).join(", ");
        Unreadable::field("severity", format!("unknown value {word:?}, expected one of {known}"))
    })
}

fn at(field: &'static str) -> impl Fn(InvalidText) -> Unreadable {
    move |cause| Unreadable::field(field, cause)
}

/// It names no tool, since a clean report, `[]`, could not.
pub(crate) fn read_code_quality(text: &str, root: Option<&str>) -> Result<Scan, Unreadable> {
    use Severity::{Critical, High, Low, Medium};
    let words = [
        ("info", Low),
        ("minor", Low),
        ("major", Medium),
        ("critical", High),
        ("blocker", Critical),
    ];
    let mut paths = Paths::new(root, Vec::new());
    let mut translate = |one: Violation| {
        let Location { path, lines, positions } = one.location;
        let (begin, end) = positions.map_or((None, None), |both| (both.begin, both.end));
        let severity = severity(one.severity.as_deref(), words)?;
        Ok(Reported {
            path: paths.resolve(&path).map_err(at("location.path"))?,
            line: lines.as_ref().and_then(|lines| lines.begin).or_else(|| begin.as_ref()?.line),
            end_line: lines.and_then(|lines| lines.end).or_else(|| end?.line),
            column: begin.and_then(|begin| begin.column),
            fingerprints: one.fingerprint.into_iter().collect(),
            ..Reported::new(one.check_name, severity, Prose::lossy(&one.description))
        })
    };
    let findings =
        json::parse::<Vec<Violation>>(text)?.into_iter().enumerate().map(|(number, one)| {
            translate(one).map_err(|error: Unreadable| error.within(&format!("[{number}]")))
        });
    Ok(Scan::new(ReviewerKind::Scanner, None, findings.collect::<Result<_, _>>()?))
}

#[derive(Deserialize)]
struct Sast {
    #[serde(default)]
    scan: Value,
    vulnerabilities: Vec<Vulnerability>,
}

#[derive(Deserialize)]
struct Vulnerability {
    name: Option<String>,
    description: Option<String>,
    severity: Option<String>,
    identifiers: Vec<Identifier>,
    location: Place,
}

#[derive(Deserialize)]
struct Identifier {
    value: RuleId,
    url: Option<String>,
}

#[derive(Deserialize)]
struct Place {
    file: Option<String>,
    #[serde(default, deserialize_with = "lenient::line")]
    start_line: Option<u32>,
    #[serde(default, deserialize_with = "lenient::line")]
    end_line: Option<u32>,
}

pub(crate) fn read_sast(text: &str, root: Option<&str>) -> Result<Scan, Unreadable> {
    use Severity::{Critical, High, Low, Medium};
    let words =
        [("info", Low), ("low", Low), ("medium", Medium), ("high", High), ("critical", Critical)];
    let Sast { scan: about, vulnerabilities } = json::parse(text)?;
    let name = |value: &Value| value.as_str()?.parse::<Name>().ok();
    let (mut paths, mut rules) = (Paths::new(root, Vec::new()), std::collections::BTreeMap::new());
    let mut translate = |one: Vulnerability| {
        let primary = one.identifiers.into_iter().next();
        let Identifier { value, url } =
            primary.ok_or_else(|| Unreadable::field("identifiers", "must not be empty"))?;
        let title = one.name.as_ref().and_then(|name| text::one_line(name, 200).parse().ok());
        let help_uri = url.and_then(|url| url.parse().ok());
        rules.entry(value.clone()).or_insert(RuleDescription { title, help_uri, tags: Vec::new() });
        let message = Prose::lossy(one.name.or(one.description).as_deref().unwrap_or(&value));
        Ok(Reported {
            path: paths
                .resolve(&one.location.file.unwrap_or_default())
                .map_err(at("location.file"))?,
            line: one.location.start_line,
            end_line: one.location.end_line,
            lens: "security".parse().ok(),
            secret: about["type"] == "secret_detection",
            ..Reported::new(value, severity(one.severity.as_deref(), words)?, message)
        })
    };
    let findings = vulnerabilities.into_iter().enumerate().map(|(number, one)| {
        translate(one)
            .map_err(|error: Unreadable| error.within(&format!("vulnerabilities[{number}]")))
    });
    let findings = findings.collect::<Result<_, _>>()?;
    Ok(Scan {
        tool_version: name(&about["scanner"]["version"]),
        complete: about["status"] != "failure",
        rules,
        ..Scan::new(ReviewerKind::Scanner, name(&about["scanner"]["name"]), findings)
    })
}

/// One entry of a Code Quality report. Its fingerprint is the finding's id, which lasts through edits.
pub fn code_quality_entry(
    id: &FindingId,
    rule_id: &RuleId,
    severity: Option<Severity>,
    message: &str,
    (path, line): (&RepoPath, Option<u32>),
) -> Value {
    let severity = match severity {
        Some(Severity::Low) => "minor",
        Some(Severity::Medium) | None => "major",
        Some(Severity::High) => "critical",
        Some(Severity::Critical) => "blocker",
    };
    json!({
        "description": message, "check_name": rule_id, "fingerprint": id, "severity": severity,
        "location": { "path": path, "lines": { "begin": line.unwrap_or(1) } },
    })
}
