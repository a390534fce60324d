//! The installer, the Action and `feedback init`.

use std::path::Path;

use feedback_tests::*;
use yaml_rust2::{Yaml, YamlLoader};

use crate::documents::{put_program, shell};
use crate::*;

fn yaml(file: &Path) -> Vec<Yaml> {
    YamlLoader::load_from_str(&std::fs::read_to_string(file).unwrap()).unwrap()
}

fn action() -> Yaml {
    yaml(&repository().join("action.yml")).remove(0)
}

fn script_of(id: &str) -> String {
    let steps = action()["runs"]["steps"].clone().into_iter();
    steps
        .filter(|step| step["id"].as_str() == Some(id))
        .map(|step| step["run"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn the_action_downloads_only_its_own_release_and_checks_it() {
    if !has_programs(&["bash", "curl", "sha256sum"]) {
        return;
    }
    let (server, folder) = (Server::start(Database::sqlite()), tempfile::tempdir().unwrap());
    let run = |script: &str| {
        let mut bash = shell(&server, folder.path(), script);
        bash.env("GITHUB_ACTION_PATH", repository())
            .env("REPOSITORY", format!("file://{}", folder.path().display()));
        bash.env("RUNNER_TEMP", folder.path()).env("GITHUB_OUTPUT", folder.path().join("output"));
        bash.env("RELEASE", format!("releases/download/v{}", env!("CARGO_PKG_VERSION")));
        Ran::of(bash.envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")]))
    };
    let is_present = || {
        run(&script_of("source")).ok();
        run("grep -q present=true output").code == 0
    };
    put_program(folder.path(), "uname", "[[ $1 == -s ]] && echo Linux || echo x86_64");
    assert!(!is_present(), "there is no release");
    let name = "review-feedback-loop-x86_64-unknown-linux-musl";
    run(&format!(
        "mkdir -p $RELEASE; cd $RELEASE; echo 'echo released' >feedback; chmod +x feedback; echo other >source.txt
         tar -czf {name}.tar.gz feedback; echo \"0000  {name}.tar.gz\" >{name}.sha256"
    )).ok();
    assert!(!is_present(), "the release is of other source");
    run("sh $GITHUB_ACTION_PATH/deploy/source-hash.sh >$RELEASE/source.txt").ok();
    assert!(run(&script_of("source")).stderr.contains("does not match its checksum"));
    run(&format!("cd $RELEASE; sha256sum {name}.tar.gz >{name}.sha256")).ok();
    assert!(is_present());
    assert_eq!(run("feedback-*/bin/feedback").ok(), "released\n");
}

/// Runs the Action's own script for each step that uses it, with the step's inputs.
fn run_recipe(server: &Server, workflow: &Yaml) -> usize {
    let (folder, action) = (tempfile::tempdir().unwrap(), action());
    git(folder.path(), &["init", "-q"]);
    let head = commit(folder.path(), &[("a.py", b"pass\n")]);
    put_program(
        folder.path(),
        "feedback",
        &format!("exec {}/feedback \"$@\"", bin_folder().display()),
    );
    let steps = workflow["jobs"].as_hash().unwrap().values().flat_map(|job| job["steps"].clone());
    let ours = Vec::from_iter(steps.filter(|step| {
        step["uses"].as_str().is_some_and(|name| name.contains("review-feedback-loop"))
    }));
    for step in &ours {
        let mut bash = shell(server, folder.path(), &script_of("run"));
        let inputs = action["inputs"].as_hash().unwrap();
        assert!(
            step["with"].as_hash().unwrap().keys().all(|name| inputs.contains_key(name)),
            "{step:?}"
        );
        for (name, input) in inputs {
            let name = name.as_str().unwrap();
            let given =
                step["with"][name].as_str().or(input["default"].as_str()).unwrap_or_default();
            // What GitHub would work out.
            let value = match name {
                "command" if given.starts_with('$') => "submit",
                "file" => &format!("{}/fixtures/bandit.sarif", repository().display()),
                "pr" => "7",
                _ if given.starts_with('$') => "",
                _ => given,
            };
            bash.env(format!("INPUT_{}", name.replace('-', "_").to_uppercase()), value);
        }
        bash.envs(["ROOT", "RUNNER_TEMP"].map(|name| (name, folder.path())));
        bash.envs(
            ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"].map(|name| (name, folder.path().join(name))),
        );
        Ran::of(bash.envs([
            ("GITHUB_REPOSITORY", "acme/api"),
            ("GITHUB_SHA", &head),
            ("GITHUB_EVENT_NAME", "pull_request"),
        ]))
        .ok();
    }
    if !ours.is_empty() {
        assert!(
            std::fs::read_to_string(folder.path().join("GITHUB_STEP_SUMMARY"))
                .unwrap()
                .contains("B608")
        );
    }
    ours.len()
}

#[test]
fn the_ci_recipes_run_and_so_do_the_released_ones() {
    let page = std::fs::read_to_string(repository().join("docs/ci.md")).unwrap();
    let blocks = page.split("```yaml\n").skip(1).map(|block| block.split("```").next().unwrap());
    let today = blocks.flat_map(|block| YamlLoader::load_from_str(block).unwrap());
    let recipes =
        yaml(&repository().join("fixtures/released-ci-recipes.yml")).into_iter().chain(today);
    let steps = recipes.map(|recipe| run_recipe(&Server::start(Database::sqlite()), &recipe));
    assert_eq!(steps.sum::<usize>(), 8);
}

#[test]
fn init_writes_the_file_for_the_checkouts_host_and_scanners() {
    let (server, folder) = (Server::start(Database::sqlite()), tempfile::tempdir().unwrap());
    let folder = folder.path();
    let init =
        || Ran::of(&mut server.cli(folder, &["init", "--from", "acme/review-feedback-loop"]));
    git(folder, &["init", "-q", "-b", "trunk"]);
    git(folder, &["remote", "add", "origin", "https://git.example.com/github/api"]);
    assert!(init().stderr.contains("pass --host"));
    let files = [
        ("pyproject.toml", "[tool.ruff.lint]\n[tool.bandit]"),
        ("eslint.config.mjs", ""),
        (".golangci.yml", ""),
        (".semgrep.yml", ""),
    ];
    commit(folder, &files.map(|(path, text)| (path, text.as_bytes())));
    for (origin, file) in [
        ("git@gitlab.example.com:acme/github.git", ".gitlab/feedback.yml"),
        ("https://codeberg.org/acme/api", ".gitea/workflows/feedback.yml"),
        ("https://github.com/acme/gitlab", ".github/workflows/feedback.yml"),
    ] {
        git(folder, &["remote", "set-url", "origin", origin]);
        assert!(init().ok().starts_with(&format!(
            "Wrote {file} for ruff, bandit, semgrep, eslint, golangci-lint."
        )));
        assert!(init().stderr.contains("was not written"));
        let written = yaml(&folder.join(file)).remove(0);
        let names = written["jobs"].as_hash().or(written.as_hash()).unwrap().keys();
        assert_eq!(names.filter(|name| name.as_str() != Some("workflow")).count(), 5);
    }
    let workflow = yaml(&folder.join(".github/workflows/feedback.yml")).remove(0);
    assert_eq!(workflow["on"]["push"]["branches"][0].as_str(), Some("trunk"));
    assert_eq!(run_recipe(&server, &workflow), 5);
    assert_eq!(text(&server.items("/runs")[0]["status"]), "complete");
}
