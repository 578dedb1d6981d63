//! Rules and skills in a subfolder's own client folders, such as `web/.claude/rules`.

use terret_clients::{GlobStyle, Role, Slot};
use terret_dialects::parse;
use terret_load::packages::confined;
use terret_load::{When, slot};
use terret_model::{Code, Diagnostic, Front, Hint, Kind, RelPath, SOURCE_DIR};
use terret_source::is_sample;
use terret_source::walk::walk;

use super::copy::{Finds, SlotReader};
use super::find::{FoundFile, name_of};
use crate::import::Import;

/// One such folder.
struct Place<'a> {
    package: RelPath,
    folder: RelPath,
    /// Who reads such a folder at the root, its owners first.
    readers: Vec<SlotReader<'a>>,
}

impl<'a> Import<'a> {
    fn places_in_packages(&self, kind: Kind) -> Vec<Place<'a>> {
        let mut all = Vec::new();
        for target in self.served() {
            let reader = |(rank, slot): (usize, &'a Slot)| SlotReader {
                target,
                slot,
                rank,
                borrowed: slot.role == Role::Borrowed,
            };
            all.extend(target.slots(kind).enumerate().map(reader));
        }
        all.retain(|reader| reader.slot.path.as_str().starts_with('.'));
        all.sort_by_key(|reader| reader.borrowed);
        let place = |folder: &RelPath| {
            let above = |reader: &SlotReader<'_>| folder.as_str().strip_suffix(&format!("/{}", reader.slot.path));
            let package = all.iter().find_map(above).map(RelPath::of).filter(|package| !is_sample(package))?;
            let readers = all.iter().filter(|reader| above(reader).is_some()).copied().collect();
            Some(Place { package, folder: folder.clone(), readers })
        };
        // A link only repeats a folder that is accounted for where it lies.
        let is_real = |folder: &RelPath| self.tree.resolve(folder).is_ok_and(|real| real.as_ref() == Some(folder));
        self.named.iter().filter_map(place).filter(|it| is_real(&it.folder) && !self.is_ignored(&it.folder)).collect()
    }

    /// The files in a place that its clients take for items, each with its name.
    fn items_in(&self, kind: Kind, place: &Place<'a>) -> Vec<(RelPath, String)> {
        let named = |path: RelPath| {
            let name = if kind == Kind::Skill {
                slot::name_in(place.readers.first()?.slot, kind, path.below(&place.folder)?)?.to_owned()
            } else {
                name_of(kind, &path, &place.folder, &place.readers).ok()?.0
            };
            Some((path, name))
        };
        walk(self.tree, &place.folder)
            .files
            .into_iter()
            .filter(|path| !self.is_ignored(path))
            .filter_map(named)
            .collect()
    }

    /// A package's rules move only if they are asked for by path, since a client that is started there reads them.
    pub(super) fn find_in_packages(&mut self, finds: &mut Finds<'a>) {
        for place in self.places_in_packages(Kind::Rule) {
            for (path, name) in self.items_in(Kind::Rule, &place) {
                if self.options.paths.is_empty() || self.passes_over(&path, place.readers.iter().map(|it| it.target)) {
                    continue;
                }
                let (name, readers) = (place.package.join(name).to_string(), place.readers.clone());
                let known = finds.copies.len();
                self.read_copy(
                    Kind::Rule,
                    path,
                    FoundFile { name, readers, links: Vec::new(), is_in_slot: true },
                    &[],
                    finds,
                );
                if let (Some(copy), Some(reader)) = (finds.copies.get_mut(known), place.readers.first()) {
                    confine(&mut copy.native.front, reader.slot, &place.package);
                    copy.portable = parse::portable(&copy.native, &reader.dialect(Kind::Rule, &self.vocabulary));
                }
            }
        }
    }

    /// Warns of what is left in such folders, where `share_native` does not share it from there.
    pub fn note_packages(&mut self) {
        for kind in [Kind::Rule, Kind::Skill] {
            for Place { folder, .. } in self.places_with_items(kind) {
                let hint = match kind {
                    Kind::Rule => Hint::command(
                        "",
                        &format!("import {folder}"),
                        " makes them rules for the files of that subfolder",
                    ),
                    _ => format!("move them to {SOURCE_DIR}/skills/ to give them to every client").into(),
                };
                let message =
                    format!("these {kind}s are not shared, so a client that does not read this folder lacks them");
                self.report.diagnostics.push(Diagnostic::warning(Code::NotImported, message).file(&folder).hint(hint));
            }
        }
    }

    /// Those that hold homes under `share_native`.
    pub fn folders_in_packages(&self) -> Vec<RelPath> {
        [Kind::Rule, Kind::Skill]
            .into_iter()
            .flat_map(|kind| self.places_in_packages(kind))
            .map(|it| it.folder)
            .collect()
    }

    fn places_with_items(&self, kind: Kind) -> Vec<Place<'a>> {
        let is_left = |place: &Place<'a>| self.items_in(kind, place).iter().any(|(path, _)| !self.is_generated(path));
        self.places_in_packages(kind).into_iter().filter(is_left).collect()
    }
}

/// Makes the keys of a package's rule say the same from the root.
fn confine(front: &mut Front, slot: &Slot, package: &RelPath) {
    let Some(key) = &slot.globs else { return };
    let globs: Vec<String> = match slot::when(slot, Kind::Rule, front, false) {
        When::Always => confined(package, &[]),
        When::Globs(_) => confined(package, &slot.globs_in(front)),
        _ => return,
    };
    for always in slot.always.iter().flat_map(|keys| keys.keys()).chain(&key.overridden_by) {
        front.take(always);
    }
    key.set.iter().for_each(|(name, value)| front.set(name, value.clone()));
    match key.style {
        GlobStyle::List => front.set(&key.key, globs),
        GlobStyle::String | GlobStyle::Bare => front.set(&key.key, globs.join(",")),
    }
}
