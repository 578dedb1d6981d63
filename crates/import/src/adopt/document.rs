//! Edits of a generated rule, skill, subagent or command.

use serde_json::Value;
use terret_apply::Entry;
use terret_clients::{Role, Slot, Surface};
use terret_dialects::arguments::SKILL_DIR;
use terret_dialects::links::Base;
use terret_dialects::parse::{self, Page};
use terret_dialects::{SurfaceSlot, Vocabulary, frontmatter, render};
use terret_model::{Document, Field, File, Front, Kind, Ownership, RelPath, Result, SKILL_FILE, text};
use terret_source::walk::walk;
use terret_tree::Node;

use super::merge::{self, Translation};
use super::{Adopter, clash, refusal};
use crate::documents::{KINDS, add_native_keys, stood_in_for};
use crate::rebase::rebased;

/// Keys that say one thing together.
const TOGETHER: [&[&str]; 2] =
    [&["globs", "paths", "alwaysApply", "on_demand"], &["tools", "disallowedTools", "readonly"]];

/// The slot that a generated file lies in.
#[derive(Clone)]
pub(super) struct SlotFolder<'a> {
    target: &'a Surface,
    slot: &'a Slot,
    kind: Kind,
    folder: RelPath,
    /// The root, or the package whose own it is.
    pub package: RelPath,
}

impl<'a> SlotFolder<'a> {
    pub fn reader(&self, vocabulary: &'a Vocabulary) -> SurfaceSlot<'a> {
        SurfaceSlot { target: self.target, slot: self.slot, kind: self.kind, vocabulary }
    }

    /// Where the references of a file here start.
    pub fn base(&self, path: &RelPath) -> Base {
        Base::in_slot(path, self.kind, Some(self.slot))
    }
}

impl<'a> Adopter<'a> {
    /// At the root, or else in the outermost package that has it in a slot.
    pub(super) fn slot_of(&self, path: &RelPath) -> Option<SlotFolder<'a>> {
        let mut packages: Vec<RelPath> = path.ancestors().collect();
        packages.sort_by_key(|package| package.as_str().len());
        packages.iter().find_map(|package| self.slot_in(package, path))
    }

