//! The baseline for writes: one durable insert for each request, on the same libraries.

use std::net::TcpListener;

use actix_web::{App, HttpResponse, HttpServer, web};
use feedback_tests::{Client, Database};
use sea_orm::{ConnectOptions, ConnectionTrait, DatabaseConnection, DbBackend, Statement};
use sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};

async fn insert(db: web::Data<DatabaseConnection>, body: web::Bytes) -> HttpResponse {
    let body: serde_json::Value = serde_json::from_slice(&body).expect("JSON");
    let statement = Statement::from_sql_and_values(
        db.get_database_backend(),
        "INSERT INTO bare VALUES ($1)",
        [body.to_string().into()],
    );
    db.execute_raw(statement).await.expect("an insert");
    HttpResponse::Created().finish()
}

/// Serves until the benchmark ends.
pub fn serve(database: Database) -> Client {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let client =
        Client::new(&format!("http://{}", listener.local_addr().expect("an address")), None);
    let serve = async move || {
        let mut options = ConnectOptions::new(&database.url);
        options.sqlx_logging(false).test_before_acquire(false);
        options.max_connections(if DbBackend::Sqlite.is_prefix_of(&database.url) { 1 } else { 8 });
        options.map_sqlx_sqlite_opts(|sqlite| {
            sqlite
                .create_if_missing(true)
                .journal_mode(SqliteJournalMode::Wal)
                .synchronous(SqliteSynchronous::Full)
        });
        let db = web::Data::new(sea_orm::Database::connect(options).await.expect("a database"));
        db.execute_unprepared("CREATE TABLE bare (body TEXT)").await.expect("a table");
        let app = move || App::new().app_data(db.clone()).default_service(web::to(insert));
        HttpServer::new(app).tcp_nodelay(true).disable_signals().listen(listener)?.run().await
    };
    std::thread::spawn(move || actix_web::rt::System::new().block_on(serve()));
    client.post("/", serde_json::json!({}));
    client
}
