//! Organisations, and the handles through which one's data is read and written.

use feedback_core::Settings;
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, DatabaseExecutor, DatabaseTransaction,
    DbBackend, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect,
};

use crate::codec::{entity, from_json, json};
use crate::{Error, Fresh, OrgId, Result, Store, connect};

entity!(row = "orgs" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub name: String,
    pub settings: String,
    pub last_id: i64,
    pub log_version: i64,
    pub config_version: i64,
    pub log_classes: i64,
    pub purge_horizon: Option<i64>,
});

/// An organisation at one moment. What is cached under its versions is right for every server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Org {
    pub id: OrgId,
    pub name: String,
    /// Rises whenever a tally or a quotable text changes.
    pub log_version: i64,
    /// Rises whenever settings, rules or other configuration change.
    pub config_version: i64,
    pub(crate) log_classes: i64,
}

impl From<row::Model> for Org {
    fn from(row: row::Model) -> Self {
        Self {
            id: OrgId(row.id),
            name: row.name,
            log_version: row.log_version,
            config_version: row.config_version,
            log_classes: row.log_classes,
        }
    }
}

/// Reads one organisation's data, and no other's.
pub struct Reader {
    pub(crate) store: Store,
    org: Org,
    tx: Option<DatabaseTransaction>,
}

/// A transaction that holds one organisation's write lock. Dropping it rolls it back.
pub struct Tx {
    reader: Reader,
    last_id: i64,
    first_id: i64,
    log_changed: bool,
    config_changed: bool,
}

/// Differs whenever something was added under one write lock: an organisation's, or SQLite's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Watermark(i64);

impl Store {
    pub async fn orgs(&self) -> Result<Vec<Org>> {
        let rows = row::Entity::find().order_by_asc(row::Column::Id).all(&self.readers).await?;
        Ok(rows.into_iter().map(Org::from).collect())
    }

    pub async fn org_named(&self, name: &str) -> Result<Option<Org>> {
        Ok(row::Entity::find()
            .filter(row::Column::Name.eq(name))
            .one(&self.readers)
            .await?
            .map(Org::from))
    }

    pub async fn org(&self, id: OrgId) -> Result<Org> {
        row::Entity::find_by_id(id.0).one(&self.readers).await?.map(Org::from).ok_or_else(vanished)
    }

    /// Begins a transaction on the organisation of this name, creating it in that transaction if
    /// need be.
    pub async fn write_creating(&self, name: &str) -> Result<Tx> {
        let tx = connect::begin_exclusive(&self.writer).await?;
        let newest = row::Entity::find().order_by_desc(row::Column::Id).one(&tx).await?;
        let org = match row::Entity::find()
            .filter(row::Column::Name.eq(name))
            .lock_exclusive()
            .one(&tx)
            .await?
        {
            Some(org) => org,
            None => {
                let id = newest.map_or(1, |newest| newest.id + 1);
                let org = row::Model {
                    id,
                    name: name.to_owned(),
                    settings: "{}".to_owned(),
                    last_id: *OrgId(id).ids().start(),
                    log_version: 0,
                    config_version: 0,
                    log_classes: 0,
                    purge_horizon: None,
                };
                org.into_active_model().insert(&tx).await?
            }
        };
        Ok(self.holding(tx, org))
    }

    pub fn read(&self, org: &Org) -> Reader {
        Reader { store: self.clone(), org: org.clone(), tx: None }
    }

    /// A reader that sees one moment, however long it reads.
    pub async fn read_snapshot(&self, org: OrgId) -> Result<Reader> {
        let tx = connect::begin_snapshot(&self.readers).await?;
        let org = row::Entity::find_by_id(org.0).one(&tx).await?.ok_or_else(vanished)?;
        Ok(Reader { store: self.clone(), org: org.into(), tx: Some(tx) })
    }

    pub async fn write(&self, org: OrgId) -> Result<Tx> {
        let tx = connect::begin_write(&self.writer).await?;
        let org =
            row::Entity::find_by_id(org.0).lock_exclusive().one(&tx).await?.ok_or_else(vanished)?;
        Ok(self.holding(tx, org))
    }

    /// For a migration that changes what a tally holds.
    pub(crate) async fn recount_tallies_within(
        &self,
        migration: &DatabaseTransaction,
    ) -> Result<()> {
        for org in row::Entity::find().all(migration).await? {
            let mut tx = self.holding(sea_orm::TransactionTrait::begin(migration).await?, org);
            tx.repair().await?;
            tx.commit().await?;
        }
        Ok(())
    }

