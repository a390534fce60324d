//! Which precedents each run was offered, what they explained, and which are withheld.

use std::collections::{BTreeSet, HashMap};

use feedback_core::precedent::Withheld;
use feedback_core::{Digest, FindingId, RepoName, Time};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QuerySelect};

use crate::codec::{entity, from_json, json, micros, parse, small, time};
use crate::findings::sorted;
use crate::{Reader, RepoId, Result, RunId, Tx};

entity!(offered = "run_precedents" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub precedents: String,
});

entity!(citation = "citations" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub finding_id: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub precedent_id: String,
    pub org_id: i64,
    pub repo_id: i64,
    pub pr_number: Option<i64>,
    pub run_id: i64,
    pub cited_at: i64,
    pub overturned: bool,
});
use citation::Column;

entity!(withheld = "withheld_precedents" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub words_digest: String,
});

/// A finding that a precedent explained, and the last run in which it did.
#[derive(Debug, Clone, PartialEq)]
pub struct Citation {
    pub finding_id: FindingId,
    pub precedent_id: String,
    pub repo: RepoId,
    pub pr_number: Option<u32>,
    pub run: RunId,
    pub cited_at: Time,
    pub overturned: bool,
}

/// One precedent's citations.
#[derive(Debug, Clone, Copy, Default)]
pub struct CitationCounts {
    pub standing: u64,
    pub overturned: u64,
    pub last_at: Option<Time>,
}

fn read(row: citation::Model) -> Result<Citation> {
    Ok(Citation {
        finding_id: parse(row.finding_id)?,
        precedent_id: row.precedent_id,
        repo: RepoId(row.repo_id),
        pr_number: row.pr_number.map(small),
        run: RunId(row.run_id),
        cited_at: time(row.cited_at),
        overturned: row.overturned,
    })
}

impl Reader {
    pub async fn precedents_offered(&self, run: RunId) -> Result<BTreeSet<String>> {
        let row = offered::Entity::find_by_id(run.0).one(&self.db()).await?;
        row.map_or(Ok(BTreeSet::new()), |row| from_json(&row.precedents))
    }

    pub async fn withheld_precedents(&self) -> Result<Withheld> {
        let rows = withheld::Entity::find()
            .filter(withheld::Column::OrgId.eq(self.org_id()))
            .all(&self.db())
            .await?;
        rows.into_iter()
            .map(|row| Ok((row.id, parse(row.words_digest)?)))
            .collect::<Result<_>>()
            .map(Withheld)
    }

    pub async fn citations_on(&self, findings: Vec<&FindingId>) -> Result<Vec<Citation>> {
        let rows =
            self.among(citation::Entity::find(), Column::FindingId, sorted(findings)).await?;
        rows.into_iter().filter(|row| row.org_id == self.org_id()).map(read).collect()
    }

    pub async fn citations_of(&self, precedents: Vec<&str>) -> Result<Vec<Citation>> {
        let ours = citation::Entity::find().filter(Column::OrgId.eq(self.org_id()));
        self.among(ours, Column::PrecedentId, precedents).await?.into_iter().map(read).collect()
    }

    /// By precedent, in these repositories or in all.
    pub async fn citation_counts(
        &self,
        repos: Option<&[RepoName]>,
    ) -> Result<HashMap<String, CitationCounts>> {
        let filter = Condition::all()
            .add(Column::OrgId.eq(self.org_id()))
            .add_option(self.repo_ids(repos).await?.map(|ids| Column::RepoId.is_in(ids)));
        let groups = citation::Entity::find()
            .filter(filter)
            .group_by(Column::PrecedentId)
            .group_by(Column::Overturned);
        let groups = groups
            .select_only()
            .columns([Column::PrecedentId, Column::Overturned])
            .expr(Expr::cust("COUNT(*)"))
            .expr(Column::CitedAt.max());
        let mut counts: HashMap<String, CitationCounts> = HashMap::new();
        for (id, is_overturned, count, at) in
            groups.into_tuple::<(String, bool, i64, i64)>().all(&self.db()).await?
        {
            let one = counts.entry(id).or_default();
            *if is_overturned { &mut one.overturned } else { &mut one.standing } = count as u64;
            one.last_at = one.last_at.max(Some(time(at)));
        }
        Ok(counts)
    }
}

impl Tx {
    pub async fn offer_precedents(&self, run: RunId, ids: &BTreeSet<String>) -> Result<()> {
        self.upsert((!ids.is_empty()).then(|| offered::Model { id: run.0, precedents: json(ids) }))
            .await
    }

    pub async fn save_citations(&self, citations: Vec<Citation>) -> Result<()> {
        let row = |one: Citation| citation::Model {
            finding_id: one.finding_id.into(),
            precedent_id: one.precedent_id,
            org_id: self.org_id(),
            repo_id: one.repo.0,
            pr_number: one.pr_number.map(i64::from),
            run_id: one.run.0,
            cited_at: micros(one.cited_at),
            overturned: one.overturned,
        };
        self.upsert(Vec::from_iter(citations.into_iter().map(row))).await
    }

    pub async fn withhold_precedent(&mut self, id: &str, words: Digest) -> Result<()> {
        self.config_changed();
        self.upsert([withheld::Model {
            org_id: self.org_id(),
            id: id.to_owned(),
            words_digest: words.to_string(),
        }])
        .await
    }

    pub async fn restore_precedents(&mut self, ids: Vec<&str>) -> Result<()> {
        self.config_changed();
        let ours =
            withheld::Entity::delete_many().filter(withheld::Column::OrgId.eq(self.org_id()));
        self.delete_among(ours, withheld::Column::Id, ids).await.map(drop)
    }

    pub async fn purge_citations(&self, horizon: Time) -> Result<()> {
        let ours = citation::Entity::delete_many().filter(Column::OrgId.eq(self.org_id()));
        ours.filter(Column::CitedAt.lt(micros(horizon))).exec(&self.db()).await?;
        Ok(())
    }
}
