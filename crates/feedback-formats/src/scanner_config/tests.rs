use feedback_core::{Globs, Rule, Severity};

use super::Scanner::{self, Bandit, Eslint, GolangciLint, Ruff, Semgrep};
use super::pattern;

fn off(id: &str) -> Rule {
    Rule { enabled: false, ..Rule::new(id.parse().unwrap(), Severity::Low) }
}

fn except(id: &str, paths: &[&str]) -> Rule {
    Rule { enabled: true, excluded_paths: Globs::new(paths).unwrap(), ..off(id) }
}

/// The new text. A second export must change nothing, and CRLF must stay CRLF.
fn text(scanner: Scanner, rules: &[Rule], name: &str, old: &str) -> String {
    let write = |old: &str| scanner.write(rules, name, old).unwrap().text;
    let new = write(old);
    assert_eq!(write(&new), new);
    if old.contains('\n') {
        assert_eq!(write(&old.replace('\n', "\r\n")), new.replace('\n', "\r\n"));
    }
    new
}

#[test]
fn a_tool_is_found_by_name_and_its_file_by_precedence() {
    let names = ["ruff", "Bandit", "ESLint", "Semgrep OSS", "golangci-lint"];
    assert_eq!(names.map(Scanner::named), [Ruff, Bandit, Eslint, Semgrep, GolangciLint].map(Some));
    assert_eq!(Scanner::named("CodeQL"), None);
    let file =
        |tool: Scanner, has: &[&str]| tool.file(|name| has.contains(&name).then(String::new));
    assert_eq!(file(Ruff, &["pyproject.toml", "ruff.toml", ".ruff.toml"]), Some(".ruff.toml"));
    assert_eq!(file(Ruff, &["pyproject.toml"]), Some("pyproject.toml"));
    assert_eq!(file(Ruff, &[]), Some("ruff.toml"));
    assert_eq!(file(Eslint, &[".eslintrc.json"]), Some(".eslintrc.json"));
    assert_eq!(file(Semgrep, &[]), None);
}

#[test]
fn ruff_keeps_a_person_s_entries_and_loses_ours_when_they_are_undone() {
    let old = "[tool.ruff.lint]\nignore = [\n  \"E501\", # long\n] # why\n\n[tool.other]\na = 1\n";
    let rules = [off("E501"), off("unused-import"), except("S101", &["tests/", "setup.py"])];
    let new = text(Ruff, &rules, "sub/pyproject.toml", old);
    let expected = r#"[tool.ruff.lint]
ignore = [
  "E501", # long
  "F401", # review-feedback-loop
] # why

[tool.ruff.lint.extend-per-file-ignores]
"./setup.py" = [
    "S101", # review-feedback-loop
]
"tests/**" = [
    "S101", # review-feedback-loop
]

[tool.other]
a = 1
"#;
    assert_eq!(new, expected);
    assert_eq!(text(Ruff, &[], "pyproject.toml", &new), old);
}

#[test]
fn ruff_s_list_is_added_to_however_it_is_written() {
    let ours = "    \"F401\", # review-feedback-loop\n]";
    for (old, start, end) in [
        ("", "[lint]\nignore = [\n", "\n"),
        ("ignore = ['A', 'B']\n", "ignore = [\n    'A',\n    'B',\n", "\n"),
        ("lint.ignore = [\n    'A' # a\n]\n", "lint.ignore = [\n    'A', # a\n", "\n"),
        ("lint = { ignore = [] }\n", "lint = { ignore = [\n", " }\n"),
    ] {
        assert_eq!(text(Ruff, &[off("F401")], "ruff.toml", old), [start, ours, end].concat());
    }
}

#[test]
fn what_would_break_ruff_or_hide_more_is_left_out() {
    let ids = ["invalid-syntax", "E5", "PLR091", "ALL", "F499", "PGH001", "F401\"]"];
    let written = Ruff.write(&ids.map(off), "ruff.toml", "").unwrap();
    assert_eq!((written.text.as_str(), written.left_out.len()), ("", ids.len()));
    for path in ["*.py", "src/*", "**/test_*.py", "a?", "/a/**", "../a/**", "{a,b}/**"] {
        assert!(pattern::for_ruff(path).is_err(), "{path}");
    }
    assert_eq!(pattern::for_ruff("**/*_test.py").unwrap(), "**/*_test.py");
    assert_eq!(pattern::for_ruff("!a/**").unwrap(), "./!a/**");
}

#[test]
fn bandit_skips_rules_and_leaves_ruff_s_entries_alone() {
    let old =
        text(Ruff, &[off("F401")], "pyproject.toml", "") + "\n[tool.bandit]\ntests = ['B602']\n";
    let rules = [off("B101"), off("B001"), off("B602"), except("B608", &["tests/**"])];
    let new = text(Bandit, &rules, "pyproject.toml", &old);
    assert_eq!(new, old.clone() + "skips = [\n    \"B101\", # review-feedback-loop\n]\n");
    let left_out = Bandit.write(&rules, "pyproject.toml", &old).unwrap().left_out;
    assert_eq!(left_out.len(), 3);
    assert_eq!(
        left_out[2],
        "B608 still applies to tests/**: Bandit cannot exclude a path for one rule only."
    );
    assert_eq!(text(Bandit, &[], "pyproject.toml", &new), old);
}

