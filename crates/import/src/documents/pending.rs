//! What an import notes of documents, to hold against the plan once everything is staged.

use std::collections::BTreeMap;

use terret_clients::Surface;
use terret_dialects::MANUAL;
use terret_dialects::parse::Page;
use terret_model::{ItemId, Kind, RelPath, text};

use super::copy::{SlotReader, Version};

/// Up to this many items are named in a note.
const NAMED: usize = 5;

/// A document that is new to the source.
pub(crate) struct Arrival {
    pub(super) id: ItemId,
    pub(super) source: RelPath,
    /// The text of a rule that has globs.
    pub(super) scoped_body: Option<String>,
    /// The surfaces that had it in their model's list of skills, each with its `summary_lines`.
    pub(super) listed_by: BTreeMap<String, Option<usize>>,
}

impl Arrival {
    pub(super) fn of(id: &ItemId, source: &RelPath, version: &Version<'_>, page: &Page) -> Self {
        let mut listed_by = BTreeMap::new();
        let (skills, others): (Vec<_>, Vec<_>) = version.copies.iter().partition(|copy| copy.kind == Kind::Skill);
        // A skill wins over a command of its name.
        let has_skill = |id: &str| skills.iter().flat_map(|copy| &copy.readers).any(|reader| reader.target.id == id);
        for copy in skills.iter().chain(&others).filter(|copy| !copy.native.front.flag(MANUAL)) {
            let lists = |reader: &&SlotReader<'_>| {
                copy.kind == Kind::Skill || (reader.slot.among_skills && !has_skill(&reader.target.id))
            };
            listed_by.extend(copy.readers.iter().filter(lists).map(|it| (it.target.id.clone(), it.slot.summary_lines)));
        }
        let is_scoped = id.kind == Kind::Rule && ["globs", "paths"].iter().any(|key| page.front.list(key).is_some());
        Self { id: id.clone(), source: source.clone(), scoped_body: is_scoped.then(|| page.body.clone()), listed_by }
    }

    pub(super) fn names(arrivals: &[&Self]) -> String {
        text::some_of(arrivals.iter().map(|arrival| &arrival.id), NAMED)
    }
}

/// A file that a surface's instructions imported before the import.
pub(crate) struct Preloaded<'a> {
    pub(super) target: &'a Surface,
    pub(super) path: RelPath,
    pub(super) body: String,
}
