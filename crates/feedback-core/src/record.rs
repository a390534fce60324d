//! The verdict log's record.

use serde::{Deserialize, Serialize};

use crate::identity::Account;
use crate::{
    FindingId, ReasonCode, RepoName, RepoPath, RuleId, Severity, Source, Time, Trust, Verdict,
    comments, text,
};

const QUOTE_CHARS: usize = 500;

/// One thing that someone stated. It is never updated.
#[derive(Debug, Clone, PartialEq)]
pub struct Feedback {
    pub id: String,
    /// The event that it came from, where that event has an id of its own.
    pub event_id: Option<String>,
    pub rule_id: Option<RuleId>,
    pub finding_id: Option<FindingId>,
    pub repo: Option<RepoName>,
    pub pr_number: Option<u32>,
    pub path: Option<RepoPath>,
    pub tool: Option<String>,
    pub verdict: Verdict,
    pub reason_code: Option<ReasonCode>,
    /// Verbatim; `None` once redacted.
    pub comment: Option<String>,
    pub redacted: bool,
    pub source: Source,
    pub backfilled: bool,
    pub trust: Trust,
    /// The finding's severity at the time. Unknown counts as above any ceiling.
    pub severity: Option<Severity>,
    /// A name to show.
    pub actor: String,
    /// Whom it was proven to be from, unless only the name is known.
    pub author: Option<Account>,
    pub occurred_at: Time,
    pub created_at: Time,
    pub revocation: Option<Revocation>,
}

words! {
    /// How a record came to stop counting.
    RevocationKind {
        /// By its author or an admin.
        Revoked = "revoked",
        /// Its comment was edited.
        Superseded = "superseded",
        /// Its comment was deleted.
        Retracted = "retracted",
    }
}

/// The appended fact that a record no longer counts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Revocation {
    pub kind: RevocationKind,
    pub actor: String,
    #[cfg_attr(feature = "schema", schema(value_type = String, format = DateTime))]
    pub at: Time,
}

/// What a record is about. Under one rule, a subject adds at most one to each verdict's count.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Finding(FindingId),
    /// A command on a rule that names no single finding: the repository's key, and the number.
    PullRequest(String, u32),
    Record(String),
}

/// Proof that a record was trusted when written and has not been taken back.
#[derive(Debug, Clone, Copy)]
pub struct Trusted<'a>(&'a Feedback);

impl Feedback {
    /// A record posted to the API that is about nothing yet. Fill in the rest with `..`.
    pub fn new(id: impl Into<String>, verdict: Verdict, trust: Trust, at: Time) -> Self {
        Self {
            id: id.into(),
            event_id: None,
            rule_id: None,
            finding_id: None,
            repo: None,
            pr_number: None,
            path: None,
            tool: None,
            verdict,
            reason_code: None,
            comment: None,
            redacted: false,
            source: Source::Api,
            backfilled: false,
            trust,
            severity: None,
            actor: String::new(),
            author: None,
            occurred_at: at,
            created_at: at,
            revocation: None,
        }
    }

    /// Reads the decision stored at write time; never makes it again.
    pub fn trusted(&self) -> Option<Trusted<'_>> {
        (self.trust.is_granted() && self.revocation.is_none()).then_some(Trusted(self))
    }

    pub fn account(&self) -> Account {
        self.author.clone().unwrap_or_else(|| Account::named(&self.actor))
    }

    pub fn subject(&self) -> Subject {
        self.subject_in(|| self.repo.as_ref().map(RepoName::key).unwrap_or_default())
    }

    /// The subject, for a store that knows repositories by a key which survives renaming.
    pub fn subject_in(&self, repo_key: impl FnOnce() -> String) -> Subject {
        match (&self.finding_id, self.pr_number) {
            (Some(finding), _) => Subject::Finding(finding.clone()),
            (None, Some(number)) if self.source == Source::Command => {
                Subject::PullRequest(repo_key(), number)
            }
            _ => Subject::Record(self.id.clone()),
        }
    }

    /// Whether a member addressed it to the whole organisation, so that any review may quote it.
    pub fn is_shared(&self) -> bool {
        self.repo.is_none() && self.source == Source::Api && !self.backfilled
    }

    /// Whether someone who sees only these repositories may read its text.
    pub fn may_be_read_in<'a>(&self, repos: impl IntoIterator<Item = &'a RepoName>) -> bool {
        self.is_shared() || repos.into_iter().any(|repo| self.repo.as_ref() == Some(repo))
    }
}

impl Trusted<'_> {
    /// The visible reason on one line: no quoted reply, command or HTML comment.
    pub fn quote(self) -> Option<String> {
        self.on_one_line(text::Visible::of(self.0.comment.as_deref()?))
    }

    /// The quote without any `remember:` paragraph, which reaches a briefing only once it is approved.
    pub fn reason(self) -> Option<String> {
        let visible = text::Visible::of(self.0.comment.as_deref()?);
        self.on_one_line(crate::memory::without_guidance(visible))
    }

    fn on_one_line(self, visible: text::Visible) -> Option<String> {
        let reason = comments::without_commands(&visible, self.0.source == Source::Command);
        Some(text::one_line(&reason, QUOTE_CHARS)).filter(|quote| !quote.is_empty())
    }
}

impl std::ops::Deref for Trusted<'_> {
    type Target = Feedback;

    fn deref(&self) -> &Feedback {
        self.0
    }
}
