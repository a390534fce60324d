//! Reading the silence watch, and what a person can do about an alert.

use feedback_core::{RuleId, Settings};
use feedback_store::{AlertId, AlertRecord, Reader};
use feedback_wire::{Alert, Page, SilenceWatch, WatchFilter, WatchedRate};

use crate::audit::Audit;
use crate::error::parse_id;
use crate::paging::Paging;
use crate::{Admin, Error, Learning, Member, Result, Viewer, now, settings};

impl Learning {
    pub async fn silence_watch(
        &self,
        viewer: &Viewer,
        filter: WatchFilter,
        page: &Page,
    ) -> Result<SilenceWatch> {
        let reader = self.resources.store.read(&viewer.org);
        let paging = Paging::<AlertId>::of(page)?;
        let repos = viewer.narrow(filter.repo)?;
        // Rates, and the alerts about them, span every repository.
        let sees_rates = viewer.repos.is_none();
        let acknowledged = filter.acknowledged == Some(true);
        let alerts = reader
            .alerts(repos.as_deref(), sees_rates, acknowledged, paging.after, paging.fetch())
            .await?;
        let alerts = paging.list(alerts, |alert| alert.id);
        let mut items = Vec::new();
        for alert in alerts.items {
            items.push(view(&reader, alert).await?);
        }
        let mut watch = SilenceWatch {
            items,
            next_cursor: alerts.next_cursor,
            rates: Vec::new(),
            controls: Default::default(),
        };
        if sees_rates {
            watch.controls = reader.disagreements().await?;
            for (tool, rates) in reader.rate_watches().await? {
                let rate = |(rule_id, before, after, status): (&RuleId, _, _, _)| WatchedRate {
                    rule_id: rule_id.clone(),
                    tool: tool.clone(),
                    before,
                    after,
                    status,
                };
                watch.rates.extend(rates.statuses().map(rate));
            }
        }
        Ok(watch)
    }

    pub async fn acknowledge_alert(&self, member: &Member, id: &str) -> Result<Alert> {
        let mut tx = self.resources.store.write(member.org.id).await?;
        let mut record =
            tx.alert(parse_id(id, "alert")?).await?.ok_or_else(|| Error::not_found("alert"))?;
        let was_open = record.acknowledged.is_none();
        record.acknowledged.get_or_insert_with(|| (now(), member.actor.name.clone()));
        let alert = view(&tx, record.clone()).await?;
        if member.must_write_for(alert.repo.as_ref()).is_err() {
            return Err(Error::not_found("alert"));
        }
        if was_open {
            tx.save_alerts(&[record]).await?;
            Audit::new("alert.acknowledge", &alert.id).write(&mut tx, &member.actor).await?;
            tx.commit().await?;
        }
        Ok(alert)
    }

    /// Takes one rule out of calibration, or puts it back. It need not be stored.
    pub async fn set_calibrated(
        &self,
        admin: &Admin,
        rule_id: &str,
        is_calibrated: bool,
    ) -> Result<Settings> {
        let rule_id: RuleId = parse_id(rule_id, "rule")?;
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        let mut changed = config.settings.clone();
        changed.feedback.uncalibrated_rules.remove(&rule_id);
        changed.feedback.uncalibrated_rules.extend((!is_calibrated).then_some(rule_id));
        settings::save(&mut tx, &config.settings, &changed, &admin.actor).await?;
        tx.commit().await?;
        Ok(changed)
    }
}

pub(crate) async fn view(reader: &Reader, record: AlertRecord) -> Result<Alert> {
    let repo = match record.repo {
        Some(id) => Some(reader.repo(id).await?.name),
        None => None,
    };
    let (acknowledged_at, acknowledged_by) = record.acknowledged.unzip();
    Ok(Alert {
        id: record.id.to_string(),
        kind: record.evidence.kind(),
        rule_id: record.rule_id,
        repo,
        summary: record.evidence.summary(),
        evidence: record.evidence,
        run_id: record.run.to_string(),
        snapshot_id: record.snapshot_id,
        created_at: record.created_at,
        acknowledged_at,
        acknowledged_by,
    })
}
