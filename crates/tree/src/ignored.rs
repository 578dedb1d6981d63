//! Whether git tracks or ignores a file. An ignored file is not in every checkout, so nothing tracked may depend on it.

use std::collections::HashSet;
use std::rc::Rc;

use terret_model::{RelPath, Result};

use crate::git::{FOLDER, IGNORE_FILE, IgnoredBy, Repository, Rules, View, pattern};
use crate::{Entry, Node, Tree};

impl Tree {
    /// Whether git's index has this path, or something below it.
    pub fn is_tracked(&self, path: &RelPath) -> Result<bool> {
        Ok(self.git().index()?.tracks(path))
    }

    pub fn is_ignored(&self, path: &RelPath) -> Result<bool> {
        Ok(self.ignored_by(path)?.is_some())
    }

    /// What hides this path from git, given the `.gitignore` files as they are staged. Nothing hides a tracked file.
    /// A path through a link is hidden if the link or its target is.
    /// Outside a repository the project's own `.gitignore` files still count; in the home folder nothing does.
    pub fn ignored_by(&self, path: &RelPath) -> Result<Option<IgnoredBy>> {
        if self.is_home() {
            return Ok(None);
        }
        if self.is_known_real(path) {
            return self.ignored_without_links(path);
        }
        let mut steps = std::iter::once(path.clone()).chain(path.ancestors());
        let Some(link) = steps.find(|step| self.entry(step) == Ok(Some(Entry::Link))) else {
            return self.ignored_without_links(path);
        };
        let target = match self.resolve(path) {
            Ok(Some(real)) => self.ignored_without_links(&real)?,
            _ => None,
        };
        Ok(self.ignored_without_links(&link)?.into_iter().chain(target).min())
    }

    fn ignored_without_links(&self, path: &RelPath) -> Result<Option<IgnoredBy>> {
        let Some(folder) = path.parent() else { return Ok(None) };
        match self.rules_in(&folder).hide(path.name(), self.entry(path) == Ok(Some(Entry::Folder))) {
            Some(by) if !self.is_tracked(path)? => Ok(Some(by)),
            _ => Ok(None),
        }
    }

    /// The files at any depth in `folder` that git does not ignore. Links are not followed, and a folder that cannot be
    /// listed holds nothing.
    pub fn unignored_files(&self, folder: &RelPath) -> Result<Vec<RelPath>> {
        let (mut files, mut folders) = (Vec::new(), vec![folder.clone()]);
        while let Some(folder) = folders.pop() {
            for (name, entry) in self.list(&folder).unwrap_or_default() {
                let path = folder.join(&name);
                if name != FOLDER && self.ignored_without_links(&path)?.is_none() {
                    if entry == Entry::Folder { folders.push(path) } else { files.push(path) }
                }
            }
        }
        files.sort();
        Ok(files)
    }

    /// The files that go along with `main`: those in its folder that git hides no more than it.
    pub fn files_beside(&self, main: &RelPath) -> Result<Vec<RelPath>> {
        let is_personal = self.is_ignored(main)?;
        let found = self.walk_where(&main.folder(), &|path| Ok(is_personal || !self.is_ignored(path)?))?;
        Ok(found.into_iter().map(|(path, _)| path).collect())
    }

    /// The lines, each in backticks, that make git take these files when added to the project's `.gitignore`. The rest
    /// of a hidden folder stays hidden unless `may_open` says so.
    pub fn lines_to_track<'a>(
        &self,
        files: impl Iterator<Item = &'a RelPath>,
        may_open: impl Fn(&RelPath) -> bool,
    ) -> Vec<String> {
        let mut lines = Vec::new();
        for file in files {
            let (mut rules, mut at, mut is_closed) = (self.rules_in(&RelPath::root()), RelPath::root(), false);
            for name in file.parts() {
                at = at.join(name);
                let (is_folder, slash) = if at == *file { (false, "") } else { (true, "/") };
                let is_hidden = is_closed || rules.hide(name, is_folder).is_some();
                is_closed = is_hidden && is_folder && !may_open(&at);
                lines.extend(is_hidden.then(|| format!("`!{}{slash}`", pattern(&at))));
                lines.extend(is_closed.then(|| format!("`{}/*`", pattern(&at))));
                rules = rules.enter(name).opened().into();
            }
        }
        let mut seen = HashSet::new();
        lines.retain(|line| seen.insert(line.clone()));
        lines
    }

    /// The repository that the project is part of.
    pub fn repository(&self) -> Option<&Repository> {
        if self.is_home() { None } else { self.git().repository.as_ref() }
    }

    pub(crate) fn git(&self) -> &View {
        self.git.get_or_init(|| View::of(self.system(), self.root()))
    }

    fn rules_in(&self, folder: &RelPath) -> Rc<Rules> {
        if let Some(rules) = self.ignore_rules.borrow().get(folder) {
            return rules.clone();
        }
        let mut rules = match folder.parent() {
            Some(above) => self.rules_in(&above).enter(folder.name()),
            None => self.git().inherited.clone(),
        };
        // Git follows no link to this file, and passes over one that it cannot read.
        if let Ok(Some(Node::File(file))) = self.node(&folder.join(IGNORE_FILE)) {
            rules.add(IgnoredBy::Repository, &String::from_utf8_lossy(&file.bytes));
        }
        self.ignore_rules.borrow_mut().entry(folder.clone()).or_insert(Rc::new(rules)).clone()
    }
}
