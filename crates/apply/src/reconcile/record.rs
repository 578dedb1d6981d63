//! Staging the two ledgers, and the file that keeps the personal layer out of git.

use terret_model::{File, LOCAL_DIR, Ownership, RelPath, Result, SOURCE_DIR, text};
use terret_tree::Node;

use super::Run;
use super::keys::is_held_by;
use super::options::{LOCAL_GITIGNORE, is_bookkeeping};
use super::wanted::{Owner, Wanted, Whole};
use crate::{Entry, LEDGER_FILE, LOCAL_LEDGER_FILE, Ledger, OwnedPart, Sharing};

impl Run<'_> {
    /// With `guard_local`, a personal layer is hidden from git even if it has no output.
    pub(super) fn record(&mut self, wanted: &Wanted, guard_local: bool) -> Result<()> {
        self.settle_containers(wanted);
        self.hide_local_layer(guard_local)?;
        // These two folders come and go with the ledgers, so they have no lines.
        let homes = [LOCAL_DIR, SOURCE_DIR].map(RelPath::of);
        homes.iter().for_each(|home| self.new.forget(home, |thing| *thing == OwnedPart::Folder));
        for (file, committed) in [(LOCAL_LEDGER_FILE, false), (LEDGER_FILE, true)] {
            let path = RelPath::of(file);
            match (self.new.render(committed), self.tree.read_text(&path)?) {
                (Some(new), Some(old)) if text::normalise(&old) == new => {}
                (Some(new), _) => self.tree.stage_text(&path, &new)?,
                (None, Some(_)) => {
                    let real = self.tree.locate(&path)?.unwrap_or(path);
                    self.tree.stage_removal(&real)?;
                    real.ancestors()
                        .filter(|home| homes.contains(home))
                        .try_for_each(|home| self.remove_if_empty(&home))?;
                }
                (None, None) => {}
            }
        }
        Ok(())
    }

    /// Puts each container's line in the committed ledger if something committed needs it, else in the local one.
    fn settle_containers(&mut self, wanted: &Wanted) {
        let mut moved = Vec::new();
        for entry in self.new.entries().filter(|entry| entry.thing.is_container()) {
            let asked_for = wanted.wholes.get(&entry.path).map(|whole| whole.owner.sharing);
            let committed = match holds_committed(&self.new, entry) {
                _ if asked_for == Some(Sharing::Committed) => true,
                // A teammate's checkout had this container already. Committing its line now would be drift.
                Some(true)
                    if entry.sharing != Sharing::Committed && self.old.get(&entry.path, &entry.thing).is_some() =>
                {
                    holds_committed(self.old, entry) != Some(true)
                }
                Some(committed) => committed,
                None => continue,
            };
            if committed != (entry.sharing == Sharing::Committed) {
                moved.push(Entry {
                    sharing: if committed { Sharing::Committed } else { Sharing::Personal },
                    ..entry.clone()
                });
            }
        }
        moved.into_iter().for_each(|entry| self.new.insert(entry));
    }

    fn hide_local_layer(&mut self, guard_local: bool) -> Result<()> {
        let Some(path) = self.tree.locate(&RelPath::of(LOCAL_GITIGNORE))? else { return Ok(()) };
        let local = RelPath::of(LOCAL_DIR);
        let has_lines = self.new.entries().any(|entry| entry.sharing != Sharing::Committed && entry.path != path);
        let has_source =
            guard_local && self.tree.list(&local)?.iter().any(|(name, _)| !is_bookkeeping(&local.join(name)));
        let (found, needed) = (self.tree.node(&path)?, has_lines || has_source);
        let is_ours = self.new.owns_file(&path) && found.as_ref().is_some_and(|node| self.old.is_intact(&path, node));
        if needed && (found.is_none() || is_ours) {
            let node = Node::File(File::text("# Personal: nothing in this folder is committed.\n*\n"));
            self.tree.resolve_for_writing(&path)?;
            return self.write_whole(&path, &Whole { node, owner: Owner { item: None, sharing: Sharing::Ignored } });
        }
        // Once edited, it is the user's.
        self.new.forget(&path, OwnedPart::is_whole);
        if is_ours { self.tree.stage_removal(&path) } else { Ok(()) }
    }
}

/// Whether anything committed is in a container; `None` if nothing of terret's is.
fn holds_committed(ledger: &Ledger, container: &Entry) -> Option<bool> {
    fn any<'a>(content: impl Iterator<Item = &'a Entry>) -> Option<bool> {
        let mut content = content.peekable();
        content.peek()?;
        Some(content.any(|entry| entry.sharing == Sharing::Committed))
    }
    let here = ledger.at(&container.path).iter();
    match &container.thing {
        OwnedPart::Parent(key) => any(here.filter(|entry| is_held_by(&entry.thing, key))),
        OwnedPart::Created => any(here.filter(|entry| !entry.thing.is_container())),
        // An empty folder that was asked for counts as content.
        _ => any(ledger.below(&container.path).filter(|entry| match entry.thing {
            OwnedPart::Folder => ledger.below(&entry.path).next().is_none(),
            ref other => !other.is_container(),
        })),
    }
}
