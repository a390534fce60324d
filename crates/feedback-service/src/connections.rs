//! Storing an organisation's connection to another service, encrypted.

use feedback_store::{Reader, Tx};
use feedback_wire::ErrorCode;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result, Service, Vault};

/// What a connection holds. It is sealed whole.
pub(crate) trait Connection: Serialize + DeserializeOwned {
    const HOST: &str;
}

/// A stored connection. One that cannot be decrypted fails only what needs it.
pub(crate) type Opened<C> = Result<Option<C>>;

impl Service {
    pub(crate) fn vault(&self) -> Result<&Vault> {
        self.hosts
            .vault
            .as_ref()
            .ok_or_else(|| Error::new(ErrorCode::Internal, "this program was given no secret key"))
    }

    pub(crate) async fn load_connection<C: Connection>(
        &self,
        reader: &Reader,
    ) -> Result<Opened<C>> {
        let open = |sealed: String| {
            let wrong_key = format!(
                "the {} connection was stored under another secret key; restore that key, or connect again",
                C::HOST
            );
            self.vault()?
                .open(&purpose::<C>(reader), &sealed)
                .ok_or_else(|| Error::new(ErrorCode::WrongSecretKey, wrong_key))
        };
        Ok(reader.connection(C::HOST).await?.map(open).transpose())
    }

    pub(crate) async fn store_connection<C: Connection>(
        &self,
        tx: &mut Tx,
        connection: Option<&C>,
    ) -> Result<()> {
        let sealed = connection
            .map(|connection| self.vault()?.seal(&purpose::<C>(tx), connection))
            .transpose()?;
        Ok(tx.set_connection(C::HOST, sealed).await?)
    }
}

fn purpose<C: Connection>(reader: &Reader) -> String {
    format!("{} connection of {}", C::HOST, reader.org().name)
}
