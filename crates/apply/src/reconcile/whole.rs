//! Files, links and folders that are terret's as a whole.

use terret_model::{ItemId, Ownership, RelPath, Result};
use terret_tree::{Entry as Found, Node};

use super::Run;
use super::options::{PROBE, is_bookkeeping};
use super::wanted::{Wanted, Whole};
use crate::conflict::first_difference;
use crate::{Entry, OwnedPart, fingerprint};

impl Run<'_> {
    /// Takes terret's own links away, so that no output's path is resolved through one. Those that are still wanted
    /// come back, which leaves no difference.
    pub(super) fn lift_links(&mut self) -> Result<()> {
        for entry in
            self.old.entries().filter(|entry| entry.thing == OwnedPart::Link && self.options.covers(&entry.path))
        {
            if self.tree.entry(&entry.path)? == Some(Found::Link) {
                let intact = self.tree.node(&entry.path)?.is_some_and(|node| self.old.is_intact(&entry.path, &node));
                if (intact || self.options.force) && self.may_touch(&entry.path) {
                    self.tree.stage_removal(&entry.path)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn prune_wholes(&mut self, wanted: &Wanted) -> Result<()> {
        for entry in self.old.entries().filter(|entry| entry.thing.is_whole()) {
            let stays = wanted.wholes.get(&entry.path).is_some_and(|whole| whole.node != Node::Folder);
            if !stays && wanted.covers(self.options, &entry.path) && !is_bookkeeping(&entry.path) {
                self.prune_whole(entry)?;
            }
        }
        Ok(())
    }

    fn prune_whole(&mut self, entry: &Entry) -> Result<()> {
        let path = &entry.path;
        if self.may_touch(path) && matches!(self.tree.entry(path)?, Some(Found::File | Found::Link)) {
            if !self.options.force && !self.tree.node(path)?.is_some_and(|node| self.old.is_intact(path, &node)) {
                self.conflict(path, None, entry.item.as_ref(), true, None);
                return Ok(());
            }
            self.tree.stage_removal(path)?;
        }
        self.new.forget(path, OwnedPart::is_whole);
        Ok(())
    }

    /// Removes the folders that terret made and no longer needs. One that holds the user's files becomes theirs.
    pub(super) fn prune_folders(&mut self, wanted: &Wanted) -> Result<()> {
        let is_needed = |path: &RelPath| {
            wanted.folders.contains(path) || wanted.wholes.get(path).is_some_and(|whole| whole.node == Node::Folder)
        };
        let folders = self.old.entries().filter(|entry| entry.thing == OwnedPart::Folder && !is_needed(&entry.path));
        for Entry { path, .. } in folders.collect::<Vec<_>>().into_iter().rev() {
            let reached = wanted.covers(self.options, path) || self.old.below(path).next().is_some();
            if !reached || self.new.below(path).next().is_some() {
                continue;
            }
            self.remove_if_empty(path)?;
            self.new.forget(path, |thing| *thing == OwnedPart::Folder);
        }
        Ok(())
    }

    pub(super) fn remove_if_empty(&mut self, folder: &RelPath) -> Result<()> {
        if self.tree.entry(folder)? == Some(Found::Folder)
            && self.may_touch(folder)
            && self.tree.list(folder)?.is_empty()
        {
            self.tree.stage_removal(folder)?;
        }
        Ok(())
    }

    pub(super) fn write_wholes(&mut self, wanted: &Wanted) -> Result<()> {
        self.tree.read_ahead(wanted.wholes.keys());
        for (path, whole) in &wanted.wholes {
            if !self.is_blocked(path) && self.make_way(path, whole.owner.item)? {
                self.write_whole(path, whole)?;
            }
        }
        Ok(())
    }

    pub(super) fn write_whole(&mut self, path: &RelPath, Whole { node, owner }: &Whole) -> Result<()> {
        let (found, hash) = (self.tree.node(path)?, fingerprint::of_node(node));
        let recorded = self.new.owns_file(path);
        let equal = found.as_ref().is_some_and(|found| found == node || is_equivalent(found, node, hash.as_deref()));
        if equal && !recorded {
            return Ok(());
        }
        if let Some(found) = found.filter(|_| !equal) {
            // An empty folder holds nothing that could be lost.
            let free = self.old.is_intact(path, &found) || (found == Node::Folder && self.tree.list(path)?.is_empty());
            if !free && !self.options.force {
                let line = match (&found, node) {
                    (Node::File(found), Node::File(wanted)) if recorded => {
                        first_difference(&found.bytes, &wanted.bytes)
                    }
                    _ => None,
                };
                self.conflict(path, None, owner.item, recorded, line);
                return Ok(());
            }
            self.clear(path)?;
        }
        if !equal {
            self.put(path, node.clone(), owner.sharing)?;
        }
        match hash {
            Some(hash) => {
                let thing = if matches!(node, Node::Link(_)) { OwnedPart::Link } else { OwnedPart::File };
                self.new.replace(owner.entry(path, thing, hash));
            }
            None => self.note_container(Entry::new(path, OwnedPart::Folder, owner.sharing)),
        }
        Ok(())
    }

    /// Deals with a file that stayed where a folder is now needed. False if it is a conflict.
    pub(super) fn make_way(&mut self, path: &RelPath, item: Option<&ItemId>) -> Result<bool> {
        if self.tree.entry(path)?.is_some() {
            return Ok(true);
        }
        for above in path.ancestors() {
            match self.tree.entry(&above)? {
                None => {}
                Some(Found::Folder) => break,
                Some(_) if self.options.force => self.clear(&above)?,
                Some(_) => {
                    self.conflict(&above, None, item, false, None);
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Stages the removal of whatever is at `path`, unless another repository is in it.
    pub(super) fn clear(&mut self, path: &RelPath) -> Result<()> {
        if self.tree.entry(path)? == Some(Found::Folder) {
            self.tree.resolve_for_writing(&path.join(PROBE))?;
            for (name, _) in self.tree.list(path)? {
                self.clear(&path.join(name))?;
            }
        }
        self.new.forget(path, |_| true);
        self.tree.stage_removal(path)
    }
}

/// Whether a file differs from the wanted one only as a checkout would make it.
fn is_equivalent(found: &Node, wanted: &Node, hash: Option<&str>) -> bool {
    let hashes = || fingerprint::of_node(found).zip(hash);
    found.entry() == wanted.entry() && hashes().is_some_and(|(found, wanted)| fingerprint::same(&found, wanted))
}
