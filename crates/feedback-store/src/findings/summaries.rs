//! Reading many findings without their occurrences.

use feedback_core::finding::FindingStatus;
use feedback_core::{FindingId, RepoName, RepoPath, RuleId, Severity};
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use super::row::finding::{self, Column};
use crate::codec::{parse, parse_some, small};
use crate::{Reader, Result};

/// Where a finding is and how it stands.
#[derive(Debug, Clone, PartialEq)]
pub struct FindingSummary {
    pub repo: RepoName,
    pub tool: String,
    pub path: Option<RepoPath>,
    /// The pull request that introduced it.
    pub pr_number: Option<u32>,
    /// It has not reached a branch yet.
    pub is_on_pull_request: bool,
    pub severity: Option<Severity>,
    pub status: FindingStatus,
    pub is_unresolved: bool,
}

impl Reader {
    pub async fn findings_of_rule(&self, rule_id: &RuleId) -> Result<Vec<FindingSummary>> {
        use Column::{IntroducedBy, Path, PrNumber, RepoId, Severity, Status, Tool, Unresolved};
        type Row = (i64, String, Option<String>, Option<i64>, Option<i64>, String, String, bool);
        let select = finding::Entity::find()
            .filter(Column::OrgId.eq(self.org_id()).and(Column::RuleId.eq(rule_id.as_str())))
            .select_only()
            .columns([RepoId, Tool, Path, IntroducedBy, PrNumber, Severity, Status, Unresolved]);
        let rows: Vec<Row> = select.into_tuple().all(&self.db()).await?;
        let names = self.repo_names(rows.iter().map(|row| row.0).collect()).await?;
        let read =
            |(repo, tool, path, introduced_by, shown_on, severity, status, is_unresolved): Row| {
                Ok(FindingSummary {
                    repo: names.repo(repo)?.name,
                    tool,
                    path: parse_some(path)?,
                    pr_number: introduced_by.map(small),
                    is_on_pull_request: shown_on.is_some(),
                    severity: parse_some(Some(severity).filter(|word| !word.is_empty()))?,
                    status: parse(status)?,
                    is_unresolved,
                })
            };
        rows.into_iter().map(read).collect()
    }

    /// Unresolved, undecided findings that are muted or were explained, and that no spot check has drawn.
    pub async fn hidden_findings(&self) -> Result<Vec<FindingId>> {
        let mut ids = Vec::new();
        // Apart, each has an index.
        let muted =
            Column::OrgId.eq(self.org_id()).and(Column::Status.eq(FindingStatus::Muted.as_str()));
        let cited = Expr::cust(format!(
            "id IN (SELECT finding_id FROM citations WHERE org_id = {}) AND status <> 'muted'",
            self.org_id()
        ));
        for is_hidden in [muted, cited] {
            let select = finding::Entity::find()
                .filter(is_hidden)
                .filter(Column::Unresolved.eq(true).and(Column::Decision.is_null()))
                .filter(Expr::cust("id NOT IN (SELECT finding_id FROM spot_checks)"));
            ids.extend(
                select
                    .select_only()
                    .column(Column::Id)
                    .into_tuple::<String>()
                    .all(&self.db())
                    .await?,
            );
        }
        ids.into_iter().map(parse).collect()
    }
}
