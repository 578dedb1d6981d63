//! A client's rule, skill, subagent or command as an item for the other clients.

use serde_json::json;
use terret_clients::Role;
use terret_clients::names::GRANT_KEYS;
use terret_dialects::parse::{self, Page};
use terret_dialects::{MANUAL, Vocabulary, known_keys, prose};
use terret_load::When;
use terret_load::documents::has_manual_file;
use terret_load::slot::{Skip, skip, when};
use terret_model::{Code, Diagnostic, Document, Field, Front, Hint, Kind, RelPath, Result};

use super::files::{Form, NativeFile, SlotReader};
use super::search::Search;
use crate::loader::Loader;

impl<'a> Search<'a> {
    /// What the file says in portable terms. Keys that must not or cannot leave its client are that client's `x-ID`.
    pub(super) fn portable(&self, file: &NativeFile<'a>, vocabulary: &Vocabulary) -> Document {
        let (kind, client) = (file.kind, &file.owner().surface.client);
        let Page { mut front, body } = parse::portable(&file.page, &file.dialect(vocabulary));
        let mut name = file.name.clone();
        match kind {
            Kind::Rule => set_trigger(&mut front, &when(file.owner().slot, kind, &file.page.front, false)),
            Kind::Agent => parse::name_subagent(&mut name, &mut front, client),
            Kind::Command => keep_listed(file, &mut front, &body),
            _ if file.readers.iter().any(|it| has_manual_file(&self.reader, it.slot, &file.path)) => {
                front.set(MANUAL, true);
            }
            _ => {}
        }
        if let Some(model) = front.text("model").filter(|model| kind != Kind::Skill && *model != "inherit") {
            front.set("model", json!({ &client.id: model }));
        }
        // A skill's `model` is one name, which only its own client knows.
        if kind == Kind::Skill && file.owner().slot.knows("model") {
            front.take("model");
        }
        front.0.retain(|field| self.may_leave(file, &field.key));

        let path = RelPath::of(&name);
        let meta = Self::meta(kind, if kind == Kind::Agent { path.name() } else { &name }, &client.id, &file.path, 1);
        let mut document = Document {
            folder: path.folder(),
            text: file.text.as_str().into(),
            files: file.files.clone(),
            shared: file.shared.clone(),
            location: (file.form == Form::File).then(|| file.path.clone()),
            ..Document::new(meta, front, &body)
        };
        Loader::new(self.registry, &[]).drop_invalid_keys(&mut document);
        let is_its_own = |field: &&Field| document.front.field(&field.key).is_none() && !is_read(file, &field.key);
        let own = Front(file.page.front.0.iter().filter(is_its_own).cloned().collect());
        if !own.0.is_empty() {
            document.native.push((client.id.clone(), own));
        }
        document
    }

    /// Whether a portable key means something to another client.
    fn may_leave(&self, file: &NativeFile<'a>, key: &str) -> bool {
        let SlotReader { surface: owner, slot } = file.owner();
        // What hides this file from another client says nothing of the item.
        if file.readers.iter().any(|it| it.slot.hide.contains_key(key) && it.slot.hides(&file.page.front)) {
            return false;
        }
        let mut others = self.surfaces.iter().filter(|surface| surface.client.id != owner.client.id);
        let is_shared = known_keys(file.kind).contains(&key)
            || key == MANUAL
            || others.any(|other| other.slots(file.kind).any(|slot| slot.fields.contains_key(key)));
        // A skill has one format in every client, in which unknown keys are its author's notes.
        is_shared || (file.kind == Kind::Skill && !slot.knows(key))
    }

    /// Whether the item may go to other clients: a chosen client loads it from a place of its own, and all of it can be
    /// copied.
    pub(super) fn is_shareable(&mut self, file: &NativeFile<'a>, document: &Document) -> Result<bool> {
        let owners = || file.readers.iter().filter(|reader| reader.slot.role != Role::Borrowed);
        let skips = || owners().map(|reader| skip(reader.slot, file.kind, &file.page.front, file.is_lax));
        if owners().next().is_none()
            || skips().any(|skip| skip == Some(Skip::Hidden))
            || !self.may_be_home(&file.path)?
        {
            return Ok(false);
        }
        let is_empty = document.body.trim().is_empty() && document.front.text("description").is_none();
        if is_empty || (file.form == Form::File && skips().all(|skip| skip.is_some())) {
            let message = if is_empty { "this file is empty" } else { "its client now skips this file" };
            self.refuse_if_recorded(&file.path, message);
            if !is_empty && !self.is_recorded(&file.path) {
                let note = Diagnostic::note(
                    Code::NotShared,
                    format!("not shared: its own client skips this {}", file.kind.noun()),
                );
                self.findings.push(note.file(&file.path).hint(Hint::command("", "doctor", " says why")));
            }
            return Ok(false);
        }
        let mut loader = Loader::new(self.registry, &[]);
        let checked = loader.check_body(document, 1);
        loader.keep(checked);
        if !loader.findings.is_empty() {
            self.refuse(&file.path, terret_model::Failure(loader.findings));
            return Ok(false);
        }
        let text = if file.form == Form::File { &file.text } else { &file.page.body };
        let mut may = self.may_spread(&file.path, &file.path, text);
        for (folder, files) in [(file.path.folder(), &file.files), (file.path.folder().folder(), &file.shared)] {
            for (below, content) in files {
                let text = str::from_utf8(&content.bytes).unwrap_or_default();
                may = may && self.may_spread(&file.path, &folder.join(below), text);
            }
        }
        Ok(may)
    }
}

/// Whether the dialect turns this native key into portable ones, under whatever name.
fn is_read(file: &NativeFile<'_>, key: &str) -> bool {
    let slot = file.owner().slot;
    let portable = slot.fields.iter().find(|(_, native)| *native == key).map(|(portable, _)| portable.as_str());
    portable.map_or(slot.knows(key), |portable| portable == "name" || known_keys(file.kind).contains(&portable))
        && !GRANT_KEYS.contains(&key)
}

/// Makes the rule apply when its own client loads it, where keys that are absent or unknown to it decide that.
fn set_trigger(front: &mut Front, when: &When) {
    match when {
        // Globs for every file count as always on, but the rule still waits for the first file.
        When::Always if front.get("alwaysApply") == Some(&false.into()) => {}
        When::Always => front.0.retain(|field| !["globs", "paths", "on_demand", MANUAL].contains(&field.key.as_str())),
        When::Manual => {
            front.set("on_demand", true);
            front.set(MANUAL, true);
        }
        When::Globs(_) | When::Below(_) | When::OnDemand => {}
    }
}

/// A skill that stands in for a command is the user's alone. Another client that lists the command may take that skill
/// in its place, and must go on listing it.
fn keep_listed(file: &NativeFile<'_>, front: &mut Front, body: &str) {
    let lists = |reader: &&SlotReader<'_>| reader.slot.among_skills && reader.slot.role == Role::Borrowed;
    let Some(reader) = file.readers.iter().find(lists).filter(|_| !front.flag(MANUAL)) else { return };
    front.set(MANUAL, false);
    if let Some(lines) = reader.slot.summary_lines.filter(|_| front.text("description").is_none()) {
        front.set("description", prose::summary(body, lines));
    }
}
