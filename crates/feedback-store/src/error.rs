use sea_orm::{DbErr, RuntimeErr};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the database did not do what it was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    #[error("the database's disk is full")]
    Full,
    #[error(
        "the database has format {found}, and this release reads up to format {known}; upgrade it"
    )]
    NewerFormat { found: usize, known: usize },
    #[error(
        "the database has an older format, and this command does not migrate it; use the release \
         that wrote it, or start the server once"
    )]
    OlderFormat,
    #[error("there is no database there")]
    Missing,
    #[error("the target database is not empty")]
    NotEmpty,
    #[error("a database URL is sqlite://PATH or postgres://…")]
    UnknownUrl,
    #[error("the database holds a value that cannot be read: {0}")]
    Corrupt(String),
    #[error("database error: {0}")]
    Other(String),
}

impl From<DbErr> for Error {
    fn from(error: DbErr) -> Self {
        let (DbErr::Exec(RuntimeErr::SqlxError(cause))
        | DbErr::Query(RuntimeErr::SqlxError(cause))) = &error
        else {
            let is_connection = matches!(error, DbErr::Conn(_) | DbErr::ConnectionAcquire(_));
            return if is_connection {
                Self::Unavailable(error.to_string())
            } else {
                Self::Other(error.to_string())
            };
        };
        let sqlx::Error::Database(refusal) = cause.as_ref() else {
            return Self::Unavailable(cause.to_string());
        };
        let code = refusal.code().unwrap_or_default();
        // PostgreSQL's codes have five characters. SQLite's are numbers whose low byte is the kind.
        let sqlite_kind =
            code.parse::<u16>().ok().filter(|_| code.len() < 5).map(|code| code & 0xff);
        match (sqlite_kind, code.as_ref()) {
            (Some(13), _) | (None, "53100") => Self::Full,
            (Some(5 | 6 | 10 | 14), _) => Self::Unavailable(refusal.to_string()),
            (None, code)
                if ["08", "25006", "40", "53", "57"]
                    .iter()
                    .any(|class| code.starts_with(class)) =>
            {
                Self::Unavailable(refusal.to_string())
            }
            _ => Self::Other(refusal.to_string()),
        }
    }
}
