//! The record of what terret owns.

mod claim;
pub(crate) mod entry;
pub(crate) mod files;
mod format;
pub(crate) mod merge;

use std::collections::BTreeMap;

use serde_json::Value;
use terret_model::{ItemId, Ownership, RelPath, Result};
use terret_tree::Tree;

pub use self::entry::{Entry, OwnedPart, Sharing};
use crate::fingerprint;
use crate::held::{Held, Version};

/// Both ledgers of a project, as one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ledger {
    paths: BTreeMap<RelPath, Vec<Entry>>,
    pub(crate) homes: BTreeMap<ItemId, RelPath>,
    /// The release of terret that last wrote committed output.
    pub(crate) release: Option<String>,
    /// Its files are not as they would be written: they have an older format, or were in a merge.
    is_untidy: bool,
}

impl Ledger {
    /// Where the thing is recorded already, both contents count as terret's.
    pub(crate) fn add(&mut self, mut entry: Entry) {
        let entries = self.entries_mut(&entry.path);
        match position(entries, &entry.thing) {
            Ok(at) => {
                entry.hashes.retain(|hash| !entries[at].hashes.contains(hash));
                entries[at].hashes.extend(entry.hashes);
            }
            Err(at) => entries.insert(at, entry),
        }
    }

    /// Nearly every path has one entry, so there is room for no more at first.
    fn entries_mut(&mut self, path: &RelPath) -> &mut Vec<Entry> {
        self.paths.entry(path.clone()).or_insert_with(|| Vec::with_capacity(1))
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.homes.is_empty()
    }

    /// The items whose home is a client's file, each with that file.
    pub fn homes(&self) -> impl Iterator<Item = (&ItemId, &RelPath)> {
        self.homes.iter()
    }

    pub fn home(&self, item: &ItemId) -> Option<&RelPath> {
        self.homes.get(item)
    }

    /// The item whose home this file follows.
    pub fn followed(&self, path: &RelPath) -> Option<&ItemId> {
        self.get(path, &OwnedPart::File).filter(|entry| entry.follows)?.item.as_ref()
    }

    /// Every entry, sorted by path.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.paths.values().flatten()
    }

    /// The entries of one path.
    pub fn at(&self, path: &RelPath) -> &[Entry] {
        self.paths.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, path: &RelPath, thing: &OwnedPart) -> Option<&Entry> {
        let entries = self.at(path);
        entries.get(position(entries, thing).ok()?)
    }

    /// The entry of a whole file or link, which may be a follower.
    pub(crate) fn whole(&self, path: &RelPath) -> Option<&Entry> {
        self.get(path, &OwnedPart::File).or_else(|| self.get(path, &OwnedPart::Link))
    }

    pub(crate) fn has_whole(&self, path: &RelPath) -> bool {
        self.whole(path).is_some()
    }

    pub(crate) fn element(&self, path: &RelPath, key: &[String], value: &Value) -> Option<&Entry> {
        let named = |name: String| self.get(path, &OwnedPart::Element(key.to_vec(), name));
        fingerprint::name_of(value)
            .and_then(|name| named(name.to_owned()))
            .or_else(|| named(fingerprint::of_value(value)))
    }

    /// Each file, link, block, key and element, with what `tree` has in its place.
    pub(crate) fn held(&self, tree: &Tree) -> Result<Vec<(&Entry, Option<Held>)>> {
        let mut all = Vec::new();
        for (path, entries) in &self.paths {
            let version = tree.node(path)?.map(Version::new);
            for entry in entries.iter().filter(|entry| !entry.thing.is_container()) {
                all.push((entry, version.as_ref().map_or(Ok(None), |version| version.held(entry))?));
            }
        }
        Ok(all)
    }

    /// Has `tree` read all that the next sync will ask of it about the recorded paths.
    pub fn read_ahead(&self, tree: &Tree) {
        for path in self.paths.keys() {
            let _ = (tree.node(path), tree.resolve_for_writing(path), tree.ignored_by(path));
        }
    }

    /// The entries of everything below a folder.
    pub(crate) fn below(&self, folder: &RelPath) -> impl Iterator<Item = &Entry> {
        use std::ops::Bound::{Excluded, Included};
        // `0` is the character after `/`.
        let (first, end) = (format!("{folder}/"), format!("{folder}0"));
        self.paths.range::<str, _>((Included(first.as_str()), Excluded(end.as_str()))).flat_map(|(_, entries)| entries)
    }

    pub(crate) fn insert(&mut self, entry: Entry) {
        let entries = self.entries_mut(&entry.path);
        match position(entries, &entry.thing) {
            Ok(at) => entries[at] = entry,
            Err(at) => entries.insert(at, entry),
        }
    }

    /// Makes this the only entry of its path.
    pub(crate) fn replace(&mut self, entry: Entry) {
        self.paths.insert(entry.path.clone(), vec![entry]);
    }

    pub(crate) fn forget(&mut self, path: &RelPath, gone: impl Fn(&OwnedPart) -> bool) {
        let Some(entries) = self.paths.get_mut(path) else { return };
        entries.retain(|entry| !gone(&entry.thing));
        if entries.is_empty() {
            self.paths.remove(path);
        }
    }

    /// The files that hold personal output and nothing else of terret's.
    pub(crate) fn personal_files(&self) -> impl Iterator<Item = &RelPath> {
        let is_personal = |entries: &[Entry]| {
            let sharing = entries.iter().filter(|entry| !entry.thing.is_container()).map(|entry| entry.sharing);
            sharing.min() == Some(Sharing::Personal)
        };
        self.paths.iter().filter(move |(_, entries)| is_personal(entries)).map(|(path, _)| path)
    }
}

fn position(entries: &[Entry], thing: &OwnedPart) -> std::result::Result<usize, usize> {
    entries.binary_search_by(|entry| entry.thing.cmp(thing))
}

impl Ownership for Ledger {
    fn owns_file(&self, path: &RelPath) -> bool {
        self.whole(path).is_some_and(|entry| !entry.follows)
    }

    fn created(&self, path: &RelPath) -> bool {
        self.get(path, &OwnedPart::Created).is_some()
    }

    fn owns_key(&self, path: &RelPath, key: &[String]) -> bool {
        self.get(path, &OwnedPart::Key(key.to_vec())).is_some_and(|entry| !entry.follows)
    }

    fn owns_element(&self, path: &RelPath, key: &[String], value: &Value) -> bool {
        self.element(path, key, value).is_some_and(|entry| !entry.follows)
    }
}
