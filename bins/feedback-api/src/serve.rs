//! Running the server.

use std::io::IsTerminal;
use std::net::TcpListener;
use std::process::ExitCode;

use actix_web::{App, HttpServer, middleware, web};
use anyhow::Context;
use feedback_service::Service;
use tracing_subscriber::EnvFilter;

use crate::config::{Config, LogFormat};

pub async fn run(config: &Config) -> anyhow::Result<ExitCode> {
    let (listener, service) = prepare(config).await?;
    if let Some(token) = service.accounts.bootstrap().await? {
        println!(
            "Created the organisation \"default\". Its admin token is shown this once:\n\n    {token}\n"
        );
    }
    println!(
        "Listening on http://{} (dashboard at /ui, API reference at /docs)",
        listener.local_addr()?
    );
    serve(config, listener, service).await
}

pub async fn demo(config: Config) -> anyhow::Result<ExitCode> {
    let folder = tempfile::tempdir()?;
    let config = &config.thrown_away_in(folder.path());
    let (listener, service) = prepare(config).await?;
    let token = service.fill_with_demo().await?;
    println!(
        "This demo's data is synthetic, and goes when it stops. Its admin token:\n\n    {token}\n"
    );
    println!(
        "Sign in at http://{}/ui/sign-in?link={}",
        listener.local_addr()?,
        service.accounts.open_session(&token).await?
    );
    serve(config, listener, service).await
}

async fn prepare(config: &Config) -> anyhow::Result<(TcpListener, Service)> {
    let filter =
        EnvFilter::try_new(format!("{},actix_server=warn,sqlx=warn", config.log)).context("log")?;
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    match config.log_format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
    let listener = TcpListener::bind(&config.listen)
        .with_context(|| format!("cannot listen on {}", config.listen))?;
    Ok((listener, config.open(config.options()?).await?))
}

async fn serve(
    config: &Config,
    listener: TcpListener,
    service: Service,
) -> anyhow::Result<ExitCode> {
    let upkeep = tokio::spawn(service.clone().run_upkeep());
    let data = web::Data::new(service.clone());
    if let Some(address) = &config.metrics_listen {
        let data = data.clone();
        let app = move || {
            App::new()
                .app_data(data.clone())
                .route("/metrics", web::get().to(feedback_http::metrics))
        };
        let server = HttpServer::new(app).workers(1).disable_signals().bind(address);
        tokio::spawn(server.with_context(|| format!("cannot listen on {address}"))?.run());
    }
    let app = move || {
        App::new()
            .wrap(middleware::from_fn(feedback_http::limit_anonymous))
            .wrap(middleware::from_fn(feedback_http::observe))
            .app_data(data.clone())
            .configure(feedback_http::configure)
            .configure(feedback_web::configure)
    };
    HttpServer::new(app).tcp_nodelay(true).listen(listener)?.run().await?;
    upkeep.abort();
    let _ = upkeep.await;
    // Connections that belonged to the workers' threads may never answer.
    let _ = tokio::time::timeout(std::time::Duration::from_secs(2), service.close()).await;
    Ok(ExitCode::SUCCESS)
}
