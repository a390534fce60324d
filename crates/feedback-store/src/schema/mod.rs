//! Bringing a database to the current format.

mod format_1;
mod format_2;
mod guards;
mod queued_deliveries;

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, Statement};

use crate::{Error, Result, Store, connect};

const LATEST: usize = 2;

pub enum Opened {
    Current(Store),
    Older(OlderStore),
}

/// A database of an earlier format, which the release that wrote it may still be serving.
pub struct OlderStore(Store);

impl OlderStore {
    /// Writes one moment of it to a new SQLite file, in its own format.
    pub async fn save_as(self, file: &std::path::Path) -> Result<()> {
        if self.0.writer.get_database_backend() != DbBackend::Sqlite {
            return Err(Error::OlderFormat);
        }
        let file = file.to_string_lossy().into_owned();
        let vacuum =
            Statement::from_sql_and_values(DbBackend::Sqlite, "VACUUM INTO $1", [file.into()]);
        self.0.writer.execute_raw(vacuum).await?;
        self.0.close().await
    }
}

impl Store {
    /// Opens `sqlite://PATH` or `postgres://…`, creating and migrating as needed.
    pub async fn open(url: &str) -> Result<Self> {
        let store = Self::connect(url).await?;
        migrate(&store).await?;
        Ok(store)
    }

    /// Opens a database that must exist, and leaves its format as it is.
    pub async fn open_as_it_is(url: &str) -> Result<Opened> {
        if crate::sqlite_path(url).is_some_and(|path| !path.exists()) {
            return Err(Error::Missing);
        }
        let store = Self::connect(url).await?;
        match format_of(&store.readers).await {
            Err(Error::Other(_)) | Ok(0) => Err(Error::Missing),
            Ok(LATEST) => Ok(Opened::Current(store)),
            Ok(_) => Ok(Opened::Older(OlderStore(store))),
            Err(error) => Err(error),
        }
    }
}

/// Makes `format` from the one before. A released format's step never changes.
async fn upgrade(store: &Store, tx: &DatabaseTransaction, format: usize) -> Result<()> {
    let backend = tx.get_database_backend();
    if format == 1 {
        let tables = [
            include_str!("1-loop.sql"),
            include_str!("1-hosts.sql"),
            include_str!("1-outcomes.sql"),
            include_str!("1-watch.sql"),
        ];
        tx.execute_unprepared(&in_dialect(&tables.concat(), backend)).await?;
        tx.execute_unprepared(&guards::append_only(backend)).await?;
        return Ok(());
    }
    tx.execute_unprepared(&in_dialect(
        concat!(
            include_str!("2-runs.sql"),
            include_str!("2-precedents.sql"),
            include_str!("2-hosts.sql"),
            include_str!("2-rules.sql"),
            include_str!("2-people.sql")
        ),
        backend,
    ))
    .await?;
    tx.execute_unprepared(&guards::fixed_authors(backend)).await?;
    Box::pin(format_2::convert(tx)).await?;
    tx.execute_unprepared(
        "INSERT INTO raised_rules SELECT DISTINCT org_id, rule_id, tool, '{}' FROM findings",
    )
    .await?;
    Box::pin(queued_deliveries::convert(tx)).await?;
    Box::pin(store.recount_tallies_within(tx)).await
}

fn in_dialect(sql: &str, backend: DbBackend) -> String {
    // SQLite keeps the row's id at the end of every index, and compares text bytewise, already.
    let words = [
        ("{id}", "INTEGER PRIMARY KEY", "BIGINT PRIMARY KEY"),
        ("{key}", "TEXT", "TEXT COLLATE \"C\""),
        ("{id_last}", "", ", id"),
        ("{seq_last}", "", ", seq"),
        ("{bytes}", "BLOB", "BYTEA"),
        ("{as_json}", "", "::json"),
        ("{keyed}", " WITHOUT ROWID", ""),
    ];
    words.iter().fold(sql.to_owned(), |sql, (word, sqlite, postgres)| {
        sql.replace(word, if backend == DbBackend::Sqlite { sqlite } else { postgres })
    })
}

/// Applies the missing formats in one transaction, which servers that start together queue for.
async fn migrate(store: &Store) -> Result<()> {
    let writer = &store.writer;
    let tx = connect::begin_exclusive(writer).await?;
    tx.execute_unprepared("CREATE TABLE IF NOT EXISTS formats (version BIGINT PRIMARY KEY)")
        .await?;
    let found = format_of(&tx).await?;
    for version in found + 1..=LATEST {
        upgrade(store, &tx, version).await?;
        tx.execute_unprepared(&format!("INSERT INTO formats VALUES ({version})")).await?;
    }
    Ok(tx.commit().await?)
}

async fn format_of(db: &impl ConnectionTrait) -> Result<usize> {
    let count = Statement::from_string(db.get_database_backend(), "SELECT COUNT(*) FROM formats");
    let row = db.query_one_raw(count).await?;
    match row.map_or(Ok(0), |row| row.try_get_by_index::<i64>(0))? as usize {
        found if found > LATEST => Err(Error::NewerFormat { found, known: LATEST }),
        found => Ok(found),
    }
}
