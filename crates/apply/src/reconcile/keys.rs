//! Keys and list elements in a structured file.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use terret_edit::{Document, Edit, get};
use terret_model::{Format, ItemId, RelPath, Result};

use super::wanted::{Part, SharedFile};
use super::{Run, Verdict};
use crate::fingerprint::Elements;
use crate::{Entry, OwnedPart, fingerprint};

/// A file being edited.
struct Open<'a> {
    path: &'a RelPath,
    format: Format,
    document: Document,
    /// The text as the user has it, for line numbers.
    text: &'a str,
    original: OnceCell<Option<Document>>,
    elements: Elements,
}

impl Run<'_> {
    pub(super) fn update_keys(&mut self, path: &RelPath, text: String, wanted: &SharedFile) -> Result<String> {
        let recorded = self.old.at(path);
        let Some(format) = wanted.format.or_else(|| recorded.iter().find_map(|entry| entry.format)) else {
            return Ok(text);
        };
        let document = Document::open(path, format, &text)?;
        let mut file =
            Open { path, format, document, text: &text, original: OnceCell::new(), elements: Elements::default() };
        self.prune_parts(&mut file, wanted)?;
        self.prune_parents(&mut file, wanted)?;
        let mut edits = Vec::new();
        for part in &wanted.parts {
            edits.extend(self.plan_part(&mut file, part)?);
        }
        if !edits.is_empty() {
            file.document.apply(&grouped(edits))?;
        }
        Ok(file.document.text().to_owned())
    }

    fn prune_parts(&mut self, file: &mut Open, wanted: &SharedFile) -> Result<()> {
        let (mut leaving, mut forgotten, mut elements) = (Vec::new(), BTreeSet::new(), Elements::default());
        for entry in self.old.at(file.path).iter().filter(|entry| !wanted.index.contains_key(&entry.thing)) {
            let (OwnedPart::Key(key) | OwnedPart::Element(key, _)) = &entry.thing else { continue };
            match (&entry.thing, get(file.document.value(), key)) {
                (_, None) => {}
                (OwnedPart::Element(_, hash), Some(_)) => leaving
                    .extend(elements.find(file.document.value(), key, hash).map(|found| (key, Some(found.clone())))),
                (_, Some(found)) if self.options.force || entry.matches(&fingerprint::of_value(found)) => {
                    leaving.push((key, None))
                }
                _ => {
                    self.key_conflict(file, key, entry.item.as_ref(), true);
                    continue;
                }
            }
            forgotten.insert(&entry.thing);
        }
        self.new.forget(file.path, |thing| forgotten.contains(thing));
        let edits = leaving.iter().map(|(key, element)| match element {
            Some(value) => Edit::RemoveElement { key, value },
            None => Edit::Remove { key },
        });
        if leaving.is_empty() { Ok(()) } else { file.document.apply(&edits.collect::<Vec<_>>()) }
    }

    /// From the deepest up. A parent that holds the user's entries becomes theirs.
    fn prune_parents(&mut self, file: &mut Open, wanted: &SharedFile) -> Result<()> {
        for entry in self.old.at(file.path).iter().rev() {
            let OwnedPart::Parent(key) = &entry.thing else { continue };
            let mut staying = self.new.at(file.path).iter().map(|entry| &entry.thing).chain(wanted.index.keys());
            // A list is no use to what now needs a table there, nor the other way round.
            let is_list = get(file.document.value(), key).map(Value::is_array);
            let fits = |thing: &OwnedPart| is_list.is_none_or(|is_list| is_list == (thing.key() == Some(key)));
            if !staying.any(|thing| is_held_by(thing, key) && fits(thing)) {
                file.document.remove_if_empty(key)?;
                self.new.forget(file.path, |thing| *thing == entry.thing);
            }
        }
        Ok(())
    }

    /// Records `part`, and gives the edit that it needs. Wanted parts never overlap, so each is judged on its own.
    fn plan_part<'p>(&mut self, file: &mut Open, part: &'p Part) -> Result<Option<Edit<'p>>> {
        let (path, key, is_element) = (file.path, part.key, matches!(part.thing, OwnedPart::Element(..)));
        if let Some(blocker) = blocker(file, key, is_element) {
            if !self.options.force {
                self.key_conflict(file, blocker, part.owner.item, false);
                return Ok(None);
            }
            file.document.remove(blocker)?;
        }
        let found = get(file.document.value(), key).and_then(|found| match is_element {
            true => file.elements.find(file.document.value(), key, &part.hash).map(|_| part.hash.clone()),
            false => Some(fingerprint::of_value(found)),
        });
        let recorded = self.old.get(path, &part.thing);
        let edit = match self.judge(&part.hash, recorded, found.as_deref()) {
            Verdict::Leave => return Ok(None),
            Verdict::Conflict => {
                self.key_conflict(file, key, part.owner.item, recorded.is_some());
                return Ok(None);
            }
            Verdict::Keep => None,
            Verdict::Write => {
                self.note_parents(file, part)?;
                let (value, place) = (part.value, part.place);
                Some(if is_element { Edit::AddElement { key, value, place } } else { Edit::Set { key, value, place } })
            }
        };
        let entry = part.owner.entry(path, part.thing.clone(), part.hash.clone());
        self.new.insert(Entry { format: Some(file.format), ..entry });
        Ok(edit)
    }

    fn note_parents(&mut self, file: &Open, part: &Part) -> Result<()> {
        // The outer braces of a file that terret creates go with the file.
        let existed = self.tree.entry(file.path)?.is_some();
        for parent in file.document.missing(part.key) {
            if is_held_by(&part.thing, parent) && (existed || !parent.is_empty()) {
                let entry = Entry::new(file.path, OwnedPart::Parent(parent.to_vec()), part.owner.sharing);
                self.note_container(Entry { format: Some(file.format), ..entry });
            }
        }
        Ok(())
    }

    fn key_conflict(&mut self, file: &Open, key: &[String], item: Option<&ItemId>, edited: bool) {
        let parts: Vec<_> = key.iter().map(String::as_str).collect();
        let original = file.original.get_or_init(|| Document::open(file.path, file.format, file.text).ok());
        self.conflict(file.path, Some(key), item, edited, original.as_ref().and_then(|it| it.line_of(&parts)));
    }
}

