//! The rules, skills, subagents and commands that a surface finds.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use terret_clients::{Keys, Listing, SameName, Slot, Syntax, Target};
use terret_dialects::frontmatter;
use terret_model::{Field, Format, Front, ItemId, Kind, RelPath, SKILL_FILE};
use terret_tree::Entry;

use super::{Files, Survey};
use crate::reading::{Reading, When};

/// A file with keys and a body.
#[derive(Debug)]
pub struct Page {
    pub front: Front,
    pub body: Arc<str>,
    /// The frontmatter can be made sense of, but is not YAML.
    pub lax: bool,
}

/// A file in a surface's slot.
#[derive(Debug, Clone)]
pub struct Seen<'a> {
    pub item: ItemId,
    pub target: &'a Target,
    pub slot: &'a Slot,
    pub path: RelPath,
    pub page: Arc<Page>,
    /// The copy that the client takes instead.
    pub behind: Option<RelPath>,
    /// One of the client's settings points at the file, and so stands in for the keys that it lacks.
    declared: bool,
}

impl Seen<'_> {
    /// The value of a portable key.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.page.front.text(self.slot.fields.get(key).map_or(key, String::as_str))
    }

    /// A key without which the client skips the file.
    pub fn lacks(&self) -> Option<&str> {
        // Only a rule that the model picks needs a name or a description.
        let is_picked = self.slot.on_demand.as_ref().is_some_and(|keys| self.page.front.holds(keys));
        let is_needed = !self.declared && (self.item.kind != Kind::Rule || is_picked);
        self.slot.requires.iter().map(String::as_str).find(|key| is_needed && self.text(key).is_none())
    }

    pub fn is_skipped(&self) -> bool {
        let is_scoped = self.slot.always.as_ref().is_some_and(|keys| !keys.is_empty() && !self.page.front.holds(keys));
        self.lacks().is_some()
            || (is_scoped && self.slot.skips_scoped)
            || (self.page.lax && self.slot.strict_yaml)
            || self.page.front.holds(&self.slot.hide)
    }

    fn when(&self, files: &Files<'_>) -> When {
        let (slot, front) = (self.slot, &self.page.front);
        if self.item.kind != Kind::Rule {
            let by_file = slot.manual_file.as_ref().is_some_and(|sidecar| {
                let file = files.settings_at(&self.path.folder().join(&sidecar.path), Format::Yaml);
                file.is_some_and(|file| terret_edit::get(&file.value, &sidecar.key) == Some(&sidecar.value))
            });
            let unlisted = self.item.kind == Kind::Command && !slot.among_skills;
            return if unlisted || by_file || front.holds(&slot.manual) { When::Asked } else { When::Picked };
        }
        let globs = slot.globs_in(front);
        let everything = globs.iter().any(|glob| glob == "**" || glob == "**/*");
        let is_default = |keys: &Keys| {
            keys.is_empty() || (slot.always_by_default && keys.keys().all(|key| front.get(key).is_none()))
        };
        match &slot.always {
            Some(keys) if front.holds(keys) || everything || (is_default(keys) && globs.is_empty()) => When::Always,
            _ if !globs.is_empty() => When::Globs(globs),
            _ if slot.on_demand.is_some() && self.text("description").is_some() => When::Picked,
            _ => When::Asked,
        }
    }

    fn reading(&self, files: &Files<'_>) -> Reading {
        let first_line = || self.page.body.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        let listing = match self.slot.listing {
            Listing::Descriptions => {
                format!("- {}: {}\n", self.item.name, self.text("description").unwrap_or_else(first_line))
            }
            Listing::Names => format!("- {}\n", self.item.name),
            Listing::None => String::new(),
        };
        let (path, body) = (self.path.clone(), self.page.body.clone());
        Reading::new(self.item.clone(), &self.target.id, path, self.when(files), &listing, body)
    }
}

