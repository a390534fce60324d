//! A member's level, inherited and invited ones included.

use feedback_host::http::Rest;
use feedback_host::{Error, Result, found};
use serde::Deserialize;

use crate::api::Project;
use crate::model::User;

pub const DEVELOPER: u32 = 30;
pub const MAINTAINER: u32 = 40;

#[derive(Deserialize)]
struct Member {
    access_level: u32,
    state: String,
    /// `awaiting` until an owner approves the seat.
    membership_state: Option<String>,
}

#[derive(Deserialize)]
struct Profile {
    #[serde(default)]
    bot: bool,
}

impl Project<'_> {
    /// 0 for someone who is no member, and for a bot.
    pub async fn level_of(&self, login: &str) -> Result<u32> {
        let url = self.gitlab.url(&["users"], &[("username", login)]);
        let users: Vec<User> = self.gitlab.get(self.credential, url).await?;
        let Some(user) = users.first() else { return Ok(0) };
        match self.member(user).await? {
            Some(Member { access_level, state, membership_state }) => {
                let is_active =
                    state == "active" && membership_state.is_none_or(|state| state == "active");
                Ok(if is_active && !self.is_bot(user).await? { access_level } else { 0 })
            }
            None => self.may_see_members().await.map(|()| 0),
        }
    }

    /// To an outsider, the members of a private group look like no members at all.
    pub async fn may_see_members(&self) -> Result<()> {
        self.details().await?;
        let own = self.gitlab.own_user(self.credential).await?;
        if own.is_admin || self.member(&own).await?.is_some() {
            return Ok(());
        }
        Err(Error::Denied(
            "its account is no member of the project, so it cannot see who is".to_owned(),
        ))
    }

    /// A service account can have any name, and only its own page says what it is.
    async fn is_bot(&self, user: &User) -> Result<bool> {
        if let Some(known) = self.gitlab.bots.get(&user.id) {
            return Ok(known);
        }
        let url = self.gitlab.url(&["users", &user.id.to_string()], &[]);
        let Profile { bot } = self.gitlab.get(self.credential, url).await?;
        self.gitlab.bots.insert(user.id, bot);
        Ok(bot)
    }

    async fn member(&self, user: &User) -> Result<Option<Member>> {
        found(self.get(&["members", "all", &user.id.to_string()]).await)
    }
}
