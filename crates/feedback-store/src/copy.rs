//! Copying one moment of a database into an empty one, of either kind, with every id unchanged.

use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{
    ConnectionTrait, DatabaseTransaction, EntityTrait, Iterable, PrimaryKeyToColumn, QueryFilter,
    QueryOrder, QuerySelect, QueryTrait,
};

use crate::bulk::{Row, write_rows};
use crate::{Error, Result, Store, connect};

const ROWS_AT_ONCE: u64 = 1024;

impl Store {
    /// Gives how many rows it copied. The source stays in use meanwhile; the target gets all or nothing.
    pub async fn copy_to(&self, target: &Store) -> Result<u64> {
        let from = connect::begin_snapshot(&self.readers).await?;
        let to = connect::begin_exclusive(&target.writer).await?;
        if crate::orgs::row::Entity::find().one(&to).await?.is_some() {
            return Err(Error::NotEmpty);
        }
        macro_rules! tables {
            ($($($module:ident)::+),+ $(,)?) => {
                0 $(+ Box::pin(table::<crate::$($module)::+::Model>(&from, &to)).await?)+
            };
        }
        let rows = tables![
            orgs::row,
            tokens::row,
            people::row,
            ci_trusts::row,
            ci_trusts::spent,
            repos::row,
            rules::row,
            rules::overridden,
            rules::raised,
            spot_checks::row,
            proposals::row,
            snapshots::row,
            audit::row,
            log::rows::record,
            log::rows::revocation,
            log::rows::subject,
            log::rows::tally,
            runs::row,
            occurrences::spans_row,
            occurrences::block,
            findings::row::finding,
            findings::full_run,
            tools::row,
            precedents::offered,
            precedents::citation,
            precedents::withheld,
            repo_states::row,
            connections::row,
            connections::failure,
            unlinked_alerts::row,
            jobs::row,
            deliveries::row,
            pulls::row,
            messages::row,
            outcomes::rows::signal,
            outcomes::rows::outcome,
            outcomes::counts::row,
            contexts::row,
            watch::alert,
            watch::state,
        ];
        to.commit().await?;
        Ok(rows)
    }
}

async fn table<M: Row>(from: &impl ConnectionTrait, to: &DatabaseTransaction) -> Result<u64> {
    let key: Vec<_> = <M::Entity as EntityTrait>::PrimaryKey::iter()
        .map(PrimaryKeyToColumn::into_column)
        .collect();
    let in_order = key
        .iter()
        .fold(M::Entity::find(), |select, column| select.order_by_asc(*column))
        .limit(ROWS_AT_ONCE);
    let (mut copied, mut after) = (0, None);
    loop {
        let rows: Vec<M> = in_order
            .clone()
            .apply_if(after.take(), |select, past: Expr| select.filter(past))
            .all(from)
            .await?;
        let Some(last) = rows.last() else { return Ok(copied) };
        let last_key = Expr::tuple(key.iter().map(|column| Expr::val(last.get(*column))));
        after = Some(Expr::tuple(key.iter().map(|column| Expr::col(*column))).gt(last_key));
        copied += rows.len() as u64;
        write_rows(to, rows, None).await?;
    }
}
