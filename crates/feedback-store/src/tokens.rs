//! Tokens and sessions, of which only a hash is kept.

use feedback_core::identity::{Account, Mandate};
use feedback_core::{RepoName, Role, Time};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, FromQueryResult, QueryFilter, QueryOrder, Statement,
};

use crate::codec::{entity, from_json, json, micros, parse, time};
use crate::{Org, OrgId, Reader, Result, Store, TokenId, Tx};

const SESSION: &str = "session";
const CI: &str = "ci";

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
    pub kind: String,
    pub account: Option<String>,
    pub parent_id: Option<i64>,
    pub mandate: Option<String>,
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
    pub kind: TokenKind,
    /// Whom it acts for: itself, unless it is someone's.
    pub account: Account,
    /// The token that it was made with.
    pub parent: Option<TokenId>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TokenKind {
    Bearer,
    /// A browser's cookie, which is no bearer token.
    Session,
    Ci(Mandate),
}

fn record(row: row::Model) -> Result<TokenRecord> {
    Ok(TokenRecord {
        id: TokenId(row.id),
        kind: match (row.kind.as_str(), &row.mandate) {
            (_, Some(mandate)) => TokenKind::Ci(from_json(mandate)?),
            (SESSION, None) => TokenKind::Session,
            _ => TokenKind::Bearer,
        },
        account: row.account.map_or_else(|| Account::token(TokenId(row.id)), Into::into),
        parent: row.parent_id.map(TokenId),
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
    /// Bearer tokens and sessions, newest first.
    pub async fn tokens(&self) -> Result<Vec<TokenRecord>> {
        let ours = row::Entity::find().filter(self.owns(row::Column::Id));
        let select = ours.filter(row::Column::Kind.ne(CI)).order_by_desc(row::Column::Id);
        select.all(&self.db()).await?.into_iter().map(record).collect()
    }

    pub async fn token(&self, id: TokenId) -> Result<Option<TokenRecord>> {
        let select = row::Entity::find_by_id(id.0).filter(row::Column::OrgId.eq(self.org_id()));
        select.one(&self.db()).await?.map(record).transpose()
    }
}

impl Tx {
    /// Deletes the sessions and CI tokens that expired before `horizon`.
    pub async fn purge_tokens(&self, horizon: Time) -> Result<()> {
        let ours = row::Entity::delete_many().filter(self.owns(row::Column::Id));
        let passing = ours.filter(row::Column::Kind.is_in([SESSION, CI]));
        passing.filter(row::Column::ExpiresAt.lt(micros(horizon))).exec(&self.db()).await?;
        Ok(())
    }

    pub async fn save_token(&self, token: &TokenRecord) -> Result<()> {
        let (kind, mandate) = match &token.kind {
            TokenKind::Bearer => ("token", None),
            TokenKind::Session => (SESSION, None),
            TokenKind::Ci(mandate) => (CI, Some(json(mandate))),
        };
        self.upsert([row::Model {
            kind: kind.to_owned(),
            mandate,
            account: Some(token.account.to_string()),
            parent_id: token.parent.map(|parent| parent.0),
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
