//! The hashes that stand for a finding's fingerprint, code and message.

use serde::{Deserialize, Serialize};

use super::{Drift, Evolution, Reported, Sighting};
use crate::comments::BotLabels;
use crate::{Digest, FindingId, RepoPath, Severity};

/// What tools write where they have no value to give.
const PLACEHOLDERS: [&str; 7] = ["requires login", "n/a", "none", "null", "unknown", "todo", "-"];

/// Hashes by which a finding is recognised.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    /// Of its fingerprint, else its code, else its message.
    pub(super) anchor: Digest,
    /// Of its code and message, to pair twins.
    pub(super) detail: Digest,
    pub(super) code: Option<Digest>,
    fingerprinted: bool,
    /// Of whatever told it from its twins, if it had any.
    pub(super) among_twins: Option<Digest>,
}

impl Marks {
    pub(super) fn of(finding: &Reported) -> Self {
        let fingerprint = finding.fingerprint.as_deref().filter(|text| !is_placeholder(text));
        let snippet = finding.snippet.as_deref().filter(|text| !is_placeholder(text));
        let code: Option<String> = snippet.map(|text| text.split_whitespace().collect());
        let message = finding.message.split_whitespace().collect::<Vec<_>>().join(" ");
        let code_digest = code.as_ref().map(|code| Digest::of("code 1", [code]));
        Self {
            anchor: (fingerprint.map(|text| Digest::of("fingerprint 1", [text])).or(code_digest))
                .unwrap_or_else(|| Digest::of("message 1", [&message])),
            detail: Digest::of("detail 1", [code.unwrap_or_default(), message]),
            code: code_digest,
            fingerprinted: fingerprint.is_some(),
            among_twins: None,
        }
    }

    /// Whether more than wording shows that both are about the same code.
    pub(super) fn proves_same_code(&self, other: &Self) -> bool {
        (self.fingerprinted && self.anchor == other.anchor)
            || (self.code.is_some() && self.code == other.code)
    }
}

impl Sighting {
    /// A watched bot's inline comment, which `key` names for good.
    pub fn of_comment(
        repo_key: &str,
        key: &str,
        labels: BotLabels,
        path: Option<RepoPath>,
        line: Option<u32>,
    ) -> Self {
        let anchor = Digest::of("comment 1", [repo_key, key]);
        Self {
            id: FindingId::from_digest(anchor),
            rule_id: labels.rule_id,
            path,
            line,
            severity: labels.severity.unwrap_or(Severity::Critical),
            severity_unknown: labels.severity.is_none(),
            marks: Marks {
                anchor,
                detail: anchor,
                code: None,
                fingerprinted: true,
                among_twins: None,
            },
            muted: None,
            silenced_by: None,
            requires_review: false,
            evolution: Evolution::New,
            drift: Drift::Unchanged,
        }
    }
}

fn is_placeholder(text: &str) -> bool {
    let text = text.trim();
    text.bytes().all(|byte| byte == b'0')
        || PLACEHOLDERS.iter().any(|word| text.eq_ignore_ascii_case(word))
}
