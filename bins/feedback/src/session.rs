//! What every command is given, and where its token comes from.

use anyhow::Context;
use feedback_client::Client;
use feedback_core::Name;
use feedback_wire::CiExchange;

use crate::credentials::Saved;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Session {
    /// The server's address
    #[arg(long, global = true, env = "FEEDBACK_URL", default_value = "http://127.0.0.1:8080")]
    pub url: String,
    /// [default: the CI job's identity, or what `feedback login` saved]
    #[arg(long, global = true, env = "FEEDBACK_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// The organisation to sign in to, where there is no token [default: default]
    #[arg(long, global = true, env = "FEEDBACK_ORG", value_name = "NAME")]
    pub org: Option<String>,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub json: bool,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl Session {
    pub fn address(&self) -> &str {
        self.url.trim_end_matches('/')
    }

    pub fn org(&self) -> Option<Name> {
        self.org.as_ref()?.parse().ok()
    }

    pub async fn client(&self) -> anyhow::Result<Client> {
        Ok(Client::new(&self.url, &self.find_token().await?)?)
    }

    async fn find_token(&self) -> anyhow::Result<String> {
        if let Some(token) = self.token.clone().filter(|token| !token.trim().is_empty()) {
            return Ok(token);
        }
        // GitLab gives a job one identity token, which works once, so its commands share the result.
        if let Some(id_token) = variable("FEEDBACK_ID_TOKEN") {
            let saved = Saved::of(&[self.address(), &id_token])?;
            if saved.read().is_none() {
                saved.write(&self.exchange(&id_token).await?)?;
            }
            return saved.read().context("the token that was just saved is gone");
        }
        let request = variable("ACTIONS_ID_TOKEN_REQUEST_URL")
            .zip(variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN"));
        if let Some((url, bearer)) = request {
            let id_token = self.ask_actions(&url, &bearer).await;
            let id_token = id_token.map_err(|cause| {
                Exit::Token.because(format!("the job got no identity token: {cause:#}"))
            })?;
            return self.exchange(&id_token).await;
        }
        let how = "there is no token; run `feedback login`, or set FEEDBACK_TOKEN";
        Saved::of(&[self.address()])
            .ok()
            .and_then(|saved| saved.read())
            .ok_or_else(|| Exit::Token.because(how))
    }

    async fn ask_actions(&self, url: &str, bearer: &str) -> anyhow::Result<String> {
        let request =
            reqwest::Client::builder().build()?.get(url).query(&[("audience", self.address())]);
        let reply =
            request.bearer_auth(bearer).timeout(std::time::Duration::from_secs(20)).send().await?;
        let reply: serde_json::Value = reply.error_for_status()?.json().await?;
        reply["value"].as_str().map(str::to_owned).context("the reply holds none")
    }

    async fn exchange(&self, id_token: &str) -> anyhow::Result<String> {
        let request = CiExchange { id_token: id_token.parse()?, org_id: self.org() };
        let token = Client::new(&self.url, "")?.exchange_ci_token(&request).await?;
        token.token.context("the server's reply holds no token")
    }
}