    fn slot_in(&self, package: &RelPath, path: &RelPath) -> Option<SlotFolder<'a>> {
        let slots = self.project.targets.iter().flat_map(|target| {
            KINDS.into_iter().flat_map(move |kind| target.slots(kind).map(move |slot| (target, slot, kind)))
        });
        let places = slots.filter_map(|(target, slot, kind)| {
            let folder = self.tree.resolve(&package.join(&slot.path)).ok()??;
            Some(SlotFolder { target, slot, kind, folder, package: package.clone() })
        });
        let holding = places.filter(|place| {
            path.is_within(&place.folder) && (place.kind == Kind::Skill || place.slot.stem(path.as_str()).is_some())
        });
        holding.min_by_key(|place| {
            (usize::MAX - place.folder.as_str().len(), place.slot.role > Role::Own, place.slot.globs.is_none())
        })
    }

    /// What the copy at `path` says of the document, in portable terms and with references as from its source.
    pub(super) fn portable(&self, native: &Page, path: &RelPath, place: &SlotFolder<'a>, document: &Document) -> Page {
        let (kind, source) = (document.kind(), document.location.as_ref().unwrap_or(&document.meta.path));
        let page = parse::portable(native, &place.reader(&self.vocabulary));
        let mut page = if place.kind == kind { page } else { stood_in_for(kind, page, place.slot) };
        if document.body.contains(SKILL_DIR) && kind == Kind::Skill {
            let folder = if self.tree.is_home() {
                self.tree.absolute(&path.folder()).display().to_string()
            } else {
                path.folder().to_string()
            };
            page.body = page.body.replace(&format!("{folder}/"), &format!("{SKILL_DIR}/"));
        }
        let home = self.slot_of(source).filter(|_| document.meta.is_home());
        let to = Base::in_slot(source, kind, home.map(|home| home.slot));
        let stays = (kind == Kind::Skill).then_some(&place.folder);
        Page { body: rebased(self.tree, &page.body, &place.base(path), &to, stays), ..page }
    }

    /// The copy as the source wants it now.
    pub(super) fn planned(&self, entry: &Entry, place: &SlotFolder<'a>, base: &Page) -> Result<Page> {
        self.wanted(entry).map_or_else(|| Ok(base.clone()), |file| parse::file(place.slot, &entry.path, &file.bytes))
    }

    pub(super) fn file(&mut self, entry: &Entry) -> Result<()> {
        let path = &entry.path;
        let (Some(place), Some(id), Some(found)) = (self.slot_of(path), &entry.item, self.tree.read(path)?) else {
            return Ok(());
        };
        let document = self.documents.get(id).copied();
        let inside = path
            .below(&place.folder)
            .and_then(|below| Some(below.split_once('/')?.1))
            .filter(|inside| place.kind == Kind::Skill && *inside != SKILL_FILE);
        let shared = document.iter().flat_map(|it| &it.shared).find(|(below, _)| place.folder.join(below) == *path);
        let source = match (document, inside) {
            (Some(document), _) if let Some((below, _)) = shared => {
                self.check_editable(entry, &document.meta)?;
                let source = document.meta.path.folder().folder().join(below);
                self.resource(entry, &source, &found).map(|()| source)?
            }
            (None, None) if id.kind == Kind::Instructions => {
                let [before, after] =
                    [self.base(entry)?, found.clone()].map(|file| parse::file(place.slot, path, &file.bytes));
                let source = RelPath::of(&id.name);
                let (before, after) = (before?, after?);
                let planned = self.planned(entry, &place, &before)?;
                let texts = [&planned.body, &before.body, &after.body].map(String::as_str);
                self.merge_body(path, &place.base(path), &source, texts).map(|()| source)?
            }
            (Some(document), Some(inside)) if id.kind == Kind::Skill => {
                self.check_editable(entry, &document.meta)?;
                let source = document.meta.path.folder().join(inside);
                self.resource(entry, &source, &found).map(|()| source)?
            }
            (Some(document), None) if document.meta.is_home() => {
                self.home_page(entry, document, &place, &found).map(|()| document.meta.path.clone())?
            }
            (Some(document), None) => {
                self.check_editable(entry, &document.meta)?;
                self.page(entry, document, &place, &found).map(|()| document.meta.path.clone())?
            }
            _ => return Err(refusal(path, format!("the source has no file for this part of {id}"))),
        };
        self.ledger.claim_node(path, &Node::File(found));
        self.took(id, &source, path);
        Ok(())
    }

    /// One of a skill's other files.
    fn resource(&mut self, entry: &Entry, source: &RelPath, found: &File) -> Result<()> {
        let base = self.base(entry)?;
        let own = self.tree.read(source)?.unwrap_or_else(|| base.clone());
        let executable = if found.executable == base.executable { own.executable } else { found.executable };
        let texts = [&base, &own, found].map(|file| str::from_utf8(&file.bytes).ok().map(text::normalise));
        let bytes = match &texts {
            _ if own.bytes == base.bytes || own.bytes == found.bytes => found.bytes.clone(),
            [Some(base), Some(own), Some(found)] => merge::lines(base, own, found)
                .map_err(|line| clash(self.tree, &entry.path, source, &format!("`{line}`")))?
                .into_bytes()
                .into(),
            _ => return Err(clash(self.tree, &entry.path, source, "this file")),
        };
        let real = self.tree.resolve_for_writing(source)?;
        self.tree.stage(&real, Node::File(File { bytes, executable }))
    }

    /// Files that were added to a generated skill.
    pub(super) fn new_skill_files(&mut self) -> Result<()> {
        let is_skill = |entry: &&Entry| {
            entry.path.name() == SKILL_FILE && entry.item.as_ref().is_some_and(|item| item.kind == Kind::Skill)
        };
        for entry in self.ledger.entries().filter(is_skill).cloned().collect::<Vec<_>>() {
            let skill = entry.item.as_ref().and_then(|id| self.documents.get(id).copied());
            let Some(skill) = skill.filter(|skill| self.check_editable(&entry, &skill.meta).is_ok()) else { continue };
            let home = entry.path.folder();
            for path in walk(self.tree, &home).files {
                let source = skill.meta.path.folder().join(path.below(&home).unwrap_or_default());
                let is_new = !self.ledger.owns_file(&path)
                    && !terret_source::is_litter(&path)
                    && !self.tree.is_ignored(&path)?;
                if is_new
                    && (self.project.chosen)(&path)
                    && self.tree.entry(&source)?.is_none()
                    && let Some(node @ Node::File(_)) = self.tree.node(&path)?
                {
                    let real = self.tree.resolve_for_writing(&source)?;
                    self.tree.stage(&real, node.clone())?;
                    self.ledger.claim_node(&path, &node);
                    self.took(&skill.meta.id, &source, &path);
                }
            }
        }
        Ok(())
    }

    fn page(&mut self, entry: &Entry, document: &Document, place: &SlotFolder<'a>, found: &File) -> Result<()> {
        let (path, source) = (&entry.path, &document.meta.path);
        let vocabulary = self.vocabulary.clone();
        let reader = place.reader(&vocabulary);
        let (base, edited) =
            (parse::file(place.slot, path, &self.base(entry)?.bytes)?, parse::file(place.slot, path, &found.bytes)?);
        let text = text::normalise(&self.tree.read_text(source)?.unwrap_or_default()).into_owned();
        let rendered = |text: &str| {
            let document = terret_source::parse_document(
                self.project.registry,
                terret_model::ItemId::new(
                    document.kind(),
                    document.folder.join(document.meta.id.name.rsplit('/').next().unwrap_or_default()).as_str(),
                ),
                source,
                text,
            )?;
            Ok::<_, terret_model::Failure>(
                render(&document, &document.trigger(), &reader).map(|native| native.front).unwrap_or_default(),
            )
        };
        let changed = |key: &str| base.front.get(key) != edited.front.get(key);
        let keys =
            || base.front.0.iter().chain(&edited.front.0).map(|field| field.key.as_str()).filter(|key| changed(key));
        // The source as it was planned, and as the edits taken so far have left it.
        let planned = self.planned(entry, place, &base)?;
        let (first, now) = (rendered(&document.text)?, rendered(&text)?);
        let moved = |key: &str| {
            (planned.front.get(key) != base.front.get(key) || now.get(key) != first.get(key))
                && now.get(key) != edited.front.get(key)
        };
        if let Some(key) = keys().find(|key| moved(key)) {
            return Err(clash(self.tree, path, source, &format!("`{key}`")));
        }
        let [planned, before, after] =
            [&planned, &base, &edited].map(|page| self.portable(page, path, place, document));
        let (mut front, body) = frontmatter::parse(source, &text)?;
        let old_front = front.clone();
        let is_overridden = |key: &str| {
            terret_dialects::addressed_to(&document.native, place.target).any(|keys| keys.field(key).is_some())
        };
        carry_keys(&before.front, &after.front, &mut front, is_overridden);
        let mut lost = comments(&old_front);
        let was_deleted =
            |comment: &String| comments(&base.front).contains(comment) && !comments(&edited.front).contains(comment);
        lost.retain(|comment| !comments(&front).contains(comment) && !was_deleted(comment));
        parse::keep_comments(&mut front, &lost);
        let merged = Translation { source: &document.body, copy: &planned.body }
            .merge(&before.body, body, &after.body)
            .map_err(|line| clash(self.tree, path, source, &format!("`{line}`")))?;
        if place.kind == document.kind() {
            let mut rest =
                parse::remainder(&edited.front, &rendered(&frontmatter::join(&front, &merged))?, &reader, true);
            rest.0.retain(|field| changed(&field.key));
            add_native_keys(&mut front, &place.target.client.id, &rest);
        }
        let new = if front == old_front {
            format!("{}{merged}", &text[..text.len() - body.len()])
        } else {
            frontmatter::join(&front, &merged)
        };
        self.write_source(source, &new)
    }
}

