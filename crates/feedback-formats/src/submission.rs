//! Telling which format a submission is in, and reading the native one.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use feedback_core::finding::{FailOn, FileChange, Reported};
use feedback_core::run::CheckoutEvidence;
use feedback_core::{Name, RepoPath, ReviewerKind, RuleAliases, RuleDescription, RuleId, Sha};
use regex::Regex;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::json::{self, Unreadable};
use crate::paths::Paths;
use crate::{Scan, census, gitlab, rdjson, sarif};

/// A submission: the scans in it, and what the native envelope says about them.
#[derive(Debug, Clone, PartialEq)]
pub struct Findings {
    /// Never empty. A merged SARIF file has one for each of its runs.
    pub scans: Vec<Scan>,
    pub about: ScanContext,
}

/// What holds for every scan of a submission.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ScanContext {
    pub paths: Option<Vec<RepoPath>>,
    pub changes: Option<Vec<FileChange>>,
    pub changes_since: Option<Sha>,
    /// Outranks the kind that the format suggests.
    pub kind: Option<ReviewerKind>,
    pub fail_on: Option<FailOn>,
    pub checkout: CheckoutEvidence,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    findings: Option<Vec<Reported>>,
    #[serde(borrow)]
    sarif: Option<&'a RawValue>,
    #[serde(borrow)]
    rdjson: Option<&'a RawValue>,
    complete: Option<bool>,
    paths: Option<Vec<RepoPath>>,
    skipped: Option<Vec<RepoPath>>,
    changes: Option<Vec<FileChange>>,
    changes_since: Option<Sha>,
    kind: Option<ReviewerKind>,
    fail_on: Option<FailOn>,
    tool: Option<Name>,
    category: Option<Name>,
    tool_version: Option<Name>,
    renamed_rules: Option<RuleAliases>,
    rules: Option<BTreeMap<RuleId, RuleDescription>>,
    checkout: Option<CheckoutEvidence>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Format {
    Sarif,
    Rdjson,
    Rdjsonl,
    CodeQuality,
    Sast,
    Envelope,
    List,
}

impl Format {
    /// Tells by the keys of the first value. Whatever is not known is read as the envelope, which
    /// refuses it.
    fn of(text: &str) -> Result<Self, Unreadable> {
        match text.trim_start().bytes().next() {
            Some(b'[') => return Ok(Self::of_list(&text.trim_start()[1..])),
            Some(b'{') => {}
            Some(_) => return Ok(Self::Envelope),
            None => {
                let cause = r#"the file is empty; a clean run is {"findings": []}"#;
                return Err(Unreadable::Malformed(cause.to_owned()));
            }
        }
        let mut keys = Keys::default();
        let read = serde_json::Deserializer::from_str(text).deserialize_map(&mut keys);
        if let Some(format) = keys.format {
            return Ok(format);
        }
        read.map_err(|error| Unreadable::Malformed(error.to_string()))?;
        let has = |key: &str| keys.others.contains(key);
        // Protocol Buffers' JSON leaves an empty list out.
        let is_clean_rdjson =
            has("source") && keys.others.iter().all(|key| matches!(&**key, "source" | "severity"));
        Ok(match () {
            () if has("version") => Self::Sarif,
            () if is_clean_rdjson => Self::Rdjson,
            () if has("message") && (has("location") || has("source")) => Self::Rdjsonl,
            () => Self::Envelope,
        })
    }

    fn of_list(items: &str) -> Self {
        let mut keys = Keys::default();
        // Any fault is named when the list is read.
        let _ = serde_json::Deserializer::from_str(items).deserialize_map(&mut keys);
        let has = |key: &str| keys.others.contains(key);
        let is_code_quality = has("check_name") || (has("description") && has("location"));
        if is_code_quality { Self::CodeQuality } else { Self::List }
    }
}

/// Reads an object's keys up to the first that names a format, and so skips nothing large.
#[derive(Default)]
struct Keys {
    format: Option<Format>,
    others: BTreeSet<String>,
}

impl<'de> Visitor<'de> for &mut Keys {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            self.format = match key.as_str() {
                "runs" => Some(Format::Sarif),
                "vulnerabilities" => Some(Format::Sast),
                "diagnostics" => Some(Format::Rdjson),
                "findings" | "sarif" | "rdjson" => Some(Format::Envelope),
                _ => None,
            };
            if self.format.is_some() {
                break;
            }
            map.next_value::<IgnoredAny>()?;
            self.others.insert(key);
        }
        Ok(())
    }
}

