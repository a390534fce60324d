use std::collections::BTreeSet;

use cargo_metadata::{DependencyKind, MetadataCommand};
use feedback_tests::{Ran, repository};

/// What each package may import, beside the core.
const MAY_IMPORT: &[(&str, &[&str])] = &[
    ("feedback-api", &["web", "http", "service", "wire", "adapters"]),
    ("feedback-web", &["http", "service", "wire"]),
    ("feedback-backfill", &["service", "adapters", "formats"]),
    ("feedback-http", &["service", "wire", "formats"]),
    ("feedback-service", &["store", "formats", "git", "host", "notify", "oidc", "slack", "wire"]),
    ("feedback", &["client", "formats", "git", "adapters", "host", "wire"]),
    ("feedback-adapters", &["host", "github", "gitlab", "gitea"]),
    ("feedback-gitlab", &["host"]),
    ("feedback-github", &["host"]),
    ("feedback-gitea", &["host"]),
    ("feedback-client", &["wire"]),
];

#[test]
fn packages_import_only_what_their_layer_may() {
    let workspace = MetadataCommand::new().current_dir(repository()).no_deps().exec().unwrap();
    for package in workspace.packages.iter().filter(|package| package.name != "feedback-tests") {
        let allowed = MAY_IMPORT
            .iter()
            .find(|(name, _)| package.name == *name)
            .map_or(&[][..], |(_, allowed)| allowed);
        for dependency in package
            .dependencies
            .iter()
            .filter(|dependency| dependency.kind == DependencyKind::Normal)
        {
            let ours = dependency.name.strip_prefix("feedback-").filter(|name| *name != "core");
            assert!(
                ours.is_none_or(|name| allowed.contains(&name)),
                "{} imports {}",
                package.name,
                dependency.name
            );
            let is_database = ["sea-orm", "sqlx"].contains(&dependency.name.as_str());
            assert!(
                !is_database || package.name == "feedback-store",
                "{} imports {}",
                package.name,
                dependency.name
            );
        }
    }
}

#[test]
fn the_core_brings_no_runtime_database_network_or_randomness() {
    let mut tree = std::process::Command::new(env!("CARGO"));
    let tree = Ran::of(tree.current_dir(repository()).args([
        "tree",
        "--offline",
        "-p",
        "feedback-core",
        "-e",
        "normal",
        "--prefix",
        "none",
    ]))
    .ok();
    let crates: BTreeSet<&str> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(crates.contains("blake3"));
    for banned in [
        "tokio",
        "futures",
        "sqlx",
        "sea-",
        "http",
        "hyper",
        "actix",
        "rand",
        "getrandom",
        "iana-time-zone",
        "utoipa",
    ] {
        assert!(!crates.iter().any(|name| name.starts_with(banned)), "{banned}");
    }
}
