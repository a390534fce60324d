//! Admitting, linking and removing people.

use feedback_core::Role;
use feedback_core::identity::Account;
use feedback_store::{PersonRecord, TokenKind, Tx};
use feedback_wire::{ErrorCode, List, Person, PersonLink, PersonPatch};

use super::Admins;
use super::tokens::revoke;
use crate::audit::Audit;
use crate::config::Config;
use crate::error::parse_id;
use crate::{Accounts, Admin, Error, Result, now};

impl Accounts {
    /// Everyone who has signed in, let in or not, oldest first.
    pub async fn people(&self, admin: &Admin) -> Result<List<Person>> {
        let (_, config) = self.resources.read(&admin.org).await?;
        let items = config.people.by_id.values().map(|record| view(record, &config)).collect();
        Ok(List { items, next_cursor: None })
    }

    pub async fn update_person(
        &self,
        admin: &Admin,
        id: &str,
        patch: PersonPatch,
    ) -> Result<Person> {
        let (tx, config) = self.resources.write(admin.org.id).await?;
        let mut record = config.people.find(id)?.clone();
        let person = &mut record.person;
        person.role = patch.role.unwrap_or(person.role);
        person.repos = patch.repos.unwrap_or(person.repos.take());
        person.maintains = patch.maintains.unwrap_or(std::mem::take(&mut person.maintains));
        person.is_removed = patch.removed.unwrap_or(person.is_removed);
        if person.role == Some(Role::Admin) && person.repos.is_some() {
            return Err(Error::invalid("repos", "an admin cannot be limited"));
        }
        save(tx, admin, &config, record, "person.update").await
    }

    /// The records of that name or token become the person's, and the token ends if they are removed.
    pub async fn link_to_person(
        &self,
        admin: &Admin,
        id: &str,
        link: PersonLink,
    ) -> Result<Person> {
        let (tx, config) = self.resources.write(admin.org.id).await?;
        let mut record = config.people.find(id)?.clone();
        let account = match (link.actor, link.token_id) {
            (Some(actor), None) => Account::named(&actor),
            (None, Some(id)) => {
                let token = tx.token(parse_id(&id, "token")?).await?;
                let token = token.filter(|token| token.kind == TokenKind::Bearer);
                token.ok_or_else(|| Error::not_found("token"))?.account
            }
            _ => return Err(Error::invalid("actor", "give this or token_id")),
        };
        if let Some(other) = config.people.of(&account).filter(|other| other.id != record.id) {
            return Err(Error::new(
                ErrorCode::AlreadyExists,
                format!("that is already {}'s", other.name),
            ));
        }
        record.accounts.insert(account);
        save(tx, admin, &config, record, "person.link").await
    }
}

async fn save(
    mut tx: Tx,
    admin: &Admin,
    config: &Config,
    record: PersonRecord,
    action: &'static str,
) -> Result<Person> {
    let admins = Admins::in_force(&tx).await?;
    tx.save_person(&record).await?;
    // From here on a linked token acts as the person, with no more than their access.
    for mut token in tx.tokens().await? {
        if record.accounts.contains(&token.account) && token.account != Account::person(record.id) {
            token.account = Account::person(record.id);
            tx.save_token(&token).await?;
        }
    }
    if record.person.is_removed {
        revoke(&tx, |token| record.accounts.contains(&token.account)).await?;
    }
    admins.must_remain(&tx).await?;
    let (before, after) =
        (config.people.by_id.get(&record.id).map(|old| view(old, config)), view(&record, config));
    Audit::new(action, record.id).before(before).after(&after).write(&mut tx, &admin.actor).await?;
    tx.commit().await?;
    Ok(after)
}

fn view(record: &PersonRecord, config: &Config) -> Person {
    let PersonRecord { id, name, person, accounts, created_at, .. } = record.clone();
    Person {
        id: id.to_string(),
        name,
        effective_role: person.access(&config.settings.sign_in, now()).map(|access| access.role),
        role: person.role,
        repos: person.repos,
        maintains: person.maintains,
        accounts: accounts.into_iter().filter(|account| *account != Account::person(id)).collect(),
        removed: person.is_removed,
        created_at,
    }
}
