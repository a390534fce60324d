//! Imports history into the verdict log. Wiring only.

mod hosts;
mod progress;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Parser, ValueEnum};
use feedback_core::outcome::Addressed;
use feedback_service::backfill::{DateOrder, History, HistoryFile, Summary, Syntax};
use feedback_service::{Options, Service, sqlite_path};
use hosts::{FromHost, Rates};
use progress::Terminal;
use serde_json::json;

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
        global = true,
        env = "FEEDBACK_DATABASE",
        default_value = "sqlite://feedback.db",
        value_name = "URL",
        hide_env_values = true
    )]
    database: String,
    /// Keep only this organisation's events, and adopt those that name none
    #[arg(long, global = true, value_name = "ORG")]
    org_id: Option<String>,
    /// Count, but write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the counts as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Read events from this file, not from the database's own audit log
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// What the file holds [default: audit events, as CSV, JSON or JSON Lines]
    #[arg(long, requires = "from", ignore_case = true)]
    format: Option<Format>,
    /// How to read a date such as 03/04/2026 [default: told by the file's other dates]
    #[arg(long, requires = "from")]
    date_order: Option<Order>,
    /// For Enterprise Server, https://HOST/api/v3
    #[
        arg(
            long, global = true, env = "FEEDBACK_GITHUB_API_URL",
            default_value = feedback_adapters::GITHUB_API, value_name = "URL"
        )
    ]
    github_api_url: String,
    #[command(subcommand)]
    source: Option<FromHost>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Csv,
    Json,
    #[value(alias = "ndjson", alias = "json-lines")]
    Jsonl,
    /// Outcomes; of several for one finding, the latest wins
    Outcomes,
    /// DefectDojo's findings
    Defectdojo,
    /// This service's own feedback export
    Export,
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

async fn run(mut cli: Cli) -> anyhow::Result<ExitCode> {
    let source = cli.source.take();
    anyhow::ensure!(
        source.is_none() || !(cli.dry_run || cli.from.is_some()),
        "--dry-run and --from before a command have no meaning"
    );
    let size = |path: &PathBuf| {
        path.metadata()
            .map(|file| file.len())
            .with_context(|| format!("cannot read {}", path.display()))
    };
    let mut terminal = Terminal::new(cli.from.as_ref().map(size).transpose()?);

    let mut url = cli.database.clone();
    let scratch = tempfile::tempdir()?;
    if let Some(missing) = sqlite_path(&cli.database).filter(|path| !path.exists()) {
        anyhow::ensure!(
            cli.from.is_some() || source.is_some(),
            "there is no database at {}",
            missing.display()
        );
        // A dry run does not even create the database.
        if cli.dry_run {
            url = format!("sqlite://{}", scratch.path().join("empty.db").display());
        }
    }
    let (host, address) =
        source.as_ref().and_then(FromHost::other_host).unwrap_or(("github", &cli.github_api_url));
    let code_hosts = [(host.to_owned(), feedback_adapters::open(host, address)?)].into();
    let options = Options { code_hosts, ..Options::default() };
    let service = Service::open(&url, options).await.context("the database cannot be opened")?;

    let mut backfill = service.backfill(cli.org_id.clone(), cli.dry_run, &mut terminal);
    let outcome = async {
        match (source, cli.file()) {
            (Some(source), _) => return source.run(&mut backfill).await,
            (None, Some(file)) => backfill.import(file).await?,
            (None, None) => backfill.replay().await?,
        }
        Ok(Rates::new())
    }
    .await;
    let summary = backfill.finish();
    terminal.finish();
    service.close().await?;
    cli.print(&summary, outcome.as_deref().unwrap_or_default());
    outcome?;
    Ok(if summary.rejected == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Cli {
    fn file(&self) -> Option<HistoryFile> {
        Some(HistoryFile {
            path: self.from.clone()?,
            holds: match self.format {
                Some(Format::Outcomes) => History::Outcomes,
                Some(Format::Defectdojo) => History::DefectDojo,
                Some(Format::Export) => History::Export,
                _ => History::AuditEvents,
            },
            syntax: match self.format {
                Some(Format::Csv) => Some(Syntax::Csv),
                Some(Format::Json) => Some(Syntax::Json),
                Some(Format::Jsonl) => Some(Syntax::JsonLines),
                _ => None,
            },
            date_order: self.date_order.map(|order| match order {
                Order::DayFirst => DateOrder::DayFirst,
                Order::MonthFirst => DateOrder::MonthFirst,
            }),
        })
    }

    fn print(&self, summary: &Summary, rates: &[(String, Addressed)]) {
        if self.json {
            let mut counts = json!(summary);
            rates.iter().for_each(|(tool, rate)| counts["tools"][tool] = json!(rate));
            return println!("{counts}");
        }
        println!(
            "{}{}",
            progress::describe(summary),
            if self.dry_run { " (dry run: nothing was written)" } else { "" }
        );
        if !summary.unlinked.is_empty() {
            println!("linked to no finding: {}", summary.unlinked.join(", "));
        }
        rates.iter().for_each(|rate| println!("{}", hosts::describe(rate)));
    }
}