impl Files<'_> {
    /// A Markdown file, or with a slot, a file in that slot's syntax.
    pub fn page(&self, path: &RelPath, slot: Option<&Slot>) -> Option<Arc<Page>> {
        let real = self.real(path);
        if slot.is_some_and(|slot| slot.syntax == Syntax::Plain) {
            return Some(Arc::new(Page { front: Front::default(), body: self.text(&real)?, lax: false }));
        }
        let format = match path.name().rsplit('.').next() {
            Some("toml") => Some(Format::Toml),
            Some("json") => Some(Format::Jsonc),
            Some("yaml" | "yml") => Some(Format::Yaml),
            _ => None,
        };
        let parse = |real: &RelPath| {
            let text = self.text(real)?;
            let Some(format) = format else {
                let (front, body) = self.keep(frontmatter::parse(real, &text))?;
                let block = text[..text.len() - body.len()].trim().trim_matches('-');
                let doubtful = front.0.iter().any(|field| field.spelling.is_none());
                let lax = doubtful && terret_edit::parse(real, Format::Yaml, block).is_err();
                return Some(Arc::new(Page { front, body: body.into(), lax }));
            };
            let Value::Object(map) = self.keep(terret_edit::parse(real, format, &text))? else { return None };
            let front = Front(map.into_iter().map(|(key, value)| Field::new(key, value)).collect());
            let body = front.text(slot.and_then(|slot| slot.body_key.as_deref()).unwrap_or("prompt"));
            Some(Arc::new(Page { body: body.unwrap_or_default().into(), front, lax: false }))
        };
        self.pages.borrow_mut().entry(real).or_insert_with_key(parse).clone()
    }

    /// Whether one of the client's settings files refers to the path.
    fn mention(&self, target: &Target, path: &RelPath) -> bool {
        let mut files = target.client.files.keys().filter_map(|name| self.settings(&target.client, name));
        files.any(|file| file.text.contains(&path.relative_to(&file.path.folder())))
    }

    /// The name and path of each file that a slot takes.
    fn members(&self, target: &Target, kind: Kind, slot: &Slot) -> Vec<(String, RelPath)> {
        if kind == Kind::Skill {
            let names = self.keep(self.tree.list(&slot.path)).unwrap_or_default().into_iter();
            return names.map(|(name, _)| (name.clone(), slot.path.join(name).join(SKILL_FILE))).collect();
        }
        if slot.needs_switches {
            return self.listed(target, slot);
        }
        let named = |(path, entry): (RelPath, Entry)| {
            let below = path.below(&slot.path).filter(|below| slot.nested || !below.contains('/'))?;
            (entry == Entry::File).then_some((slot.stem(below)?.to_owned(), path.clone()))
        };
        self.keep(self.tree.walk(&slot.path)).unwrap_or_default().into_iter().filter_map(named).collect()
    }

    /// The files that a setting names, for a slot that is read only through one.
    fn listed(&self, target: &Target, slot: &Slot) -> Vec<(String, RelPath)> {
        let settings = slot.switches.iter().filter_map(|switch| self.setting(&target.client, switch));
        let entries: Vec<Value> = settings.flat_map(|list| list.as_array().cloned().unwrap_or_default()).collect();
        let expand = |entry: RelPath| {
            let Some((fixed, _)) = entry.as_str().split_once('*') else { return vec![entry] };
            let (folder, globs) = (RelPath::of(&format!("{fixed}_")).folder(), [format!("/{entry}")]);
            let (below, set) = (self.tree.walk(&folder).unwrap_or_default(), crate::reading::glob_set(&globs));
            below.into_iter().map(|(path, _)| path).filter(|path| set.is_match(path.as_str())).collect()
        };
        let name = |path: &RelPath| {
            let below = path.below(&slot.path).unwrap_or(path.as_str());
            slot.stem(below).unwrap_or(below).to_owned()
        };
        let paths = entries.iter().filter_map(|entry| RelPath::new(entry.as_str()?).ok()).flat_map(expand);
        paths.map(|path| (name(&path), path)).collect()
    }
}

impl<'a> Survey<'a> {
    pub(super) fn read_documents(&mut self, files: &Files<'_>, target: &'a Target) {
        let loaded = self.readings.iter().filter(|reading| reading.surface == target.id);
        let instructions: Vec<RelPath> = loaded.map(|reading| reading.path.clone()).collect();
        let mut first = HashMap::<(Kind, String), Vec<RelPath>>::new();
        for kind in [Kind::Rule, Kind::Skill, Kind::Agent, Kind::Command] {
            for slot in target.slots(kind).filter(|slot| !slot.unless.iter().any(|path| files.exists(path))) {
                for (name, path) in files.members(target, kind, slot) {
                    let Some(page) = files.page(&path, Some(slot)) else { continue };
                    // A setting that names an instruction file adds nothing to it.
                    if slot.needs_switches && instructions.contains(&path) {
                        continue;
                    }
                    let item = ItemId::new(kind, &name);
                    let mut seen = Seen { item, target, slot, path, page, behind: None, declared: false };
                    seen.declared = kind == Kind::Agent && seen.lacks().is_some() && files.mention(target, &seen.path);
                    if !seen.is_skipped() {
                        let copies =
                            first.entry((if slot.among_skills { Kind::Skill } else { kind }, name)).or_default();
                        let takes_one = matches!(slot.same_name, SameName::First | SameName::Any);
                        let is_same = |other: &&RelPath| takes_one || files.real(other) == files.real(&seen.path);
                        seen.behind = copies.iter().find(is_same).cloned();
                        copies.push(seen.path.clone());
                        self.readings.extend(seen.behind.is_none().then(|| seen.reading(files)));
                    }
                    self.documents.push(seen);
                }
            }
        }
    }
}
