//! Review memory, with every revision.

use feedback_core::memory::{Context, ContextKind, ContextStatus};
use feedback_core::{RepoName, Time};
use sea_orm::sea_query::ExprTrait;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use crate::codec::{entity, from_json, json, micros, time};
use crate::{ContextId, Reader, Result, Tx};

entity!(row = "contexts" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub revision: i64,
    pub org_id: i64,
    pub is_current: bool,
    pub status: String,
    pub kind: String,
    pub repo_id: Option<i64>,
    pub source_repo_id: Option<i64>,
    pub feedback_id: Option<String>,
    pub actor: String,
    pub saved_at: i64,
    pub source_missing: bool,
    pub content: String,
});
use row::Column;

/// One revision, and who saved it.
#[derive(Debug, Clone, PartialEq)]
pub struct ContextRecord {
    pub id: ContextId,
    pub context: Context,
    pub actor: String,
    pub saved_at: Time,
    /// The last run that looked found no such file.
    pub source_missing: bool,
}

/// Which contexts to list.
#[derive(Debug, Clone, Default)]
pub struct ContextQuery {
    /// Those of these repositories, and those of all.
    pub repos: Option<Vec<RepoName>>,
    pub kind: Option<ContextKind>,
    pub status: Option<ContextStatus>,
    pub feedback_id: Option<String>,
}

/// Whether a context was learned from the record, alone or among others.
fn rests_on(feedback_id: &str) -> sea_orm::sea_query::Expr {
    let among_evidence = Column::Content.like(format!("%\"evidence\":[%\"{feedback_id}\"%"));
    Column::FeedbackId.eq(feedback_id).or(Column::FeedbackId.is_not_null().and(among_evidence))
}

impl Reader {
    fn select_contexts(&self) -> Select<row::Entity> {
        row::Entity::find().filter(Column::OrgId.eq(self.org_id()))
    }

    /// Current revisions, the newest context first.
    pub async fn contexts(
        &self,
        query: &ContextQuery,
        after: Option<ContextId>,
        limit: Option<u64>,
    ) -> Result<Vec<ContextRecord>> {
        let filter = Condition::all()
            .add(Column::IsCurrent.eq(true))
            .add_option(
                self.repo_ids(query.repos.as_deref())
                    .await?
                    .map(|ids| Column::RepoId.is_in(ids).or(Column::RepoId.is_null())),
            )
            .add_option(query.kind.map(|kind| Column::Kind.eq(kind.as_str())))
            .add_option(query.status.map(|status| Column::Status.eq(status.as_str())))
            .add_option(query.feedback_id.as_ref().map(|id| rests_on(id)))
            .add_option(after.map(|after| Column::Id.lt(after.0)));
        self.context_records(
            self.select_contexts().filter(filter).order_by_desc(Column::Id).limit(limit),
        )
        .await
    }

    /// Newest first, so the first is the current one.
    pub async fn context_revisions(&self, id: ContextId) -> Result<Vec<ContextRecord>> {
        let select = row::Entity::find().filter(Column::Id.eq(id.0)).filter(self.owns(Column::Id));
        self.context_records(select.order_by_desc(Column::Revision)).await
    }

    async fn context_records(&self, select: Select<row::Entity>) -> Result<Vec<ContextRecord>> {
        let rows = select.all(&self.db()).await?;
        let names = self
            .repo_names(
                rows.iter().flat_map(|row| [row.repo_id, row.source_repo_id]).flatten().collect(),
            )
            .await?;
        let name = |id: Option<i64>| id.map(|id| names.repo(id).map(|repo| repo.name)).transpose();
        let record = |row: row::Model| {
            let context = Context {
                repo: name(row.repo_id)?,
                source_repo: name(row.source_repo_id)?,
                ..from_json(&row.content)?
            };
            Ok(ContextRecord {
                id: ContextId(row.id),
                context,
                actor: row.actor,
                saved_at: time(row.saved_at),
                source_missing: row.source_missing,
            })
        };
        rows.into_iter().map(record).collect()
    }
}

impl Tx {
    /// Adds a revision, which becomes the current one.
    pub async fn save_context(&mut self, record: &ContextRecord) -> Result<()> {
        let ContextRecord { id, context, .. } = record;
        let repos =
            self.ensure_repos(context.repo.iter().chain(&context.source_repo).collect()).await?;
        let repo_id = |name: &Option<RepoName>| Some(repos.get(name.as_ref()?)?.id.0);
        if context.revision > 1 || context.status == ContextStatus::Active {
            self.config_changed();
        }
        row::Entity::update_many()
            .col_expr(Column::IsCurrent, false.into())
            .filter(Column::Id.eq(id.0))
            .exec(&self.db())
            .await?;
        self.insert([row::Model {
            id: id.0,
            revision: context.revision.into(),
            org_id: self.org_id(),
            is_current: true,
            status: context.status.to_string(),
            kind: context.kind.to_string(),
            repo_id: repo_id(&context.repo),
            source_repo_id: repo_id(&context.source_repo),
            feedback_id: context.feedback_id.clone(),
            actor: record.actor.clone(),
            saved_at: micros(record.saved_at),
            source_missing: record.source_missing,
            content: json(context),
        }])
        .await
    }

    pub async fn flag_missing_source(&mut self, id: ContextId, is_missing: bool) -> Result<()> {
        self.config_changed();
        let current = row::Entity::update_many()
            .filter(Column::Id.eq(id.0))
            .filter(Column::IsCurrent.eq(true));
        current.col_expr(Column::SourceMissing, is_missing.into()).exec(&self.db()).await?;
        Ok(())
    }

    /// Removes the text from every revision of whatever was learned from this record.
    pub(crate) async fn redact_contexts(&mut self, feedback_id: &str) -> Result<()> {
        for mut row in self.select_contexts().filter(rests_on(feedback_id)).all(&self.db()).await? {
            let mut context = Context { text: None, ..from_json(&row.content)? };
            if row.is_current {
                context.status = ContextStatus::Ignored;
            }
            row.status = context.status.to_string();
            row.content = json(&context);
            self.config_changed();
            self.upsert([row]).await?;
        }
        Ok(())
    }
}
