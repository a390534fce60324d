//! An organisation's settings.

use feedback_core::Settings;
use serde_json::{Map, Value, json};

use crate::audit::Audit;
use crate::{Admin, Error, Result, Service, Viewer};

impl Service {
    pub async fn settings(&self, viewer: &Viewer) -> Result<Settings> {
        Ok(self.read(&viewer.org).await?.1.settings.clone())
    }

    pub async fn update_settings(
        &self,
        admin: &Admin,
        patch: Map<String, Value>,
    ) -> Result<Settings> {
        let (mut tx, config) = self.write(admin.org.id).await?;
        let settings = patched(&config.settings, patch)?;
        if settings != config.settings {
            tx.set_settings(&settings).await?;
            let audit = Audit::new("settings.update", &admin.org.name)
                .before(&config.settings)
                .after(&settings);
            audit.write(&mut tx, &admin.name).await?;
            tx.commit().await?;
        }
        Ok(settings)
    }
}

/// Applies a JSON merge patch, in which `null` restores a default.
pub(crate) fn patched(settings: &Settings, patch: Map<String, Value>) -> Result<Settings> {
    let mut merged = json!(settings);
    json_patch::merge(&mut merged, &Value::Object(patch));
    let settings: Settings = feedback_formats::json::from_value(merged)?;
    settings.validate().map_err(|invalid| Error::invalid(invalid.name, &invalid))?;
    Ok(settings)
}
