//! The rules, skills, subagents and commands that a surface finds.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use terret_clients::{ItemList, Listing, Slot, Surface, Switch};
use terret_model::{Format, ItemId, Kind, RelPath, Result, SKILL_FILE};
use terret_tree::Entry;

use crate::files::Files;
use crate::imports::{Drops, Imports};
use crate::packages;
use crate::page::Page;
use crate::reader::{Reader, SettingsFile};
use crate::slot::{self, DOCUMENT_KINDS, Fate, Skip};
use crate::text::{LoadedText, When, fixed_folder, glob_set};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Loaded,
    /// The client takes a namesake instead.
    Shadowed,
    Skipped(Skip),
}

/// A file in one of a surface's slots, or an element of a slot that is a list.
#[derive(Debug, Clone, PartialEq)]
pub struct FoundDocument {
    pub item: ItemId,
    pub path: RelPath,
    /// The root, unless it is a package's own.
    pub package: RelPath,
    pub page: Arc<Page>,
    /// What its keys say, whatever the verdict.
    pub when: When,
    pub verdict: Verdict,
    /// The place of its slot among the surface's slots of its kind.
    slot: usize,
}

impl FoundDocument {
    /// `surface` is the one that found it.
    pub fn slot<'a>(&self, surface: &'a Surface) -> &'a Slot {
        surface.slots(self.item.kind).nth(self.slot).expect("the surface that found the document has its slot")
    }

    pub(crate) fn text(&self, surface: &Surface) -> LoadedText {
        let (slot, name, body) = (self.slot(surface), &self.item.name, &self.page.body);
        let listing = match slot.listing {
            Listing::Descriptions => {
                let first_line = body.lines().find(|line| !line.trim().is_empty());
                let description = slot::portable_text(slot, &self.page.front, "description").or(first_line);
                format!("- {name}: {}\n", description.unwrap_or_default())
            }
            Listing::Names => format!("- {name}\n"),
            Listing::None => String::new(),
        };
        LoadedText::new(self.item.clone(), &surface.id, self.path.clone(), self.when.clone(), &listing, body.clone())
    }

    /// The files that the client loads with it, where it follows `@path`.
    pub(crate) fn imported(&self, reader: &Reader<'_>, surface: &Surface) -> Vec<LoadedText> {
        if !self.slot(surface).imports || !self.page.body.contains('@') {
            return Vec::new();
        }
        let imports = Imports::of(reader.files, &self.path, Drops::ALL, &|file| reader.text(file));
        let text = |file: &RelPath| {
            let item = ItemId::new(Kind::Instructions, file.as_str());
            Some(LoadedText::new(item, &surface.id, self.path.clone(), self.when.clone(), "", reader.text(file)?))
        };
        imports.files[1..].iter().filter_map(text).collect()
    }
}

/// Something that a slot has under a name.
pub struct Member {
    pub name: String,
    pub path: RelPath,
    /// In a slot that is a list.
    pub element: Option<Value>,
}

/// The paths in a folder at which an item of this kind may lie. A skill's need not exist.
pub fn paths_in(files: &dyn Files, kind: Kind, folder: &RelPath) -> Result<Vec<RelPath>> {
    if kind != Kind::Skill {
        return Ok(files.walk(folder)?.into_iter().map(|(path, _)| path).collect());
    }
    let folders = files.list(folder)?.into_iter().filter(|(_, entry)| *entry != Entry::File);
    Ok(folders.map(|(name, _)| folder.join(name).join(SKILL_FILE)).collect())
}

/// What the client finds in a slot, before it parses any file there.
pub fn members(reader: &Reader<'_>, surface: &Surface, kind: Kind, slot: &Slot) -> Vec<Member> {
    if reader.any_exists(&slot.unless) {
        return Vec::new();
    }
    if let Some(list) = &slot.list {
        return elements(reader, slot, list).unwrap_or_default();
    }
    if !slot.needs_switches {
        return in_folder(reader, kind, slot, &slot.path);
    }
    let mut found = Vec::new();
    for (switch, file) in slot.switches.iter().flat_map(|switch| switch.files().map(move |file| (switch, file))) {
        for path in named_by(reader, surface, slot, switch, file).unwrap_or_default() {
            let below = path.below(&slot.path).unwrap_or(path.as_str());
            found.push(Member { name: slot.stem(below).unwrap_or(below).to_owned(), path, element: None });
        }
    }
    found.retain(|member| is_file(reader, &member.path));
    found
}

