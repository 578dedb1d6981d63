//! The one walk over the whole project, for files that may lie in any folder.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::Gitignore;
use terret_model::{RelPath, SOURCE_DIR};

use crate::{Entry, Tree, disk, in_parallel, seen};

/// Folders of installed dependencies, which are skipped even where no ignore file names them.
const DEPENDENCY_FOLDERS: [&str; 2] = ["node_modules", ".venv"];
/// Fewer folders than this are listed sooner than a thread starts.
const PER_THREAD: usize = 64;

impl Tree {
    /// Every file, folder or link whose name is in `names`, sorted.
    ///
    /// It skips what the project's `.gitignore` files exclude, `.terret/`, other repositories and packages with a
    /// source of their own. Machine-specific ignore rules do not count, so every checkout gives the same answer.
    /// The home folder is never searched.
    pub fn find_named(&self, names: &[&str]) -> Vec<RelPath> {
        if self.is_home() {
            return Vec::new();
        }
        let (mut level, mut found, mut foreign) = (vec![Folder::default()], BTreeSet::new(), Vec::new());
        let root = &self.root;
        while !level.is_empty() {
            let search = |folders: &[Folder]| {
                let mut finds = Finds::default();
                folders.iter().for_each(|folder| folder.search(root, names, &mut finds));
                finds
            };
            let all = in_parallel(&level, PER_THREAD, search);
            level.clear();
            for finds in all {
                level.extend(finds.folders);
                found.extend(finds.named);
                foreign.extend(finds.foreign);
            }
        }
        for (path, node) in self.staged.iter().filter(|(path, _)| names.contains(&path.name())) {
            if node.is_some() && !path.is_within(SOURCE_DIR) {
                found.insert(path.clone());
            } else {
                found.remove(path);
            }
        }
        found.into_iter().filter(|path| !foreign.iter().any(|folder| path.is_within(folder))).collect()
    }
}

#[derive(Default)]
struct Folder {
    path: RelPath,
    /// The rules of the `.gitignore` files above it, outermost first.
    rules: Arc<Vec<Arc<Gitignore>>>,
}

#[derive(Default)]
struct Finds {
    folders: Vec<Folder>,
    named: Vec<RelPath>,
    foreign: Vec<RelPath>,
}

impl Folder {
    /// A folder that cannot be listed holds nothing.
    fn search(&self, root: &Path, names: &[&str], finds: &mut Finds) {
        let absolute = root.join(self.path.as_str());
        let entries = disk::list(&absolute, &self.path).unwrap_or_default();
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if !self.path.is_root() && (has(".git") || has(SOURCE_DIR)) {
            return finds.foreign.push(self.path.clone());
        }
        let mut rules = self.rules.clone();
        if has(".gitignore") {
            let file = absolute.join(".gitignore");
            seen::content(&file);
            Arc::make_mut(&mut rules).push(Arc::new(Gitignore::new(file).0));
        }
        for (name, entry) in entries.iter().filter(|(name, _)| name != ".git" && name != SOURCE_DIR) {
            let (is_folder, is_named) = (*entry == Entry::Folder, names.contains(&name.as_str()));
            let mut verdicts = rules.iter().rev().map(|rules| rules.matched(absolute.join(name), is_folder));
            if !(is_folder || is_named) || verdicts.find(|verdict| !verdict.is_none()).is_some_and(|it| it.is_ignore())
            {
                continue;
            }
            finds.named.extend(is_named.then(|| self.path.join(name)));
            if is_folder && !DEPENDENCY_FOLDERS.contains(&name.as_str()) {
                finds.folders.push(Self { path: self.path.join(name), rules: rules.clone() });
            }
        }
    }
}
