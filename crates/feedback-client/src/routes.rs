//! One method for each route that the client calls.

use std::time::Duration;

use feedback_core::RuleOverride;
use feedback_core::proposal::Cost;
use feedback_core::{FindingId, RepoName, Rule, RuleId, Settings};
use feedback_wire::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder};

use crate::{Client, Result, once, parse, read, repeatable, text, unavailable};

fn escaped(segment: &str) -> impl std::fmt::Display {
    utf8_percent_encode(segment, NON_ALPHANUMERIC)
}

/// With a key, a retry cannot do it twice.
fn keyed(request: RequestBuilder) -> RequestBuilder {
    request.header("Idempotency-Key", uuid::Uuid::now_v7().to_string())
}

const SUBMISSION_PATIENCE: Duration = Duration::from_secs(300);

impl Client {
    pub async fn me(&self) -> Result<Me> {
        self.get("/me", &()).await
    }

    /// Needs no token.
    pub async fn exchange_ci_token(&self, request: &CiExchange) -> Result<Token> {
        once(self.request(Method::POST, "/ci-token").json(request)).await
    }

    pub async fn revoke_current_token(&self) -> Result<Token> {
        once(self.request(Method::DELETE, "/me/tokens/current")).await
    }

    /// The first `limit` of them.
    pub async fn findings(&self, filter: &FindingFilter, limit: u32) -> Result<List<Finding>> {
        repeatable(self.request(Method::GET, "/findings").query(filter).query(&Page::first(limit)))
            .await
    }

    pub async fn start_run(&self, run: &NewRun) -> Result<StartedRun> {
        repeatable(keyed(self.request(Method::POST, "/runs")).json(run)).await
    }

    pub async fn run(&self, id: &str) -> Result<Run> {
        self.get(&format!("/runs/{}", escaped(id)), &()).await
    }

    pub async fn baseline(&self, run_id: &str, query: &BaselineQuery) -> Result<Baseline> {
        repeatable(
            self.request(Method::POST, &format!("/runs/{}/baseline", escaped(run_id))).json(query),
        )
        .await
    }

    pub async fn submit(&self, run_id: &str, submission: &Submission) -> Result<RunResult> {
        let request = self.request(Method::PUT, &format!("/runs/{}/findings", escaped(run_id)));
        let request = request.timeout(SUBMISSION_PATIENCE).json(submission);
        let started = std::time::Instant::now();
        // A server with other large submissions in hand asks for this one later.
        while let Some(copy) =
            request.try_clone().filter(|_| started.elapsed() < SUBMISSION_PATIENCE)
        {
            match copy.send().await {
                Ok(reply) if reply.status() == 429 => {
                    tokio::time::sleep(Duration::from_secs(1)).await
                }
                Ok(reply) if !reply.status().is_server_error() => {
                    return parse(&read(reply).await?);
                }
                Err(error) if error.is_timeout() && !error.is_connect() => {
                    return Err(unavailable(error));
                }
                _ => break,
            }
        }
        repeatable(request).await
    }

    pub async fn fail_run(&self, run_id: &str, failure: &FailRun) -> Result<RunResult> {
        repeatable(
            self.request(Method::POST, &format!("/runs/{}/fail", escaped(run_id))).json(failure),
        )
        .await
    }

    pub async fn publication(&self, run_id: &str) -> Result<RunPublication> {
        self.get(&format!("/runs/{}/publication", escaped(run_id)), &()).await
    }

    pub async fn note_posted_comments(&self, run_id: &str, posted: &PostedComments) -> Result<()> {
        repeatable(
            self.request(Method::PUT, &format!("/runs/{}/publication", escaped(run_id)))
                .json(posted),
        )
        .await
    }

    pub async fn record_feedback(&self, feedback: &NewFeedback) -> Result<FeedbackRecord> {
        repeatable(keyed(self.request(Method::POST, "/feedback")).json(feedback)).await
    }

    pub async fn triage(&self, id: &FindingId, triage: &Triage) -> Result<Triaged> {
        once(self.request(Method::PATCH, &format!("/findings/{}", escaped(id))).json(triage)).await
    }

    pub async fn rule_health(&self, filter: &HealthFilter) -> Result<Health> {
        self.get("/rule-health", filter).await
    }

    pub async fn calibration(&self, repo: Option<RepoName>) -> Result<CalibrationBlock> {
        self.get("/calibration", &RepoFilter { repo }).await
    }

    pub async fn proposals(&self, filter: &ProposalFilter) -> Result<Vec<RuleProposal>> {
        self.all("/rule-proposals", filter).await
    }

    pub async fn refresh_proposals(&self) -> Result<Refreshed> {
        repeatable(
            self.request(Method::POST, "/rule-proposals/refresh").timeout(Duration::from_secs(300)),
        )
        .await
    }

    pub async fn apply_proposal(&self, id: &str, edit: &ApplyProposal) -> Result<RuleProposal> {
        once(
            self.request(Method::POST, &format!("/rule-proposals/{}/apply", escaped(id)))
                .json(edit),
        )
        .await
    }

    pub async fn dismiss_proposal(&self, id: &str) -> Result<RuleProposal> {
        once(self.request(Method::POST, &format!("/rule-proposals/{}/dismiss", escaped(id)))).await
    }

    pub async fn undo_proposal(&self, id: &str) -> Result<RuleProposal> {
        once(self.request(Method::POST, &format!("/rule-proposals/{}/undo", escaped(id)))).await
    }

    pub async fn reopen_proposal(&self, id: &str) -> Result<RuleProposal> {
        once(self.request(Method::POST, &format!("/rule-proposals/{}/reopen", escaped(id)))).await
    }

    pub async fn preview_edit(&self, edit: &RuleEdit) -> Result<Cost> {
        repeatable(self.request(Method::POST, "/rule-edits/preview").json(edit)).await
    }