/// Whether the table or list at `parent` holds `thing`.
pub(super) fn is_held_by(thing: &OwnedPart, parent: &[String]) -> bool {
    match thing {
        OwnedPart::Key(key) => key.len() > parent.len() && key.starts_with(parent),
        OwnedPart::Element(key, _) => key.starts_with(parent),
        _ => false,
    }
}

/// A value of another type where a table or the list is needed.
fn blocker<'a>(file: &Open, key: &'a [String], is_element: bool) -> Option<&'a [String]> {
    let mut parents = (1..key.len() + usize::from(is_element)).map(|length| &key[..length]);
    parents.find(|parent| match get(file.document.value(), parent) {
        None => false,
        // This is how YAML spells a table or list with nothing in it yet.
        Some(Value::Null) => file.format != Format::Yaml,
        Some(found) if parent.len() == key.len() => !found.is_array(),
        Some(found) => !found.is_object(),
    })
}

/// Brings together the edits of one table or list, which are then made at once. An edit does not pass one that may
/// make a sibling of its key, so the order in the file stays that of the outputs.
fn grouped(edits: Vec<Edit>) -> Vec<Edit> {
    let (mut groups, mut open) = (Vec::<Vec<Edit>>::new(), HashMap::<&[String], usize>::new());
    for edit in edits {
        let parent = match edit {
            Edit::Set { key, .. } | Edit::Remove { key } => &key[..key.len().saturating_sub(1)],
            Edit::AddElement { key, .. } | Edit::RemoveElement { key, .. } => key,
        };
        if let Some(&index) = open.get(parent) {
            groups[index].push(edit);
            continue;
        }
        for length in 0..parent.len() {
            open.remove(&parent[..length]);
        }
        open.insert(parent, groups.len());
        groups.push(vec![edit]);
    }
    groups.concat()
}
