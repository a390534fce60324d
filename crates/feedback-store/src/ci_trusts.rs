//! Which CI jobs get a token for which repository, and the identity tokens that they have used.

use feedback_core::identity::CiKind;
use feedback_core::{Digest, Time};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};

use crate::codec::{entity, micros, parse};
use crate::{Reader, Repo, Result, TrustId, Tx};

entity!(row = "ci_trusts" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub kind: String,
    pub issuer: String,
    pub audience: String,
    pub repository_id: String,
    pub repo_id: i64,
});

entity!(spent = "spent_proofs" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub digest: String,
    pub org_id: i64,
    pub expires_at: i64,
});

#[derive(Debug, Clone, PartialEq)]
pub struct TrustRecord {
    pub id: TrustId,
    pub kind: CiKind,
    pub issuer: String,
    pub audience: String,
    /// The host's id of `repo`.
    pub repository_id: String,
    pub repo: Repo,
}

impl Reader {
    /// Oldest first.
    pub async fn ci_trusts(&self) -> Result<Vec<TrustRecord>> {
        let ours = row::Entity::find().filter(self.owns(row::Column::Id));
        let rows = ours.order_by_asc(row::Column::Id).all(&self.db()).await?;
        let names = self.repo_names(rows.iter().map(|row| row.repo_id).collect()).await?;
        let read = |row: row::Model| {
            Ok(TrustRecord {
                id: TrustId(row.id),
                kind: parse(row.kind)?,
                issuer: row.issuer,
                audience: row.audience,
                repository_id: row.repository_id,
                repo: names.repo(row.repo_id)?,
            })
        };
        rows.into_iter().map(read).collect()
    }
}

impl Tx {
    pub async fn add_ci_trust(&self, trust: TrustRecord) -> Result<()> {
        self.insert([row::Model {
            id: trust.id.0,
            org_id: self.org_id(),
            kind: trust.kind.to_string(),
            issuer: trust.issuer,
            audience: trust.audience,
            repository_id: trust.repository_id,
            repo_id: trust.repo.id.0,
        }])
        .await
    }

    /// The tokens that it gave go with it.
    pub async fn delete_ci_trust(&self, id: TrustId) -> Result<()> {
        use crate::tokens::row::{Column, Entity};
        let given = Entity::delete_many().filter(self.owns(Column::Id));
        let account = feedback_core::identity::Account::token(id);
        given.filter(Column::Account.eq(account.as_str())).exec(&self.db()).await?;
        row::Entity::delete_by_id(id.0).exec(&self.db()).await?;
        Ok(())
    }

    /// Says whether this is its first use.
    pub async fn spend_proof(&self, digest: Digest, expires_at: Time) -> Result<bool> {
        let digest = digest.to_string();
        if spent::Entity::find_by_id(&digest).one(&self.db()).await?.is_some() {
            return Ok(false);
        }
        self.insert([spent::Model {
            digest,
            org_id: self.org_id(),
            expires_at: micros(expires_at),
        }])
        .await?;
        Ok(true)
    }

    pub async fn purge_proofs(&self, horizon: Time) -> Result<()> {
        let ours = spent::Entity::delete_many().filter(spent::Column::OrgId.eq(self.org_id()));
        ours.filter(spent::Column::ExpiresAt.lt(micros(horizon))).exec(&self.db()).await?;
        Ok(())
    }
}
