//! A folder's instructions. Their home is AGENTS.md, and where that has no text, a client's own file.

use std::cmp::Reverse;

use terret_clients::{Role, Slot, Surface};
use terret_dialects::{plain_name, prose};
use terret_load::imports::named_in;
use terret_load::instructions::{folders, loaded_slots};
use terret_model::{
    Audience, Document, Front, INSTRUCTIONS_FILE, ItemId, Kind, Layer, Meta, Ownership, RelPath, Result,
};

use super::found::Relation;
use super::search::Search;
use super::texts::OwnText;

const SAMPLES: [&str; 14] = [
    "example",
    "examples",
    "template",
    "templates",
    "fixture",
    "fixtures",
    "__fixtures__",
    "testdata",
    "test-data",
    "scaffold",
    "skills",
    "vendor",
    "third_party",
    "third-party",
];

/// Whether the folder's instruction files are samples or other people's, which a program may look for by name.
pub fn is_sample(folder: &RelPath) -> bool {
    folder.parts().any(|part| part.starts_with('.') || SAMPLES.contains(&part))
}

/// The rule that brings a folder's instructions, which lie at `path`, to a client that cannot be led there.
pub fn instructions_as_rule(folder: &RelPath, path: RelPath, text: &str, is_user_scope: bool) -> Document {
    let mut front = Front::default();
    if !folder.is_root() {
        front.set("globs", vec![format!("{folder}/**")]);
    }
    let id = ItemId::new(Kind::Rule, rule_name_of_instructions(folder, is_user_scope));
    let meta = Meta { id, path, line: 1, layer: Layer::Project, audience: Audience::default() };
    Document::new(meta, front, &format!("{}\n", text.trim_end()))
}

pub fn rule_name_of_instructions(folder: &RelPath, is_user_scope: bool) -> String {
    let whose = if is_user_scope { "user" } else { "project" };
    plain_name(&format!("{}-instructions", if folder.is_root() { whose } else { folder.as_str() }))
}

