//! Tokens: making, checking and revoking them.

use std::sync::Arc;

use feedback_core::{Name, Role};
use feedback_store::{Org, TokenRecord, Tx};
use feedback_wire::{ErrorCode, List, NewToken, Token};

use crate::audit::{Audit, SYSTEM};
use crate::error::parse_id;
use crate::runtime::batch::Batcher;
use crate::{Accounts, Admin, Caller, Error, Granted, Result, now};

/// The organisation that a new database starts with.
pub(crate) const DEFAULT_ORG: &str = "default";

/// By the token's hash.
pub(crate) type LookUps = Batcher<String, (), Option<(TokenRecord, Org)>>;

impl Accounts {
    /// Checks a bearer token, and that it has the role that the caller asks for by type.
    pub async fn authenticate<const ROLE: usize>(&self, secret: &str) -> Result<Granted<ROLE>> {
        let refuse = |why: &str| Error::new(ErrorCode::Unauthenticated, format!("the token {why}"));
        let (token, org) =
            self.look_up_token(secret).await?.ok_or_else(|| refuse("is not known"))?;
        if token.revoked_at.is_some() {
            return Err(refuse("was revoked"));
        }
        if token.expires_at.is_some_and(|expiry| expiry <= now()) {
            return Err(refuse("has expired"));
        }
        if self.limiter.check_key(&token.id).is_err() {
            return Err(Error::new(
                ErrorCode::RateLimited,
                format!("a token may make {} requests a second", self.resources.options.rate_limit),
            ));
        }
        Granted::check(Arc::new(Caller {
            org,
            name: token.name,
            role: token.role,
            repos: token.repos,
        }))
    }

    /// Nothing is cached, so a revocation or another server's write shows in the very next request.
    async fn look_up_token(&self, secret: &str) -> Result<Option<(TokenRecord, Org)>> {
        let store = self.resources.store.clone();
        let key = hash(secret);
        let hash = key.clone();
        let read = move |askers: Vec<()>| {
            let store = store.clone();
            let hash = hash.clone();
            async move { Ok(vec![Ok(store.token_with_hash(&hash).await?); askers.len()]) }
        };
        self.look_ups.submit(key, (), read).await
    }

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
        Ok(issue(tx, SYSTEM, NewToken { name, role: Role::Admin, repos: None, expires_at: None })
            .await?
            .token)
    }

    /// For an operator with access to the database. Creates the organisation if it is new.
    pub async fn create_token_in(&self, org: &str, request: NewToken) -> Result<Token> {
        check_org_name(org)?;
        issue(self.resources.store.write_creating(org).await?, SYSTEM, request).await
    }

    pub async fn create_token(&self, admin: &Admin, request: NewToken) -> Result<Token> {
        issue(self.resources.store.write(admin.org.id).await?, &admin.name, request).await
    }

    pub async fn tokens(&self, admin: &Admin) -> Result<List<Token>> {
        Ok(List { items: self.resources.store.read(&admin.org).tokens().await?, next_cursor: None }
            .map(view))
    }

    pub async fn revoke_token(&self, admin: &Admin, id: &str) -> Result<Token> {
        let mut tx = self.resources.store.write(admin.org.id).await?;
        let mut token =
            tx.token(parse_id(id, "token")?).await?.ok_or_else(|| Error::not_found("token"))?;
        if token.revoked_at.is_none() {
            token.revoked_at = Some(now());
            tx.save_token(&token).await?;
            Audit::new("token.revoke", token.id)
                .after(view(token.clone()))
                .write(&mut tx, &admin.name)
                .await?;
            tx.commit().await?;
        }
        Ok(view(token))
    }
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

async fn issue(mut tx: Tx, actor: &str, request: NewToken) -> Result<Token> {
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
    let secret = format!("rfl_{}", hex::encode(rand::random::<[u8; 24]>()));
    let token = TokenRecord {
        id: tx.new_id(),
        hash: hash(&secret),
        name: request.name.into(),
        role: request.role,
        repos: request.repos,
        created_at: now(),
        expires_at: request.expires_at,
        revoked_at: None,
    };
    tx.save_token(&token).await?;
    let token = view(token);
    Audit::new("token.create", &token.id).after(&token).write(&mut tx, actor).await?;
    tx.commit().await?;
    Ok(Token { token: Some(secret), ..token })
}

/// A fast hash is enough: the secret is 192 random bits, not a password.
fn hash(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_string()
}

fn view(token: TokenRecord) -> Token {
    let TokenRecord { id, name, role, repos, created_at, expires_at, revoked_at, hash: _ } = token;
    Token { id: id.to_string(), name, role, repos, created_at, expires_at, revoked_at, token: None }
}
