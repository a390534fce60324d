//! Searching and counting, which several lists share.

use sea_orm::sea_query::{Expr, ExprTrait, Func, LikeExpr, Query, SelectStatement};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QuerySelect, QueryTrait, Select};

use crate::{Reader, Result};

pub(crate) fn like(value: impl Into<Expr>, pattern: String) -> Expr {
    value.into().like(LikeExpr::new(pattern).escape('!'))
}

pub(crate) fn literally(text: &str) -> String {
    text.replace('!', "!!").replace('%', "!%").replace('_', "!_")
}

/// Whatever the case of its ASCII letters.
pub(crate) fn mentions(column: impl ColumnTrait, text: &str) -> Expr {
    like(Func::lower(Expr::col(column)), format!("%{}%", literally(&text.to_ascii_lowercase())))
}

impl Reader {
    /// It stops at `limit`.
    pub(crate) async fn count_rows<E: EntityTrait>(
        &self,
        select: Select<E>,
        limit: Option<u64>,
    ) -> Result<u64> {
        let rows = select.select_only().expr_as(Expr::cust("1"), "one").limit(limit);
        self.count_selected(rows.into_query()).await
    }

    /// SeaORM's own count would remove the order and the limit.
    pub(crate) async fn count_selected(&self, rows: SelectStatement) -> Result<u64> {
        let count = Query::select().expr(Expr::cust("COUNT(*)")).from_subquery(rows, "ids").take();
        let row = self.db().query_one(&count).await?;
        Ok(row.map_or(Ok(0), |row| row.try_get_by_index::<i64>(0))?.unsigned_abs())
    }
}
