//! Running the server.

use std::io::IsTerminal;
use std::net::TcpListener;
use std::process::ExitCode;

use actix_web::{App, HttpServer, web};
use anyhow::Context;
use tracing_subscriber::EnvFilter;

use crate::config::Config;

pub async fn run(config: &Config) -> anyhow::Result<ExitCode> {
    let filter =
        EnvFilter::try_new(format!("{},actix_server=warn,sqlx=warn", config.log)).context("log")?;
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();

    let listener = TcpListener::bind(&config.listen)
        .with_context(|| format!("cannot listen on {}", config.listen))?;
    let service = config.open(config.hosts()?).await?;
    if let Some(token) = service.bootstrap().await? {
        println!(
            "Created the organisation \"default\". Its admin token is shown this once:\n\n    {token}\n"
        );
    }
    println!("Listening on http://{} (API reference at /docs)", listener.local_addr()?);

    let upkeep = tokio::spawn(service.clone().keep_up());
    let data = web::Data::new(service.clone());
    let app = move || App::new().app_data(data.clone()).configure(feedback_http::configure);
    HttpServer::new(app).tcp_nodelay(true).listen(listener)?.run().await?;
    upkeep.abort();
    let _ = upkeep.await;
    // Connections that belonged to the workers' threads may never answer.
    let _ = tokio::time::timeout(std::time::Duration::from_secs(2), service.close()).await;
    Ok(ExitCode::SUCCESS)
}
