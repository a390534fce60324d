//! What a program gives, and what it stores.

use serde::{Deserialize, Serialize};

use crate::finding::{Decision, Evolution, MuteReason, Occurrence};
use crate::{
    Feedback, FindingId, Name, ReasonCode, RepoName, ReviewerKind, Revocation, RevocationKind,
    Scope, Sha, Source, Time, TriageStatus, Trust, Verdict, Writer,
};

/// What is being reviewed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Target {
    /// Its findings are what a pull request did not introduce.
    DefaultBranch,
    /// A change, which answers only for what it introduces.
    PullRequest {
        /// Its number in the repository.
        number: u32,
        /// The commit at which it left the default branch.
        merge_base: Sha,
    },
}

/// One tool's look at one commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub(super) repo: RepoName,
    pub(super) target: Target,
    pub(super) head: Sha,
    pub(super) tool: Name,
    pub(super) kind: ReviewerKind,
}

impl Review {
    /// Two tools never share a finding.
    pub fn new(repo: RepoName, target: Target, head: Sha, tool: Name, kind: ReviewerKind) -> Self {
        Self { repo, target, head, tool, kind }
    }

    pub(super) fn scope(&self) -> Scope {
        match self.target {
            Target::DefaultBranch => Scope::Branch(None),
            Target::PullRequest { number, .. } => Scope::PullRequest(number),
        }
    }

    pub(super) fn merge_base(&self) -> Option<&Sha> {
        if let Target::PullRequest { merge_base, .. } = &self.target {
            Some(merge_base)
        } else {
            None
        }
    }
}

/// What a review found. Store it, with `serde`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub(super) id: String,
    pub(super) review: Review,
    pub(super) findings: Vec<Occurrence>,
    pub(super) limitations: Vec<crate::report::Limitation>,
    pub(super) at: Time,
}

/// What a person can say of a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// It confirms the finding, which stays open.
    Real,
    /// It rejects and settles the finding.
    FalsePositive,
    /// It rejects and settles a finding that would be right elsewhere.
    NotApplicable,
    /// It confirms and settles the finding.
    AcceptRisk,
}

/// Who answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Author<'a> {
    /// Someone, by name, whom you know to belong to the team.
    Member(&'a str),
    /// Anyone else, or a bot. Their words are kept, and count for nothing.
    Outsider(&'a str),
}

/// What someone said of a finding. Store it, with `serde`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub(super) record: Feedback,
    pub(super) finding: Occurrence,
}

impl Run {
    /// What it raised, in the order given, and then the earlier findings that it did not.
    pub fn findings(&self) -> &[Occurrence] {
        &self.findings
    }

    pub(super) fn fixes(&self) -> impl Iterator<Item = (&Self, &Occurrence)> {
        let fixed = self
            .findings
            .iter()
            .filter(|one| one.introduced && one.evolution == Evolution::Resolved);
        fixed.map(move |one| (self, one))
    }

    /// Records an answer to one of its findings. `None` if it has no such finding.
    ///
    /// `id` is yours, and unique; a model cites it, so make it of letters, digits and `_`. Later
    /// briefings may quote `note`.
    pub fn record(
        &self,
        id: &str,
        finding: &FindingId,
        answer: Answer,
        author: Author<'_>,
        note: Option<&str>,
        at: Time,
    ) -> Option<Judgement> {
        let finding = self.findings.iter().find(|one| one.id == *finding)?.clone();
        let (verdict, reason_code) = match answer {
            Answer::Real => (Verdict::Confirmed, None),
            Answer::FalsePositive => (Verdict::Rejected, Some(ReasonCode::FalsePositive)),
            Answer::NotApplicable => (Verdict::Rejected, Some(ReasonCode::NotApplicableHere)),
            Answer::AcceptRisk => (Verdict::Confirmed, Some(ReasonCode::AcceptedRisk)),
        };
        let (writer, actor) = match author {
            Author::Member(name) => (Writer::Member, name),
            Author::Outsider(name) => (Writer::Outsider, name),
        };
        let record = Feedback {
            rule_id: Some(finding.rule_id.clone()),
            finding_id: Some(finding.id.clone()),
            repo: Some(self.review.repo.clone()),
            pr_number: self.review.scope().pr_number(),
            path: finding.path.clone(),
            tool: Some(self.review.tool.to_string()),
            severity: finding.stated_severity(),
            reason_code,
            comment: note.map(str::to_owned),
            source: Source::DashboardTriage,
            actor: actor.to_owned(),
            ..Feedback::new(id, verdict, Trust::decide(writer, note), at)
        };
        Some(Judgement { record, finding })
    }
}

impl Judgement {
    /// As the log has it. It counts if [`Feedback::trusted`] gives anything.
    pub fn record(&self) -> &Feedback {
        &self.record
    }

    /// It stops counting, and a finding that it decided is open again. Store it anew.
    pub fn revoke(&mut self, actor: &str, at: Time) {
        self.record.revocation =
            Some(Revocation { kind: RevocationKind::Revoked, actor: actor.to_owned(), at });
    }

    pub(super) fn decision(&self) -> Option<Decision> {
        let record = &self.record;
        let status: TriageStatus =
            record.verdict.status(record.reason_code).filter(|_| record.trust.is_granted())?;
        let mut decision = Decision {
            status,
            reason_code: record.reason_code,
            actor: record.actor.clone(),
            at: record.occurred_at,
            expires_at: None,
            feedback_id: Some(record.id.clone()),
            reviewed: vec![self.finding.reviewed()],
        };
        record.revocation.as_ref().inspect(|_| decision.void());
        Some(decision)
    }

    pub(super) fn is_real_and_muted(&self) -> bool {
        self.decision().is_some_and(|decision| decision.confirms())
            && self.finding.muted.is_some_and(|why| why != MuteReason::SuppressedByTool)
    }
}
