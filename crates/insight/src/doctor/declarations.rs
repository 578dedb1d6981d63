//! Items that a settings file or a manifest declares, compared with the files that are there.

use std::collections::BTreeSet;

use terret_clients::{Declared, Target};
use terret_model::{Code, Diagnostic, Format, ItemId, Kind, RelPath, SKILL_FILE, text};

use super::Examination;

/// The catalogue of a plugin marketplace.
const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
/// What dotagents installs.
const SKILL_MANIFEST: &str = "agents.toml";

impl Examination<'_> {
    pub(super) fn check_declarations(&mut self) {
        for (target, kind) in self.targets.iter().flat_map(|target| [(target, Kind::Agent), (target, Kind::Command)]) {
            if let Some(declared) = target.slots(kind).find_map(|slot| slot.declared.as_ref()) {
                self.check_entries(target, kind, declared);
            }
        }
        self.check_marketplace();
        self.check_skill_manifest();
    }

    /// An entry without a text of its own only adjusts a file, which is no fault.
    fn check_entries(&mut self, target: &Target, kind: Kind, declared: &Declared) {
        let Some(file) = self.files.settings(&target.client, &declared.file) else { return };
        let entries = terret_edit::get(&file.value, &declared.key).and_then(|entries| entries.as_object());
        let include = declared.include.as_deref().and_then(|form| form.split_once("{path}"));
        for (name, entry) in entries.into_iter().flatten() {
            let Some(body) = declared.body_key.as_ref().and_then(|key| entry[key].as_str()) else { continue };
            let key: Vec<&str> = declared.key.iter().chain([name]).map(String::as_str).collect();
            let line = terret_edit::line_of(file.format, &file.text, &key).unwrap_or(1);
            let references = include.iter().flat_map(|(open, close)| {
                body.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
            });
            for reference in references.filter(|reference| !reference.starts_with(['~', '/', '{'])) {
                if file.path.folder().follow(reference).is_some_and(|path| !self.files.exists(&path)) {
                    self.broken(&file.path, line, reference);
                }
            }
            let item = ItemId::new(kind, name);
            if let Some(twin) = self.survey.documents.iter().find(|it| it.target.id == target.id && it.item == item) {
                let message = format!("the {} `{name}` is also {}", kind.noun(), twin.path);
                let found = Diagnostic::warning(Code::DivergedCopies, message).at(&file.path, line);
                self.add(found.hint("keep the entry or the file: the client uses the text of only one"), Some(target));
            }
        }
    }

    fn check_marketplace(&mut self) {
        let Some(file) = self.files.settings_at(&RelPath::of(MARKETPLACE), Format::Json) else { return };
        let plugins = file.value["plugins"].as_array().into_iter().flatten();
        let folders = plugins.filter_map(|plugin| RelPath::new(plugin["source"].as_str()?.strip_prefix("./")?).ok());
        let missing: BTreeSet<RelPath> = folders.filter(|folder| !self.files.exists(folder)).collect();
        if let Some(first) = missing.first() {
            let message = format!("lists {} without a folder, such as {first}", text::count(missing.len(), "plugin"));
            let found = Diagnostic::warning(Code::BrokenReference, message).file(MARKETPLACE);
            self.add(found.hint("restore the files, or remove the references"), None);
        }
    }

    fn check_skill_manifest(&mut self) {
        let Some(file) = self.files.settings_at(&RelPath::of(SKILL_MANIFEST), Format::Toml) else { return };
        let source = self.patient.source.iter().flat_map(|(items, _)| items.metas());
        let imported: BTreeSet<&ItemId> = source.map(|meta| &meta.id).collect();
        for (index, skill) in file.value["skills"].as_array().into_iter().flatten().enumerate() {
            let local = skill["source"].as_str().and_then(|source| RelPath::new(source.strip_prefix("path:")?).ok());
            let Some((name, folder)) = skill["name"].as_str().zip(local) else { continue };
            let wanted = if name == "*" { folder } else { folder.join(SKILL_FILE) };
            if !self.files.exists(&wanted) && !imported.contains(&ItemId::new(Kind::Skill, name)) {
                let line = terret_edit::line_of(file.format, &file.text, &["skills", &index.to_string()]);
                self.broken(&file.path, line.unwrap_or(1), wanted.as_str());
            }
        }
    }
}
