//! An organisation's people, and whose each account is.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use feedback_core::identity::Account;
use feedback_store::{PersonId, PersonRecord};

use crate::error::parse_id;
use crate::{Error, Result};

pub(crate) type Owners = HashMap<Account, PersonId>;

#[derive(Default)]
pub(crate) struct People {
    pub by_id: BTreeMap<PersonId, PersonRecord>,
    pub owners: Arc<Owners>,
}

impl People {
    pub fn new(all: Vec<PersonRecord>) -> Self {
        let owners =
            all.iter().flat_map(|one| one.accounts.iter().map(|account| (account.clone(), one.id)));
        let owners = Arc::new(owners.collect());
        Self { owners, by_id: all.into_iter().map(|one| (one.id, one)).collect() }
    }

    pub fn find(&self, id: &str) -> Result<&PersonRecord> {
        self.by_id.get(&parse_id(id, "person")?).ok_or_else(|| Error::not_found("person"))
    }

    pub fn of(&self, account: &Account) -> Option<&PersonRecord> {
        self.by_id.get(self.owners.get(account)?)
    }

    pub fn id_of(&self, account: &Account) -> Option<String> {
        self.owners.get(account).map(PersonId::to_string)
    }

    /// The same for all of one person's accounts.
    pub fn owner(&self, account: Account) -> Account {
        self.owners.get(&account).map_or(account, Account::person)
    }
}
