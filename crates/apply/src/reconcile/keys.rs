//! Keys and list elements in a structured file.

use serde_json::Value;
use terret_edit::{Document, Edit, get};
use terret_model::{Format, ItemId, RelPath, Result};

use super::wanted::{Part, SharedFile};
use super::{Run, Verdict};
use crate::{Entry, Thing, fingerprint};

/// A file being edited.
struct Open<'a> {
    path: &'a RelPath,
    format: Format,
    document: Document,
    /// The text as the user has it, for line numbers.
    original: &'a str,
}

impl Run<'_> {
    pub(super) fn update_keys(&mut self, path: &RelPath, text: String, wanted: &SharedFile) -> Result<String> {
        let recorded = self.old.at(path);
        let Some(format) = wanted.format.or_else(|| recorded.iter().find_map(|entry| entry.format)) else {
            return Ok(text);
        };
        let mut file = Open { path, format, document: Document::open(path, format, &text)?, original: &text };
        self.prune_parts(&mut file, wanted)?;
        self.prune_parents(&mut file, wanted)?;
        let mut edits = Vec::new();
        for part in &wanted.parts {
            edits.extend(self.plan_part(&mut file, part)?);
        }
        if !edits.is_empty() {
            file.document.apply(&edits)?;
        }
        Ok(file.document.text().to_owned())
    }

    fn prune_parts(&mut self, file: &mut Open, wanted: &SharedFile) -> Result<()> {
        let mut leaving = Vec::new();
        for entry in self.old.at(file.path).iter().filter(|entry| !wanted.index.contains_key(&entry.thing)) {
            let (Thing::Key(key) | Thing::Element(key, _)) = &entry.thing else { continue };
            match (&entry.thing, get(file.document.value(), key)) {
                (_, None) => {}
                (Thing::Element(_, hash), Some(list)) => {
                    leaving.extend(element_in(list, hash).map(|found| (key, Some(found.clone()))))
                }
                (_, Some(found)) if self.options.force || entry.matches(&fingerprint::of_value(found)) => {
                    leaving.push((key, None))
                }
                _ => {
                    self.key_conflict(file, key, entry.item.as_ref(), true);
                    continue;
                }
            }
            self.new.forget(file.path, |thing| *thing == entry.thing);
        }
        let edits = leaving.iter().map(|(key, element)| match element {
            Some(value) => Edit::RemoveElement { key, value },
            None => Edit::Remove { key },
        });
        if leaving.is_empty() { Ok(()) } else { file.document.apply(&edits.collect::<Vec<_>>()) }
    }

    /// From the deepest up. A parent that holds the user's entries becomes theirs.
    fn prune_parents(&mut self, file: &mut Open, wanted: &SharedFile) -> Result<()> {
        for entry in self.old.at(file.path).iter().rev() {
            let Thing::Parent(key) = &entry.thing else { continue };
            let mut staying = self.new.at(file.path).iter().map(|entry| &entry.thing).chain(wanted.index.keys());
            // A list is no use to what now needs a table there, nor the other way round.
            let is_list = get(file.document.value(), key).map(Value::is_array);
            let fits = |thing: &Thing| is_list.is_none_or(|is_list| is_list == (thing.key() == Some(key)));
            if !staying.any(|thing| is_held_by(thing, key) && fits(thing)) {
                file.document.remove_if_empty(key)?;
                self.new.forget(file.path, |thing| *thing == entry.thing);
            }
        }
        Ok(())
    }

    /// Records `part`, and gives the edit that it needs. Wanted parts never overlap, so each is judged on its own.
    fn plan_part<'p>(&mut self, file: &mut Open, part: &'p Part) -> Result<Option<Edit<'p>>> {
        let (path, key, is_element) = (file.path, part.key, matches!(part.thing, Thing::Element(..)));
        if let Some(blocker) = blocker(file, key, is_element) {
            if !self.options.force {
                self.key_conflict(file, blocker, part.origin.item, false);
                return Ok(None);
            }
            file.document.remove(blocker)?;
        }
        let found = get(file.document.value(), key).and_then(|found| match is_element {
            true => holds(found, part).then(|| part.hash.clone()),
            false => Some(fingerprint::of_value(found)),
        });
        let recorded = self.old.get(path, &part.thing);
        let edit = match self.judge(&part.hash, recorded, found.as_deref()) {
            Verdict::Leave => return Ok(None),
            Verdict::Conflict => {
                self.key_conflict(file, key, part.origin.item, recorded.is_some());
                return Ok(None);
            }
            Verdict::Keep => None,
            Verdict::Write => {
                self.note_parents(file, part)?;
                let (value, place) = (part.value, part.place);
                Some(if is_element { Edit::AddElement { key, value, place } } else { Edit::Set { key, value, place } })
            }
        };
        let entry = part.origin.entry(path, part.thing.clone(), part.hash.clone());
        self.new.insert(Entry { format: Some(file.format), ..entry });
        Ok(edit)
    }

    fn note_parents(&mut self, file: &Open, part: &Part) -> Result<()> {
        // The outer braces of a file that terret creates go with the file.
        let existed = self.tree.entry(file.path)?.is_some();
        for parent in file.document.missing(part.key) {
            if is_held_by(&part.thing, parent) && (existed || !parent.is_empty()) {
                let entry = Entry::new(file.path, Thing::Parent(parent.to_vec()), part.origin.sharing);
                self.note_container(Entry { format: Some(file.format), ..entry });
            }
        }
        Ok(())
    }

    fn key_conflict(&mut self, file: &Open, key: &[String], item: Option<&ItemId>, edited: bool) {
        let parts: Vec<_> = key.iter().map(String::as_str).collect();
        self.conflict(file.path, Some(key), item, edited, terret_edit::line_of(file.format, file.original, &parts));
    }
}

/// Whether the table or list at `parent` holds `thing`.
pub(super) fn is_held_by(thing: &Thing, parent: &[String]) -> bool {
    match thing {
        Thing::Key(key) => key.len() > parent.len() && key.starts_with(parent),
        Thing::Element(key, _) => key.starts_with(parent),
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

/// Comparing first spares hashing the whole list for each of its elements.
fn holds(list: &Value, part: &Part) -> bool {
    list.as_array().is_some_and(|list| list.contains(part.value)) || element_in(list, &part.hash).is_some()
}

fn element_in<'a>(list: &'a Value, hash: &str) -> Option<&'a Value> {
    list.as_array()?.iter().rfind(|element| fingerprint::of_value(element) == hash)
}
