//! The real binaries, on real databases, behind real HTTP.

mod browser;
mod client;
mod database;
pub mod github;
pub mod gitlab;
pub mod hosts;
pub mod identity;
mod proxy;
pub mod replay;
pub mod rewording;
mod server;
pub mod simulation;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use browser::Browser;
pub use client::{Client, Reply, Session, encode};
pub use database::{Backend, Database};
pub use proxy::Proxy;
pub use server::Server;

/// Says that a test could not run. In CI that is a failure.
pub fn skip(why: &str) {
    assert!(std::env::var_os("CI").is_none(), "a test may not be skipped in CI: {why}");
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    // Written past the test runner's capture, so that it is seen.
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: {why}");
}

/// A folder of the public test data, or a skip.
pub fn corpus(folder: &str) -> Option<PathBuf> {
    let root = std::env::var_os("FEEDBACK_CORPUS").map(|root| repository().join(root).join(folder));
    root.or_else(|| {
        skip("FEEDBACK_CORPUS is not set");
        None
    })
}

/// Where `npm ci --prefix .ci` puts a file of the test tools.
pub fn node_modules(file: &str) -> PathBuf {
    repository().join(".ci/node_modules").join(file)
}

/// A file of the test tools, or a skip.
pub fn node_module(file: &str) -> Option<PathBuf> {
    Some(node_modules(file)).filter(|path| path.exists()).or_else(|| {
        skip(&format!("{file} is not installed; run `npm ci --prefix .ci`"));
        None
    })
}

/// Whether all of the programs are installed; otherwise a skip.
pub fn has_programs(programs: &[&str]) -> bool {
    let runs = |program: &str| {
        Command::new(program)
            .arg("--version")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .is_ok()
    };
    programs
        .iter()
        .find(|program| !runs(program))
        .inspect(|missing| skip(&format!("{missing} is not installed")))
        .is_none()
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in the workspace")
}

/// The folder that holds the binaries: those beside this program, unless `FEEDBACK_BIN` names others.
pub fn bin_folder() -> PathBuf {
    let this = std::env::current_exe().expect("a path");
    let beside = || {
        this.ancestors().find(|folder| folder.join("feedback-api").is_file()).map(Path::to_owned)
    };
    let folder = std::env::var_os("FEEDBACK_BIN").map(PathBuf::from).or_else(beside);
    folder.expect("the binaries are not built; test with `cargo test --workspace`")
}

/// One of the product's programs, with none of the caller's settings.
pub fn program(name: &str) -> Command {
    let mut command = Command::new(bin_folder().join(name));
    let is_setting = |name: &str| {
        ["FEEDBACK_", "GITHUB_", "ACTIONS_", "GITLAB_", "CI_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    for (name, _) in std::env::vars().filter(|(name, _)| is_setting(name)) {
        command.env_remove(name);
    }
    // Nor any token that the caller has saved.
    command.env("XDG_CONFIG_HOME", bin_folder().join("no-settings"));
    command
}

pub fn free_port() -> u16 {
    let socket = std::net::TcpListener::bind("127.0.0.1:0").and_then(|socket| socket.local_addr());
    socket.expect("a free port").port()
}

/// What a program did.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("the program starts");
        let text = |bytes| String::from_utf8(bytes).expect("output is UTF-8");
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Its standard output, given that it succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

/// Runs Git, whatever the machine's settings, and gives its output without the last newline.
#[track_caller]
pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder)
        .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_CONFIG_GLOBAL", "/dev/null")]);
    Ran::of(git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments))
        .ok()
        .trim_end()
        .to_owned()
}

/// Writes the files, commits everything, and gives the commit's hash.
pub fn commit(folder: &Path, files: &[(&str, &[u8])]) -> String {
    for (path, content) in files {
        let path = folder.join(path);
        std::fs::create_dir_all(path.parent().expect("a folder"))
            .and_then(|()| std::fs::write(path, content))
            .expect("a writable folder");
    }
    git(folder, &["add", "-A"]);
    git(folder, &["commit", "-q", "--allow-empty", "-m", "change"]);
    git(folder, &["rev-parse", "HEAD"])
}

pub fn now() -> chrono::DateTime<chrono::Utc> {
    std::time::SystemTime::now().into()
}

pub fn hmac_sha256(secret: &str, message: &[u8]) -> String {
    use aws_lc_rs::hmac;
    hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), message))
}

/// Waits for something that a server does in the background.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(found) = look() {
            return found;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("never happened: {what}");
}

/// Makes two tests of each `fn(Database)`: one on SQLite and one on PostgreSQL.
#[macro_export]
macro_rules! on_both_databases {
    ($($test:ident),+ $(,)?) => {
        $crate::on_both_databases!(@on sqlite, Sqlite, $($test),+);
        $crate::on_both_databases!(@on postgres, Postgres, $($test),+);
    };
    (@on $module:ident, $backend:ident, $($test:ident),+) => {
        mod $module {$(
            #[test]
            fn $test() {
                if let Some(database) = $crate::Database::new($crate::Backend::$backend) {
                    super::$test(database);
                }
            }
        )+}
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct EmbeddingGuide;
