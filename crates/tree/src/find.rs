//! The one walk over the whole project, for files that may lie in any folder.

use std::collections::BTreeSet;
use std::path::Path;

use terret_model::{RelPath, SOURCE_DIR};

use crate::git::{self, IGNORE_FILE, IgnoredBy, Rules};
use crate::{Entry, System, Tree, in_parallel};

/// Folders of installed dependencies, which are skipped even where no ignore file names them.
const DEPENDENCY_FOLDERS: [&str; 2] = ["node_modules", ".venv"];
/// Fewer folders than this are listed sooner than a thread starts.
const PER_THREAD: usize = 64;

impl Tree {
    /// Every file, folder or link whose name is in `names`, sorted.
    ///
    /// It skips what the repository's `.gitignore` files hide and git does not track, `.terret/`, other repositories
    /// and packages with a source of their own. One person's ignore rules do not count.
    /// The home folder is never searched.
    pub fn find_named(&self, names: &[&str]) -> Vec<RelPath> {
        self.find_named_outside(names, &[])
    }

    /// The same, without what lies in the folders `left_out`.
    pub fn find_named_outside(&self, names: &[&str], left_out: &[&RelPath]) -> Vec<RelPath> {
        if self.is_home() {
            return Vec::new();
        }
        // A project below an ignored folder is searched all the same, for what is tracked in it.
        let inherited = &self.git().inherited;
        let rules = if inherited.hidden == Some(IgnoredBy::Repository) { Rules::default() } else { inherited.clone() };
        let mut level = vec![Folder { path: RelPath::root(), rules }];
        let (mut found, mut foreign) = (BTreeSet::new(), Vec::from_iter(left_out.iter().copied().cloned()));
        let mut may_miss_tracked = self.skipped().is_ok_and(|skipped| skipped.is_some());
        let (system, root) = (&self.system, &self.root);
        while !level.is_empty() {
            let search = |folders: &[Folder]| {
                let mut finds = Finds::default();
                folders.iter().for_each(|folder| folder.search(system, root, names, &mut finds));
                finds
            };
            let all = in_parallel(&level, PER_THREAD, search);
            level.clear();
            for finds in all {
                level.extend(finds.folders.into_iter().filter(|folder| !left_out.contains(&&folder.path)));
                found.extend(finds.named);
                foreign.extend(finds.foreign);
                may_miss_tracked |= finds.has_hidden_folder;
                let mut entries = self.entries.borrow_mut();
                for (path, entry) in finds.entries {
                    entries.entry(path).or_insert(entry);
                }
            }
        }
        if may_miss_tracked {
            found.extend(self.tracked_named(names));
        }
        found.retain(|path| self.ignored_by(path) != Ok(Some(IgnoredBy::Repository)));
        for (path, node) in self.staged.iter().filter(|(path, _)| names.contains(&path.name())) {
            if node.is_some() && !path.is_within(SOURCE_DIR) {
                found.insert(path.clone());
            } else {
                found.remove(path);
            }
        }
        found.into_iter().filter(|path| !foreign.iter().any(|folder| path.is_within(folder))).collect()
    }

    /// Those in git's index, wherever the walk would go if nothing were ignored or left out of the checkout.
    fn tracked_named(&self, names: &[&str]) -> Vec<RelPath> {
        let Ok(index) = self.git().index() else { return Vec::new() };
        let is_passed_over = |folder: RelPath| {
            let has = |name: &str| self.entry(&folder.join(name)).is_ok_and(|entry| entry.is_some());
            let is_foreign = !folder.is_root() && (has(git::FOLDER) || has(SOURCE_DIR));
            is_foreign || folder.name() == SOURCE_DIR || DEPENDENCY_FOLDERS.contains(&folder.name())
        };
        let named = index.paths.iter().filter(|path| path.rsplit('/').next().is_some_and(|name| names.contains(&name)));
        let mut found: Vec<RelPath> = named.filter_map(|path| RelPath::new(path).ok()).collect();
        found.retain(|path| self.entry(path).is_ok_and(|it| it.is_some()) && !path.ancestors().any(is_passed_over));
        found
    }
}

struct Folder {
    path: RelPath,
    /// Without those of its own `.gitignore`.
    rules: Rules,
}

#[derive(Default)]
struct Finds {
    folders: Vec<Folder>,
    named: Vec<RelPath>,
    foreign: Vec<RelPath>,
    has_hidden_folder: bool,
    /// What is in the folders whose path starts with a dot. Nearly all output lies there, so it is asked for again.
    entries: Vec<(RelPath, Option<Entry>)>,
}

impl Folder {
    /// A folder that cannot be listed holds nothing.
    fn search(&self, system: &System, root: &Path, names: &[&str], finds: &mut Finds) {
        let absolute = root.join(self.path.as_str());
        let entries = system.list(&absolute, &self.path).unwrap_or_default();
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if !self.path.is_root() && (has(git::FOLDER) || has(SOURCE_DIR)) {
            return finds.foreign.push(self.path.clone());
        }
        if self.path.as_str().starts_with('.') {
            finds.entries.extend(entries.iter().map(|(name, entry)| (self.path.join(name), Some(*entry))));
            let absent = [git::FOLDER, IGNORE_FILE].into_iter().filter(|name| !has(name));
            finds.entries.extend(absent.map(|name| (self.path.join(name), None)));
        }
        let mut rules = self.rules.clone();
        if entries.iter().any(|(name, entry)| name == IGNORE_FILE && *entry == Entry::File) {
            rules.add(IgnoredBy::Repository, &system.read_text(&absolute.join(IGNORE_FILE)));
        }
        for (name, entry) in entries.iter().filter(|(name, _)| name != git::FOLDER && name != SOURCE_DIR) {
            if names.contains(&name.as_str()) {
                finds.named.push(self.path.join(name));
            }
            if *entry == Entry::Folder && !DEPENDENCY_FOLDERS.contains(&name.as_str()) {
                let rules = rules.enter(name);
                if rules.hidden == Some(IgnoredBy::Repository) {
                    finds.has_hidden_folder = true;
                } else {
                    finds.folders.push(Self { path: self.path.join(name), rules });
                }
            }
        }
    }
}
