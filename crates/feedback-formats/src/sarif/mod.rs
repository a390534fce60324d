//! SARIF 2.1.0.

mod rules;
mod schema;
pub(crate) mod write;

use std::sync::LazyLock;

use feedback_core::comments::marker;
use feedback_core::finding::Reported;
use feedback_core::{InvalidText, Prose, RepoPath, ReviewerKind};
use regex::{Captures, Regex};
use rules::Rules;
use schema::{ArtifactLocation, Descriptor, Log, Run, SarifResult, at, is};
use serde_json::Value;

use crate::json::{self, Unreadable};
use crate::paths::{self, Paths};
use crate::scan::Scan;

/// Deep enough for any real chain of base ids, and an end to one that loops.
const MAX_BASE_DEPTH: usize = 16;

/// The rules under which Ruff and Flake8 report a file that they could not parse.
const SYNTAX_ERRORS: [&str; 2] = ["invalid-syntax", "E999"];

/// Fingerprints that say who wrote the code, when, or where on its line. Unrelated findings share them.
const UNSPECIFIC_FINGERPRINTS: [&str; 5] = ["commit", "author", "email", "date", "column"];

pub(crate) fn read(text: &str, root: Option<&str>) -> Result<Vec<Scan>, Unreadable> {
    let log: Log<'_> = json::parse(text)?;
    if let Some(version) = log.version.filter(|version| !version.trim().starts_with("2.1")) {
        return Err(Unreadable::field(
            "version",
            format!("SARIF {version} is not supported, only 2.1.0"),
        ));
    }
    let runs = log
        .runs
        .ok_or_else(|| Unreadable::field("runs", "a SARIF file must have a list of runs"))?;
    if runs.is_empty() {
        return Ok(vec![Scan {
            complete: false,
            ..Scan::new(ReviewerKind::Scanner, None, Vec::new())
        }]);
    }
    let read = |(number, run)| {
        read_run(run, root).map_err(|error| error.within(&format!("runs[{number}]")))
    };
    runs.iter().enumerate().map(read).collect()
}

fn read_run(run: &Run<'_>, root: Option<&str>) -> Result<Scan, Unreadable> {
    let external =
        run.external_property_file_references.as_ref().and_then(|files| files.results.as_ref());
    if external.is_some_and(|files| !files.is_empty()) {
        return Err(Unreadable::field(
            "externalPropertyFileReferences",
            "results in other files cannot be read; merge them into this one",
        ));
    }
    let rules = Rules::of(run);
    let mut paths = Paths::new(root, declared_roots(run));
    let mut findings = Vec::with_capacity(run.results.as_ref().map_or(0, Vec::len).min(1 << 18));
    for (number, text) in run.results.iter().flatten().enumerate() {
        let finding = json::parse(text.get()).and_then(|result: SarifResult| {
            is_problem(&result).then(|| translate(&result, run, &rules, &mut paths)).transpose()
        });
        findings.extend(finding.map_err(|error| error.within(&format!("results[{number}]")))?);
    }
    let unparsed = findings.iter().filter(|found| SYNTAX_ERRORS.contains(&found.rule_id.as_str()));
    let skipped =
        unread(run, &mut paths).chain(unparsed.filter_map(|found| found.path.clone())).collect();
    let successes =
        || run.invocations.iter().flatten().filter_map(|call| call.execution_successful);
    let driver = &run.tool.driver;
    let automation = run.automation_details.as_ref().and_then(|details| details.id.as_ref());
    Ok(Scan {
        tool_version: driver
            .semantic_version
            .iter()
            .chain(&driver.version)
            .find_map(|one| plain(one).parse().ok()),
        // What follows the last slash names one run, and the rest is its category.
        category: automation.and_then(|id| id.rsplit_once('/')?.0.parse().ok()),
        complete: successes().all(|ok| ok)
            && (run.results.is_some() || successes().next().is_some()),
        skipped,
        renamed_rules: rules.renamed(),
        rules: rules.describe(findings.iter().map(|finding| &finding.rule_id).collect()),
        ..Scan::new(
            ReviewerKind::Scanner,
            driver.name.as_ref().and_then(|name| name.parse().ok()),
            findings,
        )
    })
}

/// The files that the tool reported an error of its own about.
fn unread(run: &Run<'_>, paths: &mut Paths) -> impl Iterator<Item = RepoPath> {
    let lists = run.invocations.iter().flatten().flat_map(|call| {
        [&call.tool_execution_notifications, &call.tool_configuration_notifications]
    });
    let errors = lists.flatten().flatten().filter(|note| is(&note.level, "error"));
    errors.flat_map(|note| note.locations.iter().flatten()).filter_map(move |location| {
        let file = location.physical_location.as_ref()?.artifact_location.as_ref()?;
        paths.resolve(&resolve(file, run)?).ok()?
    })
}

fn is_problem(result: &SarifResult) -> bool {
    !is(&result.baseline_state, "absent")
        && !["pass", "notApplicable", "informational"].iter().any(|kind| is(&result.kind, kind))
}

