//! Headless Chromium, driven over WebDriver.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::{Client, eventually, has_programs};

pub struct Browser {
    session: Client,
    driver: Child,
}

impl Browser {
    /// `None`, with a skip, if Chromium or its driver is not installed.
    pub fn start() -> Option<Self> {
        has_programs(&["chromium", "chromedriver"]).then_some(())?;
        // It gives up if the port that it got for IPv6 is taken for IPv4.
        let (driver, lines, port) = crate::eventually("the driver starts", || {
            let mut command = Command::new("chromedriver");
            let mut driver = command
                .arg("--port=0")
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .ok()?;
            let mut lines = BufReader::new(driver.stdout.take()?).lines().map_while(Result::ok);
            let port = lines.find_map(|line| {
                Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned())
            });
            Some((driver, lines, port?))
        });
        std::thread::spawn(|| lines.count());

        let mut arguments = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--window-size=1280,900",
        ];
        // Chromium will not start as root with its sandbox on.
        arguments.extend(
            std::fs::metadata("/proc/self")
                .is_ok_and(|this| this.uid() == 0)
                .then_some("--no-sandbox"),
        );
        let driver_url = format!("http://127.0.0.1:{port}");
        let capabilities = json!({
            "capabilities": { "alwaysMatch": { "goog:chromeOptions": { "args": arguments } } }
        });
        let session = Client::new(&driver_url, None).post("/session", capabilities);
        Some(Self {
            session: Client::new(
                &format!(
                    "{driver_url}/session/{}",
                    session["value"]["sessionId"].as_str().expect("a session")
                ),
                None,
            ),
            driver,
        })
    }

    pub fn open(&self, url: &str) {
        self.session.post("/url", json!({ "url": url }));
    }

    /// Runs a function's body in the page, waiting for it if it returns a promise.
    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        self.session.post("/execute/sync", json!({ "script": script, "args": [] }))["value"].take()
    }

    fn command(&self, name: &str, parameters: Value) {
        self.session.post("/goog/cdp/execute", json!({ "cmd": name, "params": parameters }));
    }

    pub fn prefer(&self, colour_scheme: &str) {
        let features = json!([{ "name": "prefers-color-scheme", "value": colour_scheme }]);
        self.command("Emulation.setEmulatedMedia", json!({ "features": features }));
    }

    pub fn become_a_phone(&self) {
        let screen =
            json!({ "width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": false });
        self.command("Emulation.setDeviceMetricsOverride", screen);
    }

    pub fn delay_requests(&self, milliseconds: u32) {
        self.command("Network.enable", json!({}));
        let network = json!({ "offline": false, "latency": milliseconds, "downloadThroughput": -1, "uploadThroughput": -1 });
        self.command("Network.emulateNetworkConditions", network);
    }

    pub fn accept_dialog(&self) {
        self.session.post("/alert/accept", json!({}));
    }

    /// Of the first field with this name.
    pub fn value_of(&self, name: &str) -> Value {
        self.run(&format!("return document.getElementsByName({name:?})[0].value"))
    }

    /// What the page says beside the first field with this name.
    #[track_caller]
    pub fn note_on(&self, name: &str) -> String {
        let note = format!(
            "return document.getElementsByName({name:?})[0].parentElement.querySelector('.field-note')?.innerText"
        );
        eventually(name, || self.run(&note).as_str().map(str::to_owned))
    }

    #[track_caller]
    fn element(&self, xpath: &str) -> String {
        let found = self.session.post("/element", json!({ "using": "xpath", "value": xpath }));
        format!(
            "/element/{}",
            found["value"]
                .as_object()
                .and_then(|one| one.values().next()?.as_str())
                .expect("an element")
        )
    }

    /// Clicks the first button, link, summary or option with this text.
    #[track_caller]
    pub fn click(&self, text: &str) {
        self.click_at(&format!(
            "//*[self::button or self::a or self::summary or self::option][normalize-space()={text:?}]"
        ));
    }

    #[track_caller]
    pub fn click_at(&self, xpath: &str) {
        // At the edge of the window, it could be under a message.
        self.run(&format!("document.evaluate({xpath:?}, document, null, 9).singleNodeValue?.scrollIntoView({{block: 'center'}})"));
        self.session.post(&format!("{}/click", self.element(xpath)), json!({}));
    }

    #[track_caller]
    pub fn fill(&self, name: &str, text: &str) {
        let field = self.element(&format!("//*[@name={name:?}]"));
        self.session.post(&format!("{field}/clear"), json!({}));
        self.session.post(&format!("{field}/value"), json!({ "text": text }));
    }

    pub fn press(&self, keys: &str) {
        let strokes: Vec<Value> = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })))
            .collect();
        self.session.post(
            "/actions",
            json!({ "actions": [{ "type": "key", "id": "keys", "actions": strokes }] }),
        );
    }

    /// Waits until a page that has finished loading shows the text.
    #[track_caller]
    pub fn sees(&self, text: &str) {
        let look = json!({
            "script": "return document.readyState === 'complete' && document.body.innerText", "args": []
        });
        let shown = || {
            self.session.send("POST", "/execute/sync", look.clone()).json()["value"]
                .as_str()
                .map(str::to_owned)
        };
        eventually(text, || shown().filter(|shown| shown.contains(text)));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.session.request("DELETE", "").send();
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
