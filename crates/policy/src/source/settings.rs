//! `settings.toml`, as items.

use serde_json::Value;
use terret_dialects::models::EFFORTS;
use terret_hook::{Guards, SETTINGS_FILE, Settings, line_of_key};
use terret_model::text::suggest;
use terret_model::{Audience, Code, Diagnostic, ItemId, Kind, Meta, Result};

use super::{Item, Reader, Setting, add, refuse_secrets};

impl Reader<'_> {
    pub(super) fn settings(&mut self) -> Result<()> {
        let path = self.root.folder.join(SETTINGS_FILE);
        let Some(text) = self.text(&path)? else { return Ok(()) };
        let (settings, found) = Settings::parse_strictly(path.as_str(), &text)?;
        self.policy.warnings.extend(found);
        for (permission, line) in settings.permissions {
            let meta = self.meta(Kind::Permission, &permission.name(), &path, line);
            add(&mut self.policy.permissions, meta, permission);
        }
        if let Some(effort) = &settings.effort {
            let levels = effort.as_object().map_or(vec![effort], |by_client| by_client.values().collect());
            if let Some(level) = levels.into_iter().filter_map(Value::as_str).find(|level| !EFFORTS.contains(level)) {
                let error = Diagnostic::error(Code::BadSettings, format!("there is no effort `{level}`"));
                return Err(error.at(&path, line_of_key(&text, "effort")).hint(suggest(level, EFFORTS)).into());
            }
        }
        let defaults =
            [("model", settings.model.map(Setting::Model)), ("effort", settings.effort.map(Setting::Effort))];
        for (key, setting) in defaults {
            let (Some(setting), line) = (setting, line_of_key(&text, key)) else { continue };
            let mut meta = self.meta(Kind::Setting, key, &path, line);
            if let Setting::Model(Value::Object(map)) | Setting::Effort(Value::Object(map)) = &setting {
                self.check_clients(map.keys().map(String::as_str), &path, line)?;
                meta.iter_mut().for_each(|meta| meta.audience.only = Some(map.keys().cloned().collect()));
            }
            add(&mut self.policy.settings, meta, setting);
        }
        for (id, keys) in settings.native {
            let (name, audience) = (format!("x-{id}"), Audience { only: Some(vec![id.clone()]), except: Vec::new() });
            let line = line_of_key(&text, &name);
            self.check_clients([id.as_str()], &path, line)?;
            refuse_secrets(&keys, &path, &text)?;
            let meta = self.meta(Kind::Setting, &name, &path, line).map(|meta| Meta { audience, ..meta });
            let same = |item: &&Item<Setting>| meta.as_ref().is_some_and(|meta| super::replaces(meta, &item.meta));
            let mut merged = match self.policy.settings.iter().find(same) {
                Some(Item { value: Setting::Native(lower), .. }) => lower.clone(),
                _ => Value::Null,
            };
            join(&mut merged, keys);
            add(&mut self.policy.settings, meta, Setting::Native(merged));
        }
        if settings.guards != Guards::default() {
            let (id, line) = (ItemId::new(Kind::Setting, "guards"), line_of_key(&text, "guards"));
            let meta = Meta { id, path, line, layer: self.root.layer.clone(), audience: Audience::default() };
            self.policy.guards.push(Item { meta, value: settings.guards });
        }
        Ok(())
    }
}

/// Tables are merged, lists are joined, and any other value replaces the one below.
pub(crate) fn join(lower: &mut Value, higher: Value) {
    match (lower, higher) {
        (Value::Object(lower), Value::Object(higher)) => {
            higher.into_iter().for_each(|(key, value)| join(lower.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(lower), Value::Array(mut higher)) => {
            higher.retain(|element| !lower.contains(element));
            lower.append(&mut higher);
        }
        (lower, higher) => *lower = higher,
    }
}
