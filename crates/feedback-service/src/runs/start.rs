//! Starting a run, and briefing its reviewer.

use feedback_core::{Digest, Group, Name, ReviewerKind, Rule, RunStatus, Scope, watch};
use feedback_store::{RunDetails, RunRecord};
use feedback_wire::{NewRun, StartedRun};

use super::briefing::Briefed;
use super::earlier::previous_run;
use super::view;
use crate::{Analyzer, Error, Result, Runs, now};

impl Runs {
    /// A repeat under the same key returns the same run, briefed afresh if it has no result yet.
    /// `origin` is this server's address as the reviewer called it.
    pub async fn start_run(
        &self,
        analyzer: &Analyzer,
        mut request: NewRun,
        key: Option<Name>,
        origin: Option<String>,
    ) -> Result<StartedRun> {
        let (reader, config) = self.resources.read(&analyzer.org).await?;
        // A clone keeps its repository's old address, which the host redirects.
        let renamed = reader
            .repo_once_named(&request.repo)
            .await?
            .filter(|repo| analyzer.reaches(&repo.name));
        if let Some(renamed) = renamed
            && !self.resources.is_present_name(&config, &request.repo).await
        {
            request.repo = renamed.name;
        }
        analyzer.must_reach(&request.repo)?;
        let own_rules = request.rules.as_deref().unwrap_or_default();
        let mut group = Group::new(request.tool.clone(), request.category.clone());
        group.tool = reader.tool_name(&group.tool).await?;
        let scope = Scope::new(request.pr_number, request.branch.as_ref());
        analyzer.must_speak_for(&scope)?;
        // A job that speaks for no branch could otherwise make another one the default.
        let is_untrusted = analyzer.must_speak_for(&Scope::Branch(request.branch.clone())).is_err();
        if is_untrusted {
            request.default_branch = None;
        }
        let previous = previous_run(&reader, &request.repo, scope, &group, None).await?;
        // A scanner reads no briefing, and has the most findings.
        let reminder = previous.as_ref().filter(|_| request.kind != Some(ReviewerKind::Scanner));

        let Briefed { briefing, composed, limitations, source_flags } =
            self.brief(&reader, &config, analyzer, &request, reminder).await?;
        let calibration = composed.as_ref().map(|block| &block.calibration);
        let snapshot_id = calibration.and_then(|block| block.snapshot_id()).map(str::to_owned);

        let idempotency_key = key.map(|key| {
            Digest::of("idempotency 1", [analyzer.key_space().as_str(), &key]).to_string()
        });
        let digest =
            idempotency_key.as_ref().map(|_| Digest::of("request 1", serde_json::to_vec(&request)));
        let mut tx = self.resources.store.write(analyzer.org.id).await?;
        let first = match &idempotency_key {
            Some(key) => tx.run_with_key(key).await?,
            None => None,
        };
        let run = match first {
            Some(first) if first.details.request != digest => return Err(Error::key_reused()),
            Some(first) if first.status != RunStatus::Started => first,
            Some(first) => RunRecord { snapshot_id, ..first },
            None => RunRecord {
                id: tx.new_id(),
                repo: tx.ensure_repo(&request.repo).await?,
                group: Group { tool: tx.ensure_tool(&group.tool).await?, ..group },
                control: request.control,
                status: RunStatus::Started,
                snapshot_id,
                idempotency_key,
                created_at: now(),
                submitted_at: None,
                details: RunDetails {
                    head_sha: request.head_sha.clone(),
                    base_sha: request.base_sha.clone(),
                    previous_head_sha: previous.map(|run| run.details.head_sha),
                    pr_number: request.pr_number,
                    branch: request.branch.clone(),
                    own_rules: own_rules.iter().filter_map(bearing_on_findings).collect(),
                    suppressed_lenses: briefing.suppressed_lenses.clone(),
                    briefing_limitations: limitations,
                    result_limitations: Vec::new(),
                    request: digest,
                    submission: None,
                    kind: request.kind,
                    tool_version: None,
                    fail_on: None,
                    is_off_head: false,
                    is_untrusted,
                    asked_group: None,
                    origin,
                },
            },
        };
        if let Some(block) = calibration {
            tx.keep_snapshot(block, now()).await?;
        }
        for (context, is_missing) in source_flags {
            tx.flag_missing_source(context, is_missing).await?;
        }
        if run.status == RunStatus::Started {
            // The reviewer may have read the briefing of an earlier try.
            let mut offered = if run.idempotency_key.is_some() {
                tx.precedents_offered(run.id).await?
            } else {
                Default::default()
            };
            offered.extend(briefing.precedents.iter().map(|precedent| precedent.id.clone()));
            tx.offer_precedents(run.id, &offered).await?;
        }
        if let Some(name) = request.default_branch {
            tx.update_repo_state(run.repo.id, |state| state.default_branch = Some(name)).await?;
        }
        tx.save_run(&run).await?;
        tx.commit().await?;
        let is_sampled = |number| {
            watch::wants_control(&run.repo.name, number, config.settings.feedback.control_share)
        };
        let control_requested = !run.control && run.details.pr_number.is_some_and(is_sampled);
        Ok(StartedRun { run: view(run), briefing, control_requested })
    }
}

/// The rule without its text, unless its findings would fare the same with no rule at all.
fn bearing_on_findings(rule: &Rule) -> Option<Rule> {
    let bare = Rule { title: None, description: None, ..rule.clone() };
    (bare != Rule::new(rule.rule_id.clone(), rule.severity)).then_some(bare)
}