/// The comments between the keys, which go with a key that is replaced.
fn comments(front: &Front) -> Vec<String> {
    frontmatter::render(front)
        .lines()
        .filter_map(|line| line.strip_prefix('#'))
        .map(|text| text.trim().to_owned())
        .collect()
}

/// Makes in `source` the changes from `before` to `after`, but for keys that the client has its own value of.
pub(super) fn carry_keys(before: &Front, after: &Front, source: &mut Front, is_overridden: impl Fn(&str) -> bool) {
    let spelt = |front: &Front, key: &str| front.field(key).map(|field| (field.value.clone(), field.spelling.clone()));
    let keys = before.0.iter().chain(&after.0).map(|field| field.key.as_str());
    for key in keys.filter(|key| spelt(before, key) != spelt(after, key) && !is_overridden(key)) {
        match (after.field(key), source.get(key).cloned()) {
            // One client's model joins a map, and otherwise becomes that client's own key.
            (Some(Field { value: Value::Object(own), .. }), Some(Value::Object(mut all))) if key == "model" => {
                all.extend(own.clone());
                source.set(key, all);
            }
            (new, Some(old)) if key == "model" && (old.is_object() || new.is_some_and(|new| new.value.is_object())) => {
            }
            (new, _) => {
                let group = TOGETHER.into_iter().find(|group| group.contains(&key)).unwrap_or_default();
                source.0.retain(|field| {
                    (field.key == key && new.is_some()) || (field.key != key && !group.contains(&field.key.as_str()))
                });
                after
                    .0
                    .iter()
                    .filter(|field| field.key == key || group.contains(&field.key.as_str()))
                    .for_each(|field| source.put(field.clone()));
            }
        }
    }
}
