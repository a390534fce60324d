//! Storing an organisation's connections to other services, encrypted.

use feedback_store::{Reader, Tx};
use feedback_wire::ErrorCode;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Resources, Result, Vault};

pub(crate) const SLACK: &str = "slack";
/// No admin can give a connection a name with a space.
pub(crate) const NOTIFICATIONS: &str = "outgoing webhook";

pub(crate) fn is_to_code_host(connection: &str) -> bool {
    ![SLACK, NOTIFICATIONS].contains(&connection)
}

impl Resources {
    pub(crate) fn vault(&self) -> Result<&Vault> {
        let no_key = || Error::new(ErrorCode::Internal, "this program was given no secret key");
        self.options.vault.as_ref().ok_or_else(no_key)
    }

    /// Those whose name is `wanted`. One that cannot be decrypted fails only what needs it.
    pub(crate) async fn load_connections<C: DeserializeOwned>(
        &self,
        reader: &Reader,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Result<C>)>> {
        let open = |name: &str, sealed: &str| {
            self.vault()?.open(&purpose(reader, name), sealed).ok_or_else(|| {
                let why = "was stored under another secret key; restore that key, or connect again";
                Error::new(ErrorCode::WrongSecretKey, format!("the {name} connection {why}"))
            })
        };
        let stored = reader.connections().await?.into_iter().filter(|(name, _)| wanted(name));
        Ok(stored.map(|(name, sealed)| (name.clone(), open(&name, &sealed))).collect())
    }

    /// `None` removes it.
    pub(crate) async fn store_connection(
        &self,
        tx: &mut Tx,
        name: &str,
        content: Option<&impl Serialize>,
    ) -> Result<()> {
        let sealed =
            content.map(|content| self.vault()?.seal(&purpose(tx, name), content)).transpose()?;
        Ok(tx.set_connection(name, sealed).await?)
    }
}

pub(crate) async fn reseal(tx: &mut Tx, vault: &Vault) -> Result<usize> {
    let stored = tx.connections().await?;
    for (name, sealed) in &stored {
        let content: serde_json::Value =
            vault.open(&purpose(tx, name), sealed).ok_or_else(|| {
                let why = format!(
                    "the {} is under none of these keys; connect it again first",
                    purpose(tx, name)
                );
                Error::new(ErrorCode::WrongSecretKey, why)
            })?;
        let sealed = vault.seal(&purpose(tx, name), &content)?;
        tx.set_connection(name, Some(sealed)).await?;
    }
    Ok(stored.len())
}

fn purpose(reader: &Reader, name: &str) -> String {
    format!("{name} connection of {}", reader.org().name)
}
