//! Tokens kept between commands, each in a file that only its owner can read.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use etcetera::BaseStrategy;
use feedback_core::Digest;

pub struct Saved(PathBuf);

impl Saved {
    /// The key begins with the server's address, so that no token is sent to another server.
    pub fn of(key: &[&str]) -> anyhow::Result<Self> {
        let folder = etcetera::choose_base_strategy()?.config_dir().join("feedback").join("tokens");
        Ok(Self(folder.join(Digest::of("saved token 1", key).to_string())))
    }

    pub fn read(&self) -> Option<String> {
        std::fs::read_to_string(&self.0).ok()
    }

    pub fn write(&self, token: &str) -> anyhow::Result<()> {
        let write = || {
            let folder = self.0.with_file_name("");
            std::fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(token.as_bytes())?;
            anyhow::Ok(file.persist(&self.0).map(drop)?)
        };
        write().with_context(|| self.0.display().to_string())
    }

    pub fn forget(&self) -> anyhow::Result<()> {
        std::fs::remove_file(&self.0).with_context(|| self.0.display().to_string())
    }
}
