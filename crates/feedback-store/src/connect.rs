//! Opening a database, and beginning transactions that do not fail for want of a lock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::TryFutureExt;
use sea_orm::{
    AccessMode, ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DatabaseTransaction,
    DbBackend, IsolationLevel, SqliteTransactionMode, TransactionOptions, TransactionTrait,
};
use sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};

use crate::log::TallyCache;
use crate::{Error, Result};

const LOCK_PATIENCE: Duration = Duration::from_secs(30);

/// An open database. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    pub(crate) readers: DatabaseConnection,
    pub(crate) writer: DatabaseConnection,
    pub(crate) tallies: Arc<TallyCache>,
}

impl Store {
    pub(crate) async fn connect(url: &str) -> Result<Self> {
        let (writer, readers) = if url.starts_with("sqlite:") {
            // The writer comes first, because it creates the file.
            let writer =
                patiently(|| async { Ok(Database::connect(sqlite(url, true)).await?) }).await?;
            (writer, Database::connect(sqlite(url, false)).await?)
        } else if url.starts_with("postgres://") || url.starts_with("postgresql://") {
            // Separate pools, so that writers waiting for a lock never starve readers.
            (Database::connect(postgres(url)).await?, Database::connect(postgres(url)).await?)
        } else {
            return Err(Error::UnknownUrl);
        };
        Ok(Self { readers, writer, tallies: Arc::default() })
    }

    pub async fn ping(&self) -> Result<()> {
        self.readers.execute_unprepared("SELECT 1 FROM formats").await?;
        Ok(())
    }

    /// Ends the connections, which leaves SQLite's whole content in its one file.
    pub async fn close(&self) -> Result<()> {
        self.readers.close_by_ref().await?;
        Ok(self.writer.close_by_ref().await?)
    }

    /// Copies SQLite's write-ahead log into the database without holding up writers. Otherwise one
    /// unlucky write does all of that, and others wait for it.
    pub async fn checkpoint(&self) -> Result<()> {
        if self.readers.get_database_backend() == DbBackend::Sqlite {
            self.readers.execute_unprepared("PRAGMA wal_checkpoint(PASSIVE)").await?;
        }
        Ok(())
    }

    /// Overwrites the old pages in SQLite's write-ahead log, where redacted text would linger.
    pub async fn scrub(&self) -> Result<()> {
        if self.writer.get_database_backend() != DbBackend::Sqlite {
            return Ok(());
        }
        let checkpoint =
            sea_orm::Statement::from_string(DbBackend::Sqlite, "PRAGMA wal_checkpoint(TRUNCATE)");
        // A reader in mid-query keeps the log busy for a moment.
        for _ in 0..200 {
            let row = self.writer.query_one_raw(checkpoint.clone()).await?;
            if row.map_or(Ok(0), |row| row.try_get_by_index::<i64>(0))? == 0 {
                break;
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Ok(())
    }
}

fn common(url: &str) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    options.sqlx_logging(false).test_before_acquire(false);
    options
}

fn sqlite(url: &str, writes: bool) -> ConnectOptions {
    let mut options = common(url);
    options
        .max_connections(if writes { 1 } else { 6 })
        .acquire_timeout(LOCK_PATIENCE)
        .map_sqlx_sqlite_opts(move |sqlite| {
            if !writes {
                return sqlite
                    .pragma("query_only", "ON")
                    .pragma("cache_size", "-4000")
                    .row_buffer_size(1024);
            }
            sqlite
                .create_if_missing(true)
                .journal_mode(SqliteJournalMode::Wal)
                .synchronous(SqliteSynchronous::Full)
                // SQLite's own waits grow to 100 ms, and would miss the gaps between a backfill's batches.
                .busy_timeout(Duration::from_millis(3))
                .row_buffer_size(1024)
                .pragma("secure_delete", "ON")
                .pragma("cache_size", "-24000")
                .pragma("temp_store", "MEMORY")
                .pragma("wal_autocheckpoint", "8000")
                .pragma("journal_size_limit", "67108864")
        });
    options
}

fn postgres(url: &str) -> ConnectOptions {
    let mut options = common(url);
    options
        .max_connections(8)
        .acquire_timeout(Duration::from_secs(5))
        .test_before_acquire_if_idle_for(Duration::from_secs(1))
        .set_application_name("feedback")
        .map_sqlx_postgres_pool_opts(|pool| {
            pool.after_connect(|connection, _| {
                // Plans are kept, and a scan that suited a new table would be kept as it grew.
                let settings = sqlx::raw_sql("SET enable_seqscan = off; SET jit = off");
                Box::pin(sqlx::Executor::execute(connection, settings).map_ok(drop))
            })
        });
    options
}

async fn patiently<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    let started = Instant::now();
    loop {
        match attempt().await {
            Err(Error::Unavailable(cause))
                if cause.contains("is locked") && started.elapsed() < LOCK_PATIENCE =>
            {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            outcome => return outcome,
        }
    }
}

/// On SQLite this takes the write lock at once: a transaction that reads first cannot wait for it.
pub(crate) async fn begin_write(writer: &DatabaseConnection) -> Result<DatabaseTransaction> {
    let options = TransactionOptions {
        sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
        ..Default::default()
    };
    patiently(|| async { Ok(writer.begin_with_options(options).await?) }).await
}

/// For changes that belong to no one organisation.
pub(crate) async fn begin_exclusive(writer: &DatabaseConnection) -> Result<DatabaseTransaction> {
    let tx = begin_write(writer).await?;
    if tx.get_database_backend() == DbBackend::Postgres {
        tx.execute_unprepared("SELECT pg_advisory_xact_lock(hashtext('feedback'))").await?;
    }
    Ok(tx)
}

/// A transaction that sees one moment of the database, and blocks no writer.
pub(crate) async fn begin_snapshot(readers: &DatabaseConnection) -> Result<DatabaseTransaction> {
    Ok(match readers.get_database_backend() {
        DbBackend::Sqlite => readers.begin().await?,
        _ => {
            readers
                .begin_with_config(Some(IsolationLevel::RepeatableRead), Some(AccessMode::ReadOnly))
                .await?
        }
    })
}

/// The file that a SQLite URL names.
pub fn sqlite_path(url: &str) -> Option<std::path::PathBuf> {
    let options: sqlx::sqlite::SqliteConnectOptions =
        url.starts_with("sqlite:").then(|| url.parse().ok())??;
    Some(options.get_filename().to_owned())
}
