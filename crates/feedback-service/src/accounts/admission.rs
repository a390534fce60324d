//! Letting in, or listing for an admin, someone whom a provider has vouched for.

use feedback_core::identity::{Account, Person};
use feedback_core::text;
use feedback_oidc::Identity;
use feedback_store::{Org, PersonId, PersonRecord, TokenRecord, Tx};
use feedback_wire::ErrorCode;

use super::sessions::new_session;
use crate::audit::Audit;
use crate::config::Config;
use crate::{Accounts, Actor, Error, Result, now};

/// Anyone with an account at a provider can ask to be let in, so the longest-waiting make room.
const MAX_WAITING: usize = 200;

pub(super) struct Proof<'a> {
    pub provider: &'a str,
    pub account: Account,
    /// The code host that the account is on, if any.
    pub host: Option<&'a str>,
    pub identity: Identity,
}

impl Accounts {
    /// Gives the new session's cookie.
    pub(super) async fn admit(
        &self,
        org: &Org,
        config: &Config,
        link_to: Option<PersonId>,
        proof: Proof<'_>,
    ) -> Result<String> {
        let login = proof.host.map(str::to_owned).zip(proof.identity.username.clone());
        let logins = login.into_iter().collect();
        let mut repos = Vec::new();
        if config.settings.sign_in.follow_hosts {
            repos = self.resources.store.read(org).repos().await?;
        }
        let answers = self
            .ask_hosts(config, &logins, repos.into_iter().map(|repo| repo.name).collect())
            .await;

        let (mut tx, config) = self.resources.write(org.id).await?;
        let mut record = person_for(&mut tx, &config, link_to, &proof).await?;
        let is_linked = record.accounts.insert(proof.account);
        record.person.groups.insert(proof.provider.to_owned(), (now(), proof.identity.groups));
        if !logins.is_empty() {
            (record.person.proven_at, record.checked_at) = (Some(now()), Some(now()));
            record.logins.extend(logins);
        }
        for (repo, answer) in answers {
            let held = record.person.permissions.remove(&repo);
            record
                .person
                .permissions
                .extend(answer.unwrap_or(held).map(|permission| (repo, permission)));
        }
        let is_admitted = record.person.access(&config.settings.sign_in, now()).is_some();
        record.was_admitted |= is_admitted;
        tx.save_person(&record).await?;
        if !is_admitted {
            tx.commit().await?;
            let detail = format!(
                "{} has no access here; an admin can give it on the People page",
                record.name
            );
            return Err(Error::forbidden(detail));
        }
        let (cookie, session) = new_session(&mut tx)?;
        let account = Account::person(record.id);
        tx.save_token(&TokenRecord { account: account.clone(), ..session }).await?;
        let action = if is_linked && link_to.is_some() { "person.link" } else { "person.sign_in" };
        let actor = Actor { name: record.name, account: Some(account) };
        let through = serde_json::json!({ "provider": proof.provider });
        Audit::new(action, record.id).after(through).write(&mut tx, &actor).await?;
        tx.commit().await?;
        Ok(cookie)
    }
}

/// Someone of whom nothing is known but that they signed in.
fn is_waiting(record: &PersonRecord) -> bool {
    let Person { role, maintains, is_removed, .. } = &record.person;
    // Their own id and their sign-in make two accounts.
    !record.was_admitted
        && !is_removed
        && role.is_none()
        && maintains.is_empty()
        && record.accounts.len() <= 2
}

async fn person_for(
    tx: &mut Tx,
    config: &Config,
    link_to: Option<PersonId>,
    proof: &Proof<'_>,
) -> Result<PersonRecord> {
    let known = config.people.of(&proof.account);
    if let Some(known) = known.filter(|known| link_to.is_none_or(|id| id == known.id)) {
        return Ok(known.clone());
    }
    let waiting = Vec::from_iter(
        config.people.by_id.values().filter(|one| is_waiting(one)).map(|one| one.id),
    );
    match (link_to.and_then(|id| config.people.by_id.get(&id)), known) {
        (Some(_), Some(other)) if !waiting.contains(&other.id) => Err(Error::new(
            ErrorCode::AlreadyExists,
            format!("that sign-in is already {}'s", other.name),
        )),
        (Some(own), other) => {
            if let Some(other) = other {
                tx.delete_person(other.id).await?;
            }
            Ok(own.clone())
        }
        (None, _) => {
            if waiting.len() >= MAX_WAITING {
                tx.delete_person(waiting[0]).await?;
            }
            let id = tx.new_id();
            let name = proof.identity.username.as_ref().unwrap_or(&proof.identity.subject);
            Ok(PersonRecord {
                id,
                name: text::one_line(name, 200),
                person: Person::default(),
                accounts: [Account::person(id)].into(),
                logins: Default::default(),
                checked_at: None,
                was_admitted: false,
                created_at: now(),
            })
        }
    }
}
