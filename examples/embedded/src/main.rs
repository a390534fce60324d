//! The whole loop on `feedback-core`, with a JSON file for storage.
//!
//! Run it in a Git checkout. It answers each line of standard input, a [`Request`] in JSON, with
//! one line.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result};
use feedback_core::{
    Answer, Author, Briefing, FindingId, Judgement, Organisation, Reported, Review, Run, Settings,
    Sha,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const FILE: &str = "reviews.json";

#[derive(Default, Serialize, Deserialize)]
struct Storage {
    /// Reviews that have been briefed, by id.
    started: BTreeMap<String, (Review, Briefing)>,
    runs: Vec<Run>,
    judgements: Vec<Judgement>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Start { id: String, review: Review },
    Submit { id: String, findings: Vec<Reported> },
    Answer { finding: FindingId, answer: Answer, member: String, note: Option<String> },
    Propose,
}

fn diff_since(commit: &Sha) -> Option<String> {
    let git =
        Command::new("git").args(["diff", "--end-of-options", commit, "HEAD"]).output().ok()?;
    git.status.success().then(|| String::from_utf8_lossy(&git.stdout).into_owned())
}

fn handle(request: Request, storage: &mut Storage) -> Result<Value> {
    let (settings, now) = (Settings::default(), SystemTime::now().into());
    let team = Organisation::new(&settings, &[], &storage.runs, &storage.judgements);
    Ok(match request {
        Request::Start { id, review } => {
            let briefing = team.brief(&review, rand::random());
            let reply = json!(briefing);
            storage.started.insert(id, (review, briefing));
            reply
        }
        Request::Submit { id, findings } => {
            let (review, briefing) = storage.started.remove(&id).context("no such review")?;
            let run = team.reconcile(&id, &review, &briefing, &findings, diff_since, now);
            let assessed = team.assess(&run, now);
            let open = Vec::from_iter(assessed.open.iter().map(|finding| &finding.id));
            let reply = json!({ "gate": assessed.gate, "report": assessed.report, "open": open });
            storage.runs.push(run);
            reply
        }
        Request::Answer { finding, answer, member, note } => {
            // A real service takes the author from its own sign-in.
            let (id, author) =
                (format!("fb_{}", storage.judgements.len()), Author::Member(&member));
            let record =
                |run: &Run| run.record(&id, &finding, answer, author, note.as_deref(), now);
            let judgement =
                storage.runs.iter().rev().find_map(record).context("no such finding")?;
            let reply = json!({ "counts": judgement.record().trusted().is_some() });
            storage.judgements.push(judgement);
            reply
        }
        Request::Propose => {
            let proposals = team.propose(|_| None).into_iter();
            json!(Vec::from_iter(proposals.map(|one| {
                json!({ "rule_id": one.rule.rule_id, "repos": one.scope.repos, "kind": one.proposal.kind })
            })))
        }
    })
}

fn main() -> Result<()> {
    let mut storage = match std::fs::exists(FILE)? {
        true => serde_json::from_slice(&std::fs::read(FILE)?)?,
        false => Storage::default(),
    };
    for line in std::io::stdin().lines() {
        let reply = handle(serde_json::from_str(&line?)?, &mut storage)?;
        // Written beside the old file and then renamed, so that a crash leaves one of them whole.
        let file = tempfile::NamedTempFile::new_in(".")?;
        std::fs::write(&file, serde_json::to_vec(&storage)?)?;
        file.as_file().sync_all()?;
        file.persist(FILE)?;
        println!("{reply}");
    }
    Ok(())
}