fn translate(
    result: &SarifResult,
    run: &Run<'_>,
    rules: &Rules<'_>,
    paths: &mut Paths,
) -> Result<Reported, Unreadable> {
    let of = |field: &'static str| move |cause: InvalidText| Unreadable::field(field, cause);
    let (id, rule) = rules.find(result);
    let id = id.or(run.tool.driver.name.as_deref()).unwrap_or("unnamed");
    let location = result
        .locations
        .iter()
        .flatten()
        .find_map(|location| location.physical_location.as_deref());
    let region = location.and_then(|location| location.region.as_ref());
    let path = location.and_then(|location| resolve(location.artifact_location.as_ref()?, run));
    let snippet = region.and_then(|region| region.snippet.as_ref()?.text.as_deref());
    let (severity, level) = rules.severity(result, id, rule);
    let message = message(result, rule, run);
    let message = message.as_deref().unwrap_or(id);
    // Our own export comes back as the finding that it was made from.
    let reference = marker::exported_reference(message);
    let unmarked = reference.as_ref().and_then(|one| message.strip_suffix(&marker::exported(one)));
    let path = path.filter(|path| reference.is_none() || path != write::NO_FILE);
    let state = &result.baseline_state;
    Ok(Reported {
        path: paths.resolve(&path.unwrap_or_default()).map_err(of("locations"))?,
        line: region.and_then(|region| region.start_line),
        column: region.and_then(|region| region.start_column),
        end_line: region.and_then(|region| region.end_line),
        level,
        reference: reference.and_then(|one| one.parse().ok()),
        snippet: snippet.map(Prose::lossy),
        fingerprints: fingerprints(result),
        secret: rules::finds_secrets(result, rule),
        in_baseline: state.as_ref().map(|_| is(state, "unchanged") || is(state, "updated")),
        lens: rules::lens(result, rule),
        suppressed: result
            .suppressions
            .iter()
            .flatten()
            .any(|one| one.status.is_none() || is(&one.status, "accepted")),
        ..Reported::new(
            id.parse().map_err(of("ruleId"))?,
            severity,
            Prose::lossy(unmarked.unwrap_or(message)),
        )
    })
}

fn message(result: &SarifResult, rule: Option<&Descriptor>, run: &Run<'_>) -> Option<String> {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{\{|\}\}|\{([0-9]+)\}").expect("a valid pattern"));
    let own = result.message.as_ref();
    let by_id = || {
        let tables = [
            rule.and_then(|rule| rule.message_strings.as_ref()),
            run.tool.driver.global_message_strings.as_ref(),
        ];
        tables.into_iter().flatten().find_map(|table| table.get(own?.id.as_ref()?))
    };
    let sources = [own, by_id(), rule.and_then(|rule| rule.short_description.as_ref())];
    let template = sources
        .into_iter()
        .flatten()
        .find_map(|source| source.text.as_ref().or(source.markdown.as_ref()))?;
    let Some(arguments) = own.and_then(|own| own.arguments.as_ref()) else {
        return Some(template.clone());
    };
    // A template that repeats a long argument must not grow without bound.
    let mut room = Prose::LIMIT;
    let fill = |found: &Captures<'_>| match found.get(1) {
        Some(_) if room == 0 => String::new(),
        Some(number) => {
            let argument =
                number.as_str().parse().ok().and_then(|index: usize| arguments.get(index));
            let text = argument.map_or_else(|| found[0].to_owned(), plain);
            room = room.saturating_sub(text.len());
            text
        }
        None => found[0][..1].to_owned(),
    };
    Some(PLACEHOLDER.replace_all(template, fill).into_owned())
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn fingerprints(result: &SarifResult) -> Vec<Prose> {
    let all = result.fingerprints.iter().chain(&result.partial_fingerprints).flatten();
    let specific = all.filter(|(name, value)| {
        let name = name.to_ascii_lowercase();
        !value.is_null() && !UNSPECIFIC_FINGERPRINTS.iter().any(|word| name.contains(word))
    });
    specific.map(|(_, value)| Prose::lossy(&plain(value))).collect()
}

/// The location's path, through its chain of base ids.
fn resolve(location: &ArtifactLocation, run: &Run<'_>) -> Option<String> {
    let location = if location.uri.is_some() {
        location
    } else {
        at(&run.artifacts, location.index)?.location.as_ref()?
    };
    let mut path = paths::from_uri(location.uri.as_ref()?);
    let base_of = |location: &ArtifactLocation| {
        run.original_uri_base_ids.as_ref()?.get(location.uri_base_id.as_ref()?)
    };
    for base in std::iter::successors(base_of(location), |base| base_of(base)).take(MAX_BASE_DEPTH)
    {
        match base.uri.as_deref().filter(|uri| !uri.is_empty()) {
            Some(uri) if !paths::is_absolute(&path) => {
                path = format!("{}/{path}", paths::from_uri(uri).trim_end_matches('/'))
            }
            _ => break,
        }
    }
    Some(path)
}

/// Folders that the file says are the checkout, the likeliest first.
fn declared_roots(run: &Run<'_>) -> Vec<String> {
    let bases = run.original_uri_base_ids.iter().flatten();
    let is_only = bases.clone().count() == 1;
    let is_source = |name: &str| {
        ["SRC", "SOURCE", "REPO", "PROJ", "WORK"]
            .iter()
            .any(|word| name.to_uppercase().contains(word))
    };
    let sources = bases.filter(|(name, _)| is_only || is_source(name)).map(|(_, base)| base);
    let working =
        run.invocations.iter().flatten().filter_map(|call| call.working_directory.as_ref());
    let mut declared: Vec<&str> = sources.filter_map(|base| base.uri.as_deref()).collect();
    declared.sort_by_key(|uri| uri.len());
    let uris = declared.into_iter().chain(working.filter_map(|folder| folder.uri.as_deref()));
    uris.map(paths::from_uri).filter(|root| paths::is_absolute(root)).take(MAX_BASE_DEPTH).collect()
}
