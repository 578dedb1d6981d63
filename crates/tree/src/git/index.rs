//! Git's index: the files that it tracks, and those among them that a sparse checkout leaves out.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use terret_model::{Code, Diagnostic, RelPath, Result};

use super::command::{cannot_start, command};
use super::objects::Objects;
use super::repository::Repository;
use super::revision::{EXECUTABLE, Revision};
use crate::process::logged;
use crate::system::System;

/// The bytes of an entry before its path. The last two hold the path's length.
const ENTRY_HEAD: usize = 62;
/// The one among them that holds the owner's executable bit.
const MODE_BYTE: usize = 27;

/// The part of the index below a project's root, with paths from there.
#[derive(Debug, Clone, Default)]
pub(crate) struct Index {
    /// Sorted.
    pub paths: Vec<String>,
    pub executable: HashSet<String>,
    /// The files that git did not check out, if there are any.
    pub skipped: Option<Arc<Revision>>,
}

impl Index {
    /// The usual format is read without starting git, since nearly every sync asks.
    pub fn read(system: &System, repository: &Repository) -> Result<Self> {
        if let Some(revision) = &system.revision {
            let mut paths: Vec<String> = revision.paths().map(RelPath::to_string).collect();
            paths.sort();
            return Ok(Self { paths, ..Self::default() });
        }
        let Some(bytes) = system.read_bytes(&repository.git_dir.join("index")) else { return Ok(Self::default()) };
        match plain(&bytes, &as_prefix(&repository.prefix)) {
            Some(index) => Ok(index),
            None => Self::ask_git(&repository.top.join(repository.prefix.as_str())),
        }
    }

    fn ask_git(root: &Path) -> Result<Self> {
        let arguments = ["ls-files", "-z", "-t", "--stage"];
        let output = logged(command().current_dir(root).args(arguments)).output().map_err(cannot_start)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let message = format!("git cannot say which files it tracks: {}", said.lines().next().unwrap_or_default());
            return Err(Diagnostic::error(Code::Git, message).hint("run `git status`, and do what it says").into());
        }
        let (mut index, mut skipped) = (Self::default(), None);
        let listed = String::from_utf8_lossy(&output.stdout);
        for (about, path) in listed.split('\0').filter_map(|line| line.split_once('\t')) {
            if let ["S", mode, id, _] = about.split(' ').collect::<Vec<_>>()[..] {
                let files = match &mut skipped {
                    Some(files) => files,
                    // A sparse checkout is often a partial clone too.
                    None => skipped.insert(Revision::empty(root, Objects::fetching(root)?)),
                };
                files.add(&RelPath::of(path), mode, id);
            }
            index.add(path.to_owned(), about.split(' ').nth(1) == Some(EXECUTABLE));
        }
        Ok(Self { skipped: skipped.map(Arc::new), ..index })
    }

    fn add(&mut self, path: String, executable: bool) {
        self.executable.extend(executable.then(|| path.clone()));
        self.paths.push(path);
    }

    /// Whether it has this very path: a file, a link or a submodule.
    pub fn has(&self, path: &RelPath) -> bool {
        !path.is_root() && self.paths.binary_search_by(|other| other.as_str().cmp(path.as_str())).is_ok()
    }

    /// Whether it has this path, or something below it.
    pub fn tracks(&self, path: &RelPath) -> bool {
        let first_from = |start: &str| self.paths.get(self.paths.partition_point(|other| other.as_str() < start));
        let inside = as_prefix(path);
        first_from(path.as_str()).is_some_and(|first| first == path.as_str())
            || first_from(&inside).is_some_and(|first| first.starts_with(&inside))
    }
}

fn as_prefix(folder: &RelPath) -> String {
    if folder.is_root() { String::new() } else { format!("{folder}/") }
}

/// The paths that start with `prefix`, without it. `None` unless the index has version 2, which cannot mark a file as
/// left out, holds SHA-1 ids and is not split.
fn plain(bytes: &[u8], prefix: &str) -> Option<Index> {
    let (count, mut rest) = bytes.strip_prefix(b"DIRC\0\0\0\x02")?.split_first_chunk()?;
    let mut index = Index::default();
    for _ in 0..u32::from_be_bytes(*count) {
        let (head, after) = rest.split_first_chunk::<ENTRY_HEAD>()?;
        let length = usize::from(u16::from_be_bytes(*head.last_chunk()?) & 0xfff);
        if after.iter().position(|byte| *byte == 0) != Some(length) {
            return None;
        }
        if let Some(path) = after[..length].strip_prefix(prefix.as_bytes()) {
            index.add(String::from_utf8_lossy(path).into(), head[MODE_BYTE] & 0o100 != 0);
        }
        rest = rest.get((ENTRY_HEAD + length + 1).next_multiple_of(8)..)?;
    }
    // The extension that links to the rest of a split index comes first, or after a table of offsets.
    (!rest.starts_with(b"link") && !rest.starts_with(b"IEOT")).then_some(index)
}
