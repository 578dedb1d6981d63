//! The files on disk that a restriction is about. A walk enters only the folders in which one may lie.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::ignore::{IgnorePattern, hiding};
use crate::paths::{below, resolved};
use crate::rule::PathPattern;

/// How many entries of folders one call may have listed. Walks take the shallow ones first.
const MOST_ENTRIES: usize = 50_000;
/// How much of files one call may have read.
const MOST_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Either,
}

/// The files that must not be read, or not be written.
pub struct Restricted {
    pub access: Access,
    /// Where the pattern starts, with links followed.
    pub base: PathBuf,
    pub pattern: PathPattern,
}

#[derive(Debug, Clone)]
pub struct Entry {
    /// From the folder that was listed or walked.
    pub name: String,
    /// False for a link to a folder.
    pub is_folder: bool,
}

pub struct Disk {
    /// The project, with links followed.
    pub root: PathBuf,
    restricted: Vec<Restricted>,
    entries: Cell<usize>,
    bytes: Cell<u64>,
    gitignores: RefCell<BTreeMap<PathBuf, Rc<[IgnorePattern]>>>,
}

impl Disk {
    pub fn new(root: PathBuf, restricted: Vec<Restricted>) -> Self {
        Self { root, restricted, entries: Cell::new(0), bytes: Cell::new(0), gitignores: RefCell::default() }
    }

    /// Whether `path`, with links followed, is restricted or is a folder that may hold something restricted.
    pub fn matters(&self, path: &Path, is_folder: bool, access: Access) -> bool {
        let mut wanted = self.restricted.iter().filter(|it| access == Access::Either || it.access == access);
        wanted.any(|Restricted { base, pattern, .. }| match below(base, path) {
            Some(path) => pattern.matches(&path) || (is_folder && pattern.may_match_below(&path)),
            None => base.starts_with(path),
        })
    }

    pub fn list(&self, folder: &Path) -> Vec<Entry> {
        let left = MOST_ENTRIES.saturating_sub(self.entries.get());
        let found = fs::read_dir(folder).into_iter().flatten().flatten().take(left);
        let mut entries: Vec<Entry> = found
            .map(|entry| Entry {
                name: entry.file_name().to_string_lossy().into_owned(),
                is_folder: entry.file_type().is_ok_and(|kind| kind.is_dir()),
            })
            .collect();
        self.entries.set(self.entries.get() + entries.len());
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries
    }

    /// What lies below `folder` and is kept, outside `.git`. A folder that is not kept is not entered.
    pub fn walk(&self, folder: &Path, keep: &dyn Fn(&Entry) -> bool) -> Vec<Entry> {
        let (mut found, mut waiting) = (Vec::new(), VecDeque::from([String::new()]));
        while let Some(prefix) = waiting.pop_front() {
            for entry in self.list(&folder.join(&prefix)).into_iter().filter(|entry| entry.name != ".git") {
                let entry = Entry { name: format!("{prefix}{}", entry.name), ..entry };
                if keep(&entry) {
                    waiting.extend(entry.is_folder.then(|| format!("{}/", entry.name)));
                    found.push(entry);
                }
            }
        }
        found
    }

    /// What matters below `folder`, and is kept.
    pub fn restricted_below(&self, folder: &Path, access: Access, keep: &dyn Fn(&Entry) -> bool) -> Vec<Entry> {
        let folder = resolved(folder);
        if !self.matters(&folder, true, access) {
            return Vec::new();
        }
        self.walk(&folder, &|entry| self.matters(&folder.join(&entry.name), entry.is_folder, access) && keep(entry))
    }

    /// The content of a plain file, unless too much has been read.
    pub fn bytes(&self, file: &Path) -> Option<Vec<u8>> {
        let size = file.metadata().ok().filter(fs::Metadata::is_file)?.len();
        self.bytes.set(self.bytes.get().saturating_add(size));
        (self.bytes.get() <= MOST_BYTES).then(|| fs::read(file).ok())?
    }

    /// The text of a file that may be read, such as a patch or a list of names.
    pub fn text(&self, file: &Path) -> Option<String> {
        let may_read = !self.matters(&resolved(file), false, Access::Read);
        String::from_utf8(may_read.then(|| self.bytes(file))??).ok()
    }

    /// Whether a `.gitignore` of the project hides `path`, in which links are followed.
    pub fn is_gitignored(&self, path: &Path, is_folder: bool) -> bool {
        let mut known = self.gitignores.borrow_mut();
        path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root)).any(|folder| {
            let patterns = known.entry(folder.to_owned()).or_insert_with(|| {
                let bytes = self.bytes(&folder.join(".gitignore")).unwrap_or_default();
                IgnorePattern::all(&String::from_utf8_lossy(&bytes)).into()
            });
            below(folder, path).is_some_and(|path| hiding(patterns, &path, is_folder).is_some())
        })
    }
}
