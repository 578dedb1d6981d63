//! What this machine knows of a project's output: the hash of each thing that a sync wrote or found right, and the
//! content that recent runs wrote.
//!
//! Both are caches. They are not flushed, and whatever is missing or damaged is passed over.
#![allow(clippy::disallowed_methods, reason = "they settle conflicts, and a sync with one is never repeated")]

use std::cell::OnceCell;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use terret_model::RelPath;

use crate::fingerprint;
use crate::ledger::entry::Entry;

const SEEN: &str = "seen";
const WRITTEN: &str = "written";
/// Starts the line before the sightings of one run.
const RUN: &str = "#run ";
/// How many finished runs are kept.
pub(crate) const HISTORY: usize = 50;
/// Larger files are not merged line by line.
const LARGEST: usize = 1024 * 1024;
/// How many hashes of earlier output are kept at least.
const EARLIER: usize = 2000;

/// The folder in which this machine keeps a project's state.
pub(crate) fn folder_of(state_dir: &Path, root: &Path) -> PathBuf {
    state_dir.join("projects").join(fingerprint::of_path(root))
}

/// The line which says that terret's thing in the entry's place had this hash.
pub(crate) fn sighting(entry: &Entry, hash: &str) -> String {
    [hash, " ", &entry.place()].concat()
}

/// The default knows nothing.
#[derive(Default)]
pub(crate) struct Machine {
    folder: Option<PathBuf>,
    seen: OnceCell<HashSet<String>>,
    written: OnceCell<HashMap<RelPath, Vec<Arc<[u8]>>>>,
}

impl Machine {
    pub fn at(folder: Option<PathBuf>) -> Self {
        Self { folder, ..Self::default() }
    }

    pub fn has_seen(&self, entry: &Entry, hash: &str) -> bool {
        let read = || self.folder.iter().flat_map(|it| read_seen(it).lines().map(String::from).collect::<Vec<_>>());
        self.seen.get_or_init(|| read().collect()).contains(&sighting(entry, hash))
    }

    /// The contents that recent runs wrote at a path, newest first.
    pub fn written(&self, path: &RelPath) -> &[Arc<[u8]>] {
        let read = || {
            let mut all = HashMap::<RelPath, Vec<_>>::default();
            for bytes in self.folder.iter().flat_map(|folder| runs(folder)).filter_map(|file| fs::read(file).ok()) {
                let mut rest = &bytes[..];
                while let Some((paths, content)) = next_written(&mut rest) {
                    paths.into_iter().for_each(|path| all.entry(path).or_default().push(content.clone()));
                }
            }
            all
        };
        self.written.get_or_init(read).get(path).map_or(&[], Vec::as_slice)
    }
}

fn read_seen(folder: &Path) -> String {
    String::from_utf8_lossy(&fs::read(folder.join(SEEN)).unwrap_or_default()).into_owned()
}

/// Adds the new ones among `sightings`, as those of the run with that journal. Old ones go only if these cover the
/// whole project.
pub(crate) fn remember_seen(folder: &Path, sightings: &[String], are_all: bool, run: Option<&Path>) -> io::Result<()> {
    let text = read_seen(folder);
    let known: HashSet<&str> = text.lines().collect();
    let (old, new): (Vec<_>, Vec<_>) = sightings.iter().map(String::as_str).partition(|line| known.contains(line));
    if new.is_empty() {
        return Ok(());
    }
    let start = run.map(start_of);
    let new: String = start.as_deref().into_iter().chain(new).flat_map(|line| ["\n", line]).collect();
    if are_all && known.len() > 2 * (sightings.len() + EARLIER) {
        // Which run saw what is lost here, so taking back an earlier one forgets all.
        let runs = text.lines().rev().filter(|line| line.starts_with(RUN)).take(HISTORY);
        let earlier = text.lines().rev().filter(|line| !line.starts_with(RUN)).take(EARLIER);
        let kept: String = runs.chain(earlier).chain(old).flat_map(|line| ["\n", line]).collect();
        return fs::write(folder.join(SEEN), kept + &new);
    }
    fs::File::options().create(true).append(true).open(folder.join(SEEN))?.write_all(new.as_bytes())
}

/// Forgets what was first seen in or after a run that is taken back. An edit that it adopted is an edit again.
pub(crate) fn forget_seen(folder: &Path, run: &Path) -> io::Result<()> {
    let text = read_seen(folder);
    text.find(&start_of(run)).map_or(Ok(()), |at| fs::write(folder.join(SEEN), &text[..at]))
}

fn start_of(run: &Path) -> String {
    format!("{RUN}{}.", run.file_stem().unwrap_or_default().to_string_lossy())
}

/// For each content, a line with its size and the paths that got it, then the content. `run` names the file.
pub(crate) fn remember_written(folder: &Path, run: &Path, files: &[(&RelPath, &[u8])]) -> io::Result<()> {
    let mut contents = HashMap::<&[u8], Vec<&RelPath>>::default();
    for (path, bytes) in files.iter().filter(|(_, bytes)| bytes.len() <= LARGEST) {
        contents.entry(bytes).or_default().push(path);
    }
    let Some(name) = run.file_stem().filter(|_| !contents.is_empty()) else { return Ok(()) };
    fs::create_dir_all(folder.join(WRITTEN))?;
    let mut file = BufWriter::with_capacity(64 * 1024, fs::File::create(folder.join(WRITTEN).join(name))?);
    for (bytes, paths) in contents {
        serde_json::to_writer(&mut file, &(bytes.len(), paths))?;
        file.write_all(b"\n")?;
        file.write_all(bytes)?;
    }
    file.flush()?;
    runs(folder).skip(HISTORY).try_for_each(fs::remove_file)
}

fn next_written(rest: &mut &[u8]) -> Option<(Vec<RelPath>, Arc<[u8]>)> {
    let end = rest.iter().position(|byte| *byte == b'\n')?;
    let (size, paths): (usize, Vec<RelPath>) = serde_json::from_slice(&rest[..end]).ok()?;
    let (content, tail) = rest[end + 1..].split_at_checked(size)?;
    *rest = tail;
    Some((paths, content.into()))
}

/// Newest first.
fn runs(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut files: Vec<_> =
        fs::read_dir(folder.join(WRITTEN)).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    files.into_iter().rev()
}
