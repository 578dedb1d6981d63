//! Hooks, permissions, settings, ignore files, review guidance and environments, which `terret-policy` reads.

use terret_clients::Target;
use terret_model::{ItemId, Kind, RelPath, Result};
use terret_policy::Imported;

use crate::import::Import;
use crate::tools::{Migration, PORTABLE};
use crate::{Item, prose};

impl Import<'_> {
    /// Other tools' sources come first, so that what they generated is known for a copy.
    pub fn policy(&mut self, migrations: &[Migration], is_new: bool) -> Result<()> {
        let portable = self.registry.client(PORTABLE)?;
        for (from, settings) in migrations.iter().flat_map(|tool| &tool.settings) {
            let imported = terret_policy::import_portable(self.tree, &portable, from, settings)?;
            self.record(imported);
        }
        for (from, source, text) in migrations.iter().flat_map(|tool| &tool.texts) {
            let old = self.tree.read_text(source)?.unwrap_or_default();
            if prose::without(&old, text).is_none() {
                self.tree.stage_text(source, &prose::join([&old, text]))?;
            }
            let kind = if source.name().ends_with(".md") { Kind::Review } else { Kind::Ignore };
            self.add_item(ItemId::new(kind, source.name().trim_end_matches(".md")), source, from);
        }
        let is_asked_for = |target: &&Target| {
            let mut files = target.client.files.values().map(|file| &file.path);
            let named = self.options.paths.is_empty()
                || files.any(|file| self.options.paths.iter().any(|path| file.is_within(path)));
            named && self.serves(target) && !self.passes_over(&RelPath::root(), [*target].into_iter())
        };
        let targets: Vec<Target> = self.targets.iter().filter(is_asked_for).cloned().collect();
        let imported = terret_policy::import_ignore_files(self.tree, &mut self.ledger, &targets)?;
        self.record(imported);
        if self.options.paths.is_empty() && self.options.from.is_empty() {
            let imported = terret_policy::reclaim(self.tree, &mut self.ledger, self.registry, self.targets, is_new)?;
            self.record(imported);
        }
        let imported = terret_policy::import(self.tree, &mut self.ledger, &targets)?;
        self.record(imported);
        // The sync has to know of every settings file that it cannot edit.
        for file in targets.iter().flat_map(|target| target.client.files.values()) {
            self.spellings(file).iter().for_each(|path| drop(self.parse(path, file.format)));
        }
        Ok(())
    }

    fn record(&mut self, imported: Imported) {
        imported.items.into_iter().for_each(|taken| self.add_item(taken.id, &taken.source, &taken.from));
        imported.left.into_iter().for_each(|(path, reason)| self.report.left(&path, reason));
        self.report.diagnostics.extend(imported.diagnostics);
    }

    fn add_item(&mut self, id: ItemId, source: &RelPath, from: &RelPath) {
        self.report.taken(from, source);
        Item::add(&mut self.report.items, &id, source, from);
    }
}
