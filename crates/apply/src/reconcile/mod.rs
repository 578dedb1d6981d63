//! Staging what is wanted, given what was recorded and what is there.

mod keys;
mod options;
mod record;
mod shared;
mod wanted;
mod whole;

use std::collections::HashSet;

use terret_model::{ItemId, Output, RelPath, Result};
use terret_tree::{Node, Tree};

pub use self::options::Options;
use self::options::PROBE;
use self::wanted::Wanted;
use crate::{Conflict, Entry, Ledger, OwnedPart, Sharing, fingerprint};

/// Stages every write and removal that `outputs` call for, and the new ledgers. Things in conflict are left as they
/// are, and returned.
pub fn reconcile(tree: &mut Tree, ledger: &Ledger, outputs: &[Output], options: &Options) -> Result<Vec<Conflict>> {
    Run::new(tree, ledger, options).towards(outputs, true)
}

/// Stages the removal of everything in the ledger, and of the ledger. Edited things stay recorded, and are returned.
pub fn clean(tree: &mut Tree, ledger: &Ledger, options: &Options) -> Result<Vec<Conflict>> {
    Run::new(tree, ledger, options).towards(&[], options.only.is_some())
}

struct Run<'a> {
    tree: &'a mut Tree,
    options: &'a Options<'a>,
    old: &'a Ledger,
    /// Starts as a copy of the old ledger, so whatever a run skips keeps its line.
    new: Ledger,
    conflicts: Vec<Conflict>,
    /// The paths that are in conflict as a whole.
    blocked: HashSet<RelPath>,
}

/// What to do about one block or key that is wanted.
#[derive(PartialEq)]
enum Verdict {
    /// Ours, and right as it is.
    Keep,
    /// Right as it is, but equal content alone does not make it ours.
    Leave,
    Write,
    Conflict,
}

impl<'a> Run<'a> {
    fn new(tree: &'a mut Tree, old: &'a Ledger, options: &'a Options<'a>) -> Self {
        Self { tree, options, old, new: old.clone(), conflicts: Vec::new(), blocked: HashSet::new() }
    }

    /// Removals come first, because what leaves may be in the way of what comes.
    fn towards(mut self, outputs: &[Output], guard_local: bool) -> Result<Vec<Conflict>> {
        self.lift_links()?;
        let wanted = Wanted::gather(self.tree, self.old, outputs, self.options)?;
        self.prune_wholes(&wanted)?;
        self.prune_shared_files(&wanted)?;
        self.prune_folders(&wanted)?;
        self.write_wholes(&wanted)?;
        self.write_shared_files(&wanted)?;
        self.record(&wanted, guard_local)?;
        self.conflicts.sort_by(|a, b| (&a.path, &a.key).cmp(&(&b.path, &b.key)));
        self.conflicts.dedup_by(|a, b| (&a.path, &a.key) == (&b.path, &b.key));
        Ok(self.conflicts)
    }

    fn judge(&self, wanted: &str, recorded: Option<&Entry>, found: Option<&str>) -> Verdict {
        match (recorded, found) {
            (_, None) => Verdict::Write,
            (Some(_), Some(found)) if fingerprint::same(found, wanted) => Verdict::Keep,
            (None, Some(found)) if fingerprint::same(found, wanted) => Verdict::Leave,
            (Some(recorded), Some(found)) if recorded.matches(found) => Verdict::Write,
            _ if self.options.force => Verdict::Write,
            _ => Verdict::Conflict,
        }
    }

    /// Stages `node`, and records the folders that had to be made for it.
    fn put(&mut self, path: &RelPath, node: Node, sharing: Sharing) -> Result<()> {
        for folder in path.ancestors().filter(|folder| !folder.is_root()) {
            if self.tree.entry(&folder)?.is_some() {
                break;
            }
            self.note_container(Entry::new(&folder, OwnedPart::Folder, sharing));
        }
        self.tree.stage(path, node)
    }

    fn note_container(&mut self, entry: Entry) {
        if self.new.get(&entry.path, &entry.thing).is_none() {
            self.new.insert(entry);
        }
    }

    /// A ledger is untrusted: it gives no right to a path behind a link or in another repository.
    fn may_touch(&self, path: &RelPath) -> bool {
        let probe = path.folder().join(PROBE);
        self.tree.resolve_for_writing(&probe).is_ok_and(|real| real == probe)
    }

    fn conflict(
        &mut self,
        path: &RelPath,
        key: Option<&[String]>,
        item: Option<&ItemId>,
        edited: bool,
        line: Option<usize>,
    ) {
        self.blocked.extend(key.is_none().then(|| path.clone()));
        self.conflicts.push(Conflict {
            path: path.clone(),
            key: key.map(<[_]>::to_vec),
            item: item.cloned(),
            edited,
            line,
        });
    }

    /// Whether `path` is at or below something that is already known to be in conflict.
    fn is_blocked(&self, path: &RelPath) -> bool {
        !self.blocked.is_empty()
            && (self.blocked.contains(path) || path.ancestors().any(|above| self.blocked.contains(&above)))
    }
}

impl Options<'_> {
    fn covers(&self, path: &RelPath) -> bool {
        self.only.is_none_or(|only| only(path))
    }
}
