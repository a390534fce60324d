//! CI jobs that hold no secret.

use feedback_tests::*;
use serde_json::json;

use crate::people::Company;
use crate::work_tree::with;
use crate::*;

on_both_databases!(a_job_speaks_only_for_its_own_repository_and_change);

impl Company {
    pub fn trust(&self, kind: &str, repo: &str, id: u64) -> Value {
        self.post(
            "/ci-trusts",
            json!({ "kind": kind, "repo": repo, "repository_id": id, "issuer": self.issuer.url }),
        )
    }

    fn identity(&self, claims: Value) -> String {
        self.issuer.sign(with(json!({ "aud": self.url }), claims))
    }

    fn exchange(&self, id_token: &str) -> Reply {
        self.anonymous().send("POST", "/ci-token", json!({ "id_token": id_token }))
    }

    pub fn job(&self, claims: Value) -> Client {
        let token = self.exchange(&self.identity(claims)).ok();
        Client::new(&self.url, Some(text(&token["token"]).to_owned()))
    }
}

pub fn on_github(event: &str, reference: &str) -> Value {
    json!({ "repository_id": "41", "event_name": event, "ref": reference })
}

fn on_gitlab(source: &str) -> Value {
    json!({ "project_id": "42", "job_project_id": "42", "pipeline_source": source, "ref_path": "refs/heads/main" })
}

