//! Encrypting secrets with a key that is not in the database.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use feedback_wire::ErrorCode;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// AES-256-GCM keys. The first one encrypts, and any of them decrypts.
pub struct Vault {
    keys: Arc<[RandomizedNonceKey]>,
    /// It is read at each use, so that a running server follows a rotation.
    file: Option<PathBuf>,
}

fn parse(keys: &str) -> Result<Arc<[RandomizedNonceKey]>> {
    let key = |digits: &str| {
        RandomizedNonceKey::new(&AES_256_GCM, &hex::decode(digits.trim()).ok()?).ok()
    };
    let keys = keys.trim().split([',', '\n']).map(key).collect::<Option<_>>();
    keys.ok_or_else(|| Error::invalid("secret_key", "must be 64 hex digits"))
}

fn new_key() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// A durable file beside `path`, for its owner's eyes alone.
fn staged(path: &Path, content: &str) -> std::io::Result<tempfile::NamedTempFile> {
    let mut file =
        tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
    writeln!(file, "{}", content.trim())?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn replace(path: &Path, content: &str) -> std::io::Result<()> {
    staged(path, content)?.persist(path)?;
    #[cfg(unix)]
    std::fs::File::open(std::path::absolute(path)?.with_file_name(""))?.sync_all()?;
    Ok(())
}

fn about(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::invalid("secret_key_file", format!("{}: {cause}", path.display()))
}

impl Vault {
    /// One key, or several with commas between them.
    pub fn with_key(digits: &str) -> Result<Self> {
        Ok(Self { keys: parse(digits)?, file: None })
    }

    /// Reads the keys at `path`, creating one if there is no such file.
    pub fn at(path: &Path) -> Result<Self> {
        // Of servers that start together, one wins and the others read its key.
        if !path.exists()
            && let Err(lost) =
                staged(path, &new_key()).map_err(about(path))?.persist_noclobber(path)
            && !path.exists()
        {
            return Err(about(path)(lost.error));
        }
        let keys = parse(&std::fs::read_to_string(path).map_err(about(path))?)?;
        Ok(Self { keys, file: Some(path.to_owned()) })
    }

    /// Puts a new key first in the file. Each step leaves every secret readable.
    pub fn add_key(path: &Path) -> Result<()> {
        let old = std::fs::read_to_string(path).map_err(about(path))?;
        replace(path, &format!("{}\n{old}", new_key())).map_err(about(path))
    }

    /// Moves all but the first key to the file that it names, for the backups that need them.
    pub fn retire_keys(path: &Path) -> Result<PathBuf> {
        let (all, aside) =
            (std::fs::read_to_string(path).map_err(about(path))?, path.with_added_extension("old"));
        let (new, old) = all.split_once('\n').unwrap_or((&all, ""));
        let older = std::fs::read_to_string(&aside).unwrap_or_default();
        replace(&aside, &format!("{old}{older}"))
            .and_then(|()| replace(path, new))
            .map_err(about(path))?;
        Ok(aside)
    }

    fn keys(&self) -> Arc<[RandomizedNonceKey]> {
        let latest =
            self.file.as_ref().and_then(|file| parse(&std::fs::read_to_string(file).ok()?).ok());
        latest.unwrap_or_else(|| self.keys.clone())
    }

    /// `purpose` must be the same to open it, so that what is sealed for one use serves no other.
    pub(crate) fn seal(&self, purpose: &str, secret: &impl Serialize) -> Result<String> {
        let mut bytes = serde_json::to_vec(secret).expect("secrets have text keys");
        let nonce = self.keys()[0].seal_in_place_append_tag(Aad::from(purpose), &mut bytes);
        let nonce = nonce
            .map_err(|_| Error::new(ErrorCode::Internal, "a secret could not be encrypted"))?;
        Ok(hex::encode([nonce.as_ref(), &bytes[..]].concat()))
    }

    pub(crate) fn open<T: DeserializeOwned>(&self, purpose: &str, sealed: &str) -> Option<T> {
        let bytes = hex::decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_at_checked(NONCE_LEN)?;
        self.keys().iter().find_map(|key| {
            let (nonce, mut rest) = (Nonce::try_assume_unique_for_key(nonce).ok()?, rest.to_vec());
            serde_json::from_slice(key.open_in_place(nonce, Aad::from(purpose), &mut rest).ok()?)
                .ok()
        })
    }
}
