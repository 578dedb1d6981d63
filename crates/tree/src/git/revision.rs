//! A project's files as a commit or the index has them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use terret_model::{File, RelPath, Result};

use super::objects::{INDEX, Objects};
use crate::node::{Entry, Node};

const LINK: &str = "120000";
const SUBMODULE: &str = "160000";
pub(super) const EXECUTABLE: &str = "100755";

#[derive(Debug)]
pub(crate) struct Revision {
    root: PathBuf,
    objects: Objects,
    blobs: HashMap<RelPath, Blob>,
    folders: HashMap<RelPath, BTreeMap<String, Entry>>,
    /// Git's own folder and the submodules, of which a revision holds no file.
    on_disk: Vec<RelPath>,
}

#[derive(Debug)]
struct Blob {
    id: String,
    executable: bool,
}

impl Revision {
    pub fn read(root: &Path, objects: Objects, name: &str) -> Result<Self> {
        let listing = match name {
            INDEX => objects.ask(&["ls-files", "--stage", "-z"])?,
            _ => objects.ask(&["ls-tree", "-r", "-z", "--end-of-options", name])?,
        };
        let mut revision = Self::empty(root, objects);
        for (about, path) in listing.split('\0').filter_map(|line| line.split_once('\t')) {
            let words: Vec<&str> = about.split(' ').collect();
            // Of a file in conflict, the index has the base as stage 1, this side as 2 and the other as 3.
            if let [mode, "blob" | "commit", id] | [mode, id, "0" | "2"] = words[..] {
                revision.add(&RelPath::of(path), mode, id);
            }
        }
        Ok(revision)
    }

    pub(super) fn empty(root: &Path, objects: Objects) -> Self {
        let (blobs, folders) = Default::default();
        Self { root: root.to_owned(), objects, blobs, folders, on_disk: vec![RelPath::of(".git")] }
    }

    pub(super) fn add(&mut self, path: &RelPath, mode: &str, id: &str) {
        let mut entry = match mode {
            LINK => Entry::Link,
            SUBMODULE => Entry::Folder,
            _ => Entry::File,
        };
        self.on_disk.extend((mode == SUBMODULE).then(|| path.clone()));
        self.blobs.insert(path.clone(), Blob { id: id.to_owned(), executable: mode == EXECUTABLE });
        let mut at = path.clone();
        while let Some(folder) = at.parent() {
            if self.folders.entry(folder.clone()).or_default().insert(at.name().to_owned(), entry).is_some() {
                break;
            }
            (at, entry) = (folder, Entry::Folder);
        }
    }

    /// The revision's name for a path, unless the disk answers for it.
    pub fn name_of(&self, absolute: &Path) -> Option<RelPath> {
        let inside = absolute.strip_prefix(&self.root).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
        let path = RelPath::new(&inside).ok()?;
        (!self.on_disk.iter().any(|folder| path.is_within(folder))).then_some(path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.blobs.keys()
    }

    pub fn entry(&self, path: &RelPath) -> Option<Entry> {
        let Some(folder) = path.parent() else { return Some(Entry::Folder) };
        self.folders.get(&folder)?.get(path.name()).copied()
    }

    pub fn list(&self, folder: &RelPath) -> Vec<(String, Entry)> {
        self.folders.get(folder).cloned().into_iter().flatten().collect()
    }

    pub fn node(&self, path: &RelPath) -> Option<Node> {
        let entry = self.entry(path)?;
        if entry == Entry::Folder {
            return Some(Node::Folder);
        }
        let Blob { id, executable } = self.blobs.get(path)?;
        let bytes = self.objects.blob(id)?;
        Some(match entry {
            Entry::Link => Node::Link(String::from_utf8_lossy(&bytes).into_owned()),
            _ => Node::File(File { bytes: bytes.into(), executable: *executable }),
        })
    }
}
