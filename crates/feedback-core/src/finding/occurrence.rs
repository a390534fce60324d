//! A finding as one run saw it.

use std::ops::Range;
use std::sync::Arc;

use super::reported::{is_masked, is_placeholder};
use super::{CodeState, Evolution, Extras, FailOn, Lapse, MuteReason, Reported, Reviewed};
use crate::code::CodeHash;
use crate::comments::BotLabels;
use crate::text::{Terms, one_line};
use crate::{Digest, FindingId, Name, Prose, Reference, RepoPath, Rule, RuleId, Severity, Time};

/// How the ids of published vulnerabilities begin.
const ADVISORIES: [&str; 8] =
    ["CVE-", "GHSA-", "RUSTSEC-", "PYSEC-", "GO-", "OSV-", "SNYK-", "MAL-"];

/// A finding as one run saw it, or last saw it if it is now absent. A clone copies no text.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Occurrence {
    /// It stays the same through every run that raises this finding.
    pub id: FindingId,
    /// The short name by which people and models point at it.
    pub reference: Reference,
    /// When a run first raised it.
    pub first_seen_at: Time,
    /// Changes when the code does, or when it is unsure that this is the same code. A decision holds
    /// for the revisions that people saw.
    pub revision: Digest,
    /// Another finding that this may be. That one's decision is shown as a hint.
    pub resembles: Option<FindingId>,
    /// Why a decision on an earlier revision, or on the finding that it resembles, does not hold.
    pub doubt: Option<Lapse>,

    /// The rule that raised it.
    pub rule_id: RuleId,
    /// Its file, from the repository's root.
    pub path: Option<RepoPath>,
    /// Its first line, counted from 1.
    pub line: Option<u32>,
    /// Its first column, if the reviewer gave one.
    pub column: Option<u32>,
    /// How many lines its code has.
    pub lines: u32,
    /// What is wrong, in the reviewer's words.
    pub message: Prose,
    /// The code that it is about.
    pub snippet: Option<Prose>,
    /// Its category, such as `security`.
    pub lens: Option<Name>,
    /// `None` if a watched bot stated none.
    pub reported_severity: Option<Severity>,
    /// Digests of those of the reviewer's fingerprints that can be relied on.
    pub fingerprints: Arc<[Digest]>,
    /// A keyed hash of its code, if a checkout gave one.
    pub code_hash: Option<CodeHash>,
    /// Its code is a secret, and is never copied.
    pub is_secret: bool,
    /// Git tracks no file at its path.
    pub is_untracked: bool,
    /// Read it through [`extras`](Self::extras).
    pub extras: Option<Arc<Extras>>,

    /// After its stored rule. An unknown severity counts as the highest.
    pub severity: Severity,
    /// Why it is folded away although nobody judged it.
    pub muted: Option<MuteReason>,
    /// Its rule holds the gate until someone decides it.
    pub requires_review: bool,

    /// Whether the base lacks it. Where there is no base, every finding is introduced.
    pub introduced: bool,
    /// What this run made of it.
    pub evolution: Evolution,
    /// What happened to its code since it was last raised.
    pub code: CodeState,
    /// When it was last raised, if it is absent.
    pub last_seen_at: Option<Time>,
}

impl Occurrence {
    /// A finding that has been matched with no earlier one.
    pub(crate) fn new(reported: &Reported, id: FindingId, reference: Reference, at: Time) -> Self {
        let digests = reported.usable_fingerprints().map(|one| Digest::of("fingerprint 1", [one]));
        let mut fingerprints = Vec::from_iter(digests);
        fingerprints.sort_unstable();
        fingerprints.dedup();
        let stated_lines = reported
            .end_line
            .zip(reported.line)
            .map(|(end, start)| end.saturating_sub(start).saturating_add(1));
        let quoted_lines = || Some(reported.snippet.as_ref()?.trim_end().lines().count() as u32);
        Self {
            id,
            reference,
            first_seen_at: at,
            revision: Digest::default(),
            resembles: None,
            doubt: None,
            rule_id: reported.rule_id.clone(),
            path: reported.path.clone(),
            line: reported.line,
            column: reported.column,
            lines: stated_lines.or_else(quoted_lines).unwrap_or(1).max(1),
            message: reported.message.clone(),
            snippet: reported.snippet.clone(),
            lens: reported.lens.clone(),
            reported_severity: Some(reported.severity),
            fingerprints: if fingerprints.is_empty() {
                Arc::default()
            } else {
                fingerprints.into()
            },
            code_hash: reported.code_hash,
            is_secret: reported.is_secret(),
            is_untracked: reported.untracked,
            extras: None,
            severity: reported.severity,
            muted: reported.suppressed.then_some(MuteReason::SuppressedByTool),
            requires_review: false,
            introduced: true,
            evolution: Evolution::New,
            code: CodeState::Unchanged,
            last_seen_at: None,
        }
    }

    /// A watched bot's inline comment, which `key` names for good.
    pub fn of_comment(repo_key: &str, key: &str, labels: BotLabels, text: Prose, at: Time) -> Self {
        let id = FindingId::from_digest(Digest::of("comment 1", [repo_key, key]));
        let severity = labels.severity.unwrap_or(Severity::Critical);
        let reference = Reference::shortest(&id);
        Self {
            reported_severity: labels.severity,
            ..Self::new(&Reported::new(labels.rule_id, severity, text), id, reference, at)
        }
    }

    /// What only some reviewers give. All of it is empty for the others.
    pub fn extras(&self) -> &Extras {
        static NONE: Extras = Extras {
            title: None,
            confidence: None,
            suggestion: None,
            explained_by: None,
            taken_for: None,
        };
        self.extras.as_deref().unwrap_or(&NONE)
    }

