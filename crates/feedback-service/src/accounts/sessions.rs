//! Browser sessions. Each is stored, so ending one ends every copy of its cookie.

use feedback_core::identity::token_hash;
use feedback_core::{Digest, Role};
use feedback_store::{TokenKind, TokenRecord, Tx};
use feedback_wire::{List, NewToken, Session};

use super::own::{is_live, made_with};
use super::tokens::{new_record, revoke};
use crate::{Accounts, Result, Viewer, now};

const LASTS: chrono::Duration = chrono::Duration::hours(12);

/// What the browser is to keep, and a session that is nobody's yet. It limits its holder in nothing.
pub(super) fn new_session(tx: &mut Tx) -> Result<(String, TokenRecord)> {
    let cookie = hex::encode(rand::random::<[u8; 24]>());
    let name = "session".parse().expect("a valid name");
    let request =
        NewToken { name, role: Role::Admin, repos: None, expires_at: Some(now() + LASTS) };
    let record = new_record(tx, token_hash(&cookie), request)?;
    Ok((cookie, TokenRecord { kind: TokenKind::Session, ..record }))
}

impl Accounts {
    /// Checks the token, and gives what the browser is to keep.
    pub async fn open_session(&self, token: &str) -> Result<String> {
        let viewer: Viewer = self.authenticate(token).await?;
        let mut tx = self.resources.store.write(viewer.org.id).await?;
        let (cookie, session) = new_session(&mut tx)?;
        tx.save_token(&made_with(&tx, &viewer, session).await?).await?;
        tx.commit().await?;
        Ok(cookie)
    }

    /// The caller, and the value that their forms must carry.
    pub async fn resume_session(&self, cookie: &str) -> Result<(Viewer, String)> {
        Ok((self.check(cookie, true).await?, Digest::of("csrf 1", [cookie]).to_string()))
    }

    /// Newest first.
    pub async fn sessions(&self, viewer: &Viewer) -> Result<List<Session>> {
        let mut items = viewer.credentials(&self.resources.store.read(&viewer.org)).await?;
        items.retain(|one| one.kind == TokenKind::Session && is_live(one, now()));
        Ok(List { items, next_cursor: None }.map(
            |TokenRecord { id, created_at, expires_at, .. }| Session {
                id: id.to_string(),
                created_at,
                expires_at,
                current: id == viewer.credential.id,
            },
        ))
    }

    pub async fn sign_out(&self, viewer: &Viewer) -> Result<()> {
        self.end_sessions(viewer, true).await
    }

    pub async fn end_other_sessions(&self, viewer: &Viewer) -> Result<()> {
        self.end_sessions(viewer, false).await
    }

    async fn end_sessions(&self, viewer: &Viewer, current: bool) -> Result<()> {
        let tx = self.resources.store.write(viewer.org.id).await?;
        let mut wanted = viewer.credentials(&tx).await?;
        wanted.retain(|one| {
            one.kind == TokenKind::Session && (one.id == viewer.credential.id) == current
        });
        revoke(&tx, |one| wanted.iter().any(|it| it.id == one.id)).await?;
        Ok(tx.commit().await?)
    }
}
