//! Imports history into the verdict log. Wiring only.

mod progress;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Parser, ValueEnum};
use feedback_service::backfill::{DateOrder, HistoryFile, Summary, Syntax};
use feedback_service::{Hosts, Service, sqlite_path};
use progress::Terminal;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Imports past triage into the verdict log. Running it again adds nothing twice.
///
/// Exits with 1 if any row was rejected or the import stopped early.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// sqlite://PATH or postgres://…
    #[arg(
        long,
        env = "FEEDBACK_DATABASE",
        default_value = "sqlite://feedback.db",
        value_name = "URL",
        hide_env_values = true
    )]
    database: String,
    /// Keep only this organisation's events, and adopt those that name none
    #[arg(long, value_name = "ORG")]
    org_id: Option<String>,
    /// Count, but write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
    /// Read events from this file, not from the database's own audit log
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// How the file is written [default: told by its content]
    #[arg(long, requires = "from", ignore_case = true)]
    format: Option<Format>,
    /// How to read a date such as 03/04/2026 [default: told by the file's other dates]
    #[arg(long, requires = "from")]
    date_order: Option<Order>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Csv,
    Json,
    #[value(alias = "ndjson", alias = "json-lines")]
    Jsonl,
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    DayFirst,
    MonthFirst,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    run(Cli::parse()).await.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

async fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let size = |path: &PathBuf| {
        path.metadata()
            .map(|file| file.len())
            .with_context(|| format!("cannot read {}", path.display()))
    };
    let mut terminal = Terminal::new(cli.from.as_ref().map(size).transpose()?);

    let mut url = cli.database.clone();
    let scratch = tempfile::tempdir()?;
    if let Some(missing) = sqlite_path(&cli.database).filter(|path| !path.exists()) {
        anyhow::ensure!(cli.from.is_some(), "there is no database at {}", missing.display());
        // A dry run does not even create the database.
        if cli.dry_run {
            url = format!("sqlite://{}", scratch.path().join("empty.db").display());
        }
    }
    let service =
        Service::open(&url, Hosts::default()).await.context("the database cannot be opened")?;

    let mut backfill = service.backfill(cli.org_id.clone(), cli.dry_run, &mut terminal);
    let outcome = match cli.file() {
        Some(file) => backfill.import(file).await,
        None => backfill.replay().await,
    };
    let summary = backfill.summary;
    terminal.finish();
    service.close().await?;
    cli.print(&summary)?;
    outcome?;
    Ok(if summary.rejected == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Cli {
    fn file(&self) -> Option<HistoryFile> {
        Some(HistoryFile {
            path: self.from.clone()?,
            syntax: self.format.map(|format| match format {
                Format::Csv => Syntax::Csv,
                Format::Json => Syntax::Json,
                Format::Jsonl => Syntax::JsonLines,
            }),
            date_order: self.date_order.map(|order| match order {
                Order::DayFirst => DateOrder::DayFirst,
                Order::MonthFirst => DateOrder::MonthFirst,
            }),
        })
    }

    fn print(&self, summary: &Summary) -> anyhow::Result<()> {
        if self.json {
            println!("{}", serde_json::to_string(summary)?);
        } else {
            println!(
                "{}{}",
                progress::describe(summary),
                if self.dry_run { " (dry run: nothing was written)" } else { "" }
            );
        }
        Ok(())
    }
}
