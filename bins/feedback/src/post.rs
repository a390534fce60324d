//! Publishing with the CI job's own token, through the same code as the server.

use anyhow::Context;
use feedback_adapters::GITHUB_API;
use feedback_client::Client;
use feedback_host::Credential;
use feedback_wire::{PostedComments, Run};

use crate::exit::Exit;

pub async fn publish(client: &Client, run: &Run) -> anyhow::Result<()> {
    let offer = client.publication(&run.id).await?;
    let not_posted = |why: &str| eprintln!("note: nothing was posted, because {why}");
    let Some((publication, pr_number)) = offer.publication.zip(run.pr_number) else {
        not_posted("this is a control run, or not on a pull request");
        return Ok(());
    };
    if offer.published_by_server {
        not_posted("the server publishes on this repository");
        return Ok(());
    }
    let token = std::env::var("GITHUB_TOKEN")
        .map_err(|_| Exit::Usage.because("--post needs GITHUB_TOKEN"))?;
    // Gitea's and Forgejo's jobs set GitHub's variables too, and one of their own.
    let is_gitea =
        ["GITEA_ACTIONS", "FORGEJO_ACTIONS"].iter().any(|name| std::env::var_os(name).is_some());
    let url =
        std::env::var("GITHUB_API_URL").ok().or_else(|| (!is_gitea).then(|| GITHUB_API.to_owned()));
    let url = url.ok_or_else(|| Exit::Usage.because("--post needs GITHUB_API_URL"))?;
    let host = feedback_adapters::open(if is_gitea { "gitea" } else { "github" }, &url)?;
    let credential = Credential::Token(token);
    let api = host.repo(&credential, run.repo.clone());
    if api.pull_request(pr_number).await.context("the report was not posted")?.head.as_ref()
        != Some(&publication.head_sha)
    {
        not_posted("the pull request has a newer head");
        return Ok(());
    }

    let published =
        api.publish(pr_number, &publication).await.context("the report was not posted")?;
    published.refusals.iter().for_each(|refusal| eprintln!("warning: {refusal}"));
    let posted = PostedComments {
        report_id: published.report_id,
        inline_ids: published.inline_ids.into_iter().collect(),
    };
    client.note_posted_comments(&run.id, &posted).await?;
    posted
        .report_id
        .map(drop)
        .context("the report was not posted; the job needs `pull-requests: write`")
}
