//! Reading a project with what is staged over it, and staging more.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;
use terret_model::{File, RelPath, Result, limits, text};

use crate::git;
use crate::node::{Entry, Node};
use crate::system::{self, System};

/// At user scope this folder leads to the rest of the machine. On Windows the next part is the letter of a drive.
pub(crate) const MACHINE: &str = "@";

/// What has been seen of the disk, which a tree shares with its clones.
pub(crate) type Seen<T> = Rc<RefCell<HashMap<RelPath, Option<T>>>>;
type Filter<'a> = &'a dyn Fn(&RelPath) -> Result<bool>;

/// One path whose staged state differs from the disk. `None` is absence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    pub path: RelPath,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

#[derive(Debug, Clone)]
pub struct Tree {
    pub(crate) system: System,
    pub(crate) root: PathBuf,
    /// Set at user scope: see [`Tree::home`].
    pub(crate) source: Option<PathBuf>,
    pub(crate) staged: BTreeMap<RelPath, Option<Node>>,
    pub(crate) has_staged_link: bool,
    pub(crate) entries: Seen<Entry>,
    pub(crate) nodes: Seen<Node>,
    pub(crate) permissions: Seen<u32>,
    pub(crate) git: OnceCell<git::View>,
    pub(crate) ignore_rules: RefCell<HashMap<RelPath, Rc<git::Rules>>>,
    pub(crate) is_sparse: OnceCell<bool>,
    pub(crate) closed: BTreeMap<RelPath, u32>,
}

