//! Checking a token or a session.

use std::sync::Arc;

use feedback_core::identity::{Access, Account, token_hash};
use feedback_store::{Org, TokenKind, TokenRecord};
use feedback_wire::ErrorCode;

use crate::access::Presented;
use crate::runtime::batch::Batcher;
use crate::{Accounts, Actor, Caller, Error, Granted, Result, now};

/// By the token's hash.
pub(crate) type LookUps = Batcher<String, (), Option<(TokenRecord, Org)>>;

impl Accounts {
    /// Checks a bearer token, and that it has the role that the caller asks for by type.
    pub async fn authenticate<const ROLE: usize>(&self, secret: &str) -> Result<Granted<ROLE>> {
        self.check(secret, false).await
    }

    pub(super) async fn check<const ROLE: usize>(
        &self,
        secret: &str,
        is_session: bool,
    ) -> Result<Granted<ROLE>> {
        let refuse = |why: &str| Error::unauthenticated(format!("the token {why}"));
        let found = self.look_up_token(secret).await?;
        let found = found.filter(|(token, _)| (token.kind == TokenKind::Session) == is_session);
        let (token, org) = found.ok_or_else(|| refuse("is not known"))?;
        if token.revoked_at.is_some() {
            return Err(refuse("was revoked"));
        }
        if token.expires_at.is_some_and(|expiry| expiry <= now()) {
            return Err(refuse("has expired"));
        }
        if self.limiter.check_key(&token.id).is_err() {
            let limit = self.resources.options.rate_limit;
            return Err(Error::new(
                ErrorCode::RateLimited,
                format!("a token may make {limit} requests a second"),
            ));
        }

        let mut access =
            Access { role: token.role, repos: token.repos.clone(), maintains: Vec::new() };
        let (mut name, mut account, mut person) = (token.name, token.account, None);
        if account != Account::token(token.id) {
            let (_, config) = self.resources.read(&org).await?;
            if let Some(record) = config.people.of(&account) {
                let own = record.person.access(&config.settings.sign_in, now());
                let own = own
                    .ok_or_else(|| refuse("is of someone who has no access now; sign in again"))?;
                access = own.within(token.role, token.repos.as_deref());
                (name, account, person) =
                    (record.name.clone(), Account::person(record.id), Some(record.id));
            } else if account.is_person() {
                return Err(refuse("is of someone who is no longer known"));
            }
        }
        let mandate = if let TokenKind::Ci(mandate) = token.kind { Some(mandate) } else { None };
        let Access { role, repos, maintains } = access;
        Granted::check(Arc::new(Caller {
            org,
            actor: Actor { name, account: Some(account) },
            person,
            role,
            repos,
            maintains,
            credential: Presented { id: token.id, is_session, mandate },
        }))
    }

    /// Nothing is cached, so a revocation or another server's write shows in the very next request.
    async fn look_up_token(&self, secret: &str) -> Result<Option<(TokenRecord, Org)>> {
        let store = self.resources.store.clone();
        let key = token_hash(secret);
        let hash = key.clone();
        let read = move |askers: Vec<()>| {
            let store = store.clone();
            let hash = hash.clone();
            async move { Ok(vec![Ok(store.token_with_hash(&hash).await?); askers.len()]) }
        };
        self.look_ups.submit(key, (), read).await
    }
}
