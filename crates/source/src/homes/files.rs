//! Finds the rules, skills, subagents and commands that people keep in the chosen clients' places.

use std::collections::BTreeMap;

use serde_json::Value;
use terret_clients::{Role, Slot, Surface};
use terret_dialects::parse::{self, Page};
use terret_dialects::{Credit, SurfaceSlot, Vocabulary};
use terret_load::documents::{Member, members_in};
use terret_model::{File, Kind, Ownership, RelPath, Result, SOURCE_DIR, text};

use super::search::Search;
use crate::shared_files::shared_files;
use crate::walk::{is_flattened_link, is_litter, walk};

/// A surface, with one of the slots that it reads.
#[derive(Clone, Copy)]
pub(super) struct SlotReader<'a> {
    pub surface: &'a Surface,
    pub slot: &'a Slot,
}

/// How an item lies in a client's place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    File,
    /// An element of a slot that is a list.
    Element,
    /// An entry of the client's settings.
    Declared,
}

/// One item in a client's place, however many links lead to it.
pub(super) struct NativeFile<'a> {
    pub kind: Kind,
    /// With the subfolder that it lies in.
    pub name: String,
    /// The real file.
    pub path: RelPath,
    pub form: Form,
    /// The first is the one that it is written for.
    pub readers: Vec<SlotReader<'a>>,
    pub page: Page,
    /// The whole file, with LF endings. Empty for an element or an entry.
    pub text: String,
    pub is_lax: bool,
    /// A skill's other files.
    pub files: Vec<(RelPath, File)>,
    /// Those that it uses beside its folder.
    pub shared: Vec<(RelPath, File)>,
}

impl<'a> NativeFile<'a> {
    fn new(kind: Kind, name: &str, path: RelPath, form: Form, page: Page) -> Self {
        let (readers, text, files, shared) = Default::default();
        Self { kind, name: name.to_owned(), path, form, readers, page, text, is_lax: false, files, shared }
    }

    pub fn owner(&self) -> SlotReader<'a> {
        self.readers[0]
    }

    pub fn dialect(&self, vocabulary: &'a Vocabulary) -> SurfaceSlot<'a> {
        let SlotReader { surface, slot } = self.owner();
        SurfaceSlot { target: surface, slot, kind: self.kind, vocabulary }
    }
}

