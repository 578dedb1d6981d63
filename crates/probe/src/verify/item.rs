//! One thing that clients should get, and the markers by which it is recognised.

use std::collections::{BTreeSet, HashMap};

use terret_model::{ItemId, RelPath};

use super::trials::Trial;
use crate::marker::{Marker, Mint};

#[derive(Debug, Clone)]
pub struct Item {
    pub id: ItemId,
    /// The files that hold it, as clients see them.
    pub files: BTreeSet<RelPath>,
    /// Markers spread over its text.
    pub anchors: Vec<Marker>,
    /// The marker in its description, in its server's tool or in its recorder's command.
    pub marker: Option<Marker>,
    /// The names under which it may be listed.
    pub names: BTreeSet<String>,
    /// The files that it is for; empty if it is always on.
    pub globs: Vec<String>,
    /// What the model does to set it off.
    pub trial: Option<Trial>,
    /// A hook's portable event.
    pub event: String,
    /// Why it cannot be observed.
    pub unchecked: Option<String>,
}

#[derive(Debug)]
pub struct Items {
    pub list: Vec<Item>,
    pub mint: Mint,
    /// The cue of the call that the recorders behind terret's runner refuse.
    pub runner_refuses: Marker,
    /// The same for those in a client's own entries. With one cue, a refusal that holds would hide one that does not.
    pub native_refuses: Marker,
    places: HashMap<ItemId, usize>,
}

impl Default for Items {
    fn default() -> Self {
        let mut mint = Mint::default();
        let (runner_refuses, native_refuses) = (mint.marker(), mint.marker());
        Self { list: Vec::new(), mint, runner_refuses, native_refuses, places: HashMap::new() }
    }
}

impl Items {
    /// The place in `list` of the item, which is added if it is new.
    pub fn place(&mut self, id: &ItemId) -> usize {
        *self.places.entry(id.clone()).or_insert_with(|| {
            let (files, anchors, marker, names, globs, trial, event, unchecked) = Default::default();
            self.list.push(Item { id: id.clone(), files, anchors, marker, names, globs, trial, event, unchecked });
            self.list.len() - 1
        })
    }

    pub fn get(&mut self, id: &ItemId) -> &mut Item {
        let place = self.place(id);
        &mut self.list[place]
    }

    /// Notes that `file` holds the item, and gives the item's marker.
    pub fn mark(&mut self, id: &ItemId, file: &RelPath) -> Marker {
        let place = self.place(id);
        let item = &mut self.list[place];
        item.files.insert(file.clone());
        *item.marker.get_or_insert_with(|| self.mint.marker())
    }
}
