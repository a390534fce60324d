//! A fake GitHub: a stateful HTTP server, at an Enterprise Server's paths.

pub mod conformance;
mod graphql;
mod history;
mod routes;
mod state;

use std::sync::{Arc, Mutex, MutexGuard};

use actix_web::{App, HttpServer, web};
pub use history::{BOTS, dismissed_alert};
pub use state::{APP_KEY, Exchange, Fault, QUOTA, State, TOKEN, timestamp, user};

pub struct FakeGithub {
    pub api_url: String,
    state: Arc<Mutex<State>>,
    server: actix_web::dev::ServerHandle,
}

impl FakeGithub {
    pub fn start() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a free port");
        let api_url = format!("http://{}/api/v3", listener.local_addr().expect("an address"));
        let state = Arc::new(Mutex::new(State::default()));
        let data = web::Data::from(state.clone());
        let (started, handle) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            actix_web::rt::System::new().block_on(async move {
                let app = move || {
                    App::new().app_data(data.clone()).default_service(web::to(routes::handle))
                };
                let server = HttpServer::new(app)
                    .workers(1)
                    .tcp_nodelay(true)
                    .disable_signals()
                    .listen(listener)?
                    .run();
                let _ = started.send(server.handle());
                server.await
            })
        });
        Self { api_url, state, server: handle.recv().expect("the fake starts") }
    }

    /// `feedback-backfill`, reading this GitHub into the database.
    pub fn backfill(&self, database: &crate::Database, arguments: &[&str]) -> crate::Ran {
        let mut command = database.command("feedback-backfill", arguments);
        crate::Ran::of(command.args(["--github-api-url", &self.api_url]).env("GITHUB_TOKEN", TOKEN))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

/// Whatever a test made the two sides say to each other is checked against GitHub's description.
impl Drop for FakeGithub {
    fn drop(&mut self) {
        drop(self.server.stop(false));
        if let Some(description) =
            conformance::DESCRIPTION.as_ref().filter(|_| !std::thread::panicking())
        {
            self.state()
                .exchanges
                .iter()
                .for_each(|exchange| conformance::check(description, exchange));
        }
    }
}
