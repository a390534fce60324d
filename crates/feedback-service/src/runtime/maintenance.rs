//! An operator's commands on a whole database. None of them migrates it.

use std::path::Path;

use feedback_store::{Difference, Opened, Store};
use feedback_wire::ErrorCode;

use crate::secrets::reseal;
use crate::{Error, Result, Vault};

/// What recounting one organisation's log showed.
#[derive(Debug, Clone)]
pub struct Verified {
    pub org: String,
    pub records: u64,
    pub differences: Vec<Difference>,
}

/// A database of the present format, or a passing copy of an older one.
pub struct Maintenance {
    store: Store,
    copy: Option<tempfile::TempDir>,
}

fn sqlite_url(file: &Path) -> String {
    format!("sqlite://{}", file.display())
}

impl Maintenance {
    pub async fn open(url: &str) -> Result<Self> {
        match Store::open_as_it_is(url).await? {
            Opened::Current(store) => Ok(Self { store, copy: None }),
            Opened::Older(older) => {
                let folder = tempfile::tempdir()
                    .map_err(|cause| Error::new(ErrorCode::Internal, cause.to_string()))?;
                let file = folder.path().join("copy.db");
                older.save_as(&file).await?;
                Ok(Self { store: Store::open(&sqlite_url(&file)).await?, copy: Some(folder) })
            }
        }
    }

    /// The new SQLite file has the database's own format, so that the release which wrote that can
    /// restore it. Says how many rows, if they were counted.
    pub async fn back_up(url: &str, file: &Path) -> Result<Option<u64>> {
        match Store::open_as_it_is(url).await? {
            Opened::Current(store) => {
                Self { store, copy: None }.copy_to(&sqlite_url(file)).await.map(Some)
            }
            Opened::Older(older) => Ok(older.save_as(file).await.map(|()| None)?),
        }
    }

    /// Copies one moment of it into the empty database at `url`, and says how many rows.
    pub async fn copy_to(&self, url: &str) -> Result<u64> {
        let target = Store::open(url).await?;
        let rows = self.store.copy_to(&target).await?;
        target.close().await?;
        Ok(rows)
    }

    /// Encrypts every stored secret under the vault's first key, and says how many.
    pub async fn reseal(&self, vault: &Vault) -> Result<usize> {
        self.must_be_current()?;
        let mut count = 0;
        for org in self.store.orgs().await? {
            let mut tx = self.store.write(org.id).await?;
            count += reseal(&mut tx, vault).await?;
            tx.commit().await?;
        }
        self.store.scrub().await?;
        Ok(count)
    }

    pub fn must_be_current(&self) -> Result<()> {
        self.copy.as_ref().map_or(Ok(()), |_| Err(feedback_store::Error::OlderFormat.into()))
    }

    pub async fn close(self) -> Result<()> {
        Ok(self.store.close().await?)
    }

    /// Recounts every log and compares the tallies. With `repair`, also rewrites those that differ.
    pub async fn verify(&self, repair: bool) -> Result<Vec<Verified>> {
        if repair {
            self.must_be_current()?;
        }
        let mut verified = Vec::new();
        for org in self.store.orgs().await? {
            let (records, differences) = self.store.read_snapshot(org.id).await?.verify().await?;
            if repair && !differences.is_empty() {
                let mut tx = self.store.write(org.id).await?;
                tx.repair().await?;
                tx.commit().await?;
            }
            verified.push(Verified { org: org.name, records, differences });
        }
        Ok(verified)
    }
}