    fn holding(&self, tx: DatabaseTransaction, org: row::Model) -> Tx {
        let last_id = org.last_id;
        let reader = Reader { store: self.clone(), org: org.into(), tx: Some(tx) };
        Tx { reader, last_id, first_id: last_id, log_changed: false, config_changed: false }
    }
}

fn vanished() -> Error {
    Error::Corrupt("an organisation's row is missing".to_owned())
}

impl Reader {
    pub fn org(&self) -> &Org {
        &self.org
    }

    pub async fn settings(&self) -> Result<Settings> {
        from_json(
            &row::Entity::find_by_id(self.org_id())
                .one(&self.db())
                .await?
                .ok_or_else(vanished)?
                .settings,
        )
    }

    pub(crate) fn org_id(&self) -> i64 {
        self.org.id.0
    }

    /// That `id` is one of this organisation's, as a range of a primary key.
    pub(crate) fn owns(&self, id: impl ColumnTrait) -> Expr {
        self.owns_between(id, None, None)
    }

    /// The same, above one id and below another. SQLite seeks to only one bound on each side, so a
    /// cursor has to narrow the range and cannot be a condition beside it.
    pub(crate) fn owns_between(
        &self,
        id: impl ColumnTrait,
        above: Option<i64>,
        below: Option<i64>,
    ) -> Expr {
        let (first, last) = self.org.id.ids().into_inner();
        id.between(
            above.map_or(first, |above| Ord::max(first, above.saturating_add(1))),
            below.map_or(last, |below| Ord::min(last, below.saturating_sub(1))),
        )
    }

    pub(crate) fn is_in_transaction(&self) -> bool {
        self.tx.is_some()
    }

    pub(crate) fn db(&self) -> DatabaseExecutor<'_> {
        match &self.tx {
            Some(tx) => DatabaseExecutor::Transaction(tx),
            None => DatabaseExecutor::Connection(&self.store.readers),
        }
    }
}

impl std::ops::Deref for Tx {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl Tx {
    pub fn new_id<Id: From<Fresh>>(&mut self) -> Id {
        self.last_id += 1;
        Fresh(self.last_id).into()
    }

    /// As it will be once this transaction commits.
    pub async fn watermark(&self) -> Result<Watermark> {
        let mut others: Vec<i64> = Vec::new();
        if self.db().get_database_backend() == DbBackend::Sqlite {
            let rows = row::Entity::find().filter(row::Column::Id.ne(self.org_id()));
            others =
                rows.select_only().column(row::Column::LastId).into_tuple().all(&self.db()).await?;
        }
        Ok(Watermark(others.into_iter().fold(self.last_id, i64::wrapping_add)))
    }

    pub async fn set_settings(&mut self, settings: &Settings) -> Result<()> {
        self.config_changed();
        self.set(row::Column::Settings, json(settings)).await
    }

    /// Durable once this returns.
    pub async fn commit(self) -> Result<()> {
        if self.last_id != self.first_id || self.log_changed || self.config_changed {
            let raise = |column: row::Column, by: bool| Expr::col(column).add(i64::from(by));
            row::Entity::update_many()
                .col_expr(row::Column::LastId, self.last_id.into())
                .col_expr(row::Column::LogClasses, self.org.log_classes.into())
                .col_expr(row::Column::LogVersion, raise(row::Column::LogVersion, self.log_changed))
                .col_expr(
                    row::Column::ConfigVersion,
                    raise(row::Column::ConfigVersion, self.config_changed),
                )
                .filter(row::Column::Id.eq(self.org_id()))
                .exec(&self.db())
                .await?;
        }
        let tx = self.reader.tx.expect("a Tx is made with its transaction");
        Ok(tx.commit().await?)
    }

    /// Notes that the log changed, and gives the version that it will have.
    pub(crate) fn log_changed(&mut self) -> i64 {
        self.log_changed = true;
        self.org.log_version + 1
    }

    pub(crate) fn note_log_class(&mut self, bit: i64) {
        self.reader.org.log_classes |= bit;
    }

    pub(crate) fn config_changed(&mut self) {
        self.config_changed = true;
    }

    /// While it is set, the database lets log rows from before `horizon` be deleted.
    pub(crate) async fn set_purge_horizon(&self, horizon: Option<i64>) -> Result<()> {
        self.set(row::Column::PurgeHorizon, horizon).await
    }

    async fn set(&self, column: row::Column, value: impl Into<sea_orm::Value>) -> Result<()> {
        let update = row::Entity::update_many().col_expr(column, Expr::val(value));
        update.filter(row::Column::Id.eq(self.org_id())).exec(&self.db()).await?;
        Ok(())
    }
}
