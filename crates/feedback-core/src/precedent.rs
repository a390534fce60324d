//! Precedents: what people said, which a reviewer may cite to explain a finding.
//!
//! An explained finding is folded and never dropped. These bounds hold:
//!
//! 1. Only a precedent of the run's own briefing can be cited.
//! 2. Nothing above the severity ceiling is explained.
//! 3. An explanation never releases the gate: [`Standing::holds_gate`] never sees one.
//! 4. A precedent that is revoked, redacted, retired or overturned explains nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::finding::{FindingStatus, Occurrence, Standing};
use crate::memory::{Context, ContextKind, ContextStatus};
use crate::outcome::{Observed, Signal, SignalAuthor};
use crate::{Digest, Feedback, Globs, ReasonCode, RepoName, RuleId, Severity, Verdict};

words! {
    /// A person's reason for rejecting a finding, or guidance that an admin approved.
    PrecedentKind { Quote = "quote", Guidance = "guidance" }
}

/// A precedent as a briefing lists it. Its id is that of its record or its context.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Precedent {
    /// The id of its feedback record, or of its context.
    pub id: String,
    /// Whether it is a quote or guidance.
    pub kind: PrecedentKind,
    /// For a quote, the rule that it was said of.
    pub rule_id: Option<RuleId>,
    /// The reason or the guidance.
    pub text: String,
}

/// The precedents that were overturned and not restored, each with the digest of its words.
#[derive(Debug, Clone, Default)]
pub struct Withheld(pub BTreeMap<String, Digest>);

impl Withheld {
    /// The record, if it may be quoted. `decision` is the latest on its finding: a reason for
    /// rejecting a finding falls when that finding is confirmed after all.
    pub fn quotable<'a>(
        &self,
        record: &'a Feedback,
        decision: Option<&crate::finding::Decision>,
    ) -> Option<crate::Trusted<'a>> {
        let record = record.trusted()?;
        let has_fallen = decision.is_some_and(|decision| decision.confirms())
            || (!self.0.is_empty() && self.includes(&record.id, &record.reason()?));
        (record.verdict != Verdict::Rejected || !has_fallen).then_some(record)
    }

    /// A note that was given to many findings at once is withheld in all its copies.
    pub fn includes(&self, id: &str, words: &str) -> bool {
        !self.0.is_empty() && {
            let digest = digest_of(words);
            self.0.contains_key(id) || self.0.values().any(|withheld| *withheld == digest)
        }
    }
}

/// The same for two texts that differ only in case, spacing and punctuation.
pub fn digest_of(words: &str) -> Digest {
    let letters = words.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase);
    Digest::of("reason 1", [String::from_iter(letters)])
}

/// A precedent that still stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Explanation {
    /// The id of its feedback record, or of its context.
    pub precedent_id: String,
    /// Whether it is a quote or guidance.
    pub kind: PrecedentKind,
    /// Null if the reader may not see it.
    pub reason: Option<String>,
    /// Who gave the reason, or approved the guidance.
    pub actor: String,
    #[serde(skip)]
    repo: Option<RepoName>,
    #[serde(skip)]
    paths: Globs,
}

impl Explanation {
    /// `None` unless the record is a trusted rejection with a reason that is not withheld.
    pub fn of_quote(record: &Feedback, withheld: &Withheld) -> Option<Self> {
        let reason =
            record.trusted()?.reason().filter(|reason| !withheld.includes(&record.id, reason))?;
        (record.verdict == Verdict::Rejected).then(|| Self {
            precedent_id: record.id.clone(),
            kind: PrecedentKind::Quote,
            reason: Some(reason),
            actor: record.actor.clone(),
            repo: None,
            paths: Globs::default(),
        })
    }

    #[doc(hidden)]
    pub fn of_guidance(context: &Context, approver: &str, withheld: &Withheld) -> Option<Self> {
        let is_guidance =
            (context.kind, context.status) == (ContextKind::Rule, ContextStatus::Active);
        (is_guidance && !withheld.includes(&context.id, context.words())).then(|| Self {
            precedent_id: context.id.clone(),
            kind: PrecedentKind::Guidance,
            reason: Some(context.words().to_owned()),
            actor: approver.to_owned(),
            repo: context.repo.clone(),
            paths: context.paths.clone(),
        })
    }

    /// Whether it explains a finding of `repo`. Anything that a person said of the finding outranks it.
    pub fn explains(
        &self,
        finding: &Occurrence,
        repo: &RepoName,
        standing: &Standing<'_>,
        ceiling: Severity,
    ) -> bool {
        let is_everywhere =
            self.paths.is_empty() || self.paths.patterns().any(|pattern| pattern == "**");
        finding.extras().explained_by.as_deref() == Some(&self.precedent_id)
            && finding.severity.max(finding.reviewed().severity) <= ceiling
            && standing.status == FindingStatus::Open
            && !standing.is_contested
            && self.repo.as_ref().is_none_or(|own| own == repo)
            && (is_everywhere || finding.path.as_ref().is_some_and(|path| self.paths.matches(path)))
    }
}

/// Whether the signal shows that its finding was real, so that whatever explained it was wrong.
pub fn overturns(signal: &Signal) -> bool {
    let is_real = match signal.kind {
        Observed::Confirmed
        | Observed::Fixed
        | Observed::Resolved
        | Observed::ResolvedNearChange => true,
        Observed::Dismissed => signal.reason_code == Some(ReasonCode::AcceptedRisk),
        _ => false,
    };
    is_real && signal.voice != SignalAuthor::Outsider
}