fn a_job_speaks_only_for_its_own_repository_and_change(database: Database) {
    let company = Company::on(database);
    let trust = company.trust("github_actions", "acme/api", 41);
    let main = company.review(json!({ "branch": "main" }), findings("sql", 1));
    let places = [
        json!({ "pr_number": 7 }),
        json!({ "pr_number": 8 }),
        json!({ "branch": "main" }),
        json!({}),
        json!({ "repo": "acme/web", "pr_number": 7 }),
    ];
    let starts = |job: &Client| {
        let run = json!({ "repo": "acme/api", "head_sha": "a1" });
        places
            .each_ref()
            .map(|place| job.send("POST", "/runs", with(run.clone(), place.clone())).status)
    };
    let pull = company.job(on_github("pull_request", "refs/pull/7/merge"));
    assert_eq!(fields(&pull.get("/me"), "role repos"), r#"analyzer ["acme/api"]"#);
    assert_eq!(starts(&pull), [201, 403, 403, 403, 403]);
    assert_eq!(
        starts(&company.job(on_github("workflow_run", "refs/heads/main"))),
        [201, 201, 403, 403, 403]
    );
    assert_eq!(
        starts(&company.job(on_github("push", "refs/heads/main"))),
        [201, 201, 201, 403, 403]
    );
    assert_eq!(
        starts(&company.job(on_github("push", "refs/heads/topic"))),
        [201, 201, 403, 403, 403]
    );

    let (run, found) = (text(&main["run_id"]), text(&main["findings"][0]["id"]));
    for (method, path, body) in [
        ("PUT", format!("/runs/{run}/findings"), findings("sql", 0)),
        ("POST", format!("/runs/{run}/fail"), json!({})),
        ("POST", format!("/findings/{found}/signals"), json!({ "kind": "fixed" })),
        ("POST", "/me/tokens".to_owned(), json!({ "name": "lasting", "role": "analyzer" })),
    ] {
        assert_eq!(pull.send(method, &path, body).status, 403, "{path}");
    }
    // Nor can it make its own branch the default one.
    pull.review(
        json!({ "pr_number": 7, "branch": "fork", "default_branch": "fork" }),
        findings("sql", 1),
    );
    assert_eq!(
        company.database.sql("SELECT COALESCE(default_branch, 'none') FROM repo_states").unwrap(),
        ["none"]
    );

    company.send("DELETE", &format!("/ci-trusts/{}", text(&trust["id"])), Value::Null).ok();
    assert_eq!(pull.send("GET", "/me", Value::Null).status, 401);
}

#[test]
fn a_wrong_spent_or_forked_identity_gets_no_token() {
    let company = Company::on(Database::sqlite());
    let elsewhere = json!({ "kind": "gitlab_ci", "repo": "acme/api", "repository_id": 1, "issuer": "http://127.0.0.1:1" });
    assert_eq!(company.send("POST", "/ci-trusts", elsewhere).status, 422);
    company.trust("github_actions", "acme/api", 41);
    company.trust("gitlab_ci", "acme/lab", 42);
    let (push, pipeline) = (on_github("push", "refs/heads/main"), on_gitlab("push"));
    for (claims, wrong, status) in [
        (
            &push,
            json!({ "repository_id": "40", "repository": "acme/api", "sub": "repo:acme/api:ref:refs/heads/main" }),
            401,
        ),
        (&push, json!({ "repository_id": "42" }), 401),
        (&push, json!({ "aud": "https://another.example" }), 401),
        (&push, json!({ "iss": "http://127.0.0.1:1" }), 401),
        (&push, json!({ "exp": now().timestamp() - 120 }), 401),
        (&push, json!({ "event_name": "pull_request_target" }), 403),
        (&push, json!({ "event_name": "issue_comment" }), 403),
        (&push, json!({ "ref": "refs/tags/main" }), 403),
        (&pipeline, json!({ "project_id": "99" }), 401),
        (&pipeline, json!({ "source_project_id": "99" }), 403),
    ] {
        assert_eq!(
            company.exchange(&company.identity(with(claims.clone(), wrong.clone()))).status,
            status,
            "{wrong}"
        );
    }
    let good = company.identity(push);
    let forged = format!(
        "{}.{}",
        good.rsplit_once('.').unwrap().0,
        company.identity(pipeline).rsplit('.').next().unwrap()
    );
    assert_eq!(
        [&forged, &good, &good].map(|token| company.exchange(token).status),
        [401, 201, 401]
    );

    let on_main = json!({ "repo": "acme/lab", "head_sha": "a1", "branch": "main" });
    let statuses = ["push", "merge_request_event", "parent_pipeline"]
        .map(|source| company.job(on_gitlab(source)).send("POST", "/runs", on_main.clone()).status);
    assert_eq!(statuses, [201, 403, 403]);
}

#[test]
fn the_command_line_uses_its_jobs_identity() {
    let company = Company::on(Database::sqlite());
    company.trust("github_actions", "acme/api", 41);
    company.trust("gitlab_ci", "acme/lab", 42);
    *company.issuer.job.lock().unwrap() = on_github("pull_request", "refs/pull/7/merge");
    let (folder, file) = (
        company.database.folder(),
        company.database.file("found.json", findings("sql", 1).to_string()),
    );
    let actions = [
        ("ACTIONS_ID_TOKEN_REQUEST_URL", format!("{}/job?api-version=2.0", company.issuer.url)),
        ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "runner".to_owned()),
    ];
    let gitlab = [("FEEDBACK_ID_TOKEN", company.identity(on_gitlab("merge_request_event")))];
    for (repo, variables) in [("acme/api", &actions[..]), ("acme/lab", &gitlab)] {
        for words in [&["start"][..], &["submit", &file]] {
            let mut command = company.cli(folder, words);
            command
                .args(["--repo", repo, "--pr", "7", "--head", "a1"])
                .envs(variables.iter().cloned());
            // As the Action passes them when they are not given.
            command.env("FEEDBACK_TOKEN", "").env("FEEDBACK_ORG", "");
            Ran::of(command.env("XDG_CONFIG_HOME", folder)).ok();
        }
    }
    assert_eq!(
        each(&company.items("/runs"), "repo status"),
        ["acme/lab complete", "acme/api complete"]
    );
}

#[test]
fn a_pull_requests_job_cannot_stand_in_for_anothers_base() {
    let company = Company::on(Database::sqlite());
    company.trust("github_actions", "acme/api", 41);
    company.review(json!({ "branch": "main", "head_sha": "a1" }), findings("sql", 0));
    let fork = company.job(on_github("pull_request", "refs/pull/7/merge"));
    fork.review(json!({ "pr_number": 7, "head_sha": "a2" }), findings("sql", 1));
    let run = json!({ "pr_number": 8, "head_sha": "b1", "base_sha": "a2" });
    assert_eq!(company.review(run, findings("sql", 1))["findings"][0]["introduced"], true);
}
