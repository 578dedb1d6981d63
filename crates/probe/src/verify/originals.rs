//! The instruction files, rules, skills, subagents and commands to copy: all that lie where any client might read them.
//!
//! That is more than the clients' data says that they load, so that a run can prove the data wrong.

use std::collections::{BTreeMap, BTreeSet};

use globset::GlobBuilder;
use terret_clients::{Slot, Surface};
use terret_dialects::frontmatter;
use terret_load::slot::{DOCUMENT_KINDS, name_at_any_depth};
use terret_load::{Page, imports, instructions, packages};
use terret_model::{Format, Front, Kind, RelPath, Result, SKILL_FILE, text};
use terret_tree::{Entry, Tree};

#[derive(Debug, Clone)]
pub struct Original {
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
    /// The folder that an instruction file is for, or the package whose own rule or skill it is.
    pub folder: RelPath,
}

impl Original {
    /// The text after the frontmatter, with LF endings.
    pub fn body(&self) -> String {
        let text = text::normalise(&self.text);
        frontmatter::parse(&self.real, &text).map_or(&*text, |(_, body)| body).to_owned()
    }

    /// The globs under any of these keys; none if it is for every file.
    pub fn globs(&self, keys: &BTreeSet<&str>) -> Vec<String> {
        let globs: Vec<String> = keys.iter().filter_map(|key| self.front.list(key)).flatten().collect();
        let always = self.front.flag("alwaysApply") || terret_model::is_for_every_file(&globs);
        let globs = if always { Vec::new() } else { globs };
        let is_packages = self.kind != Kind::Instructions && !self.folder.is_root();
        if is_packages { packages::confined(&self.folder, &globs) } else { globs }
    }

    /// Whether a client could find this key in it. Another parser may make sense of frontmatter that terret's does not.
    pub fn may_have(&self, key: &str) -> bool {
        let spelt = |text: &str| text.contains(key) || text.contains('\\');
        self.front.get(key).is_some()
            || self.front.get("<<").is_some()
            || (self.front.0.is_empty() && spelt(&self.text))
    }
}

pub struct Originals<'a> {
    tree: &'a Tree,
    pub files: BTreeMap<RelPath, Original>,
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

impl<'a> Originals<'a> {
    pub fn of(tree: &'a Tree, surfaces: &[Surface]) -> Result<Self> {
        let mut all = Self { tree, files: BTreeMap::new(), strays: Vec::new() };
        let named = tree.find_named(&[instructions::file_names(surfaces), packages::folder_names(surfaces)].concat());
        for folder in instructions::folders(tree, surfaces, &named) {
            let slots = surfaces.iter().flat_map(|surface| surface.instruction_slots_at(folder.is_root()));
            let paths: BTreeSet<_> = slots.flat_map(|slot| slot.unless.iter().chain([&slot.path])).collect();
            for path in paths.into_iter().map(|path| folder.join(path)) {
                all.add(Kind::Instructions, &path, path.as_str(), None, &folder)?;
            }
        }
        let mut walks = BTreeMap::new();
        for package in [RelPath::root()].into_iter().chain(packages::packages(surfaces, &named)) {
            for kind in DOCUMENT_KINDS.into_iter().filter(|kind| package.is_root() || packages::KINDS.contains(kind)) {
                let slots = surfaces.iter().flat_map(|surface| surface.slots(kind));
                for slot in slots.filter(|slot| package.is_root() || packages::client_folder(slot).is_some()) {
                    let folder = package.join(&slot.path);
                    if !walks.contains_key(&folder) {
                        walks.insert(folder.clone(), all.walk(&folder)?);
                    }
                    for path in &walks[&folder] {
                        if let Some(name) = path.below(&folder).and_then(|below| name_at_any_depth(slot, kind, below)) {
                            all.add(kind, path, package.join(name).as_str(), Some(slot), &package)?;
                        }
                    }
                }
            }
        }
        Ok(all)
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

    /// Adds the prose files that a setting names, by a path, a glob or a folder of skills.
    pub fn named_by_setting(&mut self, value: &str) -> Result<()> {
        let Ok(pattern) = RelPath::new(value.trim_start_matches("./")) else { return Ok(()) };
        let literal: Vec<&str> = pattern.parts().take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
        let start = RelPath::of(&literal.join("/"));
        if start == pattern && !is_prose(&pattern) {
            let skills = if start.is_root() { Vec::new() } else { self.tree.walk(&start)? };
            for (path, _) in skills.iter().filter(|(path, _)| path.name() == SKILL_FILE) {
                self.add(Kind::Skill, path, path.folder().name(), None, &RelPath::root())?;
            }
        } else if let (true, Ok(glob)) =
            (is_prose(&pattern), GlobBuilder::new(pattern.as_str()).literal_separator(true).build())
        {
            let glob = glob.compile_matcher();
            let files = if start == pattern { vec![start] } else { self.tree.unignored_files(&start)? };
            for path in files.iter().filter(|path| glob.is_match(path.as_str())) {
                self.add(Kind::Instructions, path, path.as_str(), None, &RelPath::root())?;
            }
        }
        Ok(())
    }

    /// Adds a file with those that it imports.
    fn add(&mut self, kind: Kind, path: &RelPath, name: &str, slot: Option<&Slot>, folder: &RelPath) -> Result<()> {
        let mut todo = vec![(kind, path.clone(), name.to_owned(), slot.filter(|slot| slot.syntax.format().is_some()))];
        while let Some((kind, path, name, slot)) = todo.pop() {
            if self.files.contains_key(&path) || (slot.is_none() && !is_prose(&path)) {
                continue;
            }
            let Some(real) = self.tree.resolve(&path)? else {
                self.strays.push(path);
                continue;
            };
            let Some(file) = self.tree.read(&path)? else { continue };
            let text = String::from_utf8_lossy(&file.bytes).into_owned();
            let front = Page::parse(&path, &text::normalise(&text), slot).unwrap_or_default().front;
            if matches!(kind, Kind::Instructions | Kind::Rule) {
                let imported = imports::named_in(&text, &path.folder(), true).into_iter();
                todo.extend(imported.map(|path| (Kind::Instructions, path.clone(), path.to_string(), None)));
            }
            let table = slot.and_then(|slot| Some((slot.syntax.format()?, slot.clone())));
            self.files.insert(path, Original { kind, name, real, text, front, table, folder: folder.clone() });
        }
        Ok(())
    }
}
