//! Items that a settings file or a manifest declares, compared with the files that are there.

use std::collections::{BTreeSet, HashMap};

use terret_clients::Declared;
use terret_load::Loaded;
use terret_model::{Format, ItemId, Kind, RelPath, SKILL_FILE, text};

use super::examination::Examination;
use super::finding::Check;

/// The catalogue of a plugin marketplace.
const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
/// What dotagents installs.
const SKILL_MANIFEST: &str = "agents.toml";

impl Examination<'_> {
    pub(super) fn check_declarations(&self) {
        for loaded in self.loaded {
            for kind in [Kind::Agent, Kind::Command] {
                if let Some(declared) = loaded.surface.slots(kind).find_map(|slot| slot.declared.as_ref()) {
                    self.check_entries(loaded, kind, declared);
                }
            }
        }
        self.check_marketplace();
        self.check_skill_manifest();
    }

    /// An entry without a text of its own only adjusts a file, which is no fault.
    fn check_entries(&self, loaded: &Loaded, kind: Kind, declared: &Declared) {
        let surface = &loaded.surface;
        let first_files: HashMap<&ItemId, &RelPath> =
            loaded.documents.iter().rev().map(|it| (&it.item, &it.path)).collect();
        let Some(file) = self.reader.settings(&surface.client, &declared.file) else { return };
        let entries = terret_edit::get(&file.value, &declared.key).and_then(|entries| entries.as_object());
        let include = declared.include.as_deref().and_then(|form| form.split_once("{path}"));
        for (name, entry) in entries.into_iter().flatten() {
            let Some(body) = declared.body_key.as_ref().and_then(|key| entry[key].as_str()) else { continue };
            let key: Vec<&str> = declared.key.iter().chain([name]).map(String::as_str).collect();
            let references = include.iter().flat_map(|(open, close)| {
                body.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
            });
            for reference in references.filter(|reference| !reference.starts_with(['~', '/', '{'])) {
                if file.path.folder().follow(reference).is_some_and(|path| !self.reader.exists(&path)) {
                    self.broken(&file.path, self.line_of(&file, &key), reference);
                }
            }
            if let Some(twin) = first_files.get(&ItemId::new(kind, name)) {
                let message = format!("the {} `{name}` is also {}", kind.noun(), self.input.tree.shown(twin));
                let found = Check::DivergedCopies.warning(message).at(&file.path, self.line_of(&file, &key));
                self.add(found.hint("keep the entry or the file: the client uses the text of only one").hurts(surface));
            }
        }
    }

    fn check_marketplace(&self) {
        let Some(file) = self.reader.settings_at(&RelPath::of(MARKETPLACE), Format::Json) else { return };
        let plugins = file.value["plugins"].as_array().into_iter().flatten();
        let folders = plugins.filter_map(|plugin| RelPath::new(plugin["source"].as_str()?.strip_prefix("./")?).ok());
        let missing: BTreeSet<RelPath> = folders.filter(|folder| !self.reader.exists(folder)).collect();
        if let Some(first) = missing.first() {
            let message = format!("lists {} without a folder, such as {first}", text::count(missing.len(), "plugin"));
            let found = Check::BrokenReference.warning(message).file(MARKETPLACE);
            self.add(found.hint("restore the files, or remove the references"));
        }
    }

    fn check_skill_manifest(&self) {
        let Some(file) = self.reader.settings_at(&RelPath::of(SKILL_MANIFEST), Format::Toml) else { return };
        let imported = self.source_items();
        for (index, skill) in file.value["skills"].as_array().into_iter().flatten().enumerate() {
            let local = skill["source"].as_str().and_then(|source| RelPath::new(source.strip_prefix("path:")?).ok());
            let Some((name, folder)) = skill["name"].as_str().zip(local) else { continue };
            let wanted = if name == "*" { folder } else { folder.join(SKILL_FILE) };
            if !self.reader.exists(&wanted) && !imported.contains(&ItemId::new(Kind::Skill, name)) {
                let line = self.line_of(&file, &["skills", &index.to_string()]);
                self.broken(&file.path, line, wanted.as_str());
            }
        }
    }
}
