//! The edits that a package goes through.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use feedback_tests::{Ran, git};

use super::truth::Found;

/// Where an edit put each line that it took out of order or into another file.
pub type Moves = HashMap<(String, u32), (String, u32)>;

/// The rules whose own fixes Ruff applies. Each changes code, and not just layout.
pub const AUTOFIXED: [&str; 9] =
    ["F401", "F841", "UP004", "UP008", "UP024", "UP032", "C408", "SIM118", "E713"];

fn files(folder: &Path) -> Vec<String> {
    git(folder, &["ls-files", "*.py"]).lines().map(str::to_owned).collect()
}

pub fn read(folder: &Path, path: &str) -> Vec<String> {
    let text = std::fs::read_to_string(folder.join(path)).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

fn write(folder: &Path, path: &str, lines: &[String]) {
    std::fs::write(folder.join(path), lines.join("\n") + "\n").expect("a writable file");
}

fn ruff(folder: &Path, arguments: &str) {
    Ran::of(
        Command::new("ruff")
            .current_dir(folder)
            .args(arguments.split(' '))
            .args(["--isolated", "--no-cache"]),
    )
    .ok();
}

/// Three new lines at the top of each file.
pub fn shift(folder: &Path) {
    for path in files(folder) {
        let header =
            ["# This file is part of a package.", "# It has a licence.", "#"].map(str::to_owned);
        write(folder, &path, &[&header[..], &read(folder, &path)].concat());
    }
}

/// The starts of the top-level functions and classes that have no decorator.
fn definitions(lines: &[String]) -> Vec<usize> {
    let starts = |at: &usize| {
        ["def ", "class "].iter().any(|word| lines[*at].starts_with(word))
            && lines[at - 1].is_empty()
    };
    (1..lines.len()).filter(starts).collect()
}

/// A new function in the middle of each file, as other people's work would add.
pub fn insert(folder: &Path) {
    for path in files(folder) {
        let mut lines = read(folder, &path);
        let starts = definitions(&lines);
        let Some(&middle) = starts.get(starts.len() / 2) else { continue };
        lines.splice(
            middle..middle,
            ["def added_meanwhile():", "    return 0", "", ""].map(str::to_owned),
        );
        write(folder, &path, &lines);
    }
}

pub fn reformat(folder: &Path) {
    ruff(folder, "format --line-length 64 --config format.quote-style='single'");
}

/// Renames every third file. In the others, the first definition changes places with the second.
pub fn move_code(folder: &Path) -> Moves {
    let mut moves = Moves::new();
    for (number, path) in files(folder).into_iter().enumerate() {
        let lines = read(folder, &path);
        let (mut order, mut target) = (Vec::from_iter(0..lines.len()), path.clone());
        if number % 3 == 0 && !path.ends_with("__.py") {
            target = path.replace(".py", "_core.py");
            git(folder, &["mv", &path, &target]);
        } else if let [first, second, third, ..] = definitions(&lines)[..] {
            order[first..third].rotate_left(second - first);
            write(folder, &path, &Vec::from_iter(order.iter().map(|at| lines[*at].clone())));
        }
        moves.extend(
            (1..)
                .zip(order)
                .map(|(now, was)| ((path.clone(), was as u32 + 1), (target.clone(), now))),
        );
    }
    moves
}

/// Repairs every other finding that one edit to its own line can, and says which.
pub fn repair(folder: &Path, findings: &[Found]) -> Vec<usize> {
    const REPAIRS: [(&str, &str); 7] = [
        ("assert ", "require(bool), "),
        ("md5", "sha256"),
        ("sha1", "sha256"),
        ("random.", "system_source."),
        ("eval(", "parse("),
        ("except:", "except OSError:"),
        ("except Exception", "except OSError"),
    ];
    let mut repaired = Vec::new();
    for (at, finding) in findings.iter().enumerate().step_by(2) {
        let is_repairable = [
            "B101", "S101", "B324", "S324", "B311", "S311", "B307", "S307", "B110", "E722",
            "BLE001",
        ];
        if !is_repairable.contains(&finding.rule.as_str()) {
            continue;
        }
        let mut lines = read(folder, &finding.path);
        let line = &mut lines[finding.line as usize - 1];
        if let Some((bad, good)) = REPAIRS.iter().find(|(bad, _)| line.contains(bad)) {
            *line = line.replace(bad, good);
            write(folder, &finding.path, &lines);
            repaired.push(at);
        }
    }
    repaired
}

pub fn autofix(folder: &Path) {
    ruff(folder, &format!("check -q -e --fix --unsafe-fixes --select {}", AUTOFIXED.join(",")));
}
