//! The operator's settings: a flag, else `FEEDBACK_*`, else the file, else the default.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::Context;
use feedback_core::identity::CiKind;
use feedback_service::{Issuer, Maintenance, Options, Provider, Service, Vault, sqlite_path};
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
    /// An OpenID Connect provider, as name=…,issuer=…,client_id=…,client_secret=…; may be repeated [default: none]
    #[arg(
        long,
        global = true,
        env = "FEEDBACK_OIDC",
        value_name = "FIELDS",
        value_delimiter = ';',
        hide_env_values = true
    )]
    oidc: Option<Vec<String>>,
    /// An issuer of CI identity tokens, besides those of github.com and gitlab.com; may be repeated [default: none]
    #[arg(
        long,
        global = true,
        env = "FEEDBACK_CI_ISSUER",
        value_name = "URL",
        value_delimiter = ','
    )]
    ci_issuer: Option<Vec<String>>,
    /// A private host that notifications may be sent to; may be repeated [default: none]
    #[arg(
        long,
        global = true,
        env = "FEEDBACK_NOTIFY_HOST",
        value_name = "HOST[:PORT]",
        value_delimiter = ','
    )]
    notify_host: Option<Vec<String>>,
    /// Another address, where /metrics needs no token [default: none]
    #[arg(long, global = true, env = "FEEDBACK_METRICS_LISTEN", value_name = "ADDR")]
    metrics_listen: Option<String>,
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
    database: Option<String>,
    pub metrics_listen: Option<String>,
    oidc: Vec<String>,
    ci_issuer: Vec<String>,
    notify_host: Vec<String>,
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
            database: None,
            metrics_listen: None,
            oidc: Vec::new(),
            ci_issuer: Vec::new(),
            notify_host: Vec::new(),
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
            database: Some(format!("sqlite://{}", folder.join("demo.db").display())),
            secret_key_file: None,
            ..self
        }
    }

    pub fn database(&self) -> &str {
        self.database.as_deref().unwrap_or("sqlite://feedback.db")
    }

    /// Whether opening it would make one that nobody asked for by name.
    pub fn is_in_wrong_folder(&self) -> bool {
        self.database.is_none() && sqlite_path(self.database()).is_some_and(|path| !path.exists())
    }

    /// `None` if the key is given outright.
    pub fn key_file(&self) -> Option<PathBuf> {
        let beside =
            || sqlite_path(self.database()).unwrap_or_default().with_file_name("feedback.key");
        self.secret_key.is_none().then(|| self.secret_key_file.clone().unwrap_or_else(beside))
    }

    pub fn vault(&self) -> anyhow::Result<Vault> {
        Ok(match self.key_file() {
            Some(file) => Vault::at(&file)?,
            None => Vault::with_key(self.secret_key.as_deref().unwrap_or_default())?,
        })
    }

    pub fn options(&self) -> anyhow::Result<Options> {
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
        let providers: Vec<Provider> =
            self.oidc.iter().map(|one| one.parse()).collect::<Result<_, _>>().context("oidc")?;
        for (number, Provider { name, host, .. }) in providers.iter().enumerate() {
            let is_new = providers[..number].iter().all(|other| other.name != *name);
            anyhow::ensure!(is_new, "oidc: there are two providers called {name}");
            let is_known = host.as_ref().is_none_or(|host| code_hosts.contains_key(host));
            anyhow::ensure!(is_known, "oidc: the host of {name} is not one of code_host");
        }
        let public = CiKind::ALL.iter().map(|kind| kind.public_issuer());
        let ci_issuers = public.chain(self.ci_issuer.iter().map(String::as_str)).map(Issuer::new);
        Ok(Options {
            providers,
            ci_issuers: ci_issuers.collect::<Result<_, _>>().context("ci_issuer")?,
            public_url: self.public_url.clone(),
            notify_hosts: self.notify_host.clone(),
            vault: Some(self.vault()?),
            rate_limit: self.rate_limit,
            mirrors: self.mirror_dir.clone(),
            code_hosts,
        })
    }

    pub async fn open(&self, options: Options) -> anyhow::Result<Service> {
        Service::open(self.database(), options).await.context("the database cannot be opened")
    }

    pub async fn open_as_it_is(&self) -> anyhow::Result<Maintenance> {
        Maintenance::open(self.database()).await.with_context(|| self.cannot_open())
    }

    /// It names only a file, since a URL may hold a password.
    pub fn cannot_open(&self) -> String {
        let file = sqlite_path(self.database()).map(|path| format!(" at {}", path.display()));
        format!("the database{} cannot be read", file.unwrap_or_default())
    }
}
