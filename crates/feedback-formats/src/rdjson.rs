//! Reviewdog's diagnostic format: one object, or one diagnostic on each line.

use feedback_core::finding::{Level, Reported};
use feedback_core::{InvalidText, Prose, ReviewerKind};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::{self, Unreadable};
use crate::paths::Paths;
use crate::scan::Scan;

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
    #[serde(default, deserialize_with = "feedback_core::lenient::line")]
    column: Option<u32>,
}

#[derive(Deserialize)]
struct Code {
    value: Option<String>,
}

pub(crate) fn read(text: &str, root: Option<&str>) -> Result<Scan, Unreadable> {
    let file: File = json::parse(text)?;
    let tool = file.source.and_then(|source| source.name);
    let mut paths = Paths::new(root, Vec::new());
    let translate = |(index, diagnostic): (usize, Diagnostic)| {
        let finding = diagnostic.translate(tool.as_deref(), file.severity.as_ref(), &mut paths);
        finding.map_err(|error| error.within(&format!("diagnostics[{index}]")))
    };
    let findings = file.diagnostics.into_iter().flatten().enumerate().map(translate);
    let findings = findings.collect::<Result<_, _>>()?;
    Ok(Scan::new(ReviewerKind::Scanner, tool.and_then(|name| name.parse().ok()), findings))
}

pub(crate) fn read_lines(text: &str, root: Option<&str>) -> Result<Scan, Unreadable> {
    let mut paths = Paths::new(root, Vec::new());
    let (mut findings, mut sources) = (Vec::new(), Vec::new());
    for (index, line) in
        serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().enumerate()
    {
        let line = line.map_err(|error| Unreadable::Malformed(error.to_string()))?;
        let finding = json::parse(line.get()).and_then(|diagnostic: Diagnostic| {
            sources.push(diagnostic.source.as_ref().and_then(|source| source.name.clone()));
            sources.dedup();
            sources.truncate(2);
            diagnostic.translate(None, None, &mut paths)
        });
        findings.push(finding.map_err(|error| error.within(&format!("[{index}]")))?);
    }
    let tool = sources.pop().flatten().filter(|_| sources.is_empty());
    Ok(Scan::new(ReviewerKind::Scanner, tool.and_then(|name| name.parse().ok()), findings))
}

impl Diagnostic {
    fn translate(
        self,
        tool: Option<&str>,
        default: Option<&Value>,
        paths: &mut Paths,
    ) -> Result<Reported, Unreadable> {
        let at = |field: &'static str| move |cause: InvalidText| Unreadable::field(field, cause);
        // A linter with no rule codes is one rule.
        let names =
            [self.code.and_then(|code| code.value), self.source.and_then(|source| source.name)];
        let rule =
            names.iter().flatten().map(String::as_str).chain(tool).find(|name| !name.is_empty());
        let rule_id = rule.unwrap_or("unnamed").parse().map_err(at("code.value"))?;
        let level = level(self.severity.as_ref().or(default))
            .map_err(|cause| Unreadable::field("severity", cause))?;
        let (path, range) =
            self.location.map_or((None, None), |location| (location.path, location.range));
        let start = range.as_ref().and_then(|range| range.start.as_ref());
        Ok(Reported {
            path: paths.resolve(&path.unwrap_or_default()).map_err(at("location.path"))?,
            line: start.and_then(|start| start.line),
            column: start.and_then(|start| start.column),
            end_line: range.and_then(|range| range.end?.line),
            level: Some(level),
            ..Reported::new(rule_id, level.severity(), Prose::lossy(&self.message))
        })
    }
}

/// Protocol Buffers' JSON gives an enum by name or by number.
fn level(value: Option<&Value>) -> Result<Level, String> {
    let word = value.map_or("0".to_owned(), |value| {
        value.as_str().map_or(value.to_string(), str::to_uppercase)
    });
    match word.trim() {
        "ERROR" | "1" => Ok(Level::Error),
        "WARNING" | "2" => Ok(Level::Warning),
        "INFO" | "3" | "UNKNOWN_SEVERITY" | "0" => Ok(Level::Note),
        other => Err(format!("unknown value {other:?}, expected ERROR, WARNING or INFO")),
    }
}
