//! An issuer for tokens that no real one would give.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use actix_web::{App, HttpRequest, HttpResponse, HttpServer, web};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use crate::github::APP_KEY;
use crate::{Client, Reply, Session, now};

/// It gives back, as the identity token, whatever code it is sent.
#[derive(Clone)]
pub struct FakeIssuer {
    pub url: String,
    /// The claims of a job that asks for its token as on GitHub Actions.
    pub job: Arc<Mutex<Value>>,
}

fn key() -> EncodingKey {
    EncodingKey::from_rsa_pem(APP_KEY.0.as_bytes()).expect("a key")
}

fn fields(encoded: &[u8]) -> HashMap<String, String> {
    form_urlencoded::parse(encoded).into_owned().collect()
}

impl FakeIssuer {
    pub fn start() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let issuer = Self { url, job: Arc::default() };
        let data = web::Data::new(issuer.clone());
        std::thread::spawn(move || {
            let app =
                move || App::new().app_data(data.clone()).default_service(web::to(Self::answer));
            let serve = async {
                HttpServer::new(app).workers(1).disable_signals().listen(listener)?.run().await
            };
            actix_web::rt::System::new().block_on(serve)
        });
        issuer
    }

    async fn answer(
        request: HttpRequest,
        body: web::Bytes,
        issuer: web::Data<Self>,
    ) -> HttpResponse {
        let url = &issuer.url;
        HttpResponse::Ok().json(match request.path() {
            "/jwks" => json!({ "keys": [Jwk::from_encoding_key(&key(), Algorithm::RS256).expect("a key")] }),
            "/token" => json!({ "id_token": fields(&body)["code"] }),
            "/job" => {
                let mut claims = issuer.job.lock().expect("no panic").clone();
                claims["aud"] = json!(fields(request.query_string().as_bytes())["audience"]);
                json!({ "value": issuer.sign(claims) })
            }
            _ => json!({
                "issuer": url, "jwks_uri": format!("{url}/jwks"),
                "authorization_endpoint": format!("{url}/auth"), "token_endpoint": format!("{url}/token"),
            }),
        })
    }

    /// The value of `--oidc`.
    pub fn option(&self, name: &str) -> String {
        format!("name={name},issuer={},client_id=feedback,client_secret=secret", self.url)
    }

    /// It adds the usual claims where they are absent, and leaves out any that is null.
    pub fn sign(&self, claims: Value) -> String {
        let id = rand::random::<u64>().to_string();
        let usual = json!({ "iss": self.url, "aud": "feedback", "sub": "1", "jti": id, "exp": now().timestamp() + 300 });
        let mut all = usual.as_object().cloned().unwrap_or_default();
        all.extend(claims.as_object().cloned().unwrap_or_default());
        all.retain(|_, value| !value.is_null());
        jsonwebtoken::encode(&Header::new(Algorithm::RS256), &all, &key()).expect("a token")
    }
}

/// A browser that has been sent to a provider.
pub struct SigningIn {
    client: Client,
    cookie: String,
    /// What the server asked the provider for.
    pub asked: HashMap<String, String>,
}

impl SigningIn {
    /// With `linking`, for someone who is signed in already.
    pub fn at(server: &Client, provider: &str, linking: Option<&Session>) -> Self {
        let (client, path) = (Client::new(&server.url, None), format!("/ui/sign-in/{provider}"));
        let reply = match linking {
            Some(session) => session.get(&format!("{path}?csrf={}", session.csrf())),
            None => Reply::to(client.request("GET", &path)),
        };
        let address =
            reply.headers.get("location").and_then(|to| to.to_str().ok()?.split_once('?'));
        let asked = fields(address.unwrap_or_else(|| panic!("{reply:?}")).1.as_bytes());
        Self { cookie: reply.cookie("feedback_sign_in").expect("a cookie"), client, asked }
    }

    /// Comes back to `provider`'s address. Gives the session, or else the page that refuses.
    pub fn come_back(
        &self,
        provider: &str,
        state: &str,
        code: &str,
    ) -> Result<Session, Box<Reply>> {
        let request = self.client.request("GET", &format!("/ui/sign-in/{provider}/callback"));
        let reply = Reply::to(
            request.query(&[("state", state), ("code", code)]).header("cookie", &self.cookie),
        );
        Session::from_reply(&self.client, &reply).ok_or_else(|| reply.into())
    }

    pub fn vouched(
        &self,
        provider: &str,
        issuer: &FakeIssuer,
        mut claims: Value,
    ) -> Result<Session, Box<Reply>> {
        claims
            .as_object_mut()
            .expect("an object")
            .entry("nonce")
            .or_insert(json!(self.asked["nonce"]));
        self.come_back(provider, &self.asked["state"], &issuer.sign(claims))
    }
}
