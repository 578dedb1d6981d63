//! Links that lead nowhere, and files that lie where they are not read.

use terret_clients::{Slot, Target};
use terret_model::{Code, Diagnostic, Kind, RelPath, SKILL_FILE};
use terret_tree::{Entry, Node};

use super::{Examination, Fix};

impl Examination<'_> {
    pub(super) fn check_places(&mut self) {
        for target in self.targets {
            let instructions = target.instruction_slots().map(|slot| &slot.path);
            for path in instructions.chain(target.client.files.values().map(|file| &file.path)) {
                self.check_link(path, Some(target), false);
            }
            for kind in [Kind::Rule, Kind::Skill, Kind::Agent, Kind::Command] {
                target.slots(kind).for_each(|slot| self.check_slot(target, kind, slot));
            }
            self.check_own_folder(target);
        }
        self.survey.instructions.iter().for_each(|path| self.check_link(path, None, false));
        let is_slot = |path: &&RelPath| {
            self.patient.skill_folders.iter().any(|slot| path.ancestors().any(|above| above.join(slot) == **path))
        };
        self.survey.skills.iter().filter(is_slot).collect::<Vec<_>>().into_iter().for_each(|it| self.check_skills(it));
    }

    fn check_link(&mut self, path: &RelPath, target: Option<&Target>, is_folder: bool) {
        let tree = self.patient.tree;
        let Ok(Some(link)) = tree.locate(path) else { return };
        let Ok(Some(Node::Link(to))) = tree.node(&link) else { return };
        if self.files.exists(path) || tree.absolute(path).exists() {
            return;
        }
        let folder = tree.resolve_for_writing(path).ok().filter(|_| is_folder);
        let found = Diagnostic::warning(Code::DanglingLink, format!("points to {to}, which does not exist")).file(link);
        self.add(found.hint("create what it points to, or remove the link"), target).fix = folder.map(Fix::MakeFolder);
    }

    fn check_slot(&mut self, target: &Target, kind: Kind, slot: &Slot) {
        self.check_link(&slot.path, Some(target), true);
        let is_taken = |path: &RelPath| {
            let slots =
                self.targets.iter().flat_map(|it| [Kind::Rule, Kind::Agent, Kind::Command].map(|kind| (it, kind)));
            let mut slots = slots.flat_map(|(target, kind)| target.slots(kind));
            slots.any(|slot| path.is_within(&slot.path) && slot.stem(path.name()).is_some())
        };
        let mut below = self.files.keep(self.patient.tree.walk(&slot.path)).unwrap_or_default();
        below.retain(|(path, entry)| {
            *entry == Entry::Link || (kind != Kind::Skill && is_prose(path) && !is_taken(path))
        });
        for (path, entry) in below {
            if entry == Entry::Link {
                self.check_link(&path, Some(target), false);
            } else if !slot.needs_switches {
                let message = format!("a {} here must end in {}", kind.noun(), slot.suffixes.join(" or "));
                let found = Diagnostic::warning(Code::SkippedFile, message).file(path);
                self.add(found.hint("convert the file, or move it out of that folder"), Some(target));
            }
        }
    }

    /// A loose file is no skill.
    fn check_skills(&mut self, folder: &RelPath) {
        for (name, _) in self.files.keep(self.patient.tree.list(folder)).unwrap_or_default() {
            let path = folder.join(name);
            if is_prose(&path) && self.patient.tree.is_file(&path) == Ok(true) {
                let found = Diagnostic::warning(Code::SkippedFile, "a skill is a folder, not a file");
                self.add(found.file(self.files.real(&path)).hint(format!("move it to NAME/{SKILL_FILE}")), None);
            }
        }
    }

    /// Instructions put in a client's own folder, where that client was found not to look.
    fn check_own_folder(&mut self, target: &Target) {
        let unread = target.client.not_read.get(&Kind::Instructions).into_iter().flatten();
        let is_own = |path: &&RelPath| target.client.detect.contains(&path.folder());
        for path in unread.filter(is_own).filter(|path| self.files.exists(path)).collect::<Vec<_>>() {
            let found =
                Diagnostic::warning(Code::UnreadFile, format!("{} does not load this file", target.client.name));
            self.add(found.file(path).hint("move its text into the instructions at the root"), Some(target));
        }
    }
}

/// Markdown that is not there for people.
fn is_prose(path: &RelPath) -> bool {
    let name = path.name();
    (name.ends_with(".md") || name.ends_with(".mdc")) && !["README", "LICENSE"].iter().any(|own| name.starts_with(own))
}
