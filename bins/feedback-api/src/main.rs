//! The server and its admin commands. Wiring only.

mod admin;
mod config;
mod serve;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use config::{Config, Flags};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Gives a code reviewer a memory of what people thought of its findings.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(flatten)]
    flags: Flags,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server (the default)
    Serve,
    /// Serve a throw-away database of synthetic history, and print a sign-in link
    Demo,
    /// Manage tokens
    #[command(subcommand)]
    Token(admin::TokenCommand),
    /// Write the database, as it is this moment, to a new SQLite file; the server can stay up
    Backup { file: std::path::PathBuf },
    /// Copy the database into an empty one: to restore a backup, or to move to PostgreSQL
    Copy {
        #[arg(long, value_name = "URL")]
        to: String,
    },
    /// Encrypt the stored secrets under a new key; the server can stay up
    RotateKey,
    /// Recount the log and report any tally that differs
    Verify {
        /// Rewrite the tallies that differ
        #[arg(long)]
        repair: bool,
    },
}

#[actix_web::main]
async fn main() -> ExitCode {
    run(Cli::parse()).await.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

async fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let config = Config::load(cli.flags)?;
    match cli.command.unwrap_or(Command::Serve) {
        Command::Serve => serve::run(&config).await,
        Command::Demo => serve::demo(config).await,
        Command::Token(command) => admin::token(&config, command).await,
        Command::Backup { file } => admin::backup(&config, &file).await,
        Command::Copy { to } => admin::copy(&config, &to).await,
        Command::RotateKey => admin::rotate_key(&config).await,
        Command::Verify { repair } => admin::verify(&config, repair).await,
    }
}
