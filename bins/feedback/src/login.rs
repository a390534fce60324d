//! Signing a terminal in. It makes the secret itself, and the browser is given only its hash.

use std::time::Duration;

use feedback_client::{Client, Error};
use feedback_core::Role;
use feedback_core::identity::{login_code, token_hash};

use crate::Session;
use crate::credentials::Saved;
use crate::exit::Exit;
use crate::output::print;

const WAITS_FOR: u32 = 600;

#[derive(clap::Args)]
pub struct Login {
    /// The most that the terminal may do
    #[arg(long, default_value = "member")]
    role: Role,
}

fn is_refusal(error: &Error) -> bool {
    matches!(error, Error::Refused(problem) if problem.status == 401)
}

impl Login {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let saved = Saved::of(&[session.address()])?;
        let secret = format!("rfl_{}", hex::encode(rand::random::<[u8; 24]>()));
        let (client, hash) = (Client::new(&session.url, &secret)?, token_hash(&secret));
        let mut page = reqwest::Url::parse(&format!("{}/ui/login", session.address()))?;
        page.query_pairs_mut()
            .extend_pairs([("request", hash.as_str()), ("role", self.role.as_str())])
            .extend_pairs(session.org().as_deref().map(|org| ("org", org)));
        eprintln!("Open this page, and type the code {}:\n\n    {page}\n", login_code(&hash));
        for _ in 0..WAITS_FOR {
            match client.me().await {
                Err(error) if is_refusal(&error) => {
                    tokio::time::sleep(Duration::from_secs(1)).await
                }
                me => {
                    let me = me?;
                    saved.write(&secret)?;
                    return session.show(&me, |me| {
                        format!("Signed in as {}, {} of {}.\n", me.name, me.role, me.org_id)
                    });
                }
            }
        }
        Err(Exit::Token.because("nobody approved it within ten minutes"))
    }
}

pub async fn log_out(session: &Session) -> anyhow::Result<()> {
    let saved = Saved::of(&[session.address()])?;
    let Some(token) = saved.read() else { return print("This terminal is not signed in.\n") };
    match Client::new(&session.url, &token)?.revoke_current_token().await {
        Err(error) if !is_refusal(&error) => return Err(error.into()),
        _ => saved.forget()?,
    }
    print("Signed out.\n")
}
