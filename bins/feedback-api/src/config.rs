//! The operator's settings: a flag, else `FEEDBACK_*`, else the file, else the default.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::Context;
use feedback_service::{Options, Service, Vault, sqlite_path};
use figment::Figment;
use figment::providers::{Format, Serialized, Toml};
use serde::{Deserialize, Serialize};

#[derive(clap::Args, Serialize)]
pub struct Flags {
    /// A TOML file of these settings
    #[arg(long, global = true, env = "FEEDBACK_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,
    /// sqlite://PATH or postgres://… [default: sqlite://feedback.db]
    #[arg(
        long,
        global = true,
        env = "FEEDBACK_DATABASE",
        value_name = "URL",
        hide_env_values = true
    )]
    database: Option<String>,
    /// The address to serve on [default: 127.0.0.1:8080]
    #[arg(long, global = true, env = "FEEDBACK_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    /// What to log, such as `warn` or `debug` [default: info]
    #[arg(long, global = true, env = "FEEDBACK_LOG", value_name = "FILTER")]
    log: Option<String>,
    /// GitHub's API; for Enterprise Server, https://HOST/api/v3 [default: https://api.github.com]
    #[arg(long, global = true, env = "FEEDBACK_GITHUB_API_URL", value_name = "URL")]
    github_api_url: Option<String>,
    /// Another code host, such as gitea=https://git.example.com; may be repeated [default: none]
    #[arg(
        long,
        global = true,
        env = "FEEDBACK_CODE_HOST",
        value_name = "NAME=URL",
        value_delimiter = ','
    )]
    code_host: Option<Vec<String>>,
    /// The key for stored secrets, as 64 hex digits [default: read from the key file]
    #[arg(
        long,
        global = true,
        env = "FEEDBACK_SECRET_KEY",
        value_name = "HEX",
        hide_env_values = true
    )]
    secret_key: Option<String>,
    /// The key file, created if absent [default: feedback.key, beside a SQLite database]
    #[arg(long, global = true, env = "FEEDBACK_SECRET_KEY_FILE", value_name = "FILE")]
    secret_key_file: Option<PathBuf>,
    /// Git mirrors for file contexts, as FOLDER/ORG/OWNER/NAME.git [default: none]
    #[arg(long, global = true, env = "FEEDBACK_MIRROR_DIR", value_name = "FOLDER")]
    mirror_dir: Option<PathBuf>,
    /// Where people open this server, for links in reports [default: the address that the reviewer called]
    #[arg(long, global = true, env = "FEEDBACK_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// Requests a second for each token [default: 50000]
    #[arg(long, global = true, env = "FEEDBACK_RATE_LIMIT", value_name = "NUMBER")]
    rate_limit: Option<NonZeroU32>,
    /// How to write the log [default: text]
    #[arg(long, global = true, env = "FEEDBACK_LOG_FORMAT")]
    log_format: Option<LogFormat>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub database: String,
    pub listen: String,
    pub log: String,
    github_api_url: String,
    code_host: Vec<String>,
    secret_key: Option<String>,
    secret_key_file: Option<PathBuf>,
    mirror_dir: Option<PathBuf>,
    public_url: Option<String>,
    rate_limit: NonZeroU32,
    pub log_format: LogFormat,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            database: "sqlite://feedback.db".to_owned(),
            listen: "127.0.0.1:8080".to_owned(),
            log: "info".to_owned(),
            github_api_url: feedback_adapters::GITHUB_API.to_owned(),
            code_host: Vec::new(),
            secret_key: None,
            secret_key_file: None,
            mirror_dir: None,
            public_url: None,
            rate_limit: Options::default().rate_limit,
            log_format: LogFormat::Text,
        }
    }
}

impl Config {
    pub fn load(flags: Flags) -> anyhow::Result<Self> {
        let file = flags
            .config
            .as_ref()
            .map(|path| Toml::file(path).search(false).required(true))
            .map_or_else(Figment::new, Figment::from);
        let mut given: figment::value::Dict =
            Figment::from(Serialized::defaults(&flags)).extract()?;
        given.retain(|_, value| value.to_empty().is_none());
        file.merge(Serialized::defaults(given))
            .extract()
            .context("the configuration cannot be read")
    }

    /// The same settings, but with a database and a key that touch nothing outside `folder`.
    pub fn thrown_away_in(self, folder: &std::path::Path) -> Self {
        Self {
            database: format!("sqlite://{}", folder.join("demo.db").display()),
            secret_key_file: None,
            ..self
        }
    }

    pub fn options(&self) -> anyhow::Result<Options> {
        let beside =
            || sqlite_path(&self.database).unwrap_or_default().with_file_name("feedback.key");
        let vault = match &self.secret_key {
            Some(key) => Vault::with_key(key)?,
            None => Vault::at(&self.secret_key_file.clone().unwrap_or_else(beside))?,
        };
        let is_web = |url: &String| url.starts_with("https://") || url.starts_with("http://");
        anyhow::ensure!(
            self.public_url.iter().all(is_web),
            "public_url must begin with https:// or http://"
        );
        let github =
            feedback_adapters::open("github", &self.github_api_url).context("github_api_url")?;
        let mut code_hosts = BTreeMap::from([("github".to_owned(), github)]);
        for given in &self.code_host {
            let (name, url) = given.split_once('=').context("code_host must be NAME=URL")?;
            code_hosts
                .insert(name.to_owned(), feedback_adapters::open(name, url).context("code_host")?);
        }
        Ok(Options {
            public_url: self.public_url.clone(),
            vault: Some(vault),
            rate_limit: self.rate_limit,
            mirrors: self.mirror_dir.clone(),
            code_hosts,
        })
    }

    pub async fn open(&self, options: Options) -> anyhow::Result<Service> {
        Service::open(&self.database, options).await.context("the database cannot be opened")
    }

    /// For commands that would otherwise create an empty database and report on that.
    pub async fn open_existing(&self) -> anyhow::Result<Service> {
        if let Some(path) = sqlite_path(&self.database) {
            anyhow::ensure!(path.exists(), "there is no database at {}", path.display());
        }
        self.open(Options::default()).await
    }
}
