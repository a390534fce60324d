//! Replays a real scanner over a real package, and counts what is followed rightly.

mod edits;
mod truth;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use edits::Moves;
use feedback_tests::{Database, Ran, Server, commit, git};
use serde_json::{Value, json};
use truth::{Found, Successor, follow, raised};

const SCANS: [(&str, &str); 2] = [
    (
        "ruff",
        "check --isolated --no-cache -e --select A,ARG,B,BLE,C4,E,F,N,PLR,PTH,RET,S,SIM,TRY,UP,W \
         --output-format sarif -o ../scan.sarif",
    ),
    ("bandit", "-q -r . --exit-zero -f sarif -o ../scan.sarif"),
];

struct Replay {
    server: Server,
    folder: PathBuf,
    scan: (&'static str, &'static str),
    last: Vec<Found>,
    /// The ids of the findings that an edit truly fixed.
    fixed: HashSet<String>,
    /// The ids of those that may have been fixed along the way.
    in_doubt: HashSet<String>,
}

pub fn run(package: &Path) {
    for scan in SCANS {
        println!(
            "\n| {} on {} | Findings | Dismissals kept | On another finding | Falsely fixed | Fixes seen |",
            scan.0,
            package.file_name().unwrap_or_default().display()
        );
        println!("|---|---|---|---|---|---|");
        Replay::new(package, scan).with_a_checkout();
        Replay::new(package, scan).with_bare_uploads();
    }
}

impl Replay {
    fn new(package: &Path, scan: (&'static str, &'static str)) -> Self {
        let server = Server::start(Database::sqlite());
        let folder = server.database.folder().canonicalize().expect("a folder").join("repository");
        git(server.database.folder(), &["init", "-q", "-b", "main", "repository"]);
        Ran::of(Command::new("cp").arg("-r").arg(package).arg(&folder)).ok();
        commit(&folder, &[(".gitignore", b"__pycache__")]);
        Self {
            server,
            folder,
            scan,
            last: Vec::new(),
            fixed: HashSet::new(),
            in_doubt: HashSet::new(),
        }
    }

    fn with_a_checkout(mut self) {
        const PULL: &str = "--pr 1 --base main";
        let first = self.submit("");
        self.dismiss_a_third(&first);
        self.git("checkout -qb topic");
        edits::shift(&self.folder);
        self.step("Three lines on top", self.submit(PULL), &Moves::new());

        self.git("checkout -q main");
        edits::insert(&self.folder);
        let on_main = raised(&self.submit(""));
        self.git("rebase -q -X theirs main topic");
        self.git("update-ref -d ORIG_HEAD");
        self.git("reflog expire --expire=now --all");
        self.git("gc -q --prune=now");
        self.step("A rebase, with the old head gone", self.submit(PULL), &Moves::new());
        edits::reformat(&self.folder);
        self.step("A formatter", self.submit(PULL), &Moves::new());
        let moves = edits::move_code(&self.folder);
        self.step("Files renamed, definitions moved", self.submit(PULL), &moves);
        let repaired = edits::repair(&self.folder, &self.last);
        self.fix("Scripted fixes", PULL, &repaired);
        edits::autofix(&self.folder);
        self.fix("Ruff's own fixes", PULL, &[]);

        self.git("checkout -q main");
        self.git("merge -q --squash topic");
        // Only what the default branch had can be fixed there.
        self.fixed.retain(|id| on_main.iter().any(|one| one.id == *id));
        let (merged, fixed) = (self.submit(""), self.fixed.clone());
        let successors = follow(&self.last, &[], &Moves::new(), &raised(&merged));
        self.score("All of that, squashed into main", &merged, &successors, &fixed);
    }

    fn with_bare_uploads(mut self) {
        let upload = |replay: &Self, head: &str| {
            replay.run_scanner();
            let file = std::fs::read(replay.folder.join("../scan.sarif")).expect("a scan");
            let run = replay.server.start_run(json!({ "head_sha": head }));
            let path = format!(
                "/runs/{}/findings?root={}",
                run["id"].as_str().expect("an id"),
                replay.folder.display()
            );
            feedback_tests::Reply::to(replay.server.request("PUT", &path).body(file)).ok()
        };
        let first = upload(&self, "a1");
        self.dismiss_a_third(&first);
        edits::shift(&self.folder);
        self.step("Bare upload, three lines on top", upload(&self, "b2"), &Moves::new());
        edits::insert(&self.folder);
        self.step("Bare upload, a function inserted", upload(&self, "c3"), &Moves::new());
    }

    fn git(&self, arguments: &str) {
        git(&self.folder, &Vec::from_iter(arguments.split(' ')));
    }

    fn run_scanner(&self) {
        Ran::of(Command::new(self.scan.0).current_dir(&self.folder).args(self.scan.1.split(' ')))
            .ok();
    }

