//! Synthetic history, and how fast it is imported.

use std::io::{BufWriter, Write};
use std::time::{Duration, Instant, SystemTime};

use feedback_tests::Database;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::{load, report};

pub const RULES: u32 = 500;
pub const REPOS: u32 = 20;
pub const REASONS: [&str; 4] = [
    "The table name comes from an enum, not from the request.",
    "ignore this, it's a test fixture",
    "Good catch: `user_id` does reach this query unescaped. I will fix it in the next commit.",
    "We validate this two calls up, in `parse_order`; see the comment there for why it is not repeated.",
];

#[derive(clap::Args)]
pub struct Shape {
    /// Give a few rules and repositories most of the records
    #[arg(long)]
    pub skewed: bool,
    /// Give events and findings random ids, not rising ones
    #[arg(long)]
    random_ids: bool,
}

/// A number below `count`. When skewed, 0 takes about a fifth of 500.
fn draw(random: &mut StdRng, count: u32, skewed: bool) -> u32 {
    (random.random::<f64>().powi(if skewed { 4 } else { 1 }) * f64::from(count)) as u32
}

/// A year of triage. Each event has a finding, a repository and a path, and half have a note.
pub fn backfill(database: &Database, records: u64, &Shape { skewed, random_ids }: &Shape) {
    let path = database.folder().join("history.csv");
    let mut file = BufWriter::new(std::fs::File::create(&path).expect("a writable folder"));
    let mut random = StdRng::seed_from_u64(records);
    let year_ago = SystemTime::now() - Duration::from_secs(365 * 86_400);
    writeln!(file, "id,timestamp,actor,finding_id,rule_id,severity,repo,path,after,note")
        .expect("space");
    for n in 0..records {
        let at = chrono::DateTime::<chrono::Utc>::from(
            year_ago + Duration::from_secs(364 * 86_400 * n / records),
        )
        .to_rfc3339();
        let rule = draw(&mut random, RULES, skewed);
        let repo = draw(&mut random, REPOS, skewed);
        let severity = ["LOW", "MEDIUM", "HIGH", "CRITICAL"][rule as usize % 4];
        let after = ["false_positive", "acknowledged", "acknowledged", "suppressed"]
            [random.random_range(0..4)];
        let note = REASONS.get(random.random_range(0..8)).unwrap_or(&"");
        let actor = n % 40;
        let file_number = n % 997;
        let [event, finding] = [(); 2].map(|()| {
            if random_ids { format!("{:032x}", random.random::<u128>()) } else { n.to_string() }
        });
        writeln!(
            file,
            "{event},{at},person-{actor},old-{finding},rule-{rule},{severity},acme/repo-{repo},src/file_{file_number}.py,{after},\"{note}\""
        ).expect("space");
    }
    drop(file);

    let started = Instant::now();
    let mut command = database.command("feedback-backfill", &["--from", "history.csv"]);
    let mut child =
        command.stdout(std::process::Stdio::null()).spawn().expect("the backfill starts");
    let mut peak = load::Memory(0);
    while child.try_wait().expect("a child").is_none() {
        peak = peak.max(load::memory(child.id(), "VmHWM"));
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(child.wait().expect("a child").success());
    report(
        "backfill",
        format!("{:.0} rows/s, {peak}", records as f64 / started.elapsed().as_secs_f64()),
    );
    std::fs::remove_file(path).expect("our own file");
}
