//! Dismissed alerts that wait for their finding.

use feedback_core::Time;
use feedback_core::host::AlertSubject;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::codec::{entity, micros, parse, small};
use crate::{Reader, RepoId, Result, Tx};

entity!(row = "unlinked_alerts" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub repo_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub number: i64,
    pub org_id: i64,
    pub feedback_id: String,
    pub dismissed_at: i64,
    pub rule_id: Option<String>,
    pub path: Option<String>,
    pub line: Option<i64>,
    pub reference: Option<String>,
});

#[derive(Debug, Clone, PartialEq)]
pub struct UnlinkedAlert {
    pub number: u64,
    /// The record of its dismissal.
    pub feedback_id: String,
    pub subject: AlertSubject,
}

impl Reader {
    pub async fn unlinked_alerts(&self, repo: RepoId) -> Result<Vec<UnlinkedAlert>> {
        let alert = |row: row::Model| {
            let subject = AlertSubject {
                rule_id: row.rule_id.map(parse).transpose()?,
                path: row.path.map(parse).transpose()?,
                line: row.line.map(small),
                reference: row.reference.map(parse).transpose()?,
            };
            Ok(UnlinkedAlert {
                number: row.number.cast_unsigned(),
                feedback_id: row.feedback_id,
                subject,
            })
        };
        let rows =
            row::Entity::find().filter(row::Column::RepoId.eq(repo.0)).all(&self.db()).await?;
        rows.into_iter().map(alert).collect()
    }
}

impl Tx {
    pub async fn save_unlinked_alert(
        &self,
        repo: RepoId,
        alert: &UnlinkedAlert,
        dismissed_at: Time,
    ) -> Result<()> {
        let AlertSubject { rule_id, path, line, reference } = &alert.subject;
        self.upsert([row::Model {
            repo_id: repo.0,
            number: alert.number.cast_signed(),
            org_id: self.org_id(),
            feedback_id: alert.feedback_id.clone(),
            dismissed_at: micros(dismissed_at),
            rule_id: rule_id.as_ref().map(ToString::to_string),
            path: path.as_ref().map(ToString::to_string),
            line: line.map(i64::from),
            reference: reference.as_ref().map(ToString::to_string),
        }])
        .await
    }

    pub async fn remove_unlinked_alert(&self, repo: RepoId, number: u64) -> Result<()> {
        row::Entity::delete_by_id((repo.0, number.cast_signed())).exec(&self.db()).await?;
        Ok(())
    }

    pub async fn purge_unlinked_alerts(&self, horizon: Time) -> Result<()> {
        let ours = row::Entity::delete_many().filter(row::Column::OrgId.eq(self.org_id()));
        ours.filter(row::Column::DismissedAt.lt(micros(horizon))).exec(&self.db()).await?;
        Ok(())
    }
}