/// The same for the slot's folder in a package, or at the root.
pub fn members_in(reader: &Reader<'_>, surface: &Surface, kind: Kind, slot: &Slot, package: &RelPath) -> Vec<Member> {
    if package.is_root() {
        return members(reader, surface, kind, slot);
    }
    let may_have = packages::KINDS.contains(&kind) && packages::client_folder(slot).is_some();
    if may_have { in_folder(reader, kind, slot, &package.join(&slot.path)) } else { Vec::new() }
}

fn in_folder(reader: &Reader<'_>, kind: Kind, slot: &Slot, folder: &RelPath) -> Vec<Member> {
    let member = |path: RelPath| {
        let name = slot::name_in(slot, kind, path.below(folder)?)?.to_owned();
        is_file(reader, &path).then_some(Member { name, path, element: None })
    };
    reader.attempt(paths_in(reader.files, kind, folder)).unwrap_or_default().into_iter().filter_map(member).collect()
}

fn is_file(reader: &Reader<'_>, path: &RelPath) -> bool {
    reader.attempt(reader.files.kind(path)) == Some(Some(Entry::File))
}

fn elements(reader: &Reader<'_>, slot: &Slot, list: &ItemList) -> Option<Vec<Member>> {
    let file = reader.settings_at(&slot.path, slot.syntax.format()?)?;
    let members = terret_edit::get(&file.value, &list.key)?.as_array()?.iter().filter_map(|element| {
        let name = element[&list.name_key].as_str()?.to_owned();
        Some(Member { name, path: slot.path.clone(), element: Some(element.clone()) })
    });
    Some(members.collect())
}

/// The files that a setting lists: by a path or glob from the root, or in a table by a path from its own folder.
fn named_by(reader: &Reader<'_>, surface: &Surface, slot: &Slot, switch: &Switch, file: &str) -> Option<Vec<RelPath>> {
    let file = reader.settings(&surface.client, file)?;
    let mut paths = Vec::new();
    for entry in terret_edit::get(&file.value, &switch.key)?.as_array()? {
        let Some(pattern) = entry.as_str().and_then(|text| RelPath::new(text).ok()) else {
            paths.extend(path_in_table(slot, switch, &file, entry));
            continue;
        };
        if pattern.as_str().contains('*') {
            let glob = format!("/{pattern}");
            let (below, set) = (reader.files.walk(&fixed_folder(&glob)).unwrap_or_default(), glob_set(&[glob]));
            paths.extend(below.into_iter().map(|(path, _)| path).filter(|path| set.is_match(path.as_str())));
        } else {
            paths.push(pattern);
        }
    }
    Some(paths)
}

/// The path is under the key that the switch fills with the name of one of the slot's files.
fn path_in_table(slot: &Slot, switch: &Switch, file: &SettingsFile, table: &Value) -> Option<RelPath> {
    let mut templates = switch.value.as_object()?.iter();
    let (key, _) = templates.find(|(_, template)| template.as_str().is_some_and(|text| slot.stem(text).is_some()))?;
    file.path.folder().follow(table[key].as_str()?)
}

/// `instructions` are the instruction files that the surface loads. A setting that names one adds nothing.
pub(crate) fn find(
    reader: &Reader<'_>,
    surface: &Surface,
    instructions: &HashSet<&RelPath>,
    packages: &BTreeSet<RelPath>,
) -> Vec<FoundDocument> {
    [&RelPath::root()].into_iter().chain(packages).flat_map(|it| find_in(reader, surface, instructions, it)).collect()
}

