//! Links that lead nowhere, and files that lie where they are not read.

use terret_clients::{Slot, Surface};
use terret_load::slot::DOCUMENT_KINDS;
use terret_model::{Kind, RelPath, SKILL_FILE};
use terret_tree::{Entry, Node};

use super::examination::{Examination, SKILLS_FOLDER};
use super::finding::Check;
use super::fix::Fix;

impl Examination<'_> {
    pub(super) fn check_places(&self) {
        for surface in self.surfaces() {
            let instructions = surface.instruction_slots().map(|slot| &slot.path);
            for path in instructions.chain(surface.client.files.values().map(|file| &file.path)) {
                self.check_link(path, Some(surface), false);
            }
            for kind in DOCUMENT_KINDS {
                surface.slots(kind).for_each(|slot| self.check_slot(surface, kind, slot));
            }
            self.check_own_folder(surface);
        }
        for path in self.named {
            if path.name() != SKILL_FILE && path.name() != SKILLS_FOLDER {
                self.check_link(path, None, false);
            } else if path
                .ancestors()
                .any(|above| path.below(above).is_some_and(|rest| self.skill_folders.contains(rest)))
            {
                self.check_skills(path);
            }
        }
    }

    fn check_link(&self, path: &RelPath, surface: Option<&Surface>, is_folder: bool) {
        let tree = self.input.tree;
        let Ok(Some(link)) = tree.locate(path) else { return };
        let Ok(Some(Node::Link(to))) = tree.node(&link) else { return };
        if self.reader.exists(path) || tree.absolute(path).exists() {
            return;
        }
        let folder = tree.resolve_for_writing(path).ok().filter(|_| is_folder);
        let found = Check::DanglingLink.warning(format!("points to {to}, which does not exist")).file(link);
        let found = found.hint("create what it points to, or remove the link");
        self.add(found.hurts(surface).fixed_by(folder.map(Fix::MakeFolder)));
    }

    fn check_slot(&self, surface: &Surface, kind: Kind, slot: &Slot) {
        self.check_link(&slot.path, Some(surface), true);
        for (path, entry) in self.reader.attempt(self.input.tree.walk(&slot.path)).unwrap_or_default() {
            if entry == Entry::Link {
                self.check_link(&path, Some(surface), false);
            } else if kind != Kind::Skill && !slot.needs_switches && is_prose(&path) && !self.has_a_known_ending(&path)
            {
                let message = format!("a {} here must end in {}", kind.noun(), slot.suffixes.join(" or "));
                let found = Check::SkippedFile.warning(message).file(path);
                self.add(found.hint("convert the file, or move it out of that folder").hurts(surface));
            }
        }
    }

    /// Whether it lies in some surface's slot and ends as that one wants.
    fn has_a_known_ending(&self, path: &RelPath) -> bool {
        let mut slots = self.surfaces().flat_map(|it| DOCUMENT_KINDS.into_iter().flat_map(|kind| it.slots(kind)));
        slots.any(|slot| path.is_within(&slot.path) && slot.stem(path.name()).is_some())
    }

    /// A loose file is no skill.
    fn check_skills(&self, folder: &RelPath) {
        for (name, _) in self.reader.attempt(self.input.tree.list(folder)).unwrap_or_default() {
            let path = folder.join(name);
            if is_prose(&path) && self.input.tree.is_file(&path) == Ok(true) {
                let found = Check::SkippedFile.warning("a skill is a folder, not a file");
                self.add(found.file(self.reader.real(&path)).hint(format!("move it to NAME/{SKILL_FILE}")));
            }
        }
    }

    /// Instructions put in a client's own folder, where that client was found not to look.
    fn check_own_folder(&self, surface: &Surface) {
        let unread = surface.client.not_read.get(&Kind::Instructions).into_iter().flatten();
        for path in unread.filter(|path| surface.client.detect.contains(&path.folder()) && self.reader.exists(path)) {
            let found = Check::UnreadFile.warning(format!("{} does not load this file", surface.client.name));
            self.add(found.file(path).hint("move its text into the instructions at the root").hurts(surface));
        }
    }
}

/// Markdown that is not there for people.
fn is_prose(path: &RelPath) -> bool {
    let name = path.name();
    (name.ends_with(".md") || name.ends_with(".mdc")) && !["README", "LICENSE"].iter().any(|own| name.starts_with(own))
}
