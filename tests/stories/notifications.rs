//! Alerts and digests, sent to a receiver on this machine.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use feedback_tests::*;
use serde_json::json;

use crate::*;

on_both_databases!(an_alert_is_sent_until_it_arrives_and_its_text_stays_text);

type Request = (HashMap<String, String>, String);

/// Answers with each of `statuses` in turn. Gives its host and port, and what it receives.
fn receiver(statuses: &'static [u16]) -> (String, Receiver<Request>) {
    let (listener, (sender, received)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let host = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for (stream, status) in listener.incoming().zip(statuses) {
            let mut stream = BufReader::new(stream.unwrap());
            let lines =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let headers: HashMap<_, _> = lines
                .filter_map(|line| {
                    line.split_once(": ").map(|(name, value)| (name.to_owned(), value.to_owned()))
                })
                .collect();
            let mut body = vec![0; headers["content-length"].parse().unwrap()];
            stream.read_exact(&mut body).unwrap();
            sender.send((headers, String::from_utf8(body).unwrap())).unwrap();
            write!(
                stream.get_mut(),
                "HTTP/1.1 {status} X\r\nlocation: /next\r\ncontent-length: 0\r\n\r\n"
            )
            .unwrap();
        }
    });
    (host, received)
}

fn an_alert_is_sent_until_it_arrives_and_its_text_stays_text(database: Database) {
    let (host, received) = receiver(&[503, 200]);
    let server = Server::start_with(database, &["--notify-host", &host]);
    let saved = server.put(
        "/notifications",
        json!({ "kind": "slack", "url": format!("http://{host}/hook/private") }),
    );
    assert_eq!(saved, json!({ "kind": "slack", "host": "127.0.0.1" }));
    let result =
        server.review(json!({ "head_sha": "a1", "kind": "model" }), findings("<!channel>", 1));
    triage(&server, &result["findings"][0], json!({ "status": "acknowledged" }));
    server.review(json!({ "head_sha": "a1", "kind": "model" }), findings("sql", 0));

    let [first, second] =
        [(); 2].map(|()| received.recv_timeout(Duration::from_secs(60)).unwrap().1);
    assert_eq!(first, second);
    let message: Value = serde_json::from_str(&second).unwrap();
    assert!(
        text(&message["text"]).starts_with(
            "The silence watch raised 1 alert.\n• &lt;!channel&gt; in acme/api: A finding"
        ),
        "{message}"
    );
    assert_eq!(message["mrkdwn"], false);
    eventually("only the digest waits", || {
        (each(&server.items("/jobs"), "about") == ["Send the weekly digest"]).then_some(())
    });
    assert!(!server.send("GET", "/audit-events", Value::Null).text.contains("private"));
}

#[test]
fn the_weekly_digest_is_signed_and_follows_no_redirect() {
    let (host, received) = receiver(&[307, 200]);
    let server = Server::start_with(Database::sqlite(), &["--notify-host", &host]);
    server.review(json!({}), findings("sql", 2));
    let destination =
        json!({ "kind": "webhook", "url": format!("http://{host}/"), "secret": "shared" });
    server.put("/notifications", destination);
    assert!(
        server.send("POST", "/notifications/digest", Value::Null).text.contains("it answered 307")
    );
    assert_eq!(received.try_iter().count(), 1);

    server.database.sql("UPDATE jobs SET run_at = 0").unwrap();
    let (headers, body) = received.recv_timeout(Duration::from_secs(60)).unwrap();
    let signed = format!("{}.{body}", headers["feedback-timestamp"]);
    assert_eq!(
        headers["feedback-signature"],
        format!("sha256={}", hmac_sha256("shared", signed.as_bytes()))
    );
    assert_eq!(
        serde_json::from_str::<Value>(&body).unwrap()["text"],
        "What needs a person\n• Findings to triage: 2\nThe last seven days\n• 2 findings raised, 0 comments saved"
    );
    eventually("the next is due on a Monday", || {
        text(&server.items("/jobs")[0]["run_at"]).ends_with("T08:00:00Z").then_some(())
    });
}

#[test]
fn an_admin_cannot_aim_the_server_at_its_own_network() {
    let (host, received) = receiver(&[200]);
    let server = Server::start(Database::sqlite());
    for name in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        let url = format!("https://{}/", host.replace("127.0.0.1", name));
        let reply = server.send("PUT", "/notifications", json!({ "kind": "slack", "url": url }));
        assert!(reply.status == 422 && reply.text.contains("--notify-host"), "{name}: {reply:?}");
    }
    assert_eq!(received.try_iter().count(), 0);
}
