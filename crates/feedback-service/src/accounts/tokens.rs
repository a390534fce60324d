//! Tokens: making and revoking them.

use feedback_core::identity::{Account, token_hash};
use feedback_core::{Name, Role};
use feedback_store::{TokenId, TokenKind, TokenRecord, Tx};
use feedback_wire::{List, NewToken, Token};

use super::{Admins, People};
use crate::audit::Audit;
use crate::error::parse_id;
use crate::{Accounts, Actor, Admin, Error, Result, now};

/// The organisation that a new database starts with.
pub(crate) const DEFAULT_ORG: &str = "default";

impl Accounts {
    /// On a database with no token, creates the organisation `default` and returns its admin token.
    pub async fn bootstrap(&self) -> Result<Option<String>> {
        if self.resources.store.has_tokens().await? {
            return Ok(None);
        }
        let tx = self.resources.store.write_creating(DEFAULT_ORG).await?;
        // Another server may have got here first.
        if !tx.tokens().await?.is_empty() {
            return Ok(None);
        }
        let name = "admin".parse().expect("a valid name");
        Ok(issue(
            tx,
            &Actor::system(),
            NewToken { name, role: Role::Admin, repos: None, expires_at: None },
        )
        .await?
        .token)
    }

    /// For an operator with access to the database. Creates the organisation if it is new.
    pub async fn create_token_in(&self, org: &str, request: NewToken) -> Result<Token> {
        check_org_name(org)?;
        issue(self.resources.store.write_creating(org).await?, &Actor::system(), request).await
    }

    pub async fn create_token(&self, admin: &Admin, request: NewToken) -> Result<Token> {
        issue(self.resources.store.write(admin.org.id).await?, &admin.actor, request).await
    }

    pub async fn tokens(&self, admin: &Admin) -> Result<List<Token>> {
        let (reader, config) = self.resources.read(&admin.org).await?;
        let mut items = reader.tokens().await?;
        items.retain(|token| token.kind == TokenKind::Bearer);
        Ok(List { items, next_cursor: None }.map(|token| view(token, &config.people)))
    }

    pub async fn revoke_token(&self, admin: &Admin, id: &str) -> Result<Token> {
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        let token =
            tx.token(parse_id(id, "token")?).await?.ok_or_else(|| Error::not_found("token"))?;
        let revoked = revoke_one(&mut tx, &admin.actor, token, &config.people).await?;
        tx.commit().await?;
        Ok(revoked)
    }
}

pub(super) async fn revoke_one(
    tx: &mut Tx,
    actor: &Actor,
    token: TokenRecord,
    people: &People,
) -> Result<Token> {
    if token.revoked_at.is_some() {
        return Ok(view(token, people));
    }
    let admins = Admins::in_force(tx).await?;
    let revoked = TokenRecord { revoked_at: Some(now()), ..token };
    revoke(tx, |other| other.id == revoked.id).await?;
    tx.save_token(&revoked).await?;
    admins.must_remain(tx).await?;
    let revoked = view(revoked, people);
    Audit::new("token.revoke", &revoked.id).after(&revoked).write(tx, actor).await?;
    Ok(revoked)
}

/// Revokes the tokens and sessions that are `wanted`, and all that were made with them.
pub(super) async fn revoke(tx: &Tx, wanted: impl Fn(&TokenRecord) -> bool) -> Result<()> {
    let mut ended: Vec<TokenId> = Vec::new();
    // Oldest first, so each comes after the one that it was made with.
    for token in tx.tokens().await?.into_iter().rev() {
        if wanted(&token) || token.parent.is_some_and(|parent| ended.contains(&parent)) {
            ended.push(token.id);
            tx.save_token(&TokenRecord { revoked_at: token.revoked_at.or(Some(now())), ..token })
                .await?;
        }
    }
    Ok(())
}

/// A name stands in URLs as it is.
pub(crate) fn check_org_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    if name.parse::<Name>().is_err() || !name.chars().all(is_plain) || name.starts_with('.') {
        return Err(Error::invalid(
            "org_id",
            format!("{name:?} may hold only letters, digits, `-`, `_` and `.`"),
        ));
    }
    Ok(())
}

/// A token that is nobody's own.
async fn issue(mut tx: Tx, actor: &Actor, request: NewToken) -> Result<Token> {
    let secret = new_secret();
    let token = new_record(&mut tx, token_hash(&secret), request)?;
    let token = save_new(tx, actor, token, &People::default()).await?;
    Ok(Token { token: Some(secret), ..token })
}

pub(super) fn new_record(tx: &mut Tx, hash: String, request: NewToken) -> Result<TokenRecord> {
    match &request.repos {
        // It could make itself a token with no limit.
        Some(_) if request.role == Role::Admin => {
            return Err(Error::invalid("repos", "an admin token cannot be limited"));
        }
        Some(repos) if !(1..=1000).contains(&repos.len()) => {
            return Err(Error::invalid("repos", "must name 1 to 1000"));
        }
        _ => {}
    }
    let NewToken { name, role, repos, expires_at } = request;
    let id = tx.new_id();
    Ok(TokenRecord {
        id,
        hash,
        name: name.into(),
        role,
        repos,
        created_at: now(),
        expires_at,
        revoked_at: None,
        kind: TokenKind::Bearer,
        account: Account::token(id),
        parent: None,
    })
}

pub(super) async fn save_new(
    mut tx: Tx,
    actor: &Actor,
    token: TokenRecord,
    people: &People,
) -> Result<Token> {
    tx.save_token(&token).await?;
    let token = view(token, people);
    Audit::new("token.create", &token.id).after(&token).write(&mut tx, actor).await?;
    tx.commit().await?;
    Ok(token)
}

pub(super) fn new_secret() -> String {
    format!("rfl_{}", hex::encode(rand::random::<[u8; 24]>()))
}

pub(super) fn view(token: TokenRecord, people: &People) -> Token {
    let TokenRecord { id, name, role, repos, created_at, expires_at, revoked_at, account, .. } =
        token;
    let person_id = people.id_of(&account);
    Token {
        id: id.to_string(),
        name,
        role,
        repos,
        created_at,
        expires_at,
        revoked_at,
        person_id,
        token: None,
    }
}
