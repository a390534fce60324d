//! Bringing a database to the current format.

mod guards;

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};

use crate::{Error, Result, connect};

/// Each format's statements. A released format's never change; a new one is appended.
const FORMATS: &[fn(DbBackend) -> String] = &[format_1];

fn format_1(backend: DbBackend) -> String {
    let tables = [
        include_str!("1-loop.sql"),
        include_str!("1-hosts.sql"),
        include_str!("1-outcomes.sql"),
        include_str!("1-watch.sql"),
    ]
    .concat();
    in_dialect(&tables, backend) + &guards::append_only(backend)
}

fn in_dialect(sql: &str, backend: DbBackend) -> String {
    // SQLite keeps the row's id at the end of every index, and compares text bytewise, already.
    let words = [
        ("{id}", "INTEGER PRIMARY KEY", "BIGINT PRIMARY KEY"),
        ("{key}", "TEXT", "TEXT COLLATE \"C\""),
        ("{id_last}", "", ", id"),
        ("{seq_last}", "", ", seq"),
        ("{keyed}", " WITHOUT ROWID", ""),
    ];
    words.iter().fold(sql.to_owned(), |sql, (word, sqlite, postgres)| {
        sql.replace(word, if backend == DbBackend::Sqlite { sqlite } else { postgres })
    })
}

/// Applies the missing formats in one transaction, which servers that start together queue for.
pub(crate) async fn migrate(writer: &DatabaseConnection) -> Result<()> {
    let backend = writer.get_database_backend();
    let tx = connect::begin_exclusive(writer).await?;
    tx.execute_unprepared("CREATE TABLE IF NOT EXISTS formats (version BIGINT PRIMARY KEY)")
        .await?;
    let row =
        tx.query_one_raw(Statement::from_string(backend, "SELECT COUNT(*) FROM formats")).await?;
    let found = row.map_or(Ok(0), |row| row.try_get_by_index::<i64>(0))? as usize;
    let missing = FORMATS.get(found..).ok_or(Error::NewerFormat { found, known: FORMATS.len() })?;
    for (version, statements) in (found + 1..).zip(missing) {
        tx.execute_unprepared(&statements(backend)).await?;
        tx.execute_unprepared(&format!("INSERT INTO formats VALUES ({version})")).await?;
    }
    Ok(tx.commit().await?)
}
