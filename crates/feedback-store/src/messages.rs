//! Comments and chat messages on other services. None of their text is here.

use std::collections::{BTreeMap, HashMap};

use feedback_core::comments::CommentHistory;
use feedback_core::{FindingId, Sha, Time};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use serde::{Deserialize, Serialize};

use crate::codec::{entity, from_json, json, micros, small, time};
use crate::{Reader, RepoId, Result, RunId, Tx};

entity!(row = "messages" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub key: String,
    pub repo_id: i64,
    pub pr_number: Option<i64>,
    pub updated_at: i64,
    pub state: String,
});
use row::Column;

#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    /// Its service, kind and id there.
    pub key: String,
    pub repo: RepoId,
    pub pr_number: Option<u32>,
    pub updated_at: Time,
    pub state: MessageState,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MessageState {
    /// What a reviewer's message presents.
    pub presents: Option<Presented>,
    /// The versions of a person's comment.
    pub history: CommentHistory,
    /// The finding that a person's comment is a reply about.
    pub replies_to: Option<FindingId>,
    /// The reactions that a poll last found, by id, and what the message presented when each came.
    pub reactions: BTreeMap<i64, Presented>,
    pub thread_resolved: bool,
    /// For a watched bot's comment, the commit that it was written on.
    pub raised_on: Option<Sha>,
    pub raised_at: Option<Time>,
    /// For a code scanning alert, when it last changed, and the record of a dismissal that stands.
    pub alert: Option<(Time, Option<String>)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Presented {
    Finding(FindingId),
    Run(RunId),
}

impl Message {
    pub fn finding(&self) -> Option<&FindingId> {
        if let Some(Presented::Finding(id)) = &self.state.presents { Some(id) } else { None }
    }
}

fn by_key(rows: Vec<row::Model>) -> Result<HashMap<String, Message>> {
    let message = |row: row::Model| {
        let repo = RepoId(row.repo_id);
        let pr_number = row.pr_number.map(small);
        let updated_at = time(row.updated_at);
        Ok((
            row.key.clone(),
            Message { key: row.key, repo, pr_number, updated_at, state: from_json(&row.state)? },
        ))
    };
    rows.into_iter().map(message).collect()
}

impl Reader {
    pub async fn messages(&self, keys: Vec<String>) -> Result<HashMap<String, Message>> {
        by_key(
            self.among(
                row::Entity::find().filter(Column::OrgId.eq(self.org_id())),
                Column::Key,
                keys,
            )
            .await?,
        )
    }

    pub async fn message(&self, key: &str) -> Result<Option<Message>> {
        Ok(self.messages(vec![key.to_owned()]).await?.remove(key))
    }

    pub async fn messages_on(
        &self,
        repo: RepoId,
        pr_number: u32,
    ) -> Result<HashMap<String, Message>> {
        let select = row::Entity::find()
            .filter(Column::RepoId.eq(repo.0))
            .filter(Column::PrNumber.eq(i64::from(pr_number)));
        by_key(select.all(&self.db()).await?)
    }
}

impl Tx {
    pub async fn save_messages(&self, messages: Vec<Message>) -> Result<()> {
        let row = |message: Message| row::Model {
            org_id: self.org_id(),
            state: json(&message.state),
            key: message.key,
            repo_id: message.repo.0,
            pr_number: message.pr_number.map(i64::from),
            updated_at: micros(message.updated_at),
        };
        self.upsert(messages.into_iter().map(row).collect::<Vec<_>>()).await
    }

    pub async fn purge_messages(&self, horizon: Time) -> Result<()> {
        let ours = row::Entity::delete_many().filter(Column::OrgId.eq(self.org_id()));
        ours.filter(Column::UpdatedAt.lt(micros(horizon))).exec(&self.db()).await?;
        Ok(())
    }
}
