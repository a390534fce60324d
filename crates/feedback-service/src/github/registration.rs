//! Registering an App from a manifest. The browser carries a sealed state there and back.

use feedback_core::{Digest, Globs, Settings, Time};
use feedback_github::{Credential, app};
use feedback_wire::{AppRegistration, NewAppRegistration, RegistrationStep};
use serde::{Deserialize, Serialize};

use super::GithubLink;
use super::connection::webhook_path;
use crate::config::Config;
use crate::{Admin, Error, Result, Service, now};

const PURPOSE: &str = "app registration";

#[derive(Serialize, Deserialize)]
struct State {
    org: String,
    actor: String,
    request: NewAppRegistration,
    expires_at: Time,
    /// The connection that it will replace. So it works once, and not after an admin changes that.
    replaces: Digest,
}

fn fingerprint(config: &Config) -> Digest {
    Digest::of("connection", serde_json::to_vec(&config.github().ok()))
}

impl Service {
    pub async fn begin_app_registration(
        &self,
        admin: &Admin,
        request: NewAppRegistration,
    ) -> Result<AppRegistration> {
        if !request.public_url.starts_with("https://") && !request.public_url.starts_with("http://")
        {
            return Err(Error::invalid("public_url", "must be an http or https URL"));
        }
        if request.owner.as_ref().is_some_and(|owner| {
            !owner.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        }) {
            return Err(Error::invalid("owner", "is not the name of a GitHub organisation"));
        }
        let org = admin.org.name.clone();
        let actor = admin.name.clone();
        let replaces = fingerprint(&self.read(&admin.org).await?.1);
        let state =
            State { org, actor, request, expires_at: now() + chrono::Duration::hours(1), replaces };
        self.app_registration(&self.vault()?.seal(PURPOSE, &state)?)
    }

    /// What the browser must post to GitHub.
    pub fn app_registration(&self, sealed: &str) -> Result<AppRegistration> {
        let State { org, request, .. } = self.unseal(sealed)?;
        let base = request.public_url.trim_end_matches('/');
        let owner =
            request.owner.map(|owner| format!("/organizations/{owner}")).unwrap_or_default();
        let name = request.name.map_or_else(|| format!("{org}-review-feedback"), String::from);
        Ok(AppRegistration {
            start_url: format!("{base}/github/register?state={sealed}"),
            action: format!(
                "{}{owner}/settings/apps/new?state={sealed}",
                self.hosts.github.web_url()
            ),
            manifest: app::manifest(
                &name,
                base,
                &format!("{base}{}", webhook_path(&org)),
                &format!("{base}/github/registered"),
            ),
        })
    }

    /// Stores the new App, takes its slug as the handle, and returns the page that installs it.
    pub async fn finish_app_registration(&self, step: RegistrationStep) -> Result<String> {
        let state = self.unseal(&step.state)?;
        let org = self
            .store
            .org_named(&state.org)
            .await?
            .ok_or_else(|| Error::not_found("organisation"))?;
        if fingerprint(&self.read(&org).await?.1) != state.replaces {
            return Err(Error::invalid(
                "state",
                "has been used, or the connection has changed since; start again",
            ));
        }
        let registered = app::register(
            &self.hosts.github,
            &step.code.ok_or_else(|| Error::invalid("code", "is missing"))?,
        )
        .await?;

        let (mut tx, config) = self.write(org.id).await?;
        // An App hears only from the repositories that it is installed on.
        let everywhere = || Globs::new(["**"]).unwrap_or_default();
        let link = GithubLink {
            webhook_secret: registered.webhook_secret,
            repos: config
                .github()
                .ok()
                .flatten()
                .map_or_else(everywhere, |link| link.repos.clone()),
            credential: Some(Credential::App { id: registered.id, private_key: registered.pem }),
        };
        self.save_link(&mut tx, &config, &state.actor, Some(link)).await?;
        let mut settings: Settings = config.settings.clone();
        settings.github.handle = registered.slug;
        crate::settings::save(&mut tx, &config.settings, &settings, &state.actor).await?;
        tx.commit().await?;
        Ok(format!("{}/installations/new", registered.html_url))
    }

    fn unseal(&self, sealed: &str) -> Result<State> {
        let state =
            self.vault()?.open(PURPOSE, sealed).filter(|state: &State| state.expires_at > now());
        state.ok_or_else(|| {
            Error::invalid(
                "state",
                "is not one that this server gave in the last hour; start again",
            )
        })
    }
}
