//! Finds the instruction files, rules, skills, subagents and commands that lie where any client might read them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use globset::GlobBuilder;
use terret_clients::{Client, Slot};
use terret_dialects::frontmatter;
use terret_model::{Field, Format, Front, Kind, RelPath, Result, SKILL_FILE, text};
use terret_tree::{Entry, Tree};

pub const DOCUMENT_KINDS: [Kind; 4] = [Kind::Rule, Kind::Skill, Kind::Agent, Kind::Command];

#[derive(Debug, Clone)]
pub struct Found {
    pub kind: Kind,
    /// The name that its place gives it.
    pub name: String,
    /// Its path with links resolved.
    pub real: RelPath,
    pub text: String,
    /// Empty if it does not parse.
    pub front: Front,
    /// The slot of a file that is a table, not prose.
    pub table: Option<(Format, Slot)>,
    /// The folder that an instruction file is for.
    pub folder: RelPath,
}

impl Found {
    /// The text after the frontmatter, with LF endings.
    pub fn body(&self) -> String {
        let text = text::normalise(&self.text);
        frontmatter::parse(&self.real, &text).map_or(&*text, |(_, body)| body).to_owned()
    }

    /// The globs under any of these keys; none if it is for every file.
    pub fn globs(&self, keys: &BTreeSet<&str>) -> Vec<String> {
        let globs: Vec<String> = keys.iter().filter_map(|key| self.front.list(key)).flatten().collect();
        let always = self.front.flag("alwaysApply") || globs.iter().any(|glob| glob == "**" || glob == "**/*");
        if always { Vec::new() } else { globs }
    }

    /// Whether a client could find this key in it. Another parser may make sense of frontmatter that terret's does not.
    pub fn may_have(&self, key: &str) -> bool {
        let spelt = |text: &str| text.contains(key) || text.contains('\\');
        self.front.get(key).is_some()
            || self.front.get("<<").is_some()
            || (self.front.0.is_empty() && spelt(&self.text))
    }
}

pub struct Survey<'a> {
    tree: &'a Tree,
    pub files: BTreeMap<RelPath, Found>,
    /// Links that lead out of the project or nowhere.
    pub strays: Vec<RelPath>,
}

/// Whether a file of this name is prose, which no client runs.
pub fn is_prose(path: &RelPath) -> bool {
    [".md", ".mdc", ".markdown", ".txt"].iter().any(|ending| path.name().ends_with(ending))
        || path
            .name()
            .strip_prefix('.')
            .is_some_and(|name| !name.contains('.') && (name.ends_with("rules") || name.ends_with("hints")))
}

/// The name of the item that the slot finds at `path`.
pub fn name_in<'a>(kind: Kind, slot: &Slot, path: &'a RelPath) -> Option<&'a str> {
    let below = path.below(&slot.path)?;
    if kind == Kind::Skill { below.strip_suffix(SKILL_FILE)?.strip_suffix('/') } else { slot.stem(below) }
}

impl<'a> Survey<'a> {
    pub fn of(tree: &'a Tree, clients: &[Arc<Client>]) -> Result<Self> {
        let mut survey = Self { tree, files: BTreeMap::new(), strays: Vec::new() };
        survey.instructions(clients)?;
        let mut walks = BTreeMap::new();
        for (kind, slot) in clients
            .iter()
            .flat_map(|client| DOCUMENT_KINDS.map(|kind| client.slots(kind).iter().map(move |slot| (kind, slot))))
            .flatten()
        {
            if !walks.contains_key(&slot.path) {
                walks.insert(&slot.path, survey.walk(&slot.path)?);
            }
            for path in walks.get(&slot.path).into_iter().flatten() {
                if let Some(name) = name_in(kind, slot, path) {
                    survey.add(kind, path, name, Some(slot), RelPath::root())?;
                }
            }
        }
        Ok(survey)
    }

    fn walk(&mut self, folder: &RelPath) -> Result<Vec<RelPath>> {
        if self.tree.resolve(folder)?.is_none() {
            self.strays.push(folder.clone());
        }
        let (files, others): (Vec<_>, Vec<_>) =
            self.tree.walk(folder)?.into_iter().partition(|(_, entry)| *entry == Entry::File);
        self.strays.extend(others.into_iter().map(|(path, _)| path));
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }

