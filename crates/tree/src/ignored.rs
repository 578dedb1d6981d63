//! Whether git tracks or ignores a file. An ignored file is not in every checkout, so nothing tracked may depend on it.

use terret_model::{RelPath, Result};

use crate::git::{IGNORE_FILE, IgnoredBy, Rules, View};
use crate::{Entry, Node, Tree};

impl Tree {
    /// Whether git's index has this path, or something below it. This starts git, once.
    pub fn is_tracked(&self, path: &RelPath) -> Result<bool> {
        self.git().tracks(path)
    }

    pub fn is_ignored(&self, path: &RelPath) -> Result<bool> {
        Ok(self.ignored_by(path)?.is_some())
    }

    /// What hides this path from git, given the `.gitignore` files as they are staged. Nothing hides a tracked file,
    /// and git is started only if a rule matches. A path through a link is hidden if the link or its target is.
    /// Outside a repository the project's own `.gitignore` files still count; in the home folder nothing does.
    pub fn ignored_by(&self, path: &RelPath) -> Result<Option<IgnoredBy>> {
        if self.is_home() {
            return Ok(None);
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

    pub(crate) fn git(&self) -> &View {
        self.git.get_or_init(|| View::of(self.system(), self.root()))
    }

    fn rules_in(&self, folder: &RelPath) -> Rules {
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
        self.ignore_rules.borrow_mut().insert(folder.clone(), rules.clone());
        rules
    }
}
