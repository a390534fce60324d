//! Signing a person in at a provider. The browser keeps the sealed attempt until it comes back.

use feedback_core::identity::Account;
use feedback_core::{Digest, Time};
use feedback_host::{Apps, SignIn};
use feedback_oidc::{Attempt, Identity, Provider};
use feedback_store::PersonId;
use serde::{Deserialize, Serialize};

use super::DEFAULT_ORG;
use super::admission::Proof;
use crate::config::Config;
use crate::{Accounts, Error, Result, Viewer, now};

const PURPOSE: &str = "sign-in";
const LASTS: chrono::Duration = chrono::Duration::minutes(15);

pub struct SignInRequest<'a> {
    pub provider: &'a str,
    pub org: Option<&'a str>,
    /// This server's address as the browser called it.
    pub origin: &'a str,
    /// Someone who is signed in, and adds this way of signing in to their own.
    pub link_to: Option<&'a Viewer>,
}

pub struct Started {
    pub url: String,
    /// For a cookie.
    pub sealed: String,
}

/// What the browser brings back.
pub struct Returned<'a> {
    pub provider: &'a str,
    pub sealed: &'a str,
    pub state: &'a str,
    pub code: &'a str,
    /// Some providers name themselves.
    pub issuer: Option<&'a str>,
}

#[derive(Serialize, Deserialize)]
struct Pending {
    attempt: Attempt,
    provider: String,
    org: String,
    link_to: Option<PersonId>,
    expires_at: Time,
}

enum Method<'a> {
    Oidc(&'a Provider),
    App { host: &'a str, apps: &'a dyn Apps, client: &'a (String, String) },
}

pub(crate) fn callback_url(base: &str, provider: &str) -> String {
    format!("{}/ui/sign-in/{provider}/callback", base.trim_end_matches('/'))
}

impl Accounts {
    /// The names of the providers that an organisation's people can use.
    pub async fn sign_in_providers(&self, org: Option<&str>) -> Vec<String> {
        let config = self.resources.org_in_path(org.unwrap_or(DEFAULT_ORG)).await.ok();
        let connections = config.iter().flat_map(|(_, config)| config.connections.usable());
        let apps = connections.filter(|one| one.oauth_client.is_some()).map(|one| &one.name);
        self.resources.options.providers.iter().map(|one| &one.name).chain(apps).cloned().collect()
    }

    pub async fn begin_sign_in(&self, request: SignInRequest<'_>) -> Result<Started> {
        let no_person =
            || Error::forbidden("only someone who signed in at a provider can link another");
        let link_to =
            request.link_to.map(|viewer| viewer.person.ok_or_else(no_person)).transpose()?;
        if let Some(viewer) = request.link_to {
            // Otherwise a token that may do little could be traded for all of its owner's access.
            let session =
                self.resources.store.read(&viewer.org).token(viewer.credential.id).await?;
            session.filter(|session| session.parent.is_none()).ok_or_else(no_person)?;
        }
        let org = request.link_to.map(|viewer| viewer.org.name.as_str()).or(request.org);
        let (org, config) = self.resources.org_in_path(org.unwrap_or(DEFAULT_ORG)).await?;
        let base = self.resources.options.public_url.as_deref().unwrap_or(request.origin);
        let attempt = Attempt::new(callback_url(base, request.provider));
        let url = match self.method(&config, request.provider)? {
            Method::Oidc(provider) => provider.sign_in_url(&attempt).await?,
            Method::App { apps, client, .. } => {
                apps.sign_in_url(&for_app(client, &attempt), &attempt.state, &attempt.challenge())
            }
        };
        let provider = request.provider.to_owned();
        let pending =
            Pending { attempt, provider, org: org.name, link_to, expires_at: now() + LASTS };
        Ok(Started { url, sealed: self.resources.vault()?.seal(PURPOSE, &pending)? })
    }

    /// Gives the new session's cookie. A stranger is listed for an admin, and gets none.
    pub async fn finish_sign_in(&self, returned: Returned<'_>) -> Result<String> {
        let pending =
            self.resources.vault()?.open(PURPOSE, returned.sealed).filter(|pending: &Pending| {
                Digest::of("state", [&pending.attempt.state])
                    == Digest::of("state", [returned.state])
                    && pending.provider == returned.provider
                    && pending.expires_at > now()
            });
        let pending = pending.ok_or_else(|| {
            Error::unauthenticated("this browser did not begin that sign-in lately")
        })?;
        let (org, config) = self.resources.org_in_path(&pending.org).await?;
        let proof = self.prove(&config, &pending, &returned).await?;
        self.admit(&org, &config, pending.link_to, proof).await
    }

    fn method<'a>(&'a self, config: &'a Config, name: &str) -> Result<Method<'a>> {
        let app = || {
            let connection = config.connections.get(name).ok()??;
            let apps = self.resources.code_host(&connection.host).ok()?.apps()?;
            Some(Method::App {
                host: &connection.host,
                apps,
                client: connection.oauth_client.as_ref()?,
            })
        };
        let provider = self.resources.options.providers.iter().find(|one| one.name == name);
        provider.map(Method::Oidc).or_else(app).ok_or_else(|| Error::not_found("provider"))
    }

    async fn prove<'a>(
        &'a self,
        config: &'a Config,
        pending: &'a Pending,
        returned: &Returned<'_>,
    ) -> Result<Proof<'a>> {
        let attempt = &pending.attempt;
        match self.method(config, &pending.provider)? {
            Method::Oidc(provider)
                if returned.issuer.is_some_and(|named| !provider.issuer.is(named)) =>
            {
                Err(Error::unauthenticated("another provider answered"))
            }
            Method::Oidc(provider) => {
                let identity = provider.signed_in(attempt, returned.code).await?;
                let account = match &provider.host {
                    Some(host) => Account::on_host(host, &identity.subject),
                    None => Account::at_issuer(provider.issuer.url(), &identity.subject),
                };
                Ok(Proof {
                    provider: &pending.provider,
                    account,
                    host: provider.host.as_deref(),
                    identity,
                })
            }
            Method::App { host, apps, client } => {
                let user = apps
                    .signed_in(&for_app(client, attempt), returned.code, &attempt.verifier)
                    .await?;
                let account = user
                    .account_on(host)
                    .ok_or_else(|| Error::unauthenticated("the account has no id"))?;
                let identity = Identity {
                    subject: account.to_string(),
                    username: Some(user.login),
                    groups: Vec::new(),
                };
                Ok(Proof { provider: &pending.provider, account, host: Some(host), identity })
            }
        }
    }
}

fn for_app<'a>(
    (client_id, client_secret): &'a (String, String),
    attempt: &'a Attempt,
) -> SignIn<'a> {
    SignIn { client_id, client_secret, redirect_uri: &attempt.redirect_uri }
}
