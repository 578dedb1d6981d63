//! Keys and list elements in a structured file.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;
use terret_edit::{Document, Edit, get};
use terret_model::{Format, ItemId, Place, RelPath, Result};

use super::order::Order;
use super::wanted::{Part, SharedFile};
use super::{Run, Verdict};
use crate::fingerprint::Elements;
use crate::held::Held;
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
    /// The lists and hashes of wanted elements that the old ledger has under another name.
    renamed: HashSet<(Vec<String>, String)>,
}

/// A part that has to be written, and the value that it takes the place of.
struct Due<'a> {
    part: &'a Part<'a>,
    old: Option<Value>,
}

impl Run<'_> {
    pub(super) fn update_keys(&mut self, path: &RelPath, text: String, wanted: &SharedFile) -> Result<String> {
        let recorded = self.old.at(path);
        let Some(format) = wanted.format.or_else(|| recorded.iter().find_map(|entry| entry.format)) else {
            return Ok(text);
        };
        let document = Document::open(path, format, &text)?;
        let (original, elements, renamed) = Default::default();
        let mut file = Open { path, format, document, text: &text, original, elements, renamed };
        self.prune_parts(&mut file, wanted)?;
        self.prune_parents(&mut file, wanted)?;
        let mut due = Vec::new();
        for part in &wanted.parts {
            due.extend(self.plan_part(&mut file, part)?);
        }
        if !due.is_empty() {
            write_parts(&mut file.document, wanted, &due)?;
        }
        Ok(file.document.text().to_owned())
    }

    fn prune_parts(&mut self, file: &mut Open, wanted: &SharedFile) -> Result<()> {
        let (mut leaving, mut forgotten, mut elements) = (Vec::new(), BTreeSet::new(), Elements::default());
        let elements_wanted = wanted.parts.iter().filter(|part| matches!(part.thing, OwnedPart::Element(..)));
        let elements_wanted: HashSet<_> = elements_wanted.map(|part| (part.key, part.hash.as_str())).collect();
        for entry in self.old.at(file.path).iter().filter(|entry| !wanted.index.contains_key(&entry.thing)) {
            let (key, found, is_element) = match &entry.thing {
                _ if !self.may_prune(entry) => continue,
                OwnedPart::Key(key) => (key, get(file.document.value(), key), false),
                OwnedPart::Element(key, name) => (key, elements.find(file.document.value(), key, name), true),
                _ => continue,
            };
            if let Some(found) = found {
                let hash = fingerprint::of_value(found);
                if is_element && elements_wanted.contains(&(key, hash.as_str())) {
                    file.renamed.insert((key.clone(), hash));
                } else if self.may_discard(entry, &Held::Value(found.clone())) {
                    leaving.push((key, is_element.then(|| found.clone())));
                } else {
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

    /// Records `part`, and says whether it has to be written. Wanted parts never overlap, so each is judged on its own.
    fn plan_part<'p>(&mut self, file: &mut Open, part: &'p Part<'p>) -> Result<Option<Due<'p>>> {
        let (path, key, is_element) = (file.path, part.key, matches!(part.thing, OwnedPart::Element(..)));
        if let Some(blocker) = blocker(file, key, is_element) {
            if !self.options.force {
                self.key_conflict(file, blocker, part.owner.item, false);
                return Ok(None);
            }
            file.document.remove(blocker)?;
        }
        let value = file.document.value();
        let old = match &part.thing {
            OwnedPart::Element(_, name) => {
                file.elements.find(value, key, &part.hash).or_else(|| file.elements.find(value, key, name)).cloned()
            }
            _ => get(value, key).cloned(),
        };
        let entry =
            Entry { format: Some(file.format), ..part.owner.entry(path, part.thing.clone(), part.hash.clone()) };
        let is_renamed = is_element && file.renamed.contains(&(key.to_vec(), part.hash.clone()));
        let has_moved = is_element && old.is_some() && self.take_over_moved(path, part);
        let recorded = self.old.get(path, &part.thing).or((is_renamed || has_moved).then_some(&entry));
        let found = old.clone().map(Held::Value);
        let verdict = self.judge(&entry, recorded, found.as_ref(), &Held::Value(part.value.clone()));
        match verdict {
            Verdict::Leave => return Ok(None),
            Verdict::Conflict => {
                self.key_conflict(file, key, part.owner.item, recorded.is_some());
                return Ok(None);
            }
            Verdict::Keep => {}
            Verdict::Write => self.note_parents(file, part)?,
        }
        let entry = self.note(entry, verdict);
        self.new.insert(entry);
        Ok((verdict == Verdict::Write).then_some(Due { part, old }))
    }

    /// Whether this call of the runner came here with its file, as when a package is renamed. What terret made to hold
    /// it is then recorded for the new place.
    fn take_over_moved(&mut self, path: &RelPath, part: &Part) -> bool {
        let old = self.old;
        if old.get(path, &part.thing).is_some() || !fingerprint::calls_runner(part.value) {
            return false;
        }
        let is_gone = |from: &RelPath| from.name() == path.name() && matches!(self.tree.entry(from), Ok(None));
        let Some(from) = old.entries().find(|it| it.thing == part.thing && is_gone(&it.path)) else { return false };
        for entry in
            old.at(&from.path).iter().filter(|it| matches!(it.thing, OwnedPart::Parent(_) | OwnedPart::Created))
        {
            self.note_container(Entry { path: path.clone(), ..entry.clone() });
        }
        true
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

/// What goes between other entries is written one by one, and the rest all at once.
fn write_parts(document: &mut Document, wanted: &SharedFile, due: &[Due]) -> Result<()> {
    let (order, mut rest) = (Order::of(&wanted.parts, document.value()), Vec::new());
    for Due { part, old } in due {
        let (key, value, is_element) = (part.key, part.value, matches!(part.thing, OwnedPart::Element(..)));
        let edit =
            |place| if is_element { Edit::AddElement { key, value, place } } else { Edit::Set { key, value, place } };
        match old {
            Some(old) if is_element => {
                let list = get(document.value(), key).and_then(Value::as_array);
                let index = list.and_then(|list| list.iter().rposition(|element| element == old));
                document
                    .apply(&[edit(index.map_or(part.place, Place::Before)), Edit::RemoveElement { key, value: old }])?;
            }
            Some(_) => rest.push(edit(part.place)),
            None => match order.place(part, document.value()) {
                place @ Place::Before(_) => document.apply(&[edit(place)])?,
                place => rest.push(edit(place)),
            },
        }
    }
    document.apply(&grouped(rest))
}

/// Whether the table or list at `parent` holds `thing`.
fn is_held_by(thing: &OwnedPart, parent: &[String]) -> bool {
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
