//! Browser sessions. One is a token sealed with an expiry, so revoking the token ends it at once.

use feedback_core::Time;
use feedback_wire::ErrorCode;
use serde::{Deserialize, Serialize};

use crate::{Accounts, Error, Result, Viewer, now};

const PURPOSE: &str = "session";
const HOURS: i64 = 12;

#[derive(Serialize, Deserialize)]
struct Session {
    token: String,
    csrf: String,
    expires_at: Time,
}

impl Accounts {
    /// Checks the token, and gives what the browser is to keep.
    pub async fn open_session(&self, token: &str) -> Result<String> {
        let _: Viewer = self.authenticate(token).await?;
        let csrf = hex::encode(rand::random::<[u8; 16]>());
        let expires_at = now() + chrono::Duration::hours(HOURS);
        self.resources
            .vault()?
            .seal(PURPOSE, &Session { token: token.to_owned(), csrf, expires_at })
    }

    /// The caller, and the value that their forms must carry.
    pub async fn resume_session(&self, sealed: &str) -> Result<(Viewer, String)> {
        let session = self
            .resources
            .vault()?
            .open(PURPOSE, sealed)
            .filter(|session: &Session| session.expires_at > now());
        let session = session
            .ok_or_else(|| Error::new(ErrorCode::Unauthenticated, "the session has ended"))?;
        Ok((self.authenticate(&session.token).await?, session.csrf))
    }
}
