//! Commands for an operator with access to the database.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use feedback_core::text::count;
use feedback_core::{Name, RepoName, Role, Time};
use feedback_service::{Maintenance, Options, Vault};
use feedback_wire::NewToken;

use crate::config::Config;

#[derive(clap::Subcommand)]
pub enum TokenCommand {
    /// Create a token, and its organisation if that is new; prints only the token
    Create {
        #[arg(long, default_value = "default")]
        org: String,
        /// viewer, analyzer, member or admin
        #[arg(long)]
        role: Role,
        /// The actor of whatever the token does
        #[arg(long)]
        name: Name,
        /// Limit it to this repository; may be repeated
        #[arg(long = "repo", value_name = "REPO")]
        repos: Option<Vec<RepoName>>,
        /// An RFC 3339 time
        #[arg(long, value_name = "TIME")]
        expires_at: Option<Time>,
    },
}

pub async fn token(config: &Config, command: TokenCommand) -> anyhow::Result<ExitCode> {
    let TokenCommand::Create { org, role, name, repos, expires_at } = command;
    anyhow::ensure!(
        !config.is_in_wrong_folder(),
        "there is no feedback.db here; run this in the server's folder, or name a database with --database"
    );
    let service = config.open(Options::default()).await?;
    let created =
        service.accounts.create_token_in(&org, NewToken { name, role, repos, expires_at }).await?;
    println!("{}", created.token.unwrap_or_default());
    service.close().await?;
    Ok(ExitCode::SUCCESS)
}

/// The file appears only once it is whole.
pub async fn backup(config: &Config, file: &Path) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(!file.exists(), "{} already exists", file.display());
    let folder = tempfile::tempdir_in(std::path::absolute(file)?.with_file_name(""))?;
    let partial = folder.path().join("backup.db");
    let rows = Maintenance::back_up(config.database(), &partial)
        .await
        .with_context(|| config.cannot_open())?;
    std::fs::File::open(&partial)?.sync_all()?;
    std::fs::rename(partial, file)?;
    #[cfg(unix)]
    std::fs::File::open(folder.path().join(".."))?.sync_all()?;
    Ok(copied(rows))
}

pub async fn copy(config: &Config, to: &str) -> anyhow::Result<ExitCode> {
    Ok(copied(Some(config.open_as_it_is().await?.copy_to(to).await?)))
}

fn copied(rows: Option<u64>) -> ExitCode {
    println!(
        "{} copied. The secret key is not in the database: keep it with the copy.",
        rows.map_or("The database is".to_owned(), |rows| count(rows, "row"))
    );
    ExitCode::SUCCESS
}

pub async fn verify(config: &Config, repair: bool) -> anyhow::Result<ExitCode> {
    let service = config.open_as_it_is().await?;
    let verified = service.verify(repair).await?;
    service.close().await?;
    for org in &verified {
        for difference in &org.differences {
            println!(
                "{}: {}\n  stored:    {}\n  recounted: {}",
                org.org, difference.what, difference.stored, difference.recounted
            );
        }
        let outcome = match org.differences.len() {
            0 => "the tallies match".to_owned(),
            n if repair => format!("{} repaired", count(n, "difference")),
            n => format!("{}; run again with --repair", count(n, "difference")),
        };
        println!("{}: {} recounted, {outcome}", org.org, count(org.records, "record"));
    }
    let is_clean = repair || verified.iter().all(|org| org.differences.is_empty());
    Ok(if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub async fn rotate_key(config: &Config) -> anyhow::Result<ExitCode> {
    let (database, file) = (config.open_as_it_is().await?, config.key_file());
    database.must_be_current()?;
    file.as_deref().map(Vault::add_key).transpose()?;
    let secrets = count(database.reseal(&config.vault()?).await?, "connection");
    database.close().await?;
    match file.as_deref().map(Vault::retire_keys).transpose()? {
        Some(old) => println!(
            "{secrets} moved to a new key. Earlier backups need the old one, in {}.",
            old.display()
        ),
        None => println!(
            "{secrets} moved to the first key. The others are needed only for earlier backups."
        ),
    }
    Ok(ExitCode::SUCCESS)
}
