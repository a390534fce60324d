//! Encrypting secrets with a key that is not in the database.

use std::io::Write;
use std::path::Path;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use feedback_wire::ErrorCode;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// An AES-256-GCM key.
pub struct Vault(RandomizedNonceKey);

impl Vault {
    pub fn with_key(digits: &str) -> Result<Self> {
        let key = hex::decode(digits.trim())
            .ok()
            .and_then(|bytes| RandomizedNonceKey::new(&AES_256_GCM, &bytes).ok());
        key.map(Self).ok_or_else(|| Error::invalid("secret_key", "must be 64 hex digits"))
    }

    /// Reads the key at `path`, creating it for its owner's eyes alone if there is none.
    pub fn at(path: &Path) -> Result<Self> {
        let create = || {
            let mut file = tempfile::NamedTempFile::new_in(
                std::path::absolute(path)?.parent().unwrap_or(path),
            )?;
            writeln!(file, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
            file.as_file().sync_all()?;
            // Of servers that start together, one wins and the others read its key.
            file.persist_noclobber(path)
                .map(drop)
                .or_else(|lost| if path.exists() { Ok(()) } else { Err(lost.error) })
        };
        let read = if path.exists() { Ok(()) } else { create() }
            .and_then(|()| std::fs::read_to_string(path));
        Self::with_key(&read.map_err(|cause| {
            Error::invalid("secret_key_file", format!("{}: {cause}", path.display()))
        })?)
    }

    /// `purpose` must be the same to open it, so that what is sealed for one use serves no other.
    pub(crate) fn seal(&self, purpose: &str, secret: &impl Serialize) -> Result<String> {
        let mut bytes = serde_json::to_vec(secret).expect("secrets have text keys");
        let nonce = self.0.seal_in_place_append_tag(Aad::from(purpose), &mut bytes);
        let nonce = nonce
            .map_err(|_| Error::new(ErrorCode::Internal, "a secret could not be encrypted"))?;
        Ok(hex::encode([nonce.as_ref(), &bytes[..]].concat()))
    }

    pub(crate) fn open<T: DeserializeOwned>(&self, purpose: &str, sealed: &str) -> Option<T> {
        let mut bytes = hex::decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_at_mut_checked(NONCE_LEN)?;
        let plain = self
            .0
            .open_in_place(Nonce::try_assume_unique_for_key(nonce).ok()?, Aad::from(purpose), rest)
            .ok()?;
        serde_json::from_slice(plain).ok()
    }
}