impl Search<'_> {
    /// Settles the home of each folder's instructions, and gives them as rules.
    pub(super) fn instructions(&mut self) -> Result<Vec<(ItemId, Document)>> {
        let named = self.named();
        let mut rules = Vec::new();
        for folder in folders(self.tree, self.surfaces, &named) {
            let mut found = if is_sample(&folder) { Vec::new() } else { self.instruction_files(&folder)? };
            let Some((item, home)) = self.home_of_instructions(&folder, &mut found) else { continue };
            for copy in found.into_iter().filter(|copy| copy.path != home.path && !copy.text.trim().is_empty()) {
                if self.follow_text(&item, &home, &copy)? {
                    continue;
                }
                if self.is_another_version(&folder, &home, &copy) {
                    self.leave_text(&item, &home, copy);
                } else if own_lines(&copy, &home.path).next().is_some() {
                    self.homes.additions.insert(copy.path, home.path.clone());
                }
            }
            rules.push((item, instructions_as_rule(&folder, home.path, &home.text, self.tree.is_home())));
        }
        Ok(rules)
    }

    /// The chosen clients' own files for a folder, the best home first.
    fn instruction_files(&mut self, folder: &RelPath) -> Result<Vec<OwnText>> {
        let mut found = Vec::new();
        for surface in self.surfaces {
            for slot in surface.instruction_slots_at(folder.is_root()) {
                let path = folder.join(&slot.path);
                let is_own = slot.role != Role::Borrowed && !slot.local && slot.path.as_str() != INSTRUCTIONS_FILE;
                // A link to the root's file says nothing of this folder.
                if is_own && (folder.is_root() || self.reader.real(&path) != self.reader.real(&slot.path)) {
                    self.find_text(&surface.client.id, &path, &mut found)?;
                }
            }
        }
        let paths: Vec<RelPath> = found.iter().map(|own| own.path.clone()).collect();
        // Such a file would go on importing its target if another were the home. `eject` leaves them.
        let only_imports = |own: &OwnText, path: &RelPath| imports(own, path) && own_lines(own, path).next().is_none();
        let imported: Vec<&RelPath> = paths.iter().filter(|it| found.iter().any(|own| only_imports(own, it))).collect();
        found.sort_by_cached_key(|own| {
            let is_pointer = paths.iter().any(|other| *other != own.path && prose::points_to(&own.text, other.name()));
            let slots = self.surfaces.iter().flat_map(Surface::instruction_slots);
            let readers = slots.filter(|slot| folder.join(&slot.path) == own.path).count();
            let is_unserved = self.config.only_reads(&own.client);
            (is_pointer, !imported.contains(&&own.path), is_unserved, Reverse(readers), Reverse(own.text.len()))
        });
        Ok(found)
    }

    fn home_of_instructions(&mut self, folder: &RelPath, found: &mut Vec<OwnText>) -> Option<(ItemId, OwnText)> {
        let source = self.source_of_instructions(folder);
        let text = self.users_text(&source);
        if !text.trim().is_empty() {
            let item = ItemId::new(Kind::Instructions, folder.join(INSTRUCTIONS_FILE).as_str());
            let home = OwnText { client: String::new(), path: self.reader.real(&source), text };
            let Some(old) = found.iter().find(|own| self.is_recorded(&own.path) && !holds(&home, own)) else {
                return Some((item, home));
            };
            if imports(old, &source) || !self.is_bridge(&source, &old.path) {
                self.homes.displaced.push((old.path.clone(), source));
                return Some((item, home));
            }
            // The text stands beside the copy of the recorded home.
            self.homes.additions.insert(home.path, old.path.clone());
        }
        // A file that only leads to an AGENTS.md has nothing to share.
        found.retain(|own| !imports(own, &source));
        let home = self.choose_text(found)?;
        let meta = Self::meta(Kind::Instructions, home.path.as_str(), &home.client, &home.path, 1);
        self.homes.texts.insert(home.path.clone(), Relation::Home);
        self.homes.instructions.insert(folder.clone(), meta.clone());
        Some((meta.id, home))
    }

    /// Whether a file that differs from the home takes its place. It mostly adds to an AGENTS.md, and to a home that
    /// its client gets already.
    fn is_another_version(&self, folder: &RelPath, home: &OwnText, copy: &OwnText) -> bool {
        let leads_home = self.is_bridge(&copy.path, &home.path) || imports(copy, &home.path);
        if leads_home || prose::points_to(&copy.text, home.path.name()) {
            return false;
        }
        let mut readers = self.surfaces.iter().filter(|surface| surface.client.id == copy.client);
        (!home.client.is_empty() && !readers.all(|surface| self.gets_home(surface, folder, &home.path)))
            || prose::repeated_lines(&copy.text, &home.text) >= prose::MANY_LINES
            || prose::points_to(&home.text, copy.path.name())
            || imports(home, &copy.path)
    }

    /// Whether the surface loads the home, a block that leads there, or the rule that stands in for it.
    fn gets_home(&self, surface: &Surface, folder: &RelPath, home: &RelPath) -> bool {
        let mut loaded = loaded_slots(&self.reader, surface, folder).into_iter().map(|slot| folder.join(&slot.path));
        let name = rule_name_of_instructions(folder, self.tree.is_home());
        let stand_in = |slot: &Slot| Some(slot.path.join(format!("{name}{}", slot.suffixes.first()?)));
        loaded.any(|path| self.reader.real(&path) == *home || self.is_bridge(&path, home))
            || surface.slots(Kind::Rule).filter_map(stand_in).any(|path| self.ledger.owns_file(&path))
    }
}

fn imports(own: &OwnText, file: &RelPath) -> bool {
    named_in(&own.text, &own.path.folder(), true).contains(file)
}

/// The lines with which a file does more than lead to the home.
fn own_lines<'a>(copy: &'a OwnText, home: &RelPath) -> impl Iterator<Item = &'a str> {
    let lines = prose::lines(&copy.text).map(str::trim);
    lines.filter(|line| !line.starts_with('#') && !line.starts_with("<!--") && !line.contains(home.name()))
}

/// Whether the home brings all that the other file says.
fn holds(home: &OwnText, other: &OwnText) -> bool {
    let known = prose::index([home.text.as_str()].into_iter());
    imports(home, &other.path) || own_lines(other, &home.path).all(|line| known.contains(line))
}
