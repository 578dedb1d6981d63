//! Gives a reason for every file that was in sight and not taken.

use std::collections::BTreeSet;

use terret_clients::{Role, Surface};
use terret_load::slot::{DOCUMENT_KINDS, name_at_any_depth, name_in};
use terret_model::{Ownership, RelPath, Result, SKILL_FILE, SOURCE_DIR};
use terret_source::walk::walk;
use terret_tree::Entry;

use crate::import::{Import, NOT_SERVED};
use crate::tools::Migration;

/// Where a surface has files of its own. Some folders that it reads are no sign of it, since others read them too.
fn places(surface: &Surface) -> impl Iterator<Item = &RelPath> {
    let slots = DOCUMENT_KINDS.into_iter().flat_map(|kind| surface.slots(kind));
    surface.client.detect.iter().chain(slots.filter(|slot| slot.role != Role::Borrowed).map(|slot| &slot.path))
}

impl Import<'_> {
    /// The files that are no homes: those outside the places of `sharing`, and items that lie too deep.
    pub fn note_unshared(&mut self, sharing: &[Surface]) {
        let is_unserved = |surface: &&Surface| sharing.iter().all(|other| other.client.id != surface.client.id);
        let unserved = self.targets.iter().filter(is_unserved).filter(|_| !self.tree.is_home());
        let is_served = |path: &RelPath| sharing.iter().flat_map(places).any(|own| own == path);
        let others = unserved.flat_map(|surface| places(surface).filter(|place| self.may_be_at(surface, place)));
        for place in others.filter(|place| !is_served(place)).collect::<BTreeSet<_>>() {
            walk(self.tree, place).files.iter().for_each(|path| self.report.left(path, NOT_SERVED));
        }
        for kind in DOCUMENT_KINDS {
            let slots: Vec<_> = sharing.iter().flat_map(|surface| surface.slots(kind)).collect();
            let folders: BTreeSet<&RelPath> = slots.iter().map(|slot| &slot.path).collect();
            for path in folders.into_iter().flat_map(|folder| walk(self.tree, folder).files).collect::<Vec<_>>() {
                let places = || slots.iter().filter_map(|slot| Some((slot, path.below(&slot.path)?)));
                let is_in_skill =
                    || path.ancestors().skip(1).any(|it| self.tree.is_file(&it.join(SKILL_FILE)) == Ok(true));
                let is_too_deep = places().any(|(slot, below)| name_at_any_depth(slot, kind, below).is_some())
                    && places().all(|(slot, below)| name_in(slot, kind, below).is_none());
                if is_too_deep && !is_in_skill() && !self.is_ignored(&path) {
                    self.report.left(
                        &path,
                        "what lies in a subfolder there is not shared, since clients may not look that deep",
                    );
                }
            }
        }
    }

    pub fn account(&mut self, migrations: &[Migration], share_native: bool) -> Result<()> {
        for tool in migrations {
            self.retire(tool)?;
        }
        // A client's folder in the home is full of its own state.
        if self.tree.is_home() {
            return Ok(());
        }
        let (mut homes, mut served) = (BTreeSet::new(), BTreeSet::new());
        for target in self.targets.iter().filter(|target| !self.passes_over(&RelPath::root(), [*target].into_iter())) {
            let files = target.client.files.values().flat_map(|file| file.instead.iter().chain([&file.path]));
            let own: Vec<_> =
                target.client.detect.iter().chain(files).filter(|path| self.may_be_at(target, path)).collect();
            served.extend(own.iter().copied().filter(|_| self.serves(target)));
            homes.extend(own);
        }
        let personal: Vec<&RelPath> = self
            .targets
            .iter()
            .flat_map(|target| target.client.files.values())
            .filter(|file| file.local)
            .map(|file| &file.path)
            .collect();
        for home in homes.iter().filter(|home| !home.is_root() && !home.ancestors().any(|above| homes.contains(&above)))
        {
            let found = walk(self.tree, home);
            let reason = |path: &RelPath| {
                if personal.contains(&path) {
                    "it is personal"
                } else if served.iter().any(|own| path.is_within(own)) {
                    "terret manages nothing in it"
                } else {
                    NOT_SERVED
                }
            };
            for (path, reason) in found
                .files
                .iter()
                .map(|path| (path, reason(path)))
                .chain(found.passed.iter().map(|(path, why)| (path, *why)))
            {
                let real = self.tree.resolve(path)?.unwrap_or_else(|| path.clone());
                let is_known =
                    self.report.knows(&real) || !self.ledger.at(&real).is_empty() || real.is_within(SOURCE_DIR);
                if !is_known && !self.ledger.owns_file(path) && !self.passes_over(path, self.targets.iter()) {
                    self.report.left(path, reason);
                }
            }
        }
        let is_nested = |path: &&RelPath| {
            path.name().starts_with('.') && !path.folder().is_root() && !path.as_str().starts_with('.')
        };
        let shared = if share_native { self.folders_in_packages() } else { Vec::new() };
        for path in self.named.iter().filter(is_nested) {
            // The rules and skills in such a folder are homes, so only the rest is left.
            if shared.iter().any(|folder| folder.is_within(path) || path.is_within(folder)) {
                for file in walk(self.tree, path).files {
                    let is_known = self.report.knows(&file) || !self.ledger.at(&file).is_empty();
                    if !is_known
                        && !shared.iter().any(|it| file.is_within(it))
                        && !self.passes_over(&file, [].into_iter())
                    {
                        self.report.left(&file, "of a subfolder's own files, only rules and skills are shared");
                    }
                }
                continue;
            }
            let has_own_files = self.tree.entry(path)? != Some(Entry::Folder)
                || walk(self.tree, path)
                    .files
                    .iter()
                    .any(|file| !self.report.knows(file) && self.ledger.at(file).is_empty());
            if has_own_files && !self.passes_over(path, [].into_iter()) {
                self.report.left(path, "it is a subfolder's own (`terret init FOLDER` gives it a source of its own)");
            }
        }
        Ok(())
    }
}
