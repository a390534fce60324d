//! The commands in the manual, run as they are written.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use feedback_tests::github::{BOTS, FakeGithub, TOKEN};
use feedback_tests::*;

/// Bash in `folder`, with the programs on its path and the server's address and token set.
pub fn shell(server: &Server, folder: &Path, script: &str) -> Command {
    let (model, mut bash) = (server.cli(folder, &[]), Command::new("bash"));
    for (name, value) in model.get_envs() {
        match value {
            Some(value) => bash.env(name, value),
            None => bash.env_remove(name),
        };
    }
    let path = format!(
        "{}:{}:{}",
        folder.join("bin").display(),
        bin_folder().display(),
        std::env::var("PATH").unwrap()
    );
    bash.current_dir(folder)
        .args(["-euo", "pipefail", "-c", script])
        .env("PATH", path)
        .env("NO_PROXY", "*");
    for who in ["AUTHOR", "COMMITTER"] {
        bash.env(format!("GIT_{who}_NAME"), "test")
            .env(format!("GIT_{who}_EMAIL"), "test@example.com");
    }
    bash
}

pub fn put_program(folder: &Path, name: &str, script: &str) {
    let file = folder.join("bin").join(name);
    std::fs::create_dir_all(folder.join("bin")).unwrap();
    std::fs::write(&file, format!("#!/bin/bash\n{script}\n")).unwrap();
    std::fs::set_permissions(file, std::fs::Permissions::from_mode(0o755)).unwrap();
}

/// Runs its `sh` blocks, less the lines that name a token. Every line of its `text` blocks must be
/// printed, but for what a `…` stands for.
fn follow(file: &str, start: impl FnOnce(&str) -> Command) {
    let page = std::fs::read_to_string(repository().join(file)).unwrap();
    let lines = |kind: &str| {
        let blocks = Vec::from_iter(page.split(&format!("```{kind}\n")).skip(1));
        Vec::from_iter(
            blocks.into_iter().flat_map(|block| block.split("```").next().unwrap().lines()),
        )
    };
    let script =
        Vec::from_iter(lines("sh").into_iter().filter(|line| !line.starts_with("export ")));
    let output = Ran::of(&mut start(&script.join("\n"))).ok();
    assert!(lines("text").len() > 2);
    for part in lines("text").into_iter().flat_map(|line| line.split('…')) {
        assert!(output.contains(part.trim_end()), "{part:?} is not in:\n{output}");
    }
}

#[test]
fn the_walk_through_works_and_so_does_the_released_one() {
    if !has_programs(&["bash", "curl", "jq"]) {
        return;
    }
    for file in ["docs/api-walk-through.md", "fixtures/released-walk-through.md"] {
        let server = Server::start(Database::sqlite());
        follow(file, |script| shell(&server, repository(), script));
    }
}

#[test]
fn the_scanner_tutorial_works() {
    if !has_programs(&["bash", "ruff"]) {
        return;
    }
    let (server, folder) = (Server::start(Database::sqlite()), tempfile::tempdir().unwrap());
    follow("docs/tutorial-scanner.md", |script| shell(&server, folder.path(), script));
}

#[test]
fn the_model_tutorial_works() {
    if !has_programs(&["bash", "jq"]) {
        return;
    }
    let (server, folder) = (Server::start(Database::sqlite()), tempfile::tempdir().unwrap());
    // In a model's place, it raises one finding and cites whatever precedent its prompt has.
    let model = r#"jq -Rs '[{severity: "MEDIUM", path: "report.py", line: 2, explained_by: ([match("ctx_[0-9a-f]+").string][0]),
        message: "The table name is joined into the query"}]'"#;
    put_program(folder.path(), "claude", model);
    follow("docs/tutorial-model.md", |script| shell(&server, folder.path(), script));
}

#[test]
fn the_tutorial_for_existing_bots_works() {
    let (server, github) = (Server::start(Database::sqlite()), FakeGithub::start());
    github.state().permissions.insert("maintainer".to_owned(), "write");
    (1..=6).for_each(|number| drop(github.state().play_pull_request(number)));
    follow("docs/tutorial-bots.md", |script| {
        let mut bash = shell(&server, server.database.folder(), script);
        bash.envs([
            ("GITHUB_TOKEN", TOKEN),
            ("FEEDBACK_GITHUB_API_URL", &github.api_url),
            ("REPO", "acme/api"),
            ("BOT", BOTS[0]),
        ]);
        bash
    });
}