impl<'a> Search<'a> {
    /// The files of one kind that terret did not write, at the root or in a package. One that cannot be read is refused.
    pub(super) fn native_files(&mut self, kind: Kind, package: &RelPath) -> Result<Vec<NativeFile<'a>>> {
        // By real path, and for an item that is only a part of its file, by name.
        let mut found = BTreeMap::<(RelPath, String), NativeFile<'a>>::new();
        for surface in self.surfaces {
            for slot in surface.slots(kind) {
                let mut files = if package.is_root() { self.declared(surface, kind, slot) } else { Vec::new() };
                for member in members_in(&self.reader, surface, kind, slot, package) {
                    // A client may keep its instructions among its rules.
                    if !surface.instruction_slots().any(|instructions| instructions.path == member.path) {
                        files.extend(self.locate(kind, slot, &member, package)?);
                    }
                }
                for file in files {
                    let part = if file.form == Form::File { String::new() } else { file.name.clone() };
                    let file = found.entry((file.path.clone(), part)).or_insert(file);
                    file.readers.push(SlotReader { surface, slot });
                }
            }
        }
        let mut files = Vec::new();
        self.tree.read_ahead(found.keys().map(|(path, _)| path));
        for mut file in found.into_values() {
            if self.tree.is_ignored(&file.path)? {
                self.homes.ignored.extend((file.form == Form::File).then_some(file.path));
                continue;
            }
            // The dialect is that of the folder where it really lies.
            file.readers.sort_by_key(|SlotReader { surface, slot }| {
                let is_linked = !file.path.is_within(package.join(&slot.path));
                let place = (slot.role == Role::Borrowed, is_linked, slot.role == Role::Legacy);
                // A rule's globs are written for the surface that honours them.
                (place, !surface.client.is_portable(), slot.globs.is_none())
            });
            match if file.form == Form::File { self.read(&mut file) } else { Ok(true) } {
                Ok(true) => files.push(file),
                Ok(false) => {}
                Err(failure) => {
                    self.refuse(&file.path, failure);
                    // Its client has the item all the same, and so needs no copy of a namesake.
                    let only_configures = file.owner().slot.declared.iter().any(|it| it.body_key.is_none());
                    if only_configures && self.entry_of(&file).is_some() && !self.is_recorded(&file.path) {
                        files.push(NativeFile { form: Form::Declared, ..file });
                    }
                }
            }
        }
        Ok(files)
    }

    /// The member, yet to be read, unless it is terret's output or its source.
    fn locate(&self, kind: Kind, slot: &Slot, member: &Member, package: &RelPath) -> Result<Option<NativeFile<'a>>> {
        let Member { name, path, element } = member;
        let is_output = self.ledger.owns_file(path) || self.ledger.owns_file(&path.folder());
        // A setting may name any document of the project, which is not thereby a rule.
        if is_output || is_litter(path) || !path.is_within(package.join(&slot.path)) {
            return Ok(None);
        }
        let Some(real) = self.tree.resolve(path)? else { return Ok(None) };
        // What a package's link leads to elsewhere is accounted for there.
        if real.is_within(SOURCE_DIR) || self.ledger.owns_file(&real) || !real.is_within(package) {
            return Ok(None);
        }
        let Some((element, list)) = element.as_ref().zip(slot.list.as_ref()) else {
            return Ok(Some(NativeFile::new(kind, name, real, Form::File, Page::default())));
        };
        let is_users = !self.ledger.owns_element(&real, &list.key, element) && is_name(name);
        let page = parse::table(element, slot.body_key.as_deref().unwrap_or("prompt")).filter(|_| is_users);
        Ok(page.map(|mut page| {
            page.front.take(&list.name_key);
            NativeFile::new(kind, name, real, Form::Element, page)
        }))
    }

    /// The items that the client's settings declare beside the slot's files.
    fn declared(&self, surface: &Surface, kind: Kind, slot: &Slot) -> Vec<NativeFile<'a>> {
        let Some(declared) = &slot.declared else { return Vec::new() };
        let Some(settings) = self.reader.settings(&surface.client, &declared.file) else { return Vec::new() };
        let entries = terret_edit::get(&settings.value, &declared.key).and_then(|entries| entries.as_object());
        let read = |file: &RelPath| self.tree.read_text(file).ok()?.filter(|_| self.may_be_home(file) == Ok(true));
        let mut files = Vec::new();
        for (name, entry) in entries.into_iter().flatten().filter(|(name, _)| is_name(name)) {
            if let Some((page, _)) = parse::declared(declared, &settings.path, entry, read) {
                files.push(NativeFile::new(kind, name, self.reader.real(&settings.path), Form::Declared, page));
            }
        }
        files
    }

    /// The entry of its client's settings that has the file's name or points to it, with its `name`.
    fn entry_of(&self, file: &NativeFile<'a>) -> Option<Value> {
        let SlotReader { surface, slot } = file.owner();
        let declared = slot.declared.as_ref()?;
        let settings = self.reader.settings(&surface.client, &declared.file)?;
        let is_path = |value: &Value| {
            value.as_str().and_then(|it| settings.path.folder().follow(it)).is_some_and(|it| it == file.path)
        };
        let entries = terret_edit::get(&settings.value, &declared.key)?.as_object()?;
        let mut entries = entries.iter().filter_map(|(name, entry)| Some((name, entry.as_object()?)));
        let (name, entry) = entries.find(|(name, entry)| **name == file.name || entry.values().any(is_path))?;
        Some(entry.clone().into_iter().chain([("name".to_owned(), name.as_str().into())]).collect())
    }

    /// Fills in a file's content. False if it is not something that a person wrote as an item.
    fn read(&mut self, file: &mut NativeFile<'a>) -> Result<bool> {
        let (path, slot) = (&file.path, file.owner().slot);
        let Some(content) = self.tree.read(path)? else { return Ok(false) };
        file.text = text::normalise(&String::from_utf8_lossy(&content.bytes)).into_owned();
        if file.text.contains("terret") && Credit::split(&file.text).1.is_some() {
            self.marked.get_or_insert_with(|| path.clone());
            return Ok(false);
        }
        self.homes.taken.insert(path.clone());
        if path.name().eq_ignore_ascii_case("README.md") || is_flattened_link(self.tree, path) {
            return Ok(false);
        }
        file.page = parse::file(slot, path, &content.bytes)?;
        let is_doubtful = file.page.front.0.iter().any(|field| field.spelling.is_none());
        file.is_lax = is_doubtful && terret_load::Page::parse(path, &file.text, Some(slot)).is_ok_and(|it| it.is_lax);
        // The entry stands in for the keys that the file lacks.
        if let Some(entry) = self.entry_of(file) {
            for key in &slot.requires {
                if let (None, Some(value)) = (file.page.front.get(key), entry.get(key)) {
                    file.page.front.set(key, value.clone());
                }
            }
        }
        if file.kind == Kind::Skill {
            file.files = self.skill_files(path)?;
            file.shared = shared_files(self.tree, &path.folder(), &file.page.body, &file.files)?;
            file.shared.retain(|(below, _)| !self.ledger.owns_file(&path.folder().folder().join(below)));
        }
        Ok(true)
    }

    /// What lies beside a `SKILL.md`, and is the team's.
    fn skill_files(&self, main: &RelPath) -> Result<Vec<(RelPath, File)>> {
        let (folder, mut files) = (main.folder(), Vec::new());
        for path in walk(self.tree, &folder).files.iter().filter(|path| *path != main && !is_litter(path)) {
            if !self.ledger.owns_file(path) && !self.tree.is_ignored(path)? {
                let below = RelPath::of(path.below(&folder).unwrap_or_default());
                files.extend(self.tree.read(path)?.map(|file| (below, file)));
            }
        }
        Ok(files)
    }
}

/// Whether other clients can have a file of this name.
fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && RelPath::new(name).is_ok_and(|path| path.as_str() == name)
}
