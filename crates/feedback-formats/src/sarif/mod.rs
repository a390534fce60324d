//! SARIF 2.1.0.

mod rules;
mod schema;
pub(crate) mod write;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use feedback_core::finding::Reported;
use feedback_core::{InvalidText, Prose, RepoPath};
use regex::{Captures, Regex};
use rules::Rules;
use schema::{ArtifactLocation, Descriptor, Log, Run, SarifResult, at, is};
use serde_json::Value;

use crate::json::{self, Unreadable};
use crate::paths;
use crate::scan::{Scan, prose};

/// Deep enough for any real chain of base ids, and an end to one that loops.
const MAX_BASE_DEPTH: usize = 16;

/// The rules under which Ruff and Flake8 report a file that they could not parse.
const SYNTAX_ERRORS: [&str; 2] = ["invalid-syntax", "E999"];

pub(crate) fn read(text: &str, root: Option<&str>) -> Result<Scan, Unreadable> {
    let log: Log = json::parse(text)?;
    if let Some(version) = log.version.filter(|version| !version.trim().starts_with("2.1")) {
        return Err(Unreadable::field(
            "version",
            format!("SARIF {version} is not supported, only 2.1.0"),
        ));
    }
    let runs = log
        .runs
        .ok_or_else(|| Unreadable::field("runs", "a SARIF file must have a list of runs"))?;
    let (mut findings, mut skipped) = (Vec::new(), Vec::new());
    for (run_number, run) in runs.iter().enumerate() {
        let rules = Rules::of(run);
        let roots = roots(run, root);
        skipped.extend(unread(run, &roots));
        for (number, result) in
            run.results.iter().flatten().enumerate().filter(|(_, result)| is_problem(result))
        {
            findings.push(translate(result, run, &rules, &roots).map_err(|(field, cause)| {
                Unreadable::field(format!("runs[{run_number}].results[{number}].{field}"), cause)
            })?);
        }
    }
    let unparsed = findings.iter().filter(|found| SYNTAX_ERRORS.contains(&found.rule_id.as_str()));
    skipped.extend(unparsed.filter_map(|found| found.path.clone()));
    let succeeded = |run: &Run| {
        run.results.is_some()
            && run.invocations.iter().flatten().all(|call| call.execution_successful != Some(false))
    };
    Ok(Scan {
        tool: runs.first().and_then(|run| run.tool.driver.name.as_ref()?.parse().ok()),
        findings,
        skipped,
        complete: !runs.is_empty() && runs.iter().all(succeeded),
    })
}

/// The files that the tool reported an error of its own about.
fn unread(run: &Run, roots: &[String]) -> impl Iterator<Item = RepoPath> {
    let lists = run.invocations.iter().flatten().flat_map(|call| {
        [&call.tool_execution_notifications, &call.tool_configuration_notifications]
    });
    let errors = lists.flatten().flatten().filter(|note| is(&note.level, "error"));
    errors.flat_map(|note| note.locations.iter().flatten()).filter_map(move |location| {
        let file = location.physical_location.as_ref()?.artifact_location.as_ref()?;
        paths::within(&resolve(file, run)?, roots).ok()?
    })
}

fn is_problem(result: &SarifResult) -> bool {
    !is(&result.baseline_state, "absent")
        && !["pass", "notApplicable", "informational"].iter().any(|kind| is(&result.kind, kind))
}

fn translate<'a>(
    result: &'a SarifResult,
    run: &Run,
    rules: &Rules<'a>,
    roots: &[String],
) -> Result<Reported, (&'static str, InvalidText)> {
    let of = |field| move |cause| (field, cause);
    let (id, rule) = rules.find(result);
    let id = id.or(run.tool.driver.name.as_deref()).unwrap_or("unnamed");
    let place = result
        .locations
        .iter()
        .flatten()
        .find_map(|location| location.physical_location.as_deref());
    let region = place.and_then(|place| place.region.as_ref());
    let path = place.and_then(|place| resolve(place.artifact_location.as_ref()?, run));
    let snippet = region.and_then(|region| region.snippet.as_ref()?.text.as_deref());
    let fingerprint =
        fingerprint(&result.fingerprints).or_else(|| fingerprint(&result.partial_fingerprints));
    Ok(Reported {
        rule_id: id.parse().map_err(of("ruleId"))?,
        severity: rules.severity(result, id, rule),
        message: prose(&message(result, rule, run).unwrap_or_else(|| id.to_owned()))
            .map_err(of("message"))?,
        path: paths::within(&path.unwrap_or_default(), roots).map_err(of("locations"))?,
        line: region.and_then(|region| region.start_line),
        end_line: region.and_then(|region| region.end_line),
        snippet: snippet.map(prose).transpose().map_err(of("snippet"))?,
        fingerprint: fingerprint.as_deref().map(prose).transpose().map_err(of("fingerprints"))?,
        reference: None,
        lens: rules::lens(result, rule),
        suppressed: result
            .suppressions
            .iter()
            .flatten()
            .any(|one| one.status.is_none() || is(&one.status, "accepted")),
    })
}

fn message(result: &SarifResult, rule: Option<&Descriptor>, run: &Run) -> Option<String> {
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

fn fingerprint(parts: &Option<BTreeMap<String, Value>>) -> Option<String> {
    // A column is a position, and identity never rests on position.
    let usable = parts
        .iter()
        .flatten()
        .filter(|(name, value)| !name.contains("StartColumn") && !value.is_null());
    usable
        .map(|(_, value)| plain(value))
        .reduce(|all, one| if all == one { all } else { format!("{all} {one}") })
}

/// The location's path, through its chain of base ids.
fn resolve(location: &ArtifactLocation, run: &Run) -> Option<String> {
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

/// Folders that may be the checkout, the likeliest first.
fn roots(run: &Run, given: Option<&str>) -> Vec<String> {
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
    let uris =
        given.into_iter().chain(declared).chain(working.filter_map(|folder| folder.uri.as_deref()));
    uris.map(paths::from_uri).filter(|root| paths::is_absolute(root)).take(MAX_BASE_DEPTH).collect()
}
