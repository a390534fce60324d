//! An empty database for each test.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock};

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row};
use tempfile::TempDir;

use crate::{Ran, eventually, program, skip};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    Sqlite,
    Postgres,
}

/// A database, and a folder for its programs to run in.
#[derive(Clone)]
pub struct Database {
    pub backend: Backend,
    pub url: String,
    folder: Arc<TempDir>,
}

/// The server that `FEEDBACK_TEST_POSTGRES` names, or one of our own. That one runs until its
/// keeper's standard input closes, which is when this process ends, however it ends.
static POSTGRES: LazyLock<Option<(String, Option<Child>)>> = LazyLock::new(|| {
    if let Ok(url) = std::env::var("FEEDBACK_TEST_POSTGRES") {
        return Some((url, None));
    }
    let port = std::net::TcpListener::bind("127.0.0.1:0").ok()?.local_addr().ok()?.port();
    let keeper = Command::new("sh")
        .args(["-c", include_str!("postgres.sh"), "postgres.sh"])
        .arg(postgres_programs()?)
        .arg(port.to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let url = format!("postgres://feedback@127.0.0.1:{port}/postgres");
    eventually("PostgreSQL starts", || run_sql(&url, "SELECT 'up'").ok());
    Some((url, Some(keeper)))
});

fn postgres_programs() -> Option<PathBuf> {
    let debian = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|version| version.path().join("bin"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).chain(debian).find(|folder| folder.join("initdb").exists())
}

fn run_sql(url: &str, sql: &str) -> Result<Vec<String>, String> {
    sqlx::any::install_default_drivers();
    let run = async {
        let mut connection = AnyConnection::connect(url).await?;
        let rows = sqlx::raw_sql(AssertSqlSafe(sql.to_owned())).fetch_all(&mut connection).await;
        connection.close().await?;
        rows?.iter().map(|row| row.try_get(0)).collect::<Result<_, sqlx::Error>>()
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    runtime.block_on(run).map_err(|error| error.to_string())
}

impl Database {
    /// `None`, with a skip, if there is no PostgreSQL to be had.
    pub fn new(backend: Backend) -> Option<Self> {
        let folder = Arc::new(tempfile::tempdir().expect("a folder"));
        let url = match backend {
            Backend::Sqlite => format!("sqlite://{}", folder.path().join("feedback.db").display()),
            Backend::Postgres => {
                let Some((server, _)) = POSTGRES.as_ref() else {
                    skip(
                        "PostgreSQL's server programs are not installed, and FEEDBACK_TEST_POSTGRES is not set",
                    );
                    return None;
                };
                let name = format!("feedback_test_{:x}", rand::random::<u64>());
                run_sql(server, &format!("CREATE DATABASE {name}")).expect("a new database");
                let mut url = reqwest::Url::parse(server).expect("a URL");
                url.set_path(&name);
                url.to_string()
            }
        };
        Some(Self { backend, url, folder })
    }

    pub fn sqlite() -> Self {
        Self::new(Backend::Sqlite).expect("SQLite needs nothing")
    }

    /// Another empty database of the same kind.
    pub fn another(&self) -> Self {
        Self::new(self.backend).expect("there was one before")
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file in the folder, and returns its path.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.folder().join(name);
        std::fs::write(&path, content).expect("a writable folder");
        path.display().to_string()
    }

    /// Runs SQL behind the product's back. Gives each row's first column, which must be text.
    pub fn sql(&self, sql: &str) -> Result<Vec<String>, String> {
        run_sql(&self.url, sql)
    }

    /// One of the product's programs, pointed at this database.
    pub fn command(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = program(name);
        command.current_dir(self.folder()).args(arguments).args(["--database", &self.url]);
        command
    }

    pub fn run(&self, name: &str, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(name, arguments))
    }

    pub fn token(&self, org: &str, role: &str, name: &str) -> String {
        self.run("feedback-api", &["token", "create", "--org", org, "--role", role, "--name", name])
            .ok()
            .trim()
            .to_owned()
    }

    #[track_caller]
    pub fn assert_verifies(&self) {
        self.run("feedback-api", &["verify"]).ok();
    }

    /// Whether the text is anywhere in the database: in any row, or in any byte of SQLite's files.
    pub fn holds(&self, text: &str) -> bool {
        if self.backend == Backend::Sqlite {
            let files = std::fs::read_dir(self.folder()).expect("a folder").flatten();
            let mut databases =
                files.filter(|file| file.file_name().to_string_lossy().starts_with("feedback.db"));
            return databases.any(|file| {
                String::from_utf8_lossy(&std::fs::read(file.path()).unwrap_or_default())
                    .contains(text)
            });
        }
        let tables = self
            .sql("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'")
            .expect("tables");
        tables.iter().any(|table| {
            self.sql(&format!("SELECT t::text FROM {table} t"))
                .expect("rows")
                .concat()
                .contains(text)
        })
    }
}