    fn instructions(&mut self, clients: &[Arc<Client>]) -> Result<()> {
        let mut slots: Vec<_> = clients.iter().flat_map(|client| &client.instructions).collect();
        // `.claude/CLAUDE.md` is the root's file before it is the `CLAUDE.md` of a subfolder.
        slots.sort_by_key(|slot| std::cmp::Reverse(slot.path.parts().count()));
        for path in slots.iter().flat_map(|slot| slot.unless.iter().chain([&slot.path])) {
            self.add(Kind::Instructions, path, path.as_str(), None, RelPath::root())?;
        }
        let names: Vec<&str> = slots.iter().filter(|slot| slot.nested).map(|slot| slot.path.name()).collect();
        for path in self.tree.find_named(&names) {
            let folders =
                slots.iter().filter_map(|slot| path.as_str().strip_suffix(slot.path.as_str())?.strip_suffix('/'));
            // What lies in a client's own folder, such as a skill, is no instruction for that folder.
            if let Some(folder) =
                folders.map(RelPath::of).next().filter(|folder| !folder.parts().any(|part| part.starts_with('.')))
            {
                self.add(Kind::Instructions, &path, path.as_str(), None, folder)?;
            }
        }
        Ok(())
    }

    /// Adds the prose files that a setting names, by a path, a glob or a folder of skills.
    pub fn named_by_setting(&mut self, value: &str) -> Result<()> {
        let Ok(pattern) = RelPath::new(value.trim_start_matches("./")) else { return Ok(()) };
        let literal: Vec<&str> = pattern.parts().take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
        let start = RelPath::of(&literal.join("/"));
        if start == pattern && !is_prose(&pattern) {
            let skills = if start.is_root() { Vec::new() } else { self.tree.walk(&start)? };
            for (path, _) in skills.iter().filter(|(path, _)| path.name() == SKILL_FILE) {
                self.add(Kind::Skill, path, path.folder().name(), None, RelPath::root())?;
            }
        } else if let (true, Ok(glob)) =
            (is_prose(&pattern), GlobBuilder::new(pattern.as_str()).literal_separator(true).build())
        {
            let glob = glob.compile_matcher();
            for entry in ignore::WalkBuilder::new(self.tree.absolute(&start))
                .hidden(start.is_root())
                .parents(false)
                .build()
                .flatten()
            {
                let inside = entry.path().strip_prefix(self.tree.root()).ok().filter(|path| glob.is_match(path));
                if let Some(path) = inside.and_then(|path| RelPath::new(&path.to_str()?.replace('\\', "/")).ok()) {
                    self.add(Kind::Instructions, &path, path.as_str(), None, RelPath::root())?;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, kind: Kind, path: &RelPath, name: &str, slot: Option<&Slot>, folder: RelPath) -> Result<()> {
        let format = slot.and_then(|slot| slot.syntax.format());
        let mut todo = vec![(kind, path.clone(), name.to_owned(), format.zip(slot.cloned()))];
        while let Some((kind, path, name, table)) = todo.pop() {
            if self.files.contains_key(&path) || (table.is_none() && !is_prose(&path)) {
                continue;
            }
            let Some(real) = self.tree.resolve(&path)? else {
                self.strays.push(path);
                continue;
            };
            let Some(file) = self.tree.read(&path)? else { continue };
            let text = String::from_utf8_lossy(&file.bytes).into_owned();
            let front = front_of(&path, &text, table.as_ref().map(|(format, _)| *format));
            let imports = if matches!(kind, Kind::Instructions | Kind::Rule) {
                terret_plan::imports(&text, &path.folder(), true)
            } else {
                Vec::new()
            };
            todo.extend(imports.iter().map(|import| (Kind::Instructions, import.clone(), import.to_string(), None)));
            self.files.insert(path, Found { kind, name, real, text, front, table, folder: folder.clone() });
        }
        Ok(())
    }
}

fn front_of(path: &RelPath, text: &str, format: Option<Format>) -> Front {
    let Some(format) = format else {
        return frontmatter::parse(path, &text::normalise(text)).map(|(front, _)| front).unwrap_or_default();
    };
    let table = terret_edit::parse(path, format, text).unwrap_or_default();
    Front(table.as_object().into_iter().flatten().map(|(key, value)| Field::new(key, value.clone())).collect())
}