    #[doc(hidden)]
    pub fn set_extras(&mut self, extras: Extras) {
        self.extras = (extras != Extras::default()).then(|| Arc::new(extras));
    }

    /// Its title and message.
    pub fn words(&self) -> String {
        match &self.extras().title {
            Some(title) => format!("{}. {}", title.trim_end_matches('.'), self.message),
            None => self.message.to_string(),
        }
    }

    /// Its words on one line, unless they may hold a secret or read like an instruction. The author
    /// of the reviewed code has a say in them.
    pub fn words_to_quote(&self) -> Option<String> {
        let words = one_line(&self.words(), 240);
        (!self.is_secret && crate::scanner::scan(&words).is_none()).then_some(words)
    }

    #[doc(hidden)]
    pub fn terms(&self) -> Terms {
        Terms::of(&self.words())
    }

    /// The terms of the wording that it had first.
    pub fn first_terms(&self) -> Terms {
        self.extras().taken_for.as_deref().map_or_else(|| self.terms(), Terms::of)
    }

    /// Notes the first wording of the finding that it repeats. `is_guess` says that the two were
    /// matched by their words.
    pub fn inherit_wording(&mut self, earlier: &Self, is_guess: bool) {
        let first = earlier
            .extras()
            .taken_for
            .clone()
            .or_else(|| is_guess.then(|| Prose::lossy(&earlier.words())));
        if let Some(first) =
            first.filter(|first| *first != self.message && **first != *self.words())
        {
            self.set_extras(Extras { taken_for: Some(first), ..self.extras().clone() });
        }
    }

    /// `None` if the reviewer stated none.
    pub fn stated_severity(&self) -> Option<Severity> {
        self.reported_severity.map(|_| self.severity)
    }

    /// Whether it holds the gate until someone settles it.
    pub fn is_gated(&self, fail_on: FailOn) -> bool {
        self.introduced
            && self.evolution.is_unresolved()
            && (self.requires_review || fail_on.includes(self.severity))
            && self.muted.is_none_or(|why| why == MuteReason::SuppressedByTool)
    }

    /// Whether the report lists it as raised. Nobody ignores what is old or folded away.
    pub fn is_shown(&self) -> bool {
        self.introduced
            && self.evolution.is_raised()
            && self.muted.is_none()
            && self.extras().explained_by.is_none()
    }

    /// What a decision made on this occurrence covers.
    pub fn reviewed(&self) -> Reviewed {
        let severity = self.reported_severity.unwrap_or(Severity::Critical);
        Reviewed { revision: self.revision, severity }
    }

    /// Takes on what its rule says now. `stored` is the severity that a person stored for the rule.
    pub(crate) fn apply_rule(
        &mut self,
        rule: Option<&Rule>,
        stored: Option<Severity>,
        ceiling: Severity,
    ) {
        let by_tool = self.muted.filter(|why| *why == MuteReason::SuppressedByTool);
        self.muted = rule.and_then(|rule| MuteReason::of(rule, self.path.as_ref())).or(by_tool);
        self.requires_review = rule.is_some_and(|rule| rule.requires_review);
        self.lens = self.lens.take().or_else(|| rule?.lens.clone());
        let reported = self.reviewed().severity;
        self.severity = stored.filter(|_| reported <= ceiling).unwrap_or(reported);
    }

    /// Whether both say the same of the same code, wherever it is in its file and whatever became of it.
    pub fn has_same_content(&self, other: &Self) -> bool {
        // Listed in full, so that a new field cannot be forgotten.
        let Self {
            id,
            reference,
            first_seen_at,
            revision,
            resembles,
            doubt,
            rule_id,
            path,
            line,
            column,
            lines,
            message,
            snippet,
            lens,
            reported_severity,
            fingerprints,
            code_hash,
            is_secret,
            is_untracked,
            extras,
            severity,
            muted,
            requires_review,
            introduced: _,
            evolution: _,
            code: _,
            last_seen_at: _,
        } = self;
        (id, reference, first_seen_at, revision, resembles, doubt)
            == (
                &other.id,
                &other.reference,
                &other.first_seen_at,
                &other.revision,
                &other.resembles,
                &other.doubt,
            )
            && (rule_id, path, line.is_some(), column, lines)
                == (&other.rule_id, &other.path, other.line.is_some(), &other.column, &other.lines)
            && (message, snippet, lens, reported_severity)
                == (&other.message, &other.snippet, &other.lens, &other.reported_severity)
            && (fingerprints, code_hash, is_secret, is_untracked)
                == (&other.fingerprints, &other.code_hash, &other.is_secret, &other.is_untracked)
            && *extras == other.extras
            && (severity, muted, requires_review)
                == (&other.severity, &other.muted, &other.requires_review)
    }

    /// The lines of its own code. `None` if it is about its whole file.
    pub(crate) fn extent(&self) -> Option<Range<u32>> {
        // Dependency scanners write line 1 when they have no position.
        let line = self.line.filter(|line| *line > 1 || !self.is_advisory())?;
        Some(line..line.saturating_add(self.lines))
    }

    /// Whether it is about a dependency, whose version changes while the finding stays the same.
    pub(crate) fn is_advisory(&self) -> bool {
        ADVISORIES.iter().any(|prefix| self.rule_id.starts_with(prefix))
    }

    /// Whether it is in no file that a diff could name.
    pub(crate) fn is_outside_repository(&self) -> bool {
        self.is_untracked || self.path.as_ref().is_none_or(RepoPath::is_absolute)
    }

    /// The snippet, unless it is a placeholder or masked.
    pub(crate) fn quoted_code(&self) -> Option<&str> {
        self.snippet.as_deref().filter(|text| !is_placeholder(text) && !is_masked(text))
    }
}