impl Findings {
    /// Reads SARIF, rdjson, rdjsonl, GitLab's Code Quality and SAST, the native envelope, or a bare list of native findings. `root`
    /// is the checkout's folder on the reviewer's machine, to make absolute paths relative.
    pub fn read(bytes: &[u8], root: Option<&str>) -> Result<Self, Unreadable> {
        let text = without_lone_surrogates(encoding_rs::UTF_8.decode(bytes).0);
        census::check(&text)?;
        let scans = match Format::of(&text)? {
            Format::Sarif => sarif::read(&text, root)?,
            Format::Rdjson => vec![rdjson::read(&text, root)?],
            Format::Rdjsonl => vec![rdjson::read_lines(&text, root)?],
            Format::CodeQuality => vec![gitlab::read_code_quality(&text, root)?],
            Format::Sast => vec![gitlab::read_sast(&text, root)?],
            Format::Envelope => return json::parse::<Envelope<'_>>(&text)?.open(root),
            Format::List => {
                return Envelope { findings: Some(json::parse(&text)?), ..Envelope::default() }
                    .open(root);
            }
        };
        Ok(Self { scans, about: ScanContext::default() })
    }
}

impl Envelope<'_> {
    fn open(self, root: Option<&str>) -> Result<Findings, Unreadable> {
        let mut known = Paths::new(root, Vec::new());
        let mut resolve = |path: &RepoPath| known.resolve(path).ok().flatten();
        let mut scans = match (self.findings, self.sarif, self.rdjson) {
            (Some(mut findings), None, None) => {
                findings
                    .iter_mut()
                    .for_each(|one| one.path = one.path.as_ref().and_then(&mut resolve));
                let scan = Scan::new(ReviewerKind::Model, self.tool, findings);
                let renamed_rules = self.renamed_rules.unwrap_or_default();
                vec![Scan {
                    kind: scan.kind.filter(|_| !scan.findings.is_empty()),
                    category: self.category,
                    tool_version: self.tool_version,
                    renamed_rules,
                    rules: self.rules.unwrap_or_default(),
                    ..scan
                }]
            }
            (None, Some(file), None) => sarif::read(file.get(), root)?,
            (None, None, Some(file)) if Format::of(file.get())? == Format::Rdjson => {
                vec![rdjson::read(file.get(), root)?]
            }
            (None, None, Some(_)) => {
                return Err(Unreadable::field("rdjson", "must have diagnostics"));
            }
            _ => {
                return Err(Unreadable::field(
                    "findings",
                    "give exactly one of findings, sarif and rdjson",
                ));
            }
        };
        let skipped = Vec::from_iter(self.skipped.iter().flatten().filter_map(&mut resolve));
        for scan in &mut scans {
            scan.skipped.extend(skipped.iter().cloned());
            scan.complete &= self.complete != Some(false);
        }
        let checkout = self.checkout.unwrap_or_default();
        if checkout.ancestors.len() > CheckoutEvidence::MAX_ANCESTORS {
            let cause = format!("must be at most {}", CheckoutEvidence::MAX_ANCESTORS);
            return Err(Unreadable::field("checkout.ancestors", cause));
        }
        // A list that holds the root covers everything.
        let paths = self.paths.and_then(|paths| paths.iter().map(&mut resolve).collect());
        let Self { changes, changes_since, kind, fail_on, .. } = self;
        Ok(Findings {
            scans,
            about: ScanContext { paths, changes, changes_since, kind, fail_on, checkout },
        })
    }
}

/// A scanner that cuts a snippet inside a character writes half of a surrogate pair, which no
/// string can hold.
fn without_lone_surrogates(mut text: Cow<'_, str>) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\(?:\\|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|ud[89a-f][0-9a-f]{2})")
            .expect("a valid pattern")
    });
    const REPLACEMENT: &str = r"\ufffd";
    let lone = ESCAPE.find_iter(&text).filter(|escape| escape.len() == REPLACEMENT.len());
    for range in Vec::from_iter(lone.map(|escape| escape.range())) {
        text.to_mut().replace_range(range, REPLACEMENT);
    }
    text
}
