//! Listing and triaging findings.

use feedback_client::Client;
use feedback_core::finding::FindingStatus;
use feedback_core::text::{count, or_dash};
use feedback_core::{Name, Prose, ReasonCode, Reference, RepoName, RuleId, Time, TriageStatus};
use feedback_git::Checkout;
use feedback_wire::{Finding, FindingFilter, Triage};
use serde_json::json;

use crate::Session;
use crate::context::repository;
use crate::exit::Exit;
use crate::output::table;

#[derive(clap::Args)]
pub struct Findings {
    /// [default: the checkout's, or all]
    #[arg(long)]
    repo: Option<RepoName>,
    /// Only what this pull request introduced
    #[arg(long, value_name = "NUMBER")]
    pr: Option<u32>,
    #[arg(long, default_value = "open")]
    status: FindingStatus,
    #[arg(long)]
    rule: Option<RuleId>,
    #[arg(long)]
    tool: Option<Name>,
    /// Text to look for in the ref, rule, path and message
    text: Option<Name>,
    #[arg(long, default_value_t = 100)]
    limit: u32,
}

#[derive(clap::Args)]
pub struct Decide {
    /// Such as F-3fa9c1
    #[arg(required = true, value_name = "REF")]
    references: Vec<Reference>,
    #[arg(long = "as", value_name = "DECISION")]
    decision: Decision,
    /// Why. The reviewer learns from it
    #[arg(long, short = 'm')]
    note: Option<Prose>,
    /// When the decision stops holding, as an RFC 3339 time
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    /// [default: the checkout's, or all]
    #[arg(long)]
    repo: Option<RepoName>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Decision {
    #[value(alias = "confirm")]
    Real,
    FalsePositive,
    NotApplicable,
    AcceptRisk,
    Reopen,
}

fn here(given: Option<RepoName>) -> Option<RepoName> {
    given.or_else(|| repository(Checkout::around(".".as_ref()).ok().as_ref()))
}

fn rows(findings: &[Finding]) -> String {
    let is_one_repo = findings.iter().all(|one| one.repo == findings[0].repo);
    let row = |one: &Finding| {
        let repo = if is_one_repo { String::new() } else { format!("{} ", one.repo) };
        let line = one.line.map(|line| format!(":{line}")).unwrap_or_default();
        [
            one.reference.to_string(),
            one.status.to_string(),
            or_dash(one.severity),
            one.rule_id.to_string(),
            format!("{repo}{}{line}", or_dash(one.path.as_ref())),
            one.message.to_string(),
        ]
    };
    let header = ["REF", "STATUS", "SEVERITY", "RULE", "WHERE", "MESSAGE"];
    table(header, findings.iter().map(row), "There are no such findings.")
}

impl Findings {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let filter = FindingFilter {
            repo: here(self.repo),
            pr_number: self.pr,
            status: Some(self.status),
            rule_id: self.rule,
            tool: self.tool,
            q: self.text,
            unresolved: Some(true),
            ..FindingFilter::default()
        };
        let found = session.client().await?.findings(&filter, self.limit).await?;
        let more = if found.next_cursor.is_some() {
            "There are more; narrow it, or raise --limit.\n"
        } else {
            ""
        };
        session.show(&found, |found| rows(&found.items) + more)
    }
}

impl Decide {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let (client, repo) = (session.client().await?, here(self.repo));
        // All are found before any is decided.
        let mut findings: Vec<Finding> = Vec::new();
        for reference in self.references {
            let found = find(&client, repo.clone(), reference).await?;
            findings.extend(findings.iter().all(|other| other.id != found.id).then_some(found));
        }
        let (status, reason_code) = match self.decision {
            Decision::Real => (TriageStatus::Acknowledged, None),
            Decision::FalsePositive => (TriageStatus::FalsePositive, None),
            Decision::NotApplicable => {
                (TriageStatus::Suppressed, Some(ReasonCode::NotApplicableHere))
            }
            Decision::AcceptRisk => (TriageStatus::Acknowledged, Some(ReasonCode::AcceptedRisk)),
            Decision::Reopen => (TriageStatus::Open, None),
        };
        let triage =
            Triage { status, reason_code, note: self.note, expires_at: self.until, run_id: None };
        for (done, finding) in findings.iter_mut().enumerate() {
            let after = |error| {
                anyhow::Error::from(error).context(format!("after {}", count(done, "finding")))
            };
            let triaged = client.triage(&finding.id, &triage).await.map_err(after)?;
            if triaged.feedback.is_some_and(|record| !record.trusted) {
                return Err(Exit::Input.because(
                    "the note reads like an instruction to a model, so no status changed",
                ));
            }
            *finding = triaged.finding;
        }
        session.show(&json!({ "items": findings }), |_| rows(&findings))
    }
}

async fn find(
    client: &Client,
    repo: Option<RepoName>,
    reference: Reference,
) -> anyhow::Result<Finding> {
    let filter =
        FindingFilter { repo, reference: Some(reference.clone()), ..FindingFilter::default() };
    match <[Finding; 1]>::try_from(client.findings(&filter, 2).await?.items) {
        Ok([finding]) => Ok(finding),
        Err(none) if none.is_empty() => {
            Err(Exit::Input.because(format!("there is no finding {reference}")))
        }
        Err(_) => {
            Err(Exit::Input
                .because(format!("several repositories have a {reference}; pass --repo")))
        }
    }
}
