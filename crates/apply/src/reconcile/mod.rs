//! Staging what is wanted, given what was recorded and what is there.

mod keys;
mod local_layer;
mod options;
mod order;
mod record;
mod shared;
mod wanted;
mod whole;

use std::collections::HashSet;

use terret_model::{ItemId, Output, RelPath, Result};
use terret_tree::{Node, Tree};

pub use self::local_layer::hide_exposed_layer;
pub use self::options::Options;
use self::wanted::Wanted;
use crate::held::Held;
use crate::history::machine::sighting;
use crate::ledger::files::{RELEASE, has_source};
use crate::{Condition, Conflict, Entry, History, Ledger, OwnedPart, Sharing, fingerprint};

/// What was staged, for [`Store::commit_reconciled`](crate::Store::commit_reconciled).
#[derive(Debug, Default)]
pub struct Reconciled {
    pub ledger: Ledger,
    /// These are left as they are.
    pub conflicts: Vec<Conflict>,
    /// The hashes of what is terret's now, which this machine remembers.
    pub(crate) sightings: Vec<String>,
}

/// Stages every write and removal that `outputs` call for, and the new ledger.
pub fn reconcile(tree: &mut Tree, ledger: &Ledger, outputs: &[Output], options: &Options) -> Result<Reconciled> {
    Run::new(tree, ledger, options, &History::default())?.towards(outputs)
}

/// Stages the removal of everything that terret added. Edited things stay recorded, as do homes and their followers.
pub fn clean(tree: &mut Tree, ledger: &Ledger, options: &Options) -> Result<Reconciled> {
    let unknown = History::default();
    let run = Run { spares_followers: true, ..Run::new(tree, ledger, options, &unknown)? };
    run.towards(&[])
}

struct Run<'a> {
    tree: &'a mut Tree,
    options: &'a Options<'a>,
    history: &'a History,
    has_source: bool,
    spares_followers: bool,
    old: &'a Ledger,
    /// Starts as a copy of the old ledger, so whatever a run skips keeps its line.
    new: Ledger,
    sightings: Vec<String>,
    conflicts: Vec<Conflict>,
    /// The paths that are in conflict as a whole.
    blocked: HashSet<RelPath>,
}

/// What to do about one thing that is wanted.
#[derive(PartialEq, Clone, Copy)]
enum Verdict {
    /// Ours, and right as it is.
    Keep,
    /// Right as it is, but equal content alone does not make it ours.
    Leave,
    Write,
    Conflict,
}

impl<'a> Run<'a> {
    fn new(tree: &'a mut Tree, old: &'a Ledger, options: &'a Options<'a>, unknown: &'a History) -> Result<Self> {
        let (history, has_source) = (options.history.unwrap_or(unknown), has_source(tree)?);
        let (sightings, conflicts, blocked) = Default::default();
        let new = old.clone();
        Ok(Self {
            tree,
            options,
            history,
            has_source,
            spares_followers: false,
            old,
            new,
            sightings,
            conflicts,
            blocked,
        })
    }

    /// Removals come first, because what leaves may be in the way of what comes.
    fn towards(mut self, outputs: &[Output]) -> Result<Reconciled> {
        self.lift_links()?;
        let wanted = Wanted::gather(self.tree, self.old, outputs, self.options)?;
        self.prune_wholes(&wanted)?;
        self.prune_shared_files(&wanted)?;
        self.prune_folders(&wanted)?;
        self.write_wholes(&wanted)?;
        self.write_shared_files(&wanted)?;
        self.record(&wanted)?;
        self.conflicts.sort_by(|a, b| (&a.path, &a.key).cmp(&(&b.path, &b.key)));
        self.conflicts.dedup_by(|a, b| (&a.path, &a.key) == (&b.path, &b.key));
        Ok(Reconciled { ledger: self.new, conflicts: self.conflicts, sightings: self.sightings })
    }

    /// `entry` is the line for `wanted`, with its hash.
    fn judge(&mut self, entry: &Entry, recorded: Option<&Entry>, found: Option<&Held>, wanted: &Held) -> Verdict {
        let Some(found) = found else { return Verdict::Write };
        // Unlike other equal content, an equal block is ours: its markers say so.
        let is_ours = recorded.is_some() || entry.follows || matches!(wanted, Held::Block(..));
        let stay = if is_ours { Verdict::Keep } else { Verdict::Leave };
        let is_same_kind = !matches!((found, wanted), (Held::Whole(a), Held::Whole(b)) if a.entry() != b.entry());
        if found == wanted || (is_same_kind && entry.matches(&found.hash())) {
            return stay;
        }
        let (history, exact) = (self.history, recorded.filter(|_| self.options.exact));
        if self.options.force || exact.is_some_and(|recorded| history.knows(recorded, found)) {
            return Verdict::Write;
        }
        let meaning = found.meaning(&entry.path);
        if is_same_kind && fingerprint::same(&meaning, &wanted.meaning(&entry.path)) {
            if exact.is_some_and(|recorded| history.is_outdated(recorded, found, &entry.hashes[0])) {
                return Verdict::Write;
            }
            self.sightings.push(sighting(entry, &meaning));
            return stay;
        }
        if recorded.is_some_and(|recorded| self.may_discard(recorded, found)) {
            Verdict::Write
        } else {
            Verdict::Conflict
        }
    }

    fn may_discard(&self, recorded: &Entry, found: &Held) -> bool {
        self.options.force || self.history.condition(recorded, found) != Condition::Edited
    }

    /// Whether a recorded thing that nothing wants is to go.
    fn may_prune(&self, recorded: &Entry) -> bool {
        !(recorded.follows && self.spares_followers)
    }

    /// The line to record for a thing that was kept or written. This machine remembers the hash. The ledger does so
    /// only where git cannot give the source again, since two branches that change one item would conflict in it.
    fn note(&mut self, mut entry: Entry, verdict: Verdict) -> Entry {
        self.sightings.push(sighting(&entry, &entry.hashes[0]));
        if entry.sharing == Sharing::Committed && self.has_source {
            if verdict == Verdict::Write && self.new.release.as_deref() != Some(RELEASE) {
                self.new.release = Some(RELEASE.to_owned());
            }
            if !entry.item.as_ref().zip(self.options.from_packs).is_some_and(|(item, from_packs)| from_packs(item)) {
                entry.hashes.clear();
            }
        }
        if let OwnedPart::Element(_, name) = &entry.thing {
            entry.hashes.retain(|hash| hash != name);
        }
        entry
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
        self.tree.resolve_for_writing_in(&path.folder()) == Ok(path.folder())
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
            follows: self.old.followed(path).is_some(),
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
