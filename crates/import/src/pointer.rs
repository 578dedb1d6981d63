//! The tracked line that leads a client to instructions that have moved into AGENTS.md. It is the user's own text, so
//! `clean` and `eject` keep it.

use terret_clients::{InstructionSlot, Role, Surface};
use terret_dialects::prose;
use terret_load::Reader;
use terret_load::instructions::{self, InstructionFiles, is_read_in_subfolder};
use terret_model::{INSTRUCTIONS_FILE, RelPath, Result};

use crate::import::Import;

impl Import<'_> {
    /// The file in which the surface needs such a line. `None` if it reads AGENTS.md in every checkout, or has no
    /// file with imports.
    pub fn pointer_file(&self, surface: &Surface, folder: &RelPath) -> Option<RelPath> {
        self.pointer_slot(surface, folder).map(|slot| folder.join(&slot.path))
    }

    fn pointer_slot<'s>(&self, surface: &'s Surface, folder: &RelPath) -> Option<&'s InstructionSlot> {
        let slots = || surface.instruction_slots_at(folder.is_root());
        let reader = Reader::new(&*self.tree);
        let is_sure = |slot: &InstructionSlot| {
            let has_personal_rival = slots().any(|rival| rival.local && slot.unless.contains(&rival.path));
            slot.path.as_str() == INSTRUCTIONS_FILE && reader.is_on(surface, slot) && !has_personal_rival
        };
        if self.tree.is_home() || slots().any(is_sure) {
            return None;
        }
        // A link may lead out of the folder, to a file whose imports start elsewhere.
        let is_inside = |slot: &InstructionSlot| reader.real(&folder.join(&slot.path)).is_within(folder);
        slots().find(|slot| slot.role == Role::Own && slot.imports && !slot.local && is_inside(slot))
    }

    /// Adds the line for each of these surfaces that has no import of the folder's AGENTS.md.
    pub fn point_to_instructions(&mut self, surfaces: &[&Surface], folder: &RelPath) -> Result<()> {
        let agents = folder.join(INSTRUCTIONS_FILE);
        for surface in surfaces {
            let Some(slot) = self.pointer_slot(surface, folder) else { continue };
            let file = folder.join(&slot.path);
            let reader = Reader::new(&*self.tree);
            let (texts, _) = instructions::find(&reader, surface, folder);
            let mut others = texts.iter().filter(|text| text.path != agents);
            let is_led = others.any(|text| reader.real(&RelPath::of(&text.item.name)) == reader.real(&agents));
            if is_led
                || self.is_ignored(&file)
                || !self.tree.is_file(&agents)?
                || self.tree.resolve_for_writing(&file).is_err()
            {
                continue;
            }
            let real = reader.real(&file);
            let line = slot.import_line(is_read_in_subfolder(self.tree, &self.named, folder, &real), &real, &agents);
            let Some(own) = self.users_text(&file) else { continue };
            self.replace_users_text(&file, &prose::join([line, own]))?;
            self.report.taken(&file, &agents);
        }
        Ok(())
    }
}
