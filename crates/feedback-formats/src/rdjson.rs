//! Reviewdog's diagnostic format.

use feedback_core::finding::Reported;
use feedback_core::{InvalidText, Severity};
use serde::Deserialize;
use serde_json::Value;

use crate::json::{self, Unreadable};
use crate::paths;
use crate::scan::{Scan, prose};

#[derive(Deserialize)]
struct File {
    source: Option<Source>,
    severity: Option<Value>,
    diagnostics: Option<Vec<Diagnostic>>,
}

#[derive(Deserialize)]
struct Source {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Diagnostic {
    #[serde(default)]
    message: String,
    location: Option<Location>,
    severity: Option<Value>,
    source: Option<Source>,
    code: Option<Code>,
}

#[derive(Deserialize)]
struct Location {
    path: Option<String>,
    range: Option<Range>,
}

#[derive(Deserialize)]
struct Range {
    start: Option<Position>,
    end: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    #[serde(default, deserialize_with = "feedback_core::lenient::line")]
    line: Option<u32>,
}

#[derive(Deserialize)]
struct Code {
    value: Option<String>,
}

pub(crate) fn read(text: &str, root: Option<&str>) -> Result<Scan, Unreadable> {
    let file: File = json::parse(text)?;
    let tool = file.source.and_then(|source| source.name);
    let roots: Vec<String> = root.map(paths::from_uri).into_iter().collect();
    let translate = |(index, diagnostic): (usize, Diagnostic)| {
        let at = |field: &'static str| {
            move |cause: InvalidText| {
                Unreadable::field(format!("diagnostics[{index}].{field}"), cause)
            }
        };
        // A linter with no rule codes is one rule.
        let names = [
            diagnostic.code.and_then(|code| code.value),
            diagnostic.source.and_then(|source| source.name),
            tool.clone(),
        ];
        let rule = names
            .into_iter()
            .flatten()
            .find(|name| !name.is_empty())
            .unwrap_or_else(|| "unnamed".to_owned());
        let severity = severity(diagnostic.severity.as_ref().or(file.severity.as_ref()))
            .map_err(|cause| Unreadable::field(format!("diagnostics[{index}].severity"), cause))?;
        let (path, range) =
            diagnostic.location.map_or((None, None), |location| (location.path, location.range));
        Ok(Reported {
            path: paths::within(&path.unwrap_or_default().replace('\\', "/"), &roots)
                .map_err(at("location.path"))?,
            line: range.as_ref().and_then(|range| range.start.as_ref()?.line),
            end_line: range.and_then(|range| range.end?.line),
            ..Reported::new(
                rule.parse().map_err(at("code.value"))?,
                severity,
                prose(&diagnostic.message).map_err(at("message"))?,
            )
        })
    };
    let findings = file
        .diagnostics
        .into_iter()
        .flatten()
        .enumerate()
        .map(translate)
        .collect::<Result<_, _>>()?;
    Ok(Scan {
        tool: tool.and_then(|name| name.parse().ok()),
        findings,
        complete: true,
        skipped: Vec::new(),
    })
}

/// Protocol Buffers' JSON gives an enum by name or by number.
fn severity(value: Option<&Value>) -> Result<Severity, String> {
    let word = value.map_or("0".to_owned(), |value| {
        value.as_str().map_or(value.to_string(), str::to_uppercase)
    });
    match word.trim() {
        "ERROR" | "1" => Ok(Severity::High),
        "WARNING" | "2" => Ok(Severity::Medium),
        "INFO" | "3" | "UNKNOWN_SEVERITY" | "0" => Ok(Severity::Low),
        other => Err(format!("unknown value {other:?}, expected ERROR, WARNING or INFO")),
    }
}
