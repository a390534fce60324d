//! An organisation's settings.

use feedback_core::Settings;
use feedback_store::Tx;
use serde_json::{Map, Value, json};

use crate::Actor;
use crate::accounts::Admins;
use crate::audit::Audit;
use crate::hosts::Cause;
use crate::runtime::Task;
use crate::{Accounts, Admin, Caller, Error, Result, Viewer};

impl Accounts {
    pub async fn settings(&self, viewer: &Viewer) -> Result<Settings> {
        Ok(visible(&self.resources.read(&viewer.org).await?.1.settings, viewer))
    }

    /// Says what is wrong with a patch, and stores nothing.
    pub async fn check_settings(&self, viewer: &Viewer, patch: Map<String, Value>) -> Result<()> {
        patched(&self.resources.read(&viewer.org).await?.1.settings, patch).map(drop)
    }

    pub async fn update_settings(
        &self,
        admin: &Admin,
        patch: Map<String, Value>,
    ) -> Result<Settings> {
        self.update_settings_from(admin, None, patch).await
    }

    /// With `seen`, it refuses if the settings are no longer those.
    pub async fn update_settings_from(
        &self,
        admin: &Admin,
        seen: Option<&Settings>,
        patch: Map<String, Value>,
    ) -> Result<Settings> {
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        if seen.is_some_and(|seen| *seen != visible(&config.settings, admin)) {
            return Err(Error::new(
                feedback_wire::ErrorCode::StaleRevision,
                "someone has just changed the settings",
            ));
        }
        let settings = patched(&config.settings, patch)?;
        let admins = Admins::in_force(&tx).await?;
        save(&mut tx, &config.settings, &settings, &admin.actor).await?;
        admins.must_remain(&tx).await?;
        tx.commit().await?;
        Ok(settings)
    }
}

fn visible(settings: &Settings, caller: &Caller) -> Settings {
    let mut settings = settings.clone();
    settings
        .memory
        .clusters
        .values_mut()
        .for_each(|members| members.retain(|repo| caller.reaches(repo)));
    settings.memory.clusters.retain(|_, members| !members.is_empty());
    settings
}

pub(crate) async fn save(
    tx: &mut Tx,
    before: &Settings,
    after: &Settings,
    actor: &Actor,
) -> Result<()> {
    if before == after {
        return Ok(());
    }
    tx.set_settings(after).await?;
    Task::Recheck { repo: None, cause: Cause::Policy }.enqueue(tx).await?;
    Audit::new("settings.update", &tx.org().name).before(before).after(after).write(tx, actor).await
}

/// Applies a JSON merge patch, in which `null` restores a default.
pub(crate) fn patched(settings: &Settings, patch: Map<String, Value>) -> Result<Settings> {
    let mut merged = json!(settings);
    json_patch::merge(&mut merged, &Value::Object(patch));
    let settings: Settings = feedback_formats::json::from_value(merged.clone())?;
    // The type passes over what it does not know, so that an older client can read a newer server.
    let known = json!(settings);
    for (section, values) in merged.as_object().into_iter().flatten() {
        let mut names = values.as_object().into_iter().flat_map(Map::keys);
        if known.get(section).is_none() {
            return Err(Error::invalid(section, "there is no such section"));
        } else if let Some(unknown) = names.find(|name| known[section].get(name).is_none()) {
            return Err(Error::invalid(
                &format!("{section}.{unknown}"),
                "there is no such setting",
            ));
        }
    }
    settings.validate().map_err(|invalid| Error::invalid(invalid.name, &invalid))?;
    Ok(settings)
}