    pub async fn edit_rule(&self, edit: &RuleEdit) -> Result<List<RuleOverride>> {
        once(self.request(Method::POST, "/rule-edits").json(edit)).await
    }

    pub async fn rule_overrides(&self) -> Result<List<RuleOverride>> {
        self.get("/rule-overrides", &()).await
    }

    pub async fn tool_rules(&self, filter: &ToolRulesFilter) -> Result<List<Rule>> {
        self.get("/tool-rules", filter).await
    }

    pub async fn spot_checks(&self, filter: &RepoFilter) -> Result<SpotChecks> {
        self.get("/spot-checks", filter).await
    }

    pub async fn tool_overlap(&self, filter: &RepoFilter) -> Result<List<ToolOverlap>> {
        self.get("/tool-overlap", filter).await
    }

    pub async fn rules(&self, org: &str) -> Result<Vec<StoredRule>> {
        self.all(&format!("/orgs/{}/rules", escaped(org)), &()).await
    }

    pub async fn create_rule(&self, org: &str, rule: &Rule) -> Result<StoredRule> {
        once(self.request(Method::POST, &format!("/orgs/{}/rules", escaped(org))).json(rule)).await
    }

    pub async fn update_rule(
        &self,
        org: &str,
        id: &RuleId,
        patch: &RulePatch,
    ) -> Result<StoredRule> {
        once(
            self.request(Method::PATCH, &format!("/orgs/{}/rules/{}", escaped(org), escaped(id)))
                .json(patch),
        )
        .await
    }

    pub async fn signal(&self, id: &FindingId, signal: &NewSignal) -> Result<FindingOutcome> {
        once(self.request(Method::POST, &format!("/findings/{}/signals", escaped(id))).json(signal))
            .await
    }

    pub async fn outcomes(
        &self,
        filter: &OutcomeFilter,
        page: &Page,
    ) -> Result<List<FindingOutcome>> {
        repeatable(self.request(Method::GET, "/outcomes").query(filter).query(page)).await
    }

    pub async fn addressed_rate(&self, filter: &RateFilter) -> Result<AddressedRate> {
        self.get("/addressed-rate", filter).await
    }

    pub async fn priors(&self, repo: RepoName) -> Result<Priors> {
        self.get("/priors", &OneRepo { repo }).await
    }

    pub async fn refinement_brief(&self, repo: RepoName) -> Result<RefinementBrief> {
        self.get("/refinement-brief", &OneRepo { repo }).await
    }

    pub async fn memory(&self, filter: &MemoryFilter) -> Result<Vec<StoredContext>> {
        self.all("/memory", filter).await
    }

    pub async fn context(&self, id: &str) -> Result<StoredContext> {
        self.get(&format!("/memory/{}", escaped(id)), &()).await
    }

    pub async fn add_context(&self, context: &NewContext) -> Result<StoredContext> {
        once(self.request(Method::POST, "/memory").json(context)).await
    }

    pub async fn update_context(&self, id: &str, patch: &ContextPatch) -> Result<StoredContext> {
        once(self.request(Method::PATCH, &format!("/memory/{}", escaped(id))).json(patch)).await
    }

    pub async fn precedents(&self, filter: &PrecedentFilter) -> Result<Vec<PrecedentRecord>> {
        self.all("/precedents", filter).await
    }

    /// The ids of those that were overturned and not restored.
    pub async fn withheld_precedents(&self, repo: RepoName) -> Result<Vec<String>> {
        let all = self.precedents(&PrecedentFilter { repo: Some(repo), id: None }).await?;
        Ok(all.into_iter().filter(|one| one.withheld).map(|one| one.id).collect())
    }

    pub async fn restore_precedent(&self, id: &str) -> Result<PrecedentRecord> {
        repeatable(self.request(Method::POST, &format!("/precedents/{}/restore", escaped(id))))
            .await
    }

    pub async fn silence_watch(&self, filter: &WatchFilter) -> Result<SilenceWatch> {
        self.get("/silence-watch", filter).await
    }

    pub async fn acknowledge_alert(&self, id: &str) -> Result<Alert> {
        repeatable(
            self.request(Method::POST, &format!("/silence-watch/{}/acknowledge", escaped(id))),
        )
        .await
    }

    pub async fn set_calibrated(&self, id: &RuleId, is_calibrated: bool) -> Result<Settings> {
        let method = if is_calibrated { Method::DELETE } else { Method::PUT };
        repeatable(self.request(method, &format!("/calibration/exclusions/{}", escaped(id)))).await
    }

    pub async fn what_if(&self, request: &WhatIf) -> Result<Preview> {
        repeatable(
            self.request(Method::POST, "/what-if").timeout(Duration::from_secs(300)).json(request),
        )
        .await
    }

    pub async fn run_as_sarif(&self, id: &str, options: &SarifOptions) -> Result<String> {
        text(self.request(Method::GET, &format!("/runs/{}/sarif", escaped(id))).query(options))
            .await
    }

    pub async fn run_as_code_quality(&self, id: &str) -> Result<String> {
        text(self.request(Method::GET, &format!("/runs/{}/code-quality", escaped(id)))).await
    }

    pub async fn memory_as_markdown(&self, repo: RepoName) -> Result<String> {
        text(self.request(Method::GET, "/memory.md").query(&OneRepo { repo })).await
    }

    pub async fn connections(&self, org: &str) -> Result<List<Connection>> {
        self.get(&format!("/orgs/{}/connections", escaped(org)), &()).await
    }

    pub async fn check_connection(&self, org: &str, name: &str) -> Result<CredentialCheck> {
        self.get(&format!("/orgs/{}/connections/{}/check", escaped(org), escaped(name)), &()).await
    }
}
