//! Which repository, pull request and head a command is about: a flag, else the CI job, else Git.

use std::io::Write;
use std::path::PathBuf;

use feedback_core::{Digest, Name, RepoName, ReviewerKind, Sha};
use feedback_git::Checkout;
use feedback_wire::{NewRun, Run};

use crate::exit::Exit;
use crate::job::Job;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Where {
    /// Such as acme/api
    #[arg(long)]
    pub repo: Option<RepoName>,
    /// The pull request's number
    #[arg(long, alias = "pr-number", value_name = "NUMBER")]
    pub pr: Option<u32>,
    /// The commit under review
    #[arg(long, alias = "head-sha", value_name = "SHA")]
    pub head: Option<String>,
    /// The pull request's base commit
    #[arg(long, alias = "base-sha", value_name = "SHA")]
    pub base: Option<String>,
    #[arg(long)]
    pub branch: Option<Name>,
    /// The reviewer's name [default: the one in the submitted file, or `reviewer`]
    #[arg(long)]
    pub tool: Option<Name>,
    /// One language or shard of the tool's work
    #[arg(long)]
    pub category: Option<Name>,
    /// `scanner` if the same code always gives the same findings, or else `model` [default: scanner
    /// for SARIF and rdjson]
    #[arg(long)]
    pub kind: Option<ReviewerKind>,
    /// The repository's default branch [default: from CI or Git, or else main or master]
    #[arg(long, value_name = "BRANCH")]
    pub default_branch: Option<Name>,
}

#[derive(Clone)]
pub struct Context {
    pub run: NewRun,
    pub checkout: Option<Checkout>,
}

/// The repository of the CI job or the checkout.
pub fn repository(checkout: Option<&Checkout>) -> Option<RepoName> {
    Job::current().repo.or_else(|| checkout?.repo())
}

impl Where {
    pub fn resolve(self) -> anyhow::Result<Context> {
        let (checkout, job) = (Checkout::around(".".as_ref()).ok(), Job::current());
        let unknown = |what: &str, flag: &str| {
            Exit::Usage.because(format!("the {what} cannot be told from here; pass {flag}"))
        };
        let named = |name: String| match checkout.as_ref().and_then(|here| here.commit(&name)) {
            Some(commit) => Ok(commit),
            None => name.parse().map_err(|cause| Exit::Usage.because(format!("{name}: {cause}"))),
        };
        let repo = self.repo.or(job.repo).or_else(|| checkout.as_ref()?.repo());
        let head = self.head.map(named).transpose()?.or(job.head);
        let head = head.or_else(|| checkout.as_ref()?.commit("HEAD"));
        let run = NewRun {
            pr_number: self.pr.or(job.pr_number),
            branch: self.branch.or(job.branch).or_else(|| checkout.as_ref()?.branch()),
            base_sha: self.base.map(named).transpose()?.or(job.base),
            default_branch: (self.default_branch.or(job.default_branch))
                .or_else(|| checkout.as_ref()?.default_branch()),
            kind: self.kind,
            tool: self.tool,
            category: self.category,
            ..NewRun::new(
                repo.ok_or_else(|| unknown("repository", "--repo OWNER/NAME"))?,
                head.ok_or_else(|| unknown("commit", "--head"))?,
            )
        };
        Ok(Context { run, checkout })
    }
}

impl Context {
    /// Where the pull request left its base.
    pub fn fork_point(&self) -> Option<Sha> {
        self.checkout.as_ref()?.merge_base(self.run.base_sha.as_ref()?, &self.run.head_sha)
    }

    /// Where `reviewed` left its target branch: the base, or else the default branch. A merge that
    /// CI made of the head has the target's tip for its first parent.
    pub fn merge_base(&self, run: &Run, reviewed: &Sha) -> Option<Sha> {
        if !reviewed.starts_with(run.head_sha.as_str()) {
            return self.checkout.as_ref()?.parents(reviewed).into_iter().next();
        }
        self.left_target_at(run.base_sha.as_ref(), reviewed)
    }

    fn left_target_at(&self, base: Option<&Sha>, commit: &Sha) -> Option<Sha> {
        let checkout = self.checkout.as_ref()?;
        let names =
            self.run.default_branch.as_deref().map_or(vec!["main", "master"], |name| vec![name]);
        let mut tips =
            names.into_iter().flat_map(|name| [format!("origin/{name}"), name.to_owned()]);
        let target = base
            .or(self.run.base_sha.as_ref())
            .cloned()
            .or_else(|| tips.find_map(|name| checkout.commit(&name)))?;
        checkout.merge_base(&target, commit)
    }

    /// The pull request's or branch's own changes. On the default branch, those of the head alone.
    /// `None` if the checkout lacks the history to tell.
    pub fn diff(&self) -> Option<String> {
        let (checkout, head) = (self.checkout.as_ref()?, &self.run.head_sha);
        let shown = checkout.commit_showing(head).or_else(|| checkout.commit(head))?;
        if !shown.starts_with(head.as_str()) {
            return checkout.diff(None, &shown);
        }
        let fork = self.left_target_at(None, &shown);
        let is_lost =
            fork.is_none() && (self.run.base_sha.is_some() || self.run.pr_number.is_some());
        checkout.diff(fork.filter(|fork| *fork != shown).as_ref(), &shown).filter(|_| !is_lost)
    }

    pub fn root(&self) -> Option<String> {
        Some(self.checkout.as_ref()?.root.display().to_string())
    }

    /// Leaves word of a started run for `submit` or `fail`.
    pub fn note_run(&self, url: &str, run: &Run) -> std::io::Result<()> {
        writeln!(
            std::fs::File::options().create(true).append(true).open(self.note_path(url))?,
            "{}",
            run.id
        )
    }

    /// The runs that were started here for this head, the latest first.
    pub fn noted_runs(&self, url: &str) -> Vec<String> {
        std::fs::read_to_string(self.note_path(url))
            .unwrap_or_default()
            .lines()
            .rev()
            .map(str::to_owned)
            .collect()
    }

    /// Inside `.git`, out of every diff.
    fn note_path(&self, url: &str) -> PathBuf {
        let about = [url, &self.run.repo.key(), &self.run.head_sha];
        let folder = self
            .checkout
            .as_ref()
            .map_or_else(std::env::temp_dir, |checkout| checkout.git_dir.clone());
        folder.join(format!("feedback-run-{}", Digest::of("note", about)))
    }
}
