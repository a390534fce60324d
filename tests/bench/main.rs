//! Times the release binaries through the interfaces that users call. Run it with `just bench`.

mod bare;
mod dashboard;
mod decisions;
mod history;
mod imports;
mod load;
mod monorepo;
mod reviewer;
mod rewording;
mod runs;
mod tracking;
mod verdicts;

use clap::Parser;
use feedback_tests::{Backend, Database, Server};

#[derive(Parser)]
struct Options {
    /// How many records the log holds before each round
    #[arg(long, value_delimiter = ',', default_value = "10000,1000000")]
    records: Vec<u64>,
    /// Use PostgreSQL, not SQLite
    #[arg(long)]
    postgres: bool,
    #[command(flatten)]
    shape: history::Shape,
    /// Instead, replay Ruff and Bandit over this Python package's folder
    #[arg(long, value_name = "FOLDER")]
    track: Option<std::path::PathBuf>,
    /// Instead, rate this reviewer command with and without the briefing; it comes last
    #[arg(long, value_name = "COMMAND", num_args = 1.., allow_hyphen_values = true)]
    reviewer: Vec<std::ffi::OsString>,
    /// How long each load runs
    #[arg(long, default_value_t = 3.0)]
    seconds: f64,
    /// Only these of reads, writes, webhooks, submissions, briefings, cli, outcomes, dashboard and
    /// imports; or `core`, `rewording` or `monorepo` alone
    suites: Vec<String>,
}

/// A server whose log is full, and how to measure it.
pub struct Bench {
    pub server: Server,
    pub seconds: f64,
    pub records: u64,
}

type Suite = (&'static str, fn(&Bench));

const SUITES: &[Suite] = &[
    ("reads", verdicts::reads),
    ("writes", verdicts::writes),
    ("webhooks", verdicts::webhooks),
    ("submissions", runs::submissions),
    ("briefings", runs::briefings),
    ("cli", runs::command_line),
    ("outcomes", imports::outcomes),
    ("dashboard", dashboard::run),
    ("imports", imports::other_tools),
];

pub fn report(what: &str, figure: impl std::fmt::Display) {
    println!("| {what} | {figure} |");
}

fn main() {
    let options = Options::parse();
    if options.suites == ["core"] {
        return decisions::run();
    }
    if options.suites == ["rewording"] {
        return rewording::run();
    }
    if !options.reviewer.is_empty() {
        return reviewer::run(&options.reviewer);
    }
    let backend = if options.postgres { Backend::Postgres } else { Backend::Sqlite };
    if let Some(package) = &options.track {
        return tracking::run(package);
    }
    if options.suites == ["monorepo"] {
        return monorepo::run(backend);
    }
    for records in options.records {
        let Some(database) = Database::new(backend) else { return };
        println!(
            "\n| {backend:?}, {records} records{} | |\n|---|---|",
            if options.shape.skewed { ", skewed" } else { "" }
        );
        history::backfill(&database, records, &options.shape);

        let bytes = match backend {
            Backend::Sqlite => {
                "SELECT CAST(page_count * page_size AS TEXT) FROM pragma_page_count, pragma_page_size"
            }
            Backend::Postgres => "SELECT CAST(pg_database_size(current_database()) AS TEXT)",
        };
        let bytes: u64 = database.sql(bytes).expect("a size")[0].parse().expect("a number");
        report("on disk", format!("{} MB, {} bytes a record", bytes / 1_000_000, bytes / records));

        let started = std::time::Instant::now();
        let server = Server::start(database);
        report("start", format!("{:.0?}", started.elapsed()));
        report("memory, idle", load::memory(server.pid(), "VmRSS"));

        let bench = Bench { server, seconds: options.seconds, records };
        let is_wanted = |name: &str| {
            options.suites.is_empty() || options.suites.iter().any(|suite| suite == name)
        };
        SUITES.iter().filter(|(name, _)| is_wanted(name)).for_each(|(_, suite)| suite(&bench));
    }
}
