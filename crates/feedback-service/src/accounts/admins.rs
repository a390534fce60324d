//! Keeping an organisation from losing its last admin.

use feedback_core::Role;
use feedback_core::identity::Account;
use feedback_store::{TokenKind, Tx};
use feedback_wire::ErrorCode;

use crate::{Error, Result, now};

/// The surest way in that any admin has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Admins {
    None,
    Expiring,
    Lasting,
}

impl Admins {
    pub async fn in_force(tx: &Tx) -> Result<Self> {
        let (settings, people) = (tx.settings().await?.sign_in, tx.people().await?);
        let mut access = people.iter().filter_map(|one| one.person.access(&settings, now()));
        if access.any(|access| access.role == Role::Admin) {
            return Ok(Self::Lasting);
        }
        let tokens = tx.tokens().await?.into_iter().filter(|token| {
            (token.role, &token.kind, token.revoked_at) == (Role::Admin, &TokenKind::Bearer, None)
                && token.account == Account::token(token.id)
        });
        let strengths = tokens.map(|token| match token.expires_at {
            None => Self::Lasting,
            Some(expiry) if expiry > now() => Self::Expiring,
            Some(_) => Self::None,
        });
        Ok(strengths.max().unwrap_or(Self::None))
    }

    /// Call it after a change, on what was in force before.
    pub async fn must_remain(self, tx: &Tx) -> Result<()> {
        if Self::in_force(tx).await? >= self {
            return Ok(());
        }
        let detail = "that would leave no lasting admin; first make another, or an admin token with no expiry";
        Err(Error::new(ErrorCode::LastAdmin, detail))
    }
}
