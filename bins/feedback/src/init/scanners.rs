//! The scanners that a checkout uses, and how CI runs each.

use std::collections::HashSet;

pub struct Scanner {
    pub name: &'static str,
    /// It writes `NAME.sarif`, whatever it finds.
    pub command: &'static str,
    /// For a runner that has nothing installed.
    pub image: &'static str,
    /// How the names of its configuration files begin.
    files: &'static [&'static str],
}

const RUFF: Scanner = Scanner {
    name: "ruff",
    command: "pipx run ruff check --output-format sarif --exit-zero -o ruff.sarif",
    image: "python:3",
    files: &["ruff.toml", ".ruff.toml"],
};

const KNOWN: [Scanner; 5] = [
    RUFF,
    Scanner {
        name: "bandit",
        command: "pipx run --spec 'bandit[sarif,toml]' bandit -r . $(grep -qs tool.bandit pyproject.toml && \
                  echo -c pyproject.toml) -f sarif --exit-zero -o bandit.sarif",
        image: "python:3",
        files: &[".bandit"],
    },
    Scanner {
        name: "semgrep",
        command: "pipx run semgrep scan --config .semgrep.y*ml --sarif -o semgrep.sarif",
        image: "python:3",
        files: &[".semgrep.y"],
    },
    Scanner {
        name: "eslint",
        command: "npm ci && npm install --no-save @microsoft/eslint-formatter-sarif && \
                  npx eslint -f @microsoft/eslint-formatter-sarif -o eslint.sarif . || test -s eslint.sarif",
        image: "node:lts",
        files: &["eslint.config.", ".eslintrc"],
    },
    Scanner {
        name: "golangci-lint",
        command: "go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@latest run \
                  --issues-exit-code 0 --output.sarif.path golangci-lint.sarif",
        image: "golang:1",
        files: &[".golangci."],
    },
];

/// Those that are configured. Python code with none gets Ruff, which needs no configuration.
pub fn used_in(paths: &HashSet<String>, pyproject: &str) -> Vec<Scanner> {
    let is_used = |scanner: &Scanner| {
        paths.iter().any(|path| scanner.files.iter().any(|start| path.starts_with(start)))
            || pyproject.contains(&format!("[tool.{}", scanner.name))
    };
    let mut used = Vec::from_iter(KNOWN.into_iter().filter(is_used));
    if used.is_empty() && paths.iter().any(|path| path.ends_with(".py")) {
        used.push(RUFF);
    }
    used
}

pub fn names() -> String {
    KNOWN.map(|scanner| scanner.name).join(", ")
}
