//! Moving format 1's findings and runs into format 2's tables.

use std::collections::HashMap;
use std::time::Duration;

use feedback_core::finding::FailOn;
use feedback_core::{FindingId, Scope, Time};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, QueryFilter, QueryOrder,
    QuerySelect,
};

use super::format_1::{Finding, Sighting, finding, sightings};
use crate::bulk::{ROWS_IN_HAND, replace, write_rows};
use crate::codec::{from_json, parse, time};
use crate::occurrences::{Blocks, Packing, block};
use crate::{FindingRecord, FindingSeq, OrgId, Repo, RepoId, Result, RunId, repos, runs, tools};

/// Short, so that it exceeds no organisation's retention by much.
const REUSE_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) async fn convert(tx: &DatabaseTransaction) -> Result<()> {
    unify_tool_names(tx).await?;
    for repo in repos::row::Entity::find().all(tx).await? {
        let org = OrgId(repo.org_id);
        let repo = Repo { id: RepoId(repo.id), name: parse(repo.name)? };
        let findings = convert_findings(tx, org, &repo).await?;
        convert_runs(tx, org, repo.id, &findings).await?;
    }
    tx.execute_unprepared("DROP TABLE findings_1; DROP TABLE run_sightings").await?;
    Ok(())
}

/// Each tool keeps the spelling of its latest run, which its open reports have.
async fn unify_tool_names(tx: &DatabaseTransaction) -> Result<()> {
    use runs::row::{Column, Entity};
    let spellings = Entity::find().select_only().columns([Column::OrgId, Column::Tool]);
    let spellings =
        spellings.group_by(Column::OrgId).group_by(Column::Tool).order_by_desc(Column::Id.max());
    let mut kept: HashMap<(i64, String), tools::row::Model> = HashMap::new();
    for (org_id, name) in spellings.into_tuple::<(i64, String)>().all(tx).await? {
        let tool = tools::row::Model::new(org_id, &name);
        let latest = &kept.entry((org_id, tool.name_key.clone())).or_insert(tool).name;
        if *latest != name {
            let runs = Entity::update_many().col_expr(Column::Tool, latest.into());
            runs.filter(Column::OrgId.eq(org_id)).filter(Column::Tool.eq(&name)).exec(tx).await?;
            let findings =
                finding::Entity::update_many().col_expr(finding::Column::Tool, latest.into());
            findings
                .filter(finding::Column::OrgId.eq(org_id))
                .filter(finding::Column::Tool.eq(&name))
                .exec(tx)
                .await?;
        }
    }
    write_rows(tx, kept.into_values().collect(), None).await
}

async fn convert_findings(
    tx: &DatabaseTransaction,
    org: OrgId,
    repo: &Repo,
) -> Result<HashMap<FindingId, Finding>> {
    let rows = finding::Entity::find().filter(finding::Column::RepoId.eq(repo.id.0));
    let rows = rows.order_by_asc(finding::Column::Seq).all(tx).await?;
    let findings = rows.into_iter().map(Finding::read).collect::<Result<Vec<_>>>()?;
    let convert = |old: &Finding| {
        let scope: Scope = parse(&old.row.place)?;
        let record = FindingRecord {
            seq: FindingSeq(old.row.seq),
            repo: repo.clone(),
            tool: old.row.tool.clone(),
            introduced_by: scope.pr_number(),
            scope,
            occurrence: old.occurrence(&old.sighting, &old.row.place)?,
            last_seen_at: time(old.row.last_seen_at),
            decision: old.decision(),
            reopened_in: None,
            series: None,
        };
        // Queries compare a decision's expiry with the time themselves.
        Ok(record.row(org.0, Time::UNIX_EPOCH))
    };
    for some in findings.chunks(ROWS_IN_HAND) {
        write_rows(tx, some.iter().map(convert).collect::<Result<_>>()?, None).await?;
    }
    Ok(findings.into_iter().map(|finding| (finding.sighting.id.clone(), finding)).collect())
}

async fn convert_runs(
    tx: &DatabaseTransaction,
    org: OrgId,
    repo: RepoId,
    findings: &HashMap<FindingId, Finding>,
) -> Result<()> {
    use runs::row::{Column, Entity};
    let runs = Entity::find().filter(Column::RepoId.eq(repo.0)).select_only();
    let runs = runs.columns([Column::Id, Column::Scope, Column::CreatedAt]);
    let runs =
        runs.order_by_asc(Column::Tool).order_by_asc(Column::Category).order_by_asc(Column::Id);
    let mut blocks = Blocks::default();
    for (id, place, created_at) in runs.into_tuple::<(i64, String, i64)>().all(tx).await? {
        let Some(row) = sightings::Entity::find_by_id(id).one(tx).await? else { continue };
        let seen: Vec<Sighting> = from_json(&row.sightings)?;
        // A run never showed a finding that had been purged.
        let occurrences =
            seen.iter().filter_map(|one| Some(findings.get(&one.id)?.occurrence(one, &place)));
        let packing = Packing {
            org,
            run: RunId(id),
            fail_on: FailOn::Never,
            now: time(created_at),
            reuse_for: REUSE_FOR,
            is_default_branch: false,
        };
        let packed = blocks.pack(&occurrences.collect::<Result<Vec<_>>>()?, packing);
        packed.blocks.iter().try_for_each(|block| blocks.add(block))?;
        blocks.keep_only(&packed)?;
        write_rows(tx, packed.blocks, Some(replace::<block::Model>())).await?;
        write_rows(tx, vec![packed.spans], None).await?;
    }
    Ok(())
}
