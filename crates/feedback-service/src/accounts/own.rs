//! The tokens that people make for themselves.

use feedback_core::identity::{Access, Account, login_code, token_hash};
use feedback_core::{RepoName, Role, Time};
use feedback_store::{Reader, TokenKind, TokenRecord, Tx};
use feedback_wire::{List, NewToken, Token};

use super::tokens::{new_record, new_secret, revoke_one, save_new, view};
use crate::error::parse_id;
use crate::{Accounts, Caller, Error, Result, Viewer, now};

const TERMINAL_LASTS: chrono::Duration = chrono::Duration::days(30);
const MAX_OWN_TOKENS: usize = 100;

impl Caller {
    pub(super) fn owns(&self, token: &TokenRecord) -> bool {
        self.actor.account.as_ref() == Some(&token.account)
    }

    /// Their tokens and sessions that may do no more than the one that they came with.
    pub(super) async fn credentials(&self, reader: &Reader) -> Result<Vec<TokenRecord>> {
        let mut all = reader.tokens().await?;
        let current = all.iter().find(|one| one.id == self.credential.id).cloned();
        let is_within = |one: &TokenRecord| {
            current.as_ref().is_some_and(|current| {
                let reaches = |limit: &Vec<RepoName>| {
                    one.repos.as_ref().is_some_and(|own| own.iter().all(|it| limit.contains(it)))
                };
                one.role <= current.role
                    && current.repos.as_ref().is_none_or(reaches)
                    && (self.credential.mandate.is_none() || one.id == current.id)
            })
        };
        all.retain(|one| self.owns(one) && is_within(one));
        Ok(all)
    }
}

pub(super) fn is_live(token: &TokenRecord, at: Time) -> bool {
    token.revoked_at.is_none() && token.expires_at.is_none_or(|expiry| expiry > at)
}

impl Accounts {
    pub async fn own_tokens(&self, viewer: &Viewer) -> Result<List<Token>> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let mut items = viewer.credentials(&reader).await?;
        items.retain(|token| token.kind == TokenKind::Bearer);
        Ok(List { items, next_cursor: None }.map(|token| view(token, &config.people)))
    }

    pub async fn create_own_token(&self, viewer: &Viewer, request: NewToken) -> Result<Token> {
        let secret = new_secret();
        let token = self.save_own(viewer, token_hash(&secret), request).await?;
        Ok(Token { token: Some(secret), ..token })
    }

    /// Makes a token of a secret that only a terminal knows. `code` is what the person read there.
    pub async fn approve_login(
        &self,
        viewer: &Viewer,
        hash: &str,
        code: &str,
        role: Role,
    ) -> Result<Token> {
        if hash.len() != 64 || !login_code(hash).eq_ignore_ascii_case(code.trim()) {
            return Err(Error::invalid("code", "is not the one that the terminal shows"));
        } else if self.resources.store.token_with_hash(hash).await?.is_some() {
            return Err(Error::invalid("code", "has been used; run `feedback login` again"));
        }
        let name = "feedback login".parse().expect("a valid name");
        let expires_at = Some(now() + TERMINAL_LASTS);
        let request = NewToken { name, role: role.min(viewer.role), repos: None, expires_at };
        self.save_own(viewer, hash.to_owned(), request).await
    }

    /// The id `current` is the token that asks.
    pub async fn revoke_own_token(&self, viewer: &Viewer, id: &str) -> Result<Token> {
        let (mut tx, config) = self.resources.write(viewer.org.id).await?;
        let id = if id == "current" { viewer.credential.id } else { parse_id(id, "token")? };
        let token = viewer.credentials(&tx).await?.into_iter().find(|token| token.id == id);
        let token = token.ok_or_else(|| Error::not_found("token"))?;
        let revoked = revoke_one(&mut tx, &viewer.actor, token, &config.people).await?;
        tx.commit().await?;
        Ok(revoked)
    }

    async fn save_own(&self, viewer: &Viewer, hash: String, request: NewToken) -> Result<Token> {
        if request.role > viewer.role {
            return Err(Error::invalid("role", format!("is more than your own, {}", viewer.role)));
        }
        request.repos.iter().flatten().try_for_each(|repo| viewer.must_reach(repo))?;
        let (mut tx, config) = self.resources.write(viewer.org.id).await?;
        let live = tx
            .tokens()
            .await?
            .into_iter()
            .filter(|one| one.kind == TokenKind::Bearer && is_live(one, now()));
        if live.filter(|one| viewer.owns(one)).count() >= MAX_OWN_TOKENS {
            return Err(Error::invalid(
                "name",
                format!("you have {MAX_OWN_TOKENS} tokens; revoke one first"),
            ));
        }
        let token = new_record(&mut tx, hash, request)?;
        let token = made_with(&tx, viewer, token).await?;
        save_new(tx, &viewer.actor, token, &config.people).await
    }
}

/// The token as the caller's own. It can do no more than the token that they came with, and ends with that.
pub(super) async fn made_with(tx: &Tx, caller: &Caller, new: TokenRecord) -> Result<TokenRecord> {
    if caller.credential.mandate.is_some() {
        return Err(Error::forbidden("a CI job's token makes no other"));
    }
    let mut parent = tx.token(caller.credential.id).await?;
    // A session passes sooner than what is made in it, which hangs on the token that opened it, if any.
    if caller.credential.is_session {
        parent =
            match parent.filter(|session| is_live(session, now())).map(|session| session.parent) {
                Some(Some(id)) => tx.token(id).await?,
                Some(None) => {
                    let account =
                        caller.actor.account.clone().unwrap_or_else(|| Account::token(new.id));
                    return Ok(TokenRecord { account, ..new });
                }
                None => None,
            };
    }
    let parent = parent.filter(|parent| is_live(parent, now()));
    let parent = parent.ok_or_else(|| Error::unauthenticated("the token was revoked"))?;
    let wanted = Access { role: new.role, repos: new.repos, maintains: Vec::new() };
    let Access { role, repos, .. } = wanted.within(parent.role, parent.repos.as_deref());
    Ok(TokenRecord {
        // Where there is no person, a token's name is the actor of what it does.
        name: if caller.person.is_some() { new.name } else { parent.name },
        expires_at: new.expires_at.into_iter().chain(parent.expires_at).min(),
        account: parent.account,
        parent: Some(parent.id),
        role,
        repos,
        ..new
    })
}
