//! Reading from the checkout what follows findings from one commit to the next.

use std::collections::{BTreeMap, BTreeSet};

use feedback_client::Client;
use feedback_core::code::{CodeHash, SourceFile};
use feedback_core::diff::replace_patches;
use feedback_core::run::{CheckoutEvidence, CodeCount, Diff};
use feedback_core::{Digest, RepoPath, Sha};
use feedback_formats::Scan;
use feedback_git::Checkout;
use feedback_wire::{BaselineQuery, Run};

use crate::context::Context;

/// The evidence, and the key for code hashes if the work tree is the one that was reviewed.
pub async fn gather(
    client: &Client,
    context: &Context,
    checkout: &Checkout,
    run: &Run,
    scan: &Scan,
) -> anyhow::Result<(CheckoutEvidence, Option<Digest>)> {
    let work_tree = checkout.commit_showing(&run.head_sha);
    let reviewed = work_tree.as_ref().unwrap_or(&run.head_sha);
    let fork = context.merge_base(run, reviewed);
    let ancestors = fork
        .as_ref()
        .map(|fork| checkout.ancestors(fork, CheckoutEvidence::MAX_ANCESTORS))
        .unwrap_or_default();
    let mut query = BaselineQuery {
        ancestors,
        tool: scan.tool.clone(),
        category: scan.category.clone(),
        with_code: false,
    };
    let baseline = client.baseline(&run.id, &query).await?;

    let previous = baseline.previous_head_sha.as_ref();
    let starts =
        BTreeSet::from_iter(previous.into_iter().chain(&baseline.base_head_sha).chain(&fork));
    let diffs =
        Vec::from_iter(starts.into_iter().filter_map(|since| diff(checkout, since, reviewed)));
    let has_diff = |previous: &Sha| diffs.iter().any(|diff| diff.since == *previous);
    let mut code_counts = Vec::new();
    if work_tree.is_some()
        && previous.is_some_and(|previous| baseline.is_previous_off_head || !has_diff(previous))
    {
        query.with_code = true;
        code_counts =
            count_code(checkout, client.baseline(&run.id, &query).await?.code, baseline.code_key);
    }
    let evidence = CheckoutEvidence {
        ancestors: query.ancestors,
        diffs,
        uncommitted: work_tree.as_ref().map(|_| checkout.uncommitted()).unwrap_or_default(),
        is_off_head: work_tree
            .as_ref()
            .is_some_and(|commit| !checkout.have_same_files(commit, &run.head_sha)),
        code_counts,
    };
    Ok((evidence, work_tree.map(|_| baseline.code_key)))
}

/// With line maps in place of patches, which may hold a secret.
fn diff(checkout: &Checkout, since: &Sha, until: &Sha) -> Option<Diff> {
    let mut files = checkout.changes(since, until)?;
    replace_patches(&mut files);
    Some(Diff { since: since.clone(), files })
}

fn count_code(checkout: &Checkout, code: Vec<(RepoPath, CodeHash)>, key: Digest) -> Vec<CodeCount> {
    let mut by_file: BTreeMap<RepoPath, Vec<CodeHash>> = BTreeMap::new();
    code.into_iter().for_each(|(path, hash)| by_file.entry(path).or_default().push(hash));
    let mut counted = Vec::new();
    for (path, hashes) in by_file {
        let counts = checkout
            .read(&path)
            .map(|content| SourceFile::new(&path, &content, key).count(&hashes));
        // A sparse checkout lacks files that still exist.
        if counts.is_none() && checkout.holds(&path) {
            continue;
        }
        let count = |(at, code_hash)| CodeCount {
            path: path.clone(),
            code_hash,
            count: counts.as_ref().map(|counts: &Vec<u32>| counts[at]),
        };
        counted.extend(hashes.into_iter().enumerate().map(count));
    }
    counted
}