    fn submit(&self, flags: &str) -> Value {
        commit(&self.folder, &[]);
        self.run_scanner();
        let arguments = ["submit", "../scan.sarif", "--json", "--repo", "acme/api"];
        Ran::of(self.server.cli(&self.folder, &arguments).args(flags.split_whitespace())).json()
    }

    fn dismiss_a_third(&mut self, result: &Value) {
        self.last = raised(result);
        for (at, finding) in self.last.iter_mut().enumerate() {
            finding.was_dismissed = Some(at % 3 == 0);
            if at % 3 == 0 {
                self.server.patch(
                    &format!("/findings/{}", finding.id),
                    json!({ "status": "false_positive" }),
                );
            }
        }
    }

    /// After an edit that fixes nothing.
    fn step(&mut self, name: &str, result: Value, moves: &Moves) {
        let successors = follow(&self.last, &[], moves, &raised(&result));
        self.score(name, &result, &successors, &HashSet::new());
    }

    /// After an edit that fixes the `repaired` findings, or else those that Ruff can.
    fn fix(&mut self, name: &str, flags: &str, repaired: &[usize]) {
        let old_code = |one: &Found| git(&self.folder, &["show", &format!("HEAD:{}", one.path)]);
        let mut old_files = std::collections::HashMap::new();
        // A dismissal rightly lapses when its own code is edited.
        for one in &mut self.last {
            let (old, new) = old_files.entry(one.path.clone()).or_insert_with(|| {
                (
                    Vec::from_iter(old_code(one).lines().map(str::to_owned)),
                    edits::read(&self.folder, &one.path),
                )
            });
            let code =
                old.iter().skip(one.line as usize - 1).take(one.lines).cloned().collect::<Vec<_>>();
            let count = |lines: &[String]| {
                lines.windows(code.len().max(1)).filter(|some| *some == code).count()
            };
            if count(new) < count(old) {
                one.was_dismissed = None;
            }
        }
        let result = self.submit(flags);
        let after = raised(&result);
        let successors = follow(&self.last, repaired, &Moves::new(), &after);
        let is_fixed = |(at, one): &(usize, &Found)| match repaired.contains(at) {
            true => !after
                .iter()
                .any(|now| (&now.path, now.line, &now.rule) == (&one.path, one.line, &one.rule)),
            false => {
                successors[*at] == Successor::Gone && edits::AUTOFIXED.contains(&one.rule.as_str())
            }
        };
        let fixed = HashSet::from_iter(
            self.last.iter().enumerate().filter(is_fixed).map(|(_, one)| one.id.clone()),
        );
        let unsure =
            self.last.iter().zip(&successors).filter(|(_, next)| !matches!(next, Successor::Is(_)));
        self.in_doubt.extend(unsure.map(|(one, _)| one.id.clone()));
        self.fixed.extend(fixed.iter().cloned());
        self.score(name, &result, &successors, &fixed);
    }

    fn score(
        &mut self,
        name: &str,
        result: &Value,
        successors: &[Successor],
        fixed: &HashSet<String>,
    ) {
        let mut after = raised(result);
        for (earlier, successor) in self.last.iter().zip(successors) {
            if let Successor::Is(at) = successor {
                after[*at].was_dismissed = earlier.was_dismissed;
            }
        }
        let count = |was_dismissed, is_settled| {
            after
                .iter()
                .filter(|one| {
                    one.was_dismissed == Some(was_dismissed) && one.is_settled == is_settled
                })
                .count()
        };
        let absent = result["absent"].as_array().expect("a list").iter();
        let resolved = HashSet::<&str>::from_iter(
            absent
                .filter(|one| one["evolution"] == "resolved")
                .filter_map(|one| one["id"].as_str()),
        );
        let falsely = resolved.iter().filter(|id| !self.in_doubt.contains(**id)).count();
        let seen = fixed.iter().filter(|id| resolved.contains(id.as_str())).count();
        let (kept, lost) = (count(true, true), count(true, false));
        println!(
            "| {name} | {} | {kept} of {} | {} | {falsely} | {seen} of {} |",
            after.len(),
            kept + lost,
            count(false, true),
            fixed.len()
        );
        if std::env::var_os("FEEDBACK_BENCH_MISSES").is_some() {
            after
                .iter()
                .filter(|one| one.was_dismissed.is_some_and(|was| was != one.is_settled))
                .for_each(|one| eprintln!("{one:?}"));
            let is_wrong = |one: &&Value| {
                let id = one["id"].as_str().unwrap_or_default();
                if resolved.contains(id) { !self.in_doubt.contains(id) } else { fixed.contains(id) }
            };
            let all = ["findings", "absent"]
                .into_iter()
                .flat_map(|list| result[list].as_array().into_iter().flatten());
            all.filter(is_wrong).for_each(|one| {
                eprintln!(
                    "{} {} {}:{} {}",
                    one["evolution"], one["rule_id"], one["path"], one["line"], one["snippet"]
                )
            });
        }
        self.last = after;
    }
}
