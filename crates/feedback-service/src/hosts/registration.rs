//! Registering an App from a manifest. The browser carries a sealed state there and back.

use feedback_core::{Digest, Settings, Time, text};
use feedback_host::{Apps, NewApp};
use feedback_wire::{AppRegistration, NewAppRegistration, RegistrationStep};
use serde::{Deserialize, Serialize};

use super::connecting::webhook_path;
use super::{Connection, DEFAULT_CONNECTION};
use crate::config::Config;
use crate::{Actor, Admin, Error, Hosts, Result, now};

const PURPOSE: &str = "app registration";

#[derive(Serialize, Deserialize)]
struct State {
    org: String,
    actor: Actor,
    request: NewAppRegistration,
    expires_at: Time,
    /// The connection that it will replace. So it works once, and not after an admin changes that.
    replaces: Digest,
}

fn fingerprint(config: &Config) -> Digest {
    Digest::of("connection", serde_json::to_vec(&config.connections.get(DEFAULT_CONNECTION).ok()))
}

/// The allowlist stays. With none, an App hears only from where it is installed, so it may allow all.
fn to_replace(config: &Config, owner: Option<&str>) -> Connection {
    if let Ok(Some(old)) = config.connections.get(DEFAULT_CONNECTION) {
        return Connection {
            repos: old.repos.clone(),
            prefix: old.prefix.clone(),
            ..Connection::default()
        };
    }
    let owned = owner.map(|owner| format!("{owner}/*"));
    let choices = [Some("*"), owned.as_deref()]
        .map(|pattern| Connection::default().with_repos(pattern.into_iter()));
    let is_free =
        |new: &Connection| config.connections.usable().all(|other| !other.may_overlap(new));
    choices.into_iter().flatten().find(is_free).unwrap_or_default()
}

impl Hosts {
    pub async fn begin_app_registration(
        &self,
        admin: &Admin,
        request: NewAppRegistration,
    ) -> Result<AppRegistration> {
        if !request.public_url.starts_with("https://") && !request.public_url.starts_with("http://")
        {
            return Err(Error::invalid("public_url", "must be an http or https URL"));
        }
        // An App's name must be unique on the host.
        let unique =
            format!("{}-feedback-{:04x}", text::head(&admin.org.name, 20), rand::random::<u16>());
        let request = NewAppRegistration { name: request.name.or(unique.parse().ok()), ..request };
        let org = admin.org.name.clone();
        let actor = admin.actor.clone();
        let replaces = fingerprint(&self.resources.read(&admin.org).await?.1);
        let state =
            State { org, actor, request, expires_at: now() + chrono::Duration::hours(1), replaces };
        self.app_registration(&self.resources.vault()?.seal(PURPOSE, &state)?)
    }

    /// What the browser must post to the host.
    pub fn app_registration(&self, sealed: &str) -> Result<AppRegistration> {
        let State { org, request, .. } = self.unseal(sealed)?;
        let base = request.public_url.trim_end_matches('/');
        let app = NewApp {
            name: request.name.as_deref().unwrap_or_default(),
            owner: request.owner.as_deref(),
            state: sealed,
            homepage: base,
            webhook_url: &format!("{base}{}", webhook_path(DEFAULT_CONNECTION, &org)),
            redirect_url: &format!("{base}/github/registered"),
            sign_in_url: &crate::accounts::callback_url(base, DEFAULT_CONNECTION),
        };
        let (action, manifest) =
            self.apps()?.form(&app).map_err(|cause| Error::invalid("owner", cause))?;
        Ok(AppRegistration {
            start_url: format!("{base}/github/register?state={sealed}"),
            action,
            manifest,
        })
    }

    /// Stores the new App, takes its slug as the handle, and returns the page that installs it.
    pub async fn finish_app_registration(&self, step: RegistrationStep) -> Result<String> {
        let state = self.unseal(&step.state)?;
        let org = self
            .resources
            .store
            .org_named(&state.org)
            .await?
            .ok_or_else(|| Error::not_found("organisation"))?;
        if fingerprint(&self.resources.read(&org).await?.1) != state.replaces {
            return Err(Error::invalid(
                "state",
                "has been used, or the connection has changed since; start again",
            ));
        }
        let code = step.code.ok_or_else(|| Error::invalid("code", "is missing"))?;
        let registered = self.apps()?.register(&code).await?;

        let (mut tx, config) = self.resources.write(org.id).await?;
        let connection = Connection {
            webhook_secret: registered.webhook_secret,
            credential: Some(registered.credential),
            oauth_client: registered.oauth_client,
            ..to_replace(&config, state.request.owner.as_deref())
        };
        self.save_connection(&mut tx, &config, &state.actor, DEFAULT_CONNECTION, Some(&connection))
            .await?;
        let mut settings: Settings = config.settings.clone();
        settings.hosts.handle = registered.handle;
        crate::settings::save(&mut tx, &config.settings, &settings, &state.actor).await?;
        tx.commit().await?;
        Ok(registered.install_url)
    }

    fn apps(&self) -> Result<&dyn Apps> {
        self.resources
            .code_host(DEFAULT_CONNECTION)?
            .apps()
            .ok_or_else(|| Error::not_found("host with Apps"))
    }

    fn unseal(&self, sealed: &str) -> Result<State> {
        let state = self
            .resources
            .vault()?
            .open(PURPOSE, sealed)
            .filter(|state: &State| state.expires_at > now());
        state.ok_or_else(|| {
            Error::invalid(
                "state",
                "is not one that this server gave in the last hour; start again",
            )
        })
    }
}
