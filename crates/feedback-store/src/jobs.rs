//! A job queue that several servers share. A job is leased, and is anyone's again if the lease lapses.

use feedback_core::Time;
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict};
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect,
};

use crate::bulk::write_rows;
use crate::codec::{entity, micros, small, time};
use crate::{OrgId, Reader, Result, Store, Tx, connect};

entity!(row = "jobs" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub key: String,
    pub queue: String,
    pub payload: String,
    pub run_at: i64,
    pub lease: i64,
    pub attempts: i64,
    pub again: bool,
    pub last_error: Option<String>,
});
use row::Column;

/// Work to do. An organisation has at most one job with each key.
#[derive(Debug, Clone)]
pub struct NewJob {
    pub queue: &'static str,
    pub key: String,
    pub payload: String,
    pub run_at: Time,
}

#[derive(Debug, Clone)]
pub struct Job {
    pub org: OrgId,
    pub key: String,
    pub payload: String,
    pub run_at: Time,
    /// Counting the present one.
    pub attempts: u32,
    pub last_error: Option<String>,
    lease: i64,
}

fn job(row: row::Model) -> Job {
    let row::Model { key, payload, lease, last_error, .. } = row;
    Job {
        org: OrgId(row.org_id),
        key,
        payload,
        run_at: time(row.run_at),
        attempts: small(row.attempts),
        last_error,
        lease,
    }
}

impl Job {
    fn is_still_ours(&self) -> Condition {
        Condition::all()
            .add(Column::OrgId.eq(self.org.0))
            .add(Column::Key.eq(&self.key))
            .add(Column::Lease.eq(self.lease))
    }
}

impl Store {
    /// Leases up to `limit` due jobs of one organisation, oldest first. `lease` is a random number.
    pub async fn claim_jobs(
        &self,
        queue: &str,
        limit: u64,
        lease: i64,
        now: Time,
        until: Time,
    ) -> Result<Vec<Job>> {
        let is_due = Column::RunAt.lte(micros(now));
        let due = row::Entity::find()
            .filter(Column::Queue.eq(queue))
            .filter(is_due.clone())
            .order_by_asc(Column::RunAt)
            .limit(limit);
        let due = due
            .select_only()
            .columns([Column::OrgId, Column::Key])
            .into_tuple::<(i64, String)>()
            .all(&self.readers)
            .await?;
        let Some(&(org_id, _)) = due.first() else { return Ok(Vec::new()) };
        let keys: Vec<&String> =
            due.iter().filter(|(org, _)| *org == org_id).map(|(_, key)| key).collect();

        // Under the organisation's lock, so that two servers never take its rows in opposite orders.
        let tx = self.write(OrgId(org_id)).await?;
        let mut claimed = row::Entity::update_many()
            .col_expr(Column::RunAt, micros(until).into())
            .col_expr(Column::Lease, lease.into())
            .col_expr(Column::Attempts, Expr::col(Column::Attempts).add(1))
            .col_expr(Column::Again, false.into())
            .filter(
                Column::OrgId.eq(org_id).and(Column::Key.is_in(keys.iter().copied())).and(is_due),
            )
            .exec_with_returning(&tx.db())
            .await?;
        tx.commit().await?;
        claimed.sort_by_key(|row| keys.iter().position(|key| **key == row.key));
        Ok(claimed.into_iter().map(job).collect())
    }

    /// Says whether any job still has the lease.
    pub async fn renew_lease(&self, lease: i64, until: Time) -> Result<bool> {
        let tx = connect::begin_write(&self.writer).await?;
        let renew = row::Entity::update_many()
            .col_expr(Column::RunAt, micros(until).into())
            .filter(Column::Lease.eq(lease));
        let renewed = renew.exec(&tx).await?.rows_affected;
        tx.commit().await?;
        Ok(renewed > 0)
    }

    /// Says why the jobs that still have the lease did not finish. They run again when it lapses.
    pub async fn note_job_failure(&self, lease: i64, error: &str) -> Result<()> {
        let tx = connect::begin_write(&self.writer).await?;
        let note = row::Entity::update_many().col_expr(Column::LastError, error.into());
        note.filter(Column::Lease.eq(lease)).exec(&tx).await?;
        Ok(tx.commit().await?)
    }

    pub async fn count_jobs(&self, queue: &str) -> Result<u64> {
        Ok(row::Entity::find().filter(Column::Queue.eq(queue)).count(&self.readers).await?)
    }
}

impl Reader {
    /// The jobs that will run soonest.
    pub async fn jobs(&self, limit: u64) -> Result<Vec<Job>> {
        let select = row::Entity::find()
            .filter(Column::OrgId.eq(self.org_id()))
            .order_by_asc(Column::RunAt)
            .limit(limit);
        Ok(select.all(&self.db()).await?.into_iter().map(job).collect())
    }
}

impl Tx {
    /// A job whose key is waiting is not added twice; one whose key is running will run once more.
    pub async fn enqueue(&self, mut jobs: Vec<NewJob>) -> Result<()> {
        jobs.sort_by(|a, b| a.key.cmp(&b.key));
        jobs.dedup_by(|a, b| a.key == b.key);
        let row = |NewJob { queue, key, payload, run_at }| row::Model {
            org_id: self.org_id(),
            key,
            queue: queue.to_owned(),
            payload,
            run_at: micros(run_at),
            lease: 0,
            attempts: 0,
            again: false,
            last_error: None,
        };
        let sooner = "CASE WHEN jobs.lease = 0 AND excluded.run_at < jobs.run_at THEN excluded.run_at ELSE \
             jobs.run_at END";
        let mut merge = OnConflict::columns([Column::OrgId, Column::Key]);
        merge.value(Column::Again, true).value(Column::RunAt, Expr::cust(sooner));
        write_rows(&self.db(), jobs.into_iter().map(row).collect(), Some(merge)).await
    }

    /// Removes jobs of one lease, but for those that were asked for again meanwhile.
    pub async fn finish_jobs(&self, jobs: &[&Job], now: Time) -> Result<()> {
        let Some(first) = jobs.first() else { return Ok(()) };
        let ours =
            Column::Lease.eq(first.lease).and(Column::Key.is_in(jobs.iter().map(|job| &job.key)));
        let removed = row::Entity::delete_many()
            .filter(ours.clone())
            .filter(Column::Again.eq(false))
            .exec(&self.db())
            .await?;
        if removed.rows_affected < jobs.len() as u64 {
            self.release(Condition::all().add(ours), micros(now).into(), None).await?;
        }
        Ok(())
    }

    /// Gives a job back, to run at `run_at`. With no error, it is a recurring job that did its work.
    pub async fn postpone_job(&self, job: &Job, run_at: Time, error: Option<String>) -> Result<()> {
        let at_once_if_asked = Expr::case(Column::Again.eq(true), 0).finally(micros(run_at));
        self.release(
            job.is_still_ours(),
            if error.is_some() { micros(run_at).into() } else { at_once_if_asked.into() },
            error,
        )
        .await
    }

    async fn release(&self, which: Condition, run_at: Expr, error: Option<String>) -> Result<()> {
        let mut release = row::Entity::update_many()
            .col_expr(Column::RunAt, run_at)
            .col_expr(Column::Lease, 0.into());
        if error.is_none() {
            release = release.col_expr(Column::Attempts, 0.into());
        }
        release.col_expr(Column::LastError, error.into()).filter(which).exec(&self.db()).await?;
        Ok(())
    }
}
