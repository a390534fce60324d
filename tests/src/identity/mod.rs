//! Identity providers: a real one, and one that signs whatever a test asks for.

mod fake;

use std::process::{Child, Command, Stdio};

pub use fake::{FakeIssuer, SigningIn};

use crate::{Client, eventually, free_port, has_programs, node_module, repository};

/// `oidc-provider`. Everyone but `stranger` is in its group `dev`.
pub struct RealProvider {
    /// The value of `--oidc`.
    pub option: String,
    _process: Child,
}

impl RealProvider {
    /// `None`, with a skip, if it is not installed.
    pub fn start(callback: &str) -> Option<Self> {
        let module =
            node_module("oidc-provider/lib/index.js").filter(|_| has_programs(&["node"]))?;
        let (port, mut node) = (free_port(), Command::new("node"));
        node.arg(repository().join("tests/src/identity/provider.mjs")).arg(module);
        node.args([&port.to_string(), callback]).stdin(Stdio::piped()).stdout(Stdio::null());
        let process = node.stderr(Stdio::null()).spawn().expect("node starts");
        let issuer = Client::new(&format!("http://127.0.0.1:{port}"), None);
        eventually("the provider starts", || issuer.request("GET", "/jwks").send().ok());
        let option =
            format!("name=sso,issuer={},client_id=feedback,client_secret=a+b/c", issuer.url);
        Some(Self { option, _process: process })
    }
}
