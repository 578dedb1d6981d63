//! The instruction files that a surface loads in each folder.

use std::collections::BTreeSet;

use terret_clients::{InstructionSlot, Surface};
use terret_model::{INSTRUCTIONS_FILE, ItemId, Kind, RelPath, SKILL_FILE};

use crate::files::Files;
use crate::imports::{Drops, Imports, MissingImport};
use crate::reader::Reader;
use crate::slot::DOCUMENT_KINDS;
use crate::text::{LoadedText, When};

/// The sources of other tools, whose AGENTS.md is not about the folder that it lies in.
const OTHER_SOURCES: [&str; 5] = [".ruler", ".rulesync", ".agnostic-ai", ".apm", "apm_modules"];

/// The paths, from any folder, at which these surfaces look for that folder's instructions.
pub fn nested_paths(surfaces: &[Surface]) -> BTreeSet<&str> {
    let slots = surfaces.iter().flat_map(|surface| surface.instruction_slots_at(false));
    slots.map(|slot| slot.path.as_str()).chain([INSTRUCTIONS_FILE]).collect()
}

/// The names of those files, to search a tree for.
pub fn file_names(surfaces: &[Surface]) -> Vec<&str> {
    nested_paths(surfaces).into_iter().filter_map(|path| path.rsplit('/').next()).collect()
}

/// The root, and each folder for which one of the `found` files holds instructions.
pub fn folders(files: &dyn Files, surfaces: &[Surface], found: &[RelPath]) -> BTreeSet<RelPath> {
    let endings = nested_paths(surfaces);
    let mut folders = BTreeSet::from([RelPath::root()]);
    for path in found {
        // `a/.claude/CLAUDE.md` speaks for `a`, not for `a/.claude`.
        let outermost =
            path.ancestors().filter(|above| path.below(above).is_some_and(|rest| endings.contains(rest))).last();
        if outermost.is_some() && !has_other_meaning(files, surfaces, path) {
            folders.extend(outermost);
        }
    }
    folders
}

/// Whether the real `file` of a folder is read in a subfolder. Among the `found` paths may be a link to where it lies.
pub fn is_read_in_subfolder(files: &dyn Files, found: &[RelPath], folder: &RelPath, file: &RelPath) -> bool {
    let mut others = found.iter().filter(|it| it.name() == file.folder().name() && **it != file.folder());
    !folder.is_root() || others.any(|other| files.resolve(other) == Ok(Some(file.folder())))
}

/// Whether the file is a client's own, a part of a skill, or another tool's source.
fn has_other_meaning(files: &dyn Files, surfaces: &[Surface], path: &RelPath) -> bool {
    let is_a_clients = surfaces.iter().any(|surface| {
        DOCUMENT_KINDS.iter().flat_map(|kind| surface.slots(*kind)).any(|slot| path.is_within(&slot.path))
            || surface.instruction_slots().any(|slot| slot.path == *path)
            || surface.client.not_read.get(&Kind::Instructions).is_some_and(|paths| paths.contains(path))
    });
    is_a_clients
        || path.parts().any(|part| OTHER_SOURCES.contains(&part))
        || path.ancestors().any(|folder| !folder.is_root() && files.has_file(&folder.join(SKILL_FILE)))
}

/// What the choice among instruction files depends on: the files as they are, or as a plan would leave them.
pub trait InstructionFiles {
    /// Whether there is anything at `path`.
    fn exists(&self, path: &RelPath) -> bool;
    /// Where the file at `path` really is, if there is one to read.
    fn real(&self, path: &RelPath) -> Option<RelPath>;
    fn have_same_bytes(&self, one: &RelPath, other: &RelPath) -> bool;
    /// Whether the client is set to read the slot.
    fn is_on(&self, surface: &Surface, slot: &InstructionSlot) -> bool;
}

/// Whether the surface would load this slot in this folder, if the file were there.
pub fn is_open(files: &dyn InstructionFiles, surface: &Surface, slot: &InstructionSlot, folder: &RelPath) -> bool {
    (slot.nested || folder.is_root())
        && files.is_on(surface, slot)
        && !slot.rivals(folder).any(|(at, rival)| files.exists(&at.join(rival)))
}

/// The slots whose files the surface loads for a folder.
pub fn loaded_slots<'a>(
    files: &dyn InstructionFiles,
    surface: &'a Surface,
    folder: &RelPath,
) -> Vec<&'a InstructionSlot> {
    let mut loaded: Vec<&InstructionSlot> = Vec::new();
    for slot in surface.instruction_slots_at(folder.is_root()) {
        let path = folder.join(&slot.path);
        let Some(real) = files.real(&path) else { continue };
        let is_repeat = loaded.iter().map(|earlier| folder.join(&earlier.path)).any(|earlier| {
            (slot.links_once && files.real(&earlier).as_ref() == Some(&real))
                || (slot.copies_once && folder.is_root() && files.have_same_bytes(&earlier, &path))
        });
        if !is_repeat && is_open(files, surface, slot, folder) {
            loaded.push(slot);
        }
    }
    loaded
}

impl InstructionFiles for Reader<'_> {
    fn exists(&self, path: &RelPath) -> bool {
        Reader::exists(self, path)
    }

    fn real(&self, path: &RelPath) -> Option<RelPath> {
        self.files.has_file(path).then(|| Reader::real(self, path))
    }

    fn have_same_bytes(&self, one: &RelPath, other: &RelPath) -> bool {
        self.text(one) == self.text(other)
    }

    fn is_on(&self, surface: &Surface, slot: &InstructionSlot) -> bool {
        let Some(switch) = &slot.switch else { return true };
        self.setting(&surface.client, switch).is_some_and(|found| switch.for_path(slot.path.as_str()).is_set_by(&found))
    }
}

/// The texts that the surface loads for a folder, imports included, and the imports that lead nowhere.
pub fn find(reader: &Reader<'_>, surface: &Surface, folder: &RelPath) -> (Vec<LoadedText>, Vec<MissingImport>) {
    let when = if folder.is_root() { When::Always } else { When::Below(folder.clone()) };
    let (mut texts, mut missing) = (Vec::new(), Vec::new());
    for slot in loaded_slots(reader, surface, folder) {
        let path = folder.join(&slot.path);
        // Through a link to the root's file, nothing is imported a second time.
        let is_roots =
            slot.links_once && !slot.nested_only && !folder.is_root() && reader.real(&path) == reader.real(&slot.path);
        let read = |file: &RelPath| reader.text(file).filter(|_| slot.imports && !is_roots);
        let imports = Imports::of(reader.files, &path, Drops::of(slot), &read);
        for file in imports.files {
            let Some(text) = reader.text(&file) else { continue };
            let item = ItemId::new(Kind::Instructions, file.as_str());
            let text = LoadedText::new(item, &surface.id, path.clone(), when.clone(), "", text);
            texts.push(LoadedText { needs_start: slot.needs_start && !folder.is_root(), ..text });
        }
        missing.extend(imports.missing);
    }
    (texts, missing)
}
