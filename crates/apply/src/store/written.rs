//! What recent runs generated: the common ancestor when both a generated file and its source have been edited.
//!
//! It is a cache. It is not flushed, and whatever is missing or damaged is passed over.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use terret_model::{File, RelPath};
use terret_tree::Node;

use super::transaction::Step;
use super::{HISTORY, Store, key_of};
use crate::Ledger;

const FOLDER: &str = "written";
/// Larger files are not merged line by line.
const LARGEST: usize = 1024 * 1024;

impl Store {
    pub(super) fn remember(&self, steps: &[Step], ledger: &Ledger, journal: &Path) {
        // Copies of one file share their bytes, so an address finds them without a look at the content.
        let mut records = HashMap::<*const u8, (&[u8], Vec<&RelPath>)>::new();
        for step in steps {
            if let (Some(path), Some(Node::File(file))) = (&step.path, &step.after)
                && file.bytes.len() <= LARGEST
                && !ledger.at(path).is_empty()
            {
                records.entry(file.bytes.as_ptr()).or_insert((&file.bytes, Vec::new())).1.push(path);
            }
        }
        let folder = self.folder.join(FOLDER);
        if let Some(name) = journal.file_stem().filter(|_| !records.is_empty()) {
            let _ = fs::create_dir_all(&folder).and_then(|()| write_records(&folder.join(name), records.into_values()));
            remembered(&self.folder).skip(HISTORY).for_each(|old| drop(fs::remove_file(old)));
        }
    }

    /// The contents that recent runs wrote at a path, newest first, each with and without the executable bit.
    /// It takes no lock, so that a dry run can ask too.
    pub fn written(state_dir: &Path, root: &Path, path: &RelPath) -> Vec<File> {
        let find = |mut rest: &[u8]| -> Option<std::sync::Arc<[u8]>> {
            loop {
                let end = rest.iter().position(|byte| *byte == b'\n')?;
                let (size, paths): (usize, Vec<RelPath>) = serde_json::from_slice(&rest[..end]).ok()?;
                let (content, tail) = rest[end + 1..].split_at_checked(size)?;
                if paths.contains(path) {
                    return Some(content.into());
                }
                rest = tail;
            }
        };
        let contents =
            remembered(&state_dir.join("projects").join(key_of(root))).filter_map(|file| find(&fs::read(file).ok()?));
        contents.flat_map(|bytes| [false, true].map(|executable| File { bytes: bytes.clone(), executable })).collect()
    }
}

/// Each record is a line with a size and the paths that got that content, then the content.
fn write_records<'a>(file: &Path, records: impl Iterator<Item = (&'a [u8], Vec<&'a RelPath>)>) -> io::Result<()> {
    let mut file = BufWriter::with_capacity(64 * 1024, fs::File::create(file)?);
    for (bytes, paths) in records {
        serde_json::to_writer(&mut file, &(bytes.len(), paths))?;
        file.write_all(b"\n")?;
        file.write_all(bytes)?;
    }
    file.flush()
}

/// Newest first.
fn remembered(project: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut files: Vec<_> =
        fs::read_dir(project.join(FOLDER)).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    files.into_iter().rev()
}
