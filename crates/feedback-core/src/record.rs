//! The verdict log's record.

use serde::{Deserialize, Serialize};

use crate::identity::Account;
use crate::{
    FindingId, ReasonCode, RepoName, RepoPath, RuleId, Severity, Source, Time, Trust, Verdict,
    comments, text,
};

const QUOTE_CHARS: usize = 500;

/// One thing that someone stated. It is never updated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Feedback {
    /// Unique in its log.
    pub id: String,
    /// The event that it came from, where that event has an id of its own.
    pub event_id: Option<String>,
    /// Without one, it counts toward nothing.
    pub rule_id: Option<RuleId>,
    /// Without one, the record is a subject of its own.
    pub finding_id: Option<FindingId>,
    /// The finding's repository.
    pub repo: Option<RepoName>,
    /// The pull request that it was on.
    pub pr_number: Option<u32>,
    /// The finding's file.
    pub path: Option<RepoPath>,
    /// The tool that raised the finding.
    pub tool: Option<String>,
    /// What was said.
    pub verdict: Verdict,
    /// Why, if they said.
    pub reason_code: Option<ReasonCode>,
    /// Verbatim; `None` once redacted.
    pub comment: Option<String>,
    /// Its comment was erased. Its verdict still counts.
    pub redacted: bool,
    /// Where it was said.
    pub source: Source,
    /// It was imported from history.
    pub backfilled: bool,
    /// Decided once, when it was written.
    pub trust: Trust,
    /// The finding's severity at the time. Unknown counts as above any ceiling.
    pub severity: Option<Severity>,
    /// A name to show.
    pub actor: String,
    /// Whom it was proven to be from, unless only the name is known.
    pub author: Option<Account>,
    /// When it was said.
    pub occurred_at: Time,
    /// When it was stored.
    pub created_at: Time,
    /// Set once it no longer counts.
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
    /// How it came to that.
    pub kind: RevocationKind,
    /// Who did it.
    pub actor: String,
    /// When.
    #[cfg_attr(feature = "schema", schema(value_type = String, format = DateTime))]
    pub at: Time,
}

/// What a record is about. Under one rule, a subject adds at most one to each verdict's count.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// A finding, however many records it has.
    Finding(FindingId),
    /// A command on a rule that names no single finding: the repository's key, and the number.
    PullRequest(String, u32),
    /// A record that names no finding, by its id.
    Record(String),
}

/// Proof that a record was trusted when written and has not been taken back.
#[derive(Debug, Clone, Copy)]
pub struct Trusted<'a>(&'a Feedback);

impl Feedback {
    /// A record that is about nothing yet, and so counts toward nothing until it is given a
    /// `rule_id` and a `severity`. [`Run::record`](crate::Run::record) makes a whole one.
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

    /// Its author's, or else one that stands for the actor's name.
    pub fn account(&self) -> Account {
        self.author.clone().unwrap_or_else(|| Account::named(&self.actor))
    }

    /// What it is about, for counting.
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
