//! The hook entries that a surface finds.

use std::sync::Arc;

use terret_clients::Target;
use terret_hook::import;
use terret_model::{Format, RelPath};

use super::{Files, Settings};

impl Files<'_> {
    /// The structured files from which a surface takes hooks.
    pub(crate) fn hook_files(&self, target: &Target) -> Vec<Arc<Settings>> {
        let Some(hooks) = target.client.hooks.as_ref().filter(|hooks| hooks.runs_on(&target.id)) else {
            return Vec::new();
        };
        let named = hooks.file.iter().chain(&hooks.local_file);
        let mut files: Vec<_> = named.filter_map(|name| self.settings(&target.client, name)).collect();
        for place in &hooks.import_from {
            let inside = self.tree.list(place).unwrap_or_default().into_iter().map(|(name, _)| place.join(name));
            let paths = inside.chain([place.clone()]).filter(|path| path.name().ends_with(".json"));
            let new: Vec<_> = paths.filter(|path| files.iter().all(|file| file.path != *path)).collect();
            files.extend(new.iter().filter_map(|path| self.settings_at(path, Format::Jsonc)));
        }
        files
    }
}

/// The name and file of each of a surface's own hooks.
pub(crate) fn hooks(files: &Files<'_>, target: &Target) -> Vec<(String, RelPath)> {
    let mut found = Vec::new();
    for (dialect, file) in target.client.hooks.iter().cycle().zip(files.hook_files(target)) {
        let entries = import::entries(dialect, &target.client.id, &file.value);
        found.extend(entries.into_iter().flat_map(|entry| entry.hooks).map(|hook| (hook.name, file.path.clone())));
    }
    found
}
