//! A scanner's output, in whichever format it came.

use feedback_core::finding::{FileChange, Reported};
use feedback_core::{InvalidText, Name, Prose, RepoPath, Sha, text};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::json::{self, Unreadable};
use crate::{census, rdjson, sarif};

/// What a scanner found.
#[derive(Debug, Clone, PartialEq)]
pub struct Scan {
    pub tool: Option<Name>,
    pub findings: Vec<Reported>,
    /// False if the file itself says that the tool failed.
    pub complete: bool,
    /// Files that the tool says it could not read.
    pub skipped: Vec<RepoPath>,
}

/// A format that scanners write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ScanFormat {
    Sarif,
    Rdjson,
}

impl ScanFormat {
    /// Tells by the top-level keys. `None` is any other JSON object.
    fn of(text: &str) -> Result<Option<Self>, Unreadable> {
        #[derive(Deserialize)]
        #[serde(expecting = "a JSON object")]
        struct Keys {
            runs: Option<IgnoredAny>,
            version: Option<IgnoredAny>,
            diagnostics: Option<IgnoredAny>,
            source: Option<IgnoredAny>,
        }
        let keys: Keys = json::parse(text)?;
        Ok(if keys.runs.or(keys.version).is_some() {
            Some(Self::Sarif)
        } else {
            keys.diagnostics.or(keys.source).map(|_| Self::Rdjson)
        })
    }
}

/// A submission: a scan, and what the native envelope may say about it.
#[derive(Debug, Clone, PartialEq)]
pub struct Findings {
    pub scan: Scan,
    pub paths: Option<Vec<RepoPath>>,
    pub changes: Option<Vec<FileChange>>,
    pub changes_since: Option<Sha>,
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
}

impl Findings {
    /// Reads SARIF, rdjson, the native envelope, or a bare list of native findings. `root` is the
    /// checkout's folder on the scanner's machine, to make absolute paths relative.
    pub fn read(bytes: &[u8], root: Option<&str>) -> Result<Self, Unreadable> {
        let text = json::decode(bytes)?;
        census::check(&text)?;
        let bare = |scan| Self { scan, paths: None, changes: None, changes_since: None };
        let envelope = match text.trim_start().starts_with('[') {
            true => Envelope { findings: Some(json::parse(&text)?), ..Envelope::default() },
            false => match ScanFormat::of(&text)? {
                Some(ScanFormat::Sarif) => return sarif::read(&text, root).map(bare),
                Some(ScanFormat::Rdjson) => return rdjson::read(&text, root).map(bare),
                None => json::parse(&text)?,
            },
        };
        let mut scan = match (envelope.findings, envelope.sarif, envelope.rdjson) {
            (Some(findings), None, None) => {
                Scan { tool: None, findings, complete: true, skipped: Vec::new() }
            }
            (None, Some(file), None) => sarif::read(file.get(), root)?,
            (None, None, Some(file)) => rdjson::read(file.get(), root)?,
            _ => {
                return Err(Unreadable::field(
                    "findings",
                    "give exactly one of findings, sarif and rdjson",
                ));
            }
        };
        scan.skipped.extend(envelope.skipped.into_iter().flatten());
        scan.complete &= envelope.complete != Some(false);
        Ok(Self {
            scan,
            paths: envelope.paths,
            changes: envelope.changes,
            changes_since: envelope.changes_since,
        })
    }
}

/// A scanner's text, cut to length: one minified line is no reason to refuse a whole run.
pub(crate) fn prose(text: &str) -> Result<Prose, InvalidText> {
    text::head(text, Prose::LIMIT).parse()
}