fn find_in(
    reader: &Reader<'_>,
    surface: &Surface,
    instructions: &HashSet<&RelPath>,
    package: &RelPath,
) -> Vec<FoundDocument> {
    let mut found = Vec::new();
    let mut namesakes = HashMap::<(Kind, String), Vec<RelPath>>::new();
    for kind in DOCUMENT_KINDS {
        for (index, slot) in
            surface.slots(kind).enumerate().filter(|(_, it)| package.is_root() || it.in_packages.is_some())
        {
            for member in members_in(reader, surface, kind, slot, package) {
                if slot.needs_switches && instructions.contains(&member.path) {
                    continue;
                }
                let (page, skip) = judge(reader, surface, kind, slot, &member);
                let mut verdict = skip.map_or(Verdict::Loaded, Verdict::Skipped);
                if verdict == Verdict::Loaded {
                    // Subagents in different subfolders are told apart by their `name`.
                    let is_by_name = kind == Kind::Agent && member.name.contains('/') && !slot.known_by_path;
                    let own_name = page.front.text("name").filter(|_| is_by_name);
                    let earlier =
                        namesakes.entry(slot::listed_as(slot, kind, own_name.unwrap_or(&member.name))).or_default();
                    let real = reader.real(&member.path);
                    let takes_one = slot::after_namesake(slot.same_name) != Fate::Loaded;
                    if earlier.contains(&real) || (takes_one && !earlier.is_empty()) {
                        verdict = Verdict::Shadowed;
                    }
                    earlier.push(real);
                }
                let when = slot::when(slot, kind, &page.front, has_manual_file(reader, slot, &member.path));
                if !package.is_root() && repeats_the_root(reader, slot, package, &when) {
                    continue;
                }
                let when = if package.is_root() { Some(when) } else { packages::when(package, slot, kind, when) };
                let Some(when) = when else { continue };
                let item = ItemId::new(
                    kind,
                    if package.is_root() { member.name } else { format!("{package}/{}", member.name) },
                );
                found.push(FoundDocument {
                    item,
                    path: member.path,
                    package: package.clone(),
                    page,
                    when,
                    verdict,
                    slot: index,
                });
            }
        }
    }
    found
}

/// Whether the package's folder is a link to the root's, where the client has the rule for the same files already.
fn repeats_the_root(reader: &Reader<'_>, slot: &Slot, package: &RelPath, when: &When) -> bool {
    slot.links_once
        && reader.real(&package.join(&slot.path)) == reader.real(&slot.path)
        && !matches!(when, When::Globs(globs) if !globs.iter().all(|glob| packages::reaches(package, glob)))
}

fn judge(
    reader: &Reader<'_>,
    surface: &Surface,
    kind: Kind,
    slot: &Slot,
    member: &Member,
) -> (Arc<Page>, Option<Skip>) {
    let page = match &member.element {
        Some(element) => Some(Arc::new(Page::of_table(element, slot))),
        None => reader.page(&member.path, Some(slot)),
    };
    let Some(page) = page else { return (Arc::default(), Some(Skip::Unreadable)) };
    match slot::skip(slot, kind, &page.front, page.is_lax) {
        Some(Skip::Lacks(_)) if kind == Kind::Agent && is_declared(reader, surface, member) => (page, None),
        skip => (page, skip),
    }
}

/// Whether the client's settings hold the subagent or point to its file, and so stand in for the keys that it lacks.
fn is_declared(reader: &Reader<'_>, surface: &Surface, member: &Member) -> bool {
    let mut files = surface.client.files.keys().filter_map(|name| reader.settings(&surface.client, name));
    member.element.is_some() || files.any(|file| file.text.contains(&member.path.relative_to(&file.path.folder())))
}

/// Whether the slot's `manual_file` lies beside the skill, with its key set.
pub fn has_manual_file(reader: &Reader<'_>, slot: &Slot, skill: &RelPath) -> bool {
    let Some(sidecar) = &slot.manual_file else { return false };
    let file = reader.settings_at(&skill.folder().join(&sidecar.path), Format::Yaml);
    file.is_some_and(|file| terret_edit::get(&file.value, &sidecar.key) == Some(&sidecar.value))
}