#[test]
fn eslint_s_part_ends_the_exported_list() {
    let rules = [off("a\"\\b"), except("no-console", &["bin/**", "!x/**", "+(a|b)/**"])];
    let ours = r#"  // BEGIN review-feedback-loop: this part is generated
  {
    rules: {
      "a\"\\b": "off",
    },
  },
  {
    files: ["bin/**"],
    rules: {
      "no-console": "off",
    },
  },
  // END review-feedback-loop
"#;
    for (old, start, end) in [
        ("", "export default [\n", "];\n"),
        ("module.exports = [\n  a // b\n];\n", "module.exports = [\n  a, // b\n", "];\n"),
        ("export default ts.config(\n  a,\n);\n", "export default ts.config(\n  a,\n", ");\n"),
        (
            "const all = defineConfig([\n  a\n]);\nexport default all;\n",
            "const all = defineConfig([\n  a,\n",
            "]);\nexport default all;\n",
        ),
    ] {
        let new = text(Eslint, &rules, "eslint.config.js", old);
        assert_eq!(new, [start, ours, end].concat());
        assert!(!text(Eslint, &[], "eslint.config.js", &new).contains("off"));
    }
}

#[test]
fn semgrep_s_flags_hold_nothing_that_a_shell_would_run() {
    let rules = [off("py.eval"), off("-a"), off("a; $(b)"), off("no-rule"), except("c", &["d/"])];
    assert_eq!(text(Semgrep, &rules, "", ""), "--exclude-rule=-a --exclude-rule=py.eval\n");
    assert_eq!(Semgrep.write(&rules, "", "").unwrap().left_out.len(), 3);
}

#[test]
fn golangci_lint_s_part_joins_the_exclusions() {
    let rules = [off("errcheck"), off("typecheck"), except("gosec", &["gen/", "**/*_test.go"])];
    let start = "version: \"2\"\nlinters:\n  exclusions:\n    rules:\n";
    let ours = r#"      # BEGIN review-feedback-loop: this part is generated
      - path: ".*"
        linters: ["errcheck"]
      - path: "^(.*/)?[^/]*_test\\.go$"
        linters: ["gosec"]
      - path: "^gen/"
        linters: ["gosec"]
      # END review-feedback-loop
"#;
    let write = |rules: &[Rule], old: &str| text(GolangciLint, rules, ".golangci.yml", old);
    let new = write(&rules, "");
    assert_eq!(new, [start, ours].concat());
    let undone = write(&[], &new);
    assert_eq!(undone, start.replace("rules:", "rules: []"));
    assert_eq!(write(&rules, &undone), new);

    let theirs = "      - path: x # mine\n        linters: [lll]\n";
    assert_eq!(write(&rules, &[start, theirs].concat()), [start, ours, theirs].concat());
    assert_eq!(write(&[], &[start, ours, theirs].concat()), [start, theirs].concat());
    let rest = "  enable: [gosec]\nformatters:\n  exclusions:\n    paths: [a]\n";
    assert_eq!(
        write(&rules, &format!("version: \"2\"\nlinters:\n{rest}")),
        [start, ours, rest].concat()
    );
}

#[test]
fn a_file_that_cannot_be_edited_safely_is_refused() {
    for (scanner, name, old, cause) in [
        (Ruff, "ruff.toml", "[lint", "TOML parse error"),
        (Ruff, "ruff.toml", "lint.ignore = 1", "ignore is not a list"),
        (Bandit, "bandit.yaml", "", "ends in .toml"),
        (Eslint, ".eslintrc.json", "{}", "flat configuration"),
        (Eslint, "eslint.config.js", "export default make();\n", "put the lines"),
        (Eslint, "eslint.config.js", "export default [\n  a,\n].map(f);\n", "put the lines"),
        (Eslint, "eslint.config.js", "// BEGIN review-feedback-loop\n", "one line with"),
        (Semgrep, "rules.yml", "rules: []\n", "would be replaced"),
        (GolangciLint, ".golangci.toml", "", "ends in .yml"),
        (GolangciLint, ".golangci.yml", "linters:\n  enable: [a]\n", "migrate"),
        (GolangciLint, ".golangci.yml", "version: '2'\nlinters: {}\n", "linters is not written"),
        (GolangciLint, ".golangci.yml", "version: '2'\n...\n", "is not written"),
    ] {
        let error = scanner.write(&[off("F401")], name, old).unwrap_err();
        assert!(error.contains(cause), "{old}: {error}");
    }
}