impl Tree {
    /// `root` is absolute, with its own links resolved. It need not exist yet. Nothing records this tree's reads.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self::on(&System::default(), root)
    }

    /// Like [`Tree::new`], reading through `system`.
    pub fn on(system: &System, root: impl Into<PathBuf>) -> Self {
        let (entries, nodes, permissions, git, ignore_rules, is_sparse, closed) = Default::default();
        Self {
            system: system.clone(),
            root: root.into(),
            source: None,
            staged: BTreeMap::new(),
            has_staged_link: false,
            entries,
            nodes,
            permissions,
            git,
            ignore_rules,
            is_sparse,
            closed,
        }
    }

    /// The same place as it is now, with nothing staged or remembered.
    pub fn afresh(&self) -> Self {
        Self { source: self.source.clone(), ..Self::on(&self.system, &self.root) }
    }

    /// For what lies outside the tree.
    pub fn system(&self) -> &System {
        &self.system
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn absolute(&self, path: &RelPath) -> PathBuf {
        let (mut absolute, rest) = self.base_of(path);
        absolute.extend(rest.split('/').filter(|part| !part.is_empty()));
        absolute
    }

    /// What is at `path`, whose folders must be real ones: see [`Tree::locate`].
    pub fn entry(&self, path: &RelPath) -> Result<Option<Entry>> {
        match self.staged.get(path) {
            Some(node) => Ok(node.as_ref().map(Node::entry)),
            None => self.entry_on_disk(path),
        }
    }

    /// The content at `path`, whose folders must be real ones: see [`Tree::locate`].
    pub fn node(&self, path: &RelPath) -> Result<Option<Node>> {
        match self.staged.get(path) {
            Some(node) => Ok(node.clone()),
            None => self.node_on_disk(path),
        }
    }

    /// What is at `path` after following links. Anything outside the project is absent.
    pub fn kind(&self, path: &RelPath) -> Result<Option<Entry>> {
        self.resolve(path)?.map_or(Ok(None), |real| self.entry(&real))
    }

    pub fn is_file(&self, path: &RelPath) -> Result<bool> {
        Ok(self.kind(path)? == Some(Entry::File))
    }

    pub fn is_folder(&self, path: &RelPath) -> Result<bool> {
        Ok(self.kind(path)? == Some(Entry::Folder))
    }

    /// The regular file at `path`, following links inside the project.
    pub fn read(&self, path: &RelPath) -> Result<Option<File>> {
        let Some(real) = self.resolve(path)? else { return Ok(None) };
        if self.entry(&real)? != Some(Entry::File) {
            return Ok(None);
        }
        Ok(match self.node(&real)? {
            Some(Node::File(file)) => Some(file),
            _ => None,
        })
    }

    /// Like [`Tree::read`], as text with its byte-order mark and line endings untouched.
    pub fn read_text(&self, path: &RelPath) -> Result<Option<String>> {
        self.read(path)?.map(|file| text::utf8(path, &file.bytes).map(str::to_owned)).transpose()
    }

    /// The names in a folder, sorted. Empty if there is no such folder.
    pub fn list(&self, folder: &RelPath) -> Result<Vec<(String, Entry)>> {
        let Some(real) = self.resolve(folder)? else { return Ok(Vec::new()) };
        if self.entry(&real)? != Some(Entry::Folder) {
            return Ok(Vec::new());
        }
        let mut names = BTreeMap::new();
        names.extend(self.skipped()?.into_iter().flat_map(|skipped| skipped.list(&real)));
        if self.entry_on_disk(&real)? == Some(Entry::Folder) && !self.is_outside_checkout(&real)? {
            for (name, entry) in self.system.list(&self.absolute(&real), &self.shown(&real))? {
                self.entries.borrow_mut().entry(real.join(&name)).or_insert(Some(entry));
                names.insert(name, entry);
            }
            // Nearly every folder that is listed is then asked for its ignore rules.
            if !names.contains_key(git::IGNORE_FILE) {
                self.entries.borrow_mut().entry(real.join(git::IGNORE_FILE)).or_insert(None);
            }
        }
        let prefix = if real.is_root() { String::new() } else { format!("{real}/") };
        for (path, node) in self.staged.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded)) {
            let Some(name) = path.as_str().strip_prefix(&prefix) else { break };
            match node {
                _ if name.is_empty() || name.contains('/') => None,
                Some(node) => names.insert(name.to_owned(), node.entry()),
                None => names.remove(name),
            };
        }
        Ok(names.into_iter().collect())
    }

    /// Every file below a folder, sorted, as seen through links that stay inside the project. A link that dangles,
    /// leaves the project or leads in a circle is listed as [`Entry::Link`]. `.git` is skipped.
    pub fn walk(&self, folder: &RelPath) -> Result<Vec<(RelPath, Entry)>> {
        self.walk_where(folder, &|_| Ok(true))
    }

    /// Like [`Tree::walk`], past the files and folders that `keep` does not want.
    pub fn walk_where(&self, folder: &RelPath, keep: Filter<'_>) -> Result<Vec<(RelPath, Entry)>> {
        let mut found = Vec::new();
        self.walk_into(folder, keep, &mut Vec::new(), &mut found)?;
        Ok(found)
    }

    fn walk_into(
        &self,
        folder: &RelPath,
        keep: Filter<'_>,
        above: &mut Vec<RelPath>,
        found: &mut Vec<(RelPath, Entry)>,
    ) -> Result<()> {
        let Some(real) = self.resolve(folder)? else { return Ok(()) };
        if above.iter().any(|outer| outer.is_within(&real)) {
            found.push((folder.clone(), Entry::Link));
            return Ok(());
        }
        if above.len() >= limits::NESTING_DEPTH || found.len() > limits::ITEMS {
            return Err(system::too_large(folder, "folders nest 64 deep and hold 100,000 files at most").into());
        }
        above.push(real);
        for (name, entry) in self.list(folder)?.into_iter().filter(|(name, _)| name != git::FOLDER) {
            let path = folder.join(&name);
            if !keep(&path)? {
                continue;
            }
            match if entry == Entry::Link { self.kind(&path)?.unwrap_or(Entry::Link) } else { entry } {
                Entry::Folder => self.walk_into(&path, keep, above, found)?,
                entry => found.push((path, entry)),
            }
        }
        above.pop();
        Ok(())
    }

    /// Stages `node` at `path`, and any missing folder above it. Links are not followed: resolve the path first.
    pub fn stage(&mut self, path: &RelPath, node: Node) -> Result<()> {
        for folder in path.ancestors() {
            if self.entry(&folder)?.is_some() {
                break;
            }
            self.staged.insert(folder, Some(Node::Folder));
        }
        self.put(path, Some(node));
        Ok(())
    }

    /// Stages text at `path`, following links and keeping the executable bit of a file that is there.
    pub fn stage_text(&mut self, path: &RelPath, text: &str) -> Result<()> {
        let real = self.resolve_for_writing(path)?;
        let executable = self.read(&real)?.is_some_and(|file| file.executable);
        self.stage(&real, Node::File(File { executable, ..File::text(text) }))
    }

    /// Stages the removal of the file, link or whole folder at `path`. Links are not followed.
    pub fn stage_removal(&mut self, path: &RelPath) -> Result<()> {
        if self.entry(path)? == Some(Entry::Folder) {
            for (name, _) in self.list(path)? {
                self.stage_removal(&path.join(name))?;
            }
        }
        self.put(path, None);
        Ok(())
    }

    fn put(&mut self, path: &RelPath, node: Option<Node>) {
        if path.name() == git::IGNORE_FILE {
            self.ignore_rules.get_mut().clear();
        }
        self.has_staged_link |= matches!(node, Some(Node::Link(_)));
        self.staged.insert(path.clone(), node);
    }

    /// The files that are staged, whether or not the disk has them so.
    pub fn staged_files(&self) -> impl Iterator<Item = (&RelPath, &[u8])> {
        self.staged.iter().filter_map(|(path, node)| match node {
            Some(Node::File(file)) => Some((path, &*file.bytes)),
            _ => None,
        })
    }

    /// What committing would change, sorted so that a folder comes before its content.
    pub fn differences(&self) -> Result<Vec<Difference>> {
        let mut differences = Vec::new();
        for (path, after) in &self.staged {
            let before = self.node_on_disk(path)?;
            if before != *after {
                differences.push(Difference { path: path.clone(), before, after: after.clone() });
            }
        }
        Ok(differences)
    }

    pub(crate) fn entry_on_disk(&self, path: &RelPath) -> Result<Option<Entry>> {
        if let Some(entry) = self.entries.borrow().get(path) {
            return Ok(*entry);
        }
        if self.is_home() && path.as_str() == MACHINE {
            return Ok(Some(Entry::Folder));
        }
        // Below anything but a real folder there is nothing: the system would follow a link that is staged away.
        let reachable =
            path.parent().map_or(Ok(true), |up| self.entry_on_disk(&up).map(|e| e == Some(Entry::Folder)))?;
        let mut entry = if reachable { self.system.entry(&self.absolute(path), &self.shown(path))? } else { None };
        if reachable && entry.is_none() {
            entry = self.skipped()?.and_then(|skipped| skipped.entry(path));
        }
        self.entries.borrow_mut().insert(path.clone(), entry);
        Ok(entry)
    }

    fn node_on_disk(&self, path: &RelPath) -> Result<Option<Node>> {
        if let Some(node) = self.nodes.borrow().get(path) {
            return Ok(node.clone());
        }
        let node = match self.entry_on_disk(path)? {
            Some(_) if self.is_outside_checkout(path)? => Some(self.skipped_node(path)?),
            Some(entry) => {
                Some(self.with_mode(path, self.system.node(&self.absolute(path), &self.shown(path), entry)?)?)
            }
            None => None,
        };
        self.nodes.borrow_mut().insert(path.clone(), node.clone());
        Ok(node)
    }
}
