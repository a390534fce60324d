//! A scanner's output, in whichever format it came.

use feedback_core::finding::Reported;
use feedback_core::{InvalidText, Name, Prose, text};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::json::{self, Unreadable};
use crate::{rdjson, sarif};

/// What a scanner found.
#[derive(Debug, Clone, PartialEq)]
pub struct Scan {
    pub tool: Option<Name>,
    pub findings: Vec<Reported>,
    /// False if the file itself says that the tool failed.
    pub complete: bool,
}

/// A format that scanners write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScanFormat {
    Sarif,
    Rdjson,
}

impl ScanFormat {
    /// Tells by the top-level keys. `None` is any other JSON object.
    pub fn of(text: &str) -> Result<Option<Self>, Unreadable> {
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

    /// `root` is the checkout's folder on the scanner's machine, to make absolute paths relative.
    pub fn read(self, text: &str, root: Option<&str>) -> Result<Scan, Unreadable> {
        match self {
            Self::Sarif => sarif::read(text, root),
            Self::Rdjson => rdjson::read(text, root),
        }
    }
}

/// A scanner's text, cut to length: one minified line is no reason to refuse a whole run.
pub(crate) fn prose(text: &str) -> Result<Prose, InvalidText> {
    text::head(text, Prose::LIMIT).parse()
}
