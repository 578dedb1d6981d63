//! The instruction files that a surface loads, with their imports.

use std::collections::BTreeSet;

use terret_clients::{InstructionSlot, Target};
use terret_dialects::body;
use terret_model::{ItemId, Kind, RelPath};

use super::{Files, Survey, holds};
use crate::reading::{Reading, When};

/// Clients stop following imports about here.
const IMPORT_DEPTH: usize = 5;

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
                    self.follow(files, &mut chain, 0, 0);
                }
                for (path, text) in chain.iter().filter_map(|path| Some((path, files.text(path)?))) {
                    let item = ItemId::new(Kind::Instructions, path.as_str());
                    self.readings.push(Reading::new(item, &target.id, chain[0].clone(), when.clone(), "", text));
                }
            }
        }
    }

    /// Adds to `chain` what its file number `at` imports.
    fn follow(&mut self, files: &Files<'_>, chain: &mut Vec<RelPath>, at: usize, depth: usize) {
        let from = chain[at].clone();
        let Some(text) = files.text(&from).filter(|_| depth < IMPORT_DEPTH) else { return };
        for (index, (line, _)) in body::lines(&text).enumerate().filter(|(_, (_, fenced))| !fenced) {
            let prose = line.split('`').step_by(2).flat_map(str::split_whitespace);
            for reference in prose.filter_map(|word| word.trim_end_matches(['.', ',', ')', ':']).strip_prefix('@')) {
                let Some(path) = from.folder().follow(reference).filter(|_| !reference.starts_with('~')) else {
                    continue;
                };
                if files.tree.is_file(&path) != Ok(true) {
                    let broken = (files.real(&from), index + 1, reference.to_owned());
                    let is_new = reference.ends_with(".md") && !self.broken_imports.contains(&broken);
                    self.broken_imports.extend(is_new.then_some(broken));
                } else if !chain.contains(&path) {
                    chain.push(path);
                    self.follow(files, chain, chain.len() - 1, depth + 1);
                }
            }
        }
    }
}

fn is_read(files: &Files<'_>, target: &Target, slot: &InstructionSlot, folder: &RelPath) -> bool {
    let above = folder.ancestors().filter(|_| slot.unless_above);
    let mut rivals = above.chain([folder.clone()]).flat_map(|at| slot.unless.iter().map(move |file| at.join(file)));
    let is_set = |switch| files.setting(&target.client, switch).is_some_and(|value| holds(&value, &switch.value));
    (slot.nested || folder.is_root()) && slot.switch.as_ref().is_none_or(is_set) && !rivals.any(|it| files.exists(&it))
}
