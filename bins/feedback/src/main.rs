//! The command line, for CI, people and agents.

mod context;
mod credentials;
mod doctor;
mod evidence;
mod exit;
mod export;
mod files;
mod findings;
mod health;
mod init;
mod job;
mod locate;
mod login;
mod mcp;
mod measures;
mod memory;
mod outcomes;
mod output;
mod post;
mod precedents;
mod proposals;
mod review;
mod rule_edit;
mod rules;
mod runs;
mod scanner_config;
mod send;
mod session;
mod submit;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use session::Session;

/// Talks to a Review Feedback Loop server.
///
/// Exit codes: 0 done; 1 another error; 2 wrong usage; 3 the gate did not pass; 4 the server is
/// unavailable; 5 the token was refused; 6 the input was refused; 7 there are open alerts.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(flatten)]
    session: Session,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write the CI file for this checkout's host and scanners
    Init(init::Init),
    /// Review the change with any command: brief it, read its findings, and print the report
    Review(review::Review),
    /// Start a run and print its briefing; if the server is down, warn and print nothing
    Start(runs::Start),
    /// Send findings (SARIF, rdjson or native JSON) and print the report
    Submit(submit::Submit),
    /// Mark the run as failed
    Fail(runs::Fail),
    /// Sign this terminal in, through the browser
    Login(login::Login),
    /// Revoke this terminal's token, and forget it
    Logout,
    /// List findings, by default the open ones of this repository
    Findings(findings::Findings),
    /// Say what findings are: real, false positives, not applicable or accepted risks
    Triage(findings::Decide),
    /// Show each rule's counts and precision
    Health(health::Health),
    /// List, apply, dismiss, undo or reopen proposals
    Proposals(proposals::Proposals),
    /// List, edit or import rules
    #[command(subcommand)]
    Rules(rules::Rules),
    /// List this week's sample of hidden findings, and the share of real ones so far
    SpotChecks(measures::InRepo),
    /// Show how many of each tool's useful findings no other tool raised
    Overlap(measures::InRepo),
    /// Show what became of findings, the addressed rate, or priors
    Outcomes(outcomes::Outcomes),
    /// List, add, approve or retire review memory
    Memory(memory::Memory),
    /// List precedents with the comments that each saved, or restore one
    Precedents(precedents::Precedents),
    /// List signs that the reviewer has gone quiet; exits with 7 if any is open
    Watch(watch::Watch),
    /// Preview health, proposals and the block under other settings
    WhatIf(watch::Preview),
    /// Print a run as SARIF, approved memory as Markdown, or rule edits as a scanner's configuration
    #[command(subcommand)]
    Export(export::Export),
    /// Print the JSON Schema of a model's findings, for structured output
    Schema,
    /// Serve an agent over the Model Context Protocol, on standard input and output
    Mcp,
    /// Check the server, the token, the checkout and the connections
    Doctor(context::Where),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Cli { session, command } = Cli::parse();
    let outcome = match command {
        Command::Init(init) => init.run(),
        Command::Review(review) => review.run(&session).await,
        Command::Start(start) => start.run(&session).await,
        Command::Submit(submit) => submit.run(&session).await,
        Command::Fail(fail) => fail.run(&session).await,
        Command::Login(login) => login.run(&session).await,
        Command::Logout => login::log_out(&session).await,
        Command::Findings(findings) => findings.run(&session).await,
        Command::Triage(decide) => decide.run(&session).await,
        Command::Health(health) => health.run(&session).await,
        Command::Proposals(proposals) => proposals.run(&session).await,
        Command::Rules(rules) => rules.run(&session).await,
        Command::SpotChecks(place) => measures::spot_checks(&session, place).await,
        Command::Overlap(place) => measures::overlap(&session, place).await,
        Command::Outcomes(outcomes) => outcomes.run(&session).await,
        Command::Memory(memory) => memory.run(&session).await,
        Command::Precedents(precedents) => precedents.run(&session).await,
        Command::Watch(watch) => watch.run(&session).await,
        Command::WhatIf(preview) => preview.run(&session).await,
        Command::Export(export) => export.run(&session).await,
        Command::Schema => output::print(&format!("{:#}\n", feedback_formats::reply::schema())),
        Command::Mcp => mcp::serve(&session).await,
        Command::Doctor(place) => doctor::run(&session, place).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "feedback", &mut script);
            output::print(&String::from_utf8_lossy(&script))
        }
    };
    outcome.map_or_else(exit::report, |()| ExitCode::SUCCESS)
}
