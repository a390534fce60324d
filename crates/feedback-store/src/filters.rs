//! Searching and counting, which several lists share.

use sea_orm::sea_query::{Expr, ExprTrait, Func, LikeExpr};
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QuerySelect, Select};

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
        Ok(rows.into_tuple::<i32>().count(&self.db()).await?)
    }
}
