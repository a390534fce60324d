use feedback_tests::*;
use serde_json::{from_value, json};

use crate::*;

/// The command line covers the client's other calls.
#[test]
fn the_typed_client_gives_verdicts_and_reads_the_block() {
    let server = Server::start(Database::sqlite());
    let found = server.review(json!({}), findings("sql", 1));
    let client = feedback_client::Client::new(&server.url, server.token.as_ref().unwrap()).unwrap();
    let block = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let verdict = json!({ "verdict": "rejected", "rule_id": "sql", "severity": "LOW" });
        for _ in 0..4 {
            client.record_feedback(&from_value(verdict.clone()).unwrap()).await.unwrap();
        }
        let id = text(&found["findings"][0]["id"]).parse().unwrap();
        client
            .triage(&id, &from_value(json!({ "status": "acknowledged" })).unwrap())
            .await
            .unwrap();
        client.calibration(None).await.unwrap()
    });
    assert!(block.text.unwrap().contains("1 of 5 prior findings confirmed"));
}
