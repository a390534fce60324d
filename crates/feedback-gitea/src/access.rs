//! Who may write. Gitea's permission route overlooks those who may do so through a team.

use feedback_host::http::{Rest, Url};
use feedback_host::{Error, Result, found};
use serde::Deserialize;
use serde_json::Value;

use crate::api::Repo;
use crate::model::User;

#[derive(Deserialize)]
struct Team {
    id: i64,
    #[serde(default)]
    units_map: Value,
}

fn allows_writing(level: &Value) -> bool {
    matches!(level.as_str(), Some("write" | "admin" | "owner"))
}

impl Repo<'_> {
    pub async fn may_write(&self, login: &str) -> Result<bool> {
        let direct = self.writes_directly(login).await;
        if direct == Ok(true) {
            return direct;
        }
        // Every writer can be assigned, and any token may ask who can. So an outsider needs no more.
        let assignees: Vec<User> = self.get(&["assignees"]).await?;
        if !assignees.iter().any(|user| user.login.eq_ignore_ascii_case(login)) {
            return Ok(false);
        }
        direct?;
        let teams = self.writing_teams().await?;
        for team in &teams {
            if found(self.fetch(self.team_url(team, &["members", login])).await)?.is_some() {
                return Ok(true);
            }
        }
        self.may_see(&teams).await.map(|()| false)
    }

    pub async fn may_ask_of_anyone(&self, own_login: &str) -> Result<()> {
        // Anyone may ask about themselves.
        let assignees: Vec<User> = self.get(&["assignees"]).await?;
        if let Some(other) = assignees.iter().find(|user| user.login != own_login) {
            self.writes_directly(&other.login).await?;
        }
        self.may_see(&self.writing_teams().await?).await
    }

    async fn writes_directly(&self, login: &str) -> Result<bool> {
        Ok(allows_writing(
            &self.get::<Value>(&["collaborators", login, "permission"]).await?["permission"],
        ))
    }

    async fn writing_teams(&self) -> Result<Vec<Team>> {
        match self.get::<Vec<Team>>(&["teams"]).await {
            // A person's own repository has none.
            Err(Error::Rejected(why)) if why.starts_with("405") => Ok(Vec::new()),
            teams => Ok(teams?
                .into_iter()
                .filter(|team| allows_writing(&team.units_map["repo.code"]))
                .collect()),
        }
    }

    /// A team that the token may not see answers 404 for its members too.
    async fn may_see(&self, teams: &[Team]) -> Result<()> {
        for team in teams {
            let hidden =
                || Error::Denied("it cannot see who is in the repository's teams".to_owned());
            found(self.fetch(self.team_url(team, &[])).await)?.ok_or_else(hidden)?;
        }
        Ok(())
    }

    fn team_url(&self, team: &Team, rest: &[&str]) -> Url {
        self.gitea.0.url(["teams", &team.id.to_string()].into_iter().chain(rest.iter().copied()))
    }
}
