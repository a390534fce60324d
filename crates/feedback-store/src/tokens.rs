//! Bearer tokens, of which only a hash is kept.

use feedback_core::{RepoName, Role, Time};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, FromQueryResult, QueryFilter, QueryOrder, Statement,
};

use crate::codec::{entity, from_json, json, micros, parse, time};
use crate::{Org, OrgId, Reader, Result, Store, TokenId, Tx};

entity!(row = "tokens" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub hash: String,
    pub name: String,
    pub role: String,
    pub repos: Option<String>,
    pub created_at: i64,
    pub expires_at: Option<i64>,
    pub revoked_at: Option<i64>,
});

#[derive(Debug, Clone, PartialEq)]
pub struct TokenRecord {
    pub id: TokenId,
    pub hash: String,
    pub name: String,
    pub role: Role,
    pub repos: Option<Vec<RepoName>>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub revoked_at: Option<Time>,
}

fn record(row: row::Model) -> Result<TokenRecord> {
    Ok(TokenRecord {
        id: TokenId(row.id),
        hash: row.hash,
        name: row.name,
        role: parse(row.role)?,
        repos: row.repos.as_deref().map(from_json).transpose()?,
        created_at: time(row.created_at),
        expires_at: row.expires_at.map(time),
        revoked_at: row.revoked_at.map(time),
    })
}

impl Store {
    pub async fn has_tokens(&self) -> Result<bool> {
        Ok(row::Entity::find().one(&self.readers).await?.is_some())
    }

    /// The token and its organisation's versions in one query, which is all that a cached read costs.
    pub async fn token_with_hash(&self, hash: &str) -> Result<Option<(TokenRecord, Org)>> {
        const SQL: &str =
            "SELECT t.*, o.name AS org_name, o.log_version, o.config_version, o.log_classes
                           FROM tokens t JOIN orgs o ON o.id = t.org_id WHERE t.hash = $1";
        let statement =
            Statement::from_sql_and_values(self.readers.get_database_backend(), SQL, [hash.into()]);
        let Some(found) = self.readers.query_one_raw(statement).await? else { return Ok(None) };
        let token = row::Model::from_query_result(&found, "")?;
        let org = Org {
            id: OrgId(token.org_id),
            name: found.try_get("", "org_name")?,
            log_version: found.try_get("", "log_version")?,
            config_version: found.try_get("", "config_version")?,
            log_classes: found.try_get("", "log_classes")?,
        };
        Ok(Some((record(token)?, org)))
    }
}

impl Reader {
    /// Newest first.
    pub async fn tokens(&self) -> Result<Vec<TokenRecord>> {
        let select =
            row::Entity::find().filter(self.owns(row::Column::Id)).order_by_desc(row::Column::Id);
        select.all(&self.db()).await?.into_iter().map(record).collect()
    }

    pub async fn token(&self, id: TokenId) -> Result<Option<TokenRecord>> {
        let select = row::Entity::find_by_id(id.0).filter(row::Column::OrgId.eq(self.org_id()));
        select.one(&self.db()).await?.map(record).transpose()
    }
}

impl Tx {
    pub async fn save_token(&self, token: &TokenRecord) -> Result<()> {
        self.upsert([row::Model {
            id: token.id.0,
            org_id: self.org_id(),
            hash: token.hash.clone(),
            name: token.name.clone(),
            role: token.role.to_string(),
            repos: token.repos.as_ref().map(json),
            created_at: micros(token.created_at),
            expires_at: token.expires_at.map(micros),
            revoked_at: token.revoked_at.map(micros),
        }])
        .await
    }
}
