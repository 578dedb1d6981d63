//! Files, links and folders that are terret's as a whole.

use terret_model::{File, ItemId, RelPath, Result};
use terret_tree::{Entry as Found, Node, in_parallel};

use super::options::is_bookkeeping;
use super::wanted::{Wanted, Whole};
use super::{Run, Verdict};
use crate::conflict::first_difference;
use crate::held::Held;
use crate::{Entry, OwnedPart, fingerprint};

/// Fewer files than this are hashed sooner than a thread starts.
const HASHES_PER_THREAD: usize = 200;

impl Run<'_> {
    /// Takes terret's own links away, so that no output's path is resolved through one. Those that are still wanted
    /// come back, which leaves no difference.
    pub(super) fn lift_links(&mut self) -> Result<()> {
        for entry in
            self.old.entries().filter(|entry| entry.thing == OwnedPart::Link && self.options.covers(&entry.path))
        {
            if self.tree.entry(&entry.path)? == Some(Found::Link) {
                let link = self.tree.node(&entry.path)?.map(Held::Whole);
                if link.is_some_and(|link| self.may_discard(entry, &link)) && self.may_touch(&entry.path) {
                    self.tree.stage_removal(&entry.path)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn prune_wholes(&mut self, wanted: &Wanted) -> Result<()> {
        for entry in self.old.entries().filter(|entry| entry.thing.is_whole()) {
            let stays = wanted.wholes.get(&entry.path).is_some_and(|whole| whole.node != Node::Folder);
            if !stays
                && self.may_prune(entry)
                && wanted.covers(self.options, &entry.path)
                && !is_bookkeeping(&entry.path)
            {
                self.prune_whole(entry)?;
            }
        }
        Ok(())
    }

    fn prune_whole(&mut self, entry: &Entry) -> Result<()> {
        let path = &entry.path;
        if self.may_touch(path) && matches!(self.tree.entry(path)?, Some(Found::File | Found::Link)) {
            if !self.tree.node(path)?.is_some_and(|node| self.may_discard(entry, &Held::Whole(node))) {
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
        let hash = |wholes: &[&Whole]| Vec::from_iter(wholes.iter().map(|whole| fingerprint::of_node(&whole.node)));
        let hashes = in_parallel(&Vec::from_iter(wanted.wholes.values()), HASHES_PER_THREAD, hash);
        for ((path, whole), hash) in wanted.wholes.iter().zip(hashes.into_iter().flatten()) {
            if !self.is_blocked(path) && self.make_way(path, whole.owner.item)? {
                self.write_whole(path, whole, hash.unwrap_or_default())?;
            }
        }
        Ok(())
    }

    fn write_whole(&mut self, path: &RelPath, Whole { node, owner }: &Whole, hash: String) -> Result<()> {
        let found = self.tree.node(path)?;
        if *node == Node::Folder && found == Some(Node::Folder) {
            return Ok(());
        }
        // An empty folder holds nothing that could be lost.
        let is_free = found == Some(Node::Folder) && self.tree.list(path)?.is_empty();
        let (found, wanted) = (found.map(Held::Whole), Held::Whole(node.clone()));
        let thing = if matches!(node, Node::Link(_)) { OwnedPart::Link } else { OwnedPart::File };
        let entry = owner.entry(path, thing, hash);
        let recorded = self.old.whole(path).filter(|_| self.new.has_whole(path));
        let verdict = self.judge(&entry, recorded, found.as_ref().filter(|_| !is_free), &wanted);
        match verdict {
            Verdict::Leave => return Ok(()),
            Verdict::Conflict => {
                let texts = found.as_ref().and_then(Held::text).zip(wanted.text()).filter(|_| recorded.is_some());
                let line = texts.and_then(|(found, wanted)| first_difference(&found, &wanted));
                self.conflict(path, None, owner.item, recorded.is_some(), line);
                return Ok(());
            }
            Verdict::Keep => {
                // Git is to have the right mode even where a wrong one is not judged.
                if let (Some(Held::Whole(Node::File(found))), Node::File(File { executable, .. })) = (found, node)
                    && found.executable != *executable
                    && self.tree.keeps_mode(path)?
                {
                    self.tree.stage(path, Node::File(File { executable: *executable, ..found }))?;
                }
            }
            Verdict::Write => {
                found.map(|_| self.clear(path)).transpose()?;
                self.put(path, node.clone(), owner.sharing)?;
            }
        }
        if *node == Node::Folder {
            self.note_container(Entry::new(path, OwnedPart::Folder, owner.sharing));
        } else {
            let entry = self.note(entry, verdict);
            self.new.replace(entry);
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
            self.tree.resolve_for_writing_in(path)?;
            for (name, _) in self.tree.list(path)? {
                self.clear(&path.join(name))?;
            }
        }
        self.new.forget(path, |_| true);
        self.tree.stage_removal(path)
    }
}
