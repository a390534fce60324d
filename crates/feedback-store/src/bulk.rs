//! Statements over many rows, in pieces that both databases take.

use std::collections::BTreeSet;

use futures_util::TryStreamExt;
use futures_util::stream::FuturesOrdered;
use sea_orm::sea_query::{Asterisk, Expr, ExprTrait, JoinType, OnConflict, Query, SelectStatement};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbBackend, DbErr, EntityTrait, InsertMany, IntoActiveModel,
    Iterable, ModelTrait, PrimaryKeyToColumn, QueryFilter, QuerySelect, QueryTrait, Select, Value,
};

use crate::{Reader, Result, Tx};

/// Well under either database's limit, and small enough that cached statements stay small.
const MAX_PARAMETERS: usize = 2048;

/// How many of a large run's records are held as rows at once.
pub(crate) const ROWS_IN_HAND: usize = 4096;

/// Up to this many rows are quicker to look up one by one than to pick from a repository's few.
pub(crate) const FEW_KEYS: usize = 256;

/// Full pieces, then falling powers of two, so that a few prepared statements serve every length.
fn pieces<T>(items: impl IntoIterator<Item = T>, largest: usize) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.into_iter().collect::<Vec<_>>().into_iter();
    std::iter::from_fn(move || {
        let left = items.len();
        let size = if left <= 32 { left } else { 1 << left.min(largest).ilog2() };
        (size > 0).then(|| items.by_ref().take(size).collect())
    })
}

/// Builds each statement while the database runs the one before.
async fn overlapped<T, F: Future<Output = Result<T, DbErr>>>(
    statements: impl Iterator<Item = F>,
) -> Result<Vec<T>> {
    let (mut running, mut results) = (FuturesOrdered::new(), Vec::new());
    for statement in statements {
        running.push_back(statement);
        if running.len() == 2 {
            results.extend(running.try_next().await?);
        }
    }
    results.extend(running.try_next().await?);
    Ok(results)
}

impl Reader {
    /// The rows of `select` whose `column` is one of `keys`.
    pub(crate) async fn among<E: EntityTrait, K: Ord + Into<Value>>(
        &self,
        select: Select<E>,
        column: E::Column,
        keys: impl IntoIterator<Item = K>,
    ) -> Result<Vec<E::Model>> {
        let keys: Vec<Value> = BTreeSet::from_iter(keys).into_iter().map(Into::into).collect();
        let db = self.db();
        let read = |piece: Vec<Value>| async {
            let backend = db.get_database_backend();
            let query = match backend {
                DbBackend::Postgres => one_by_one(select.clone(), column, piece),
                _ => select.clone().filter(column.is_in(piece)).into_query(),
            };
            E::find().from_raw_sql(backend.build(&query)).all(&db).await
        };
        Ok(overlapped(pieces(keys, 512).map(read)).await?.into_iter().flatten().collect())
    }
}

/// An index look-up for each key. Given a long `IN` list and an organisation that its statistics do
/// not know yet, PostgreSQL would instead try every key against every row of that organisation.
fn one_by_one<E: EntityTrait>(
    select: Select<E>,
    column: E::Column,
    keys: Vec<Value>,
) -> SelectStatement {
    let is_wanted = Expr::col(column.as_column_ref()).equals(("wanted", "column1"));
    // The offset keeps the planner from turning it back into a join.
    let look_up = select.filter(is_wanted).offset(0).into_query();
    Query::select()
        .column(("found", Asterisk))
        .from_values(keys, "wanted")
        .join_lateral(JoinType::Join, look_up, "found", Expr::cust("true"))
        .take()
}

type EntityOf<M> = <M as ModelTrait>::Entity;

/// A row of any table.
pub(crate) trait Row:
    ModelTrait<Entity: EntityTrait<Model = Self>>
    + IntoActiveModel<<EntityOf<Self> as EntityTrait>::ActiveModel>
{
}

impl<M> Row for M where
    M: ModelTrait<Entity: EntityTrait<Model = M>>
        + IntoActiveModel<<EntityOf<M> as EntityTrait>::ActiveModel>
{
}

impl Tx {
    pub(crate) async fn insert<M: Row>(&self, rows: impl IntoIterator<Item = M>) -> Result<()> {
        write_rows(&self.db(), rows.into_iter().collect(), None).await
    }

    /// Inserts each row, or replaces the one with its primary key.
    pub(crate) async fn upsert<M: Row>(&self, rows: impl IntoIterator<Item = M>) -> Result<()> {
        write_rows(&self.db(), rows.into_iter().collect(), Some(replace::<M>())).await
    }

    /// Deletes the rows that pass `filter` and whose `column` is one of `keys`.
    pub(crate) async fn delete_among<E: EntityTrait, K: Into<Value>>(
        &self,
        filter: sea_orm::DeleteMany<E>,
        column: E::Column,
        keys: impl IntoIterator<Item = K>,
    ) -> Result<u64> {
        let mut deleted = 0;
        for piece in pieces(keys.into_iter().map(Into::<Value>::into), 512).collect::<Vec<_>>() {
            deleted +=
                filter.clone().filter(column.is_in(piece)).exec(&self.db()).await?.rows_affected;
        }
        Ok(deleted)
    }
}

/// Replaces the row that has the same primary key.
pub(crate) fn replace<M: Row>() -> OnConflict {
    let key: Vec<_> = <EntityOf<M> as EntityTrait>::PrimaryKey::iter()
        .map(PrimaryKeyToColumn::into_column)
        .collect();
    let is_key = |column: &<EntityOf<M> as EntityTrait>::Column| {
        key.iter().any(|part| std::mem::discriminant(part) == std::mem::discriminant(column))
    };
    let others = <EntityOf<M> as EntityTrait>::Column::iter().filter(|column| !is_key(column));
    OnConflict::columns(key.iter().copied()).update_columns(others).to_owned()
}

pub(crate) async fn write_rows<M: Row>(
    db: &impl ConnectionTrait,
    rows: Vec<M>,
    on_conflict: Option<OnConflict>,
) -> Result<()> {
    let columns = <EntityOf<M> as EntityTrait>::Column::iter().count();
    let write = |piece: Vec<M>| async {
        let insert = EntityOf::<M>::insert_many(piece.into_iter().map(M::into_active_model));
        let mut statement = on_conflict
            .iter()
            .cloned()
            .fold(insert, InsertMany::on_conflict)
            .build(db.get_database_backend());
        // Any error ends the transaction, so SQLite need not copy each page to undo one statement.
        if statement.db_backend == DbBackend::Sqlite {
            statement.sql.replace_range(.."INSERT".len(), "INSERT OR FAIL");
        }
        db.execute_raw(statement).await
    };
    overlapped(pieces(rows, MAX_PARAMETERS / columns).map(write)).await?;
    Ok(())
}
