//! The operator's settings: a flag, else `FEEDBACK_*`, else the file, else the default.

use std::path::PathBuf;

use anyhow::Context;
use feedback_service::Service;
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
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub database: String,
    pub listen: String,
    pub log: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            database: "sqlite://feedback.db".to_owned(),
            listen: "127.0.0.1:8080".to_owned(),
            log: "info".to_owned(),
        }
    }
}

impl Config {
    pub fn load(flags: Flags) -> anyhow::Result<Self> {
        let file =
            flags.config.as_ref().map(Toml::file_exact).map_or_else(Figment::new, Figment::from);
        let mut given: figment::value::Dict =
            Figment::from(Serialized::defaults(&flags)).extract()?;
        given.retain(|_, value| value.to_empty().is_none());
        file.merge(Serialized::defaults(given))
            .extract()
            .context("the configuration cannot be read")
    }

    pub async fn open(&self) -> anyhow::Result<Service> {
        Service::open(&self.database).await.context("the database cannot be opened")
    }

    /// For commands that would otherwise create an empty database and report on that.
    pub async fn open_existing(&self) -> anyhow::Result<Service> {
        if let Some(path) = feedback_service::sqlite_path(&self.database) {
            anyhow::ensure!(path.exists(), "there is no database at {}", path.display());
        }
        self.open().await
    }
}
