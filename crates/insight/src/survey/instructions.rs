//! The instruction files that a surface loads, with their imports.

use std::collections::BTreeSet;

use terret_clients::{InstructionSlot, Switch, Target};
use terret_model::{ItemId, Kind, RelPath};
use terret_plan::{IMPORT_DEPTH, references};

use super::{Files, Survey};
use crate::reading::{Reading, When};

impl Survey<'_> {
    pub(super) fn read_instructions(&mut self, files: &Files<'_>, target: &Target) {
        let nested = || target.instruction_slots().filter(|slot| slot.nested);
        // `a/.claude/CLAUDE.md` speaks for `a`, not for `a/.claude`.
        let home = |path: &RelPath| {
            let folders = nested().filter_map(|slot| path.ancestors().find(|above| above.join(&slot.path) == *path));
            folders.min()
        };
        let folders: BTreeSet<RelPath> = self.instructions.iter().filter_map(home).chain([RelPath::root()]).collect();
        // Nobody works in a tool's own folder, so what lies there is its input and not a nested file.
        let is_tools = |folder: &RelPath| folder.parts().any(|part| part.starts_with('.') && part != ".github");
        for folder in folders.into_iter().filter(|folder| !is_tools(folder)) {
            let when = if folder.is_root() { When::Always } else { When::Below(folder.clone()) };
            let mut loaded = Vec::new();
            for slot in target.instruction_slots().filter(|slot| is_read(files, target, slot, &folder)) {
                let path = folder.join(&slot.path);
                let Some(text) = files.text(&path) else { continue };
                let is_known = |(real, known): &(RelPath, _)| {
                    (slot.links_once && *real == files.real(&path)) || (slot.copies_once && *known == text)
                };
                if loaded.iter().any(is_known) {
                    continue;
                }
                loaded.push((files.real(&path), text));
                let mut chain = vec![path];
                if slot.imports {
                    self.follow(files, slot, &mut chain, 0, 0);
                }
                for (path, text) in chain.iter().filter_map(|path| Some((path, files.text(path)?))) {
                    let item = ItemId::new(Kind::Instructions, path.as_str());
                    self.readings.push(Reading::new(item, &target.id, chain[0].clone(), when.clone(), "", text));
                }
            }
        }
    }

    /// Adds to `chain` what its file number `at` imports.
    fn follow(&mut self, files: &Files<'_>, slot: &InstructionSlot, chain: &mut Vec<RelPath>, at: usize, depth: usize) {
        let from = chain[at].clone();
        let Some(text) = files.text(&from).filter(|_| depth < IMPORT_DEPTH) else { return };
        for (line, reference) in
            references(&text, slot.trims_imports).filter(|(_, reference)| !reference.starts_with('~'))
        {
            let Some(path) = from.folder().follow(reference) else { continue };
            if files.tree.is_file(&path) != Ok(true) {
                let broken = (files.real(&from), line, reference.to_owned());
                let is_new = reference.ends_with(".md") && !self.broken_imports.contains(&broken);
                self.broken_imports.extend(is_new.then_some(broken));
            } else if !chain.contains(&path) {
                chain.push(path);
                self.follow(files, slot, chain, chain.len() - 1, depth + 1);
            }
        }
    }
}

fn is_read(files: &Files<'_>, target: &Target, slot: &InstructionSlot, folder: &RelPath) -> bool {
    let is_set = |switch: &Switch| {
        files.setting(&target.client, switch).is_some_and(|found| switch.for_path(slot.path.as_str()).is_set_by(&found))
    };
    let is_displaced = || slot.rivals(folder).any(|(at, file)| files.exists(&at.join(file)));
    (slot.nested || folder.is_root()) && slot.switch.as_ref().is_none_or(is_set) && !is_displaced()
}
