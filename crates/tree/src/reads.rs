//! The record of what a run has looked at, by which a later one can tell that nothing has changed.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use foldhash::HashMap;

use crate::node::Entry;
use crate::parallel::in_parallel;
use crate::real_path::real_path;

/// Longer than the tick of any file system that records fractions of a second, and of one that does not.
const FINE_TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);
/// Fewer stamps than this are checked sooner than a thread starts.
const PER_THREAD: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Look {
    /// Only what kind of thing is there.
    Entry(Option<Entry>),
    /// A file's bytes, or a link's target.
    Content,
    /// The names in a folder.
    Names,
}

#[derive(Debug)]
pub(crate) struct Reads {
    started: SystemTime,
    /// By path, as a string: that hashes several times faster.
    looks: HashMap<OsString, Look>,
    real_paths: HashMap<PathBuf, PathBuf>,
    /// A digest of the value of each.
    variables: HashMap<String, u64>,
    /// Why these reads do not tell the whole story.
    gap: Option<String>,
}

impl Reads {
    pub fn starting_now() -> Self {
        let (looks, real_paths, variables) = Default::default();
        Self { started: SystemTime::now(), looks, real_paths, variables, gap: None }
    }

    pub fn give_up(&mut self, reason: String) {
        self.gap.get_or_insert(reason);
    }

    pub fn entry(&mut self, path: &Path, entry: Option<Entry>) {
        self.look(path, Look::Entry(entry));
    }

    pub fn content(&mut self, path: &Path) {
        self.look(path, Look::Content);
    }

    pub fn names(&mut self, folder: &Path) {
        self.look(folder, Look::Names);
    }

    pub fn variable(&mut self, name: &str, value: &Option<OsString>) {
        self.variables.insert(name.to_owned(), digest(value));
    }

    pub fn resolved(&mut self, path: &Path, real: &Path) {
        if self.real_paths.insert(path.to_owned(), real.to_owned()).is_some_and(|before| before != real) {
            self.give_up(unsettled(path));
        }
    }

    fn look(&mut self, path: &Path, look: Look) {
        match (self.looks.get_mut(path.as_os_str()), look) {
            (None, _) => drop(self.looks.insert(path.into(), look)),
            (Some(old @ Look::Entry(Some(_))), Look::Content | Look::Names) => *old = look,
            (Some(Look::Content | Look::Names), Look::Entry(Some(_))) => {}
            (Some(old), _) if *old == look => {}
            _ => self.give_up(unsettled(path)),
        }
    }

    /// A stamp for each read: a letter for what mattered, 16 hexadecimal digits, the name and a NUL. Fails if
    /// something changed during the run, or so shortly before it that a further change might not show in the times.
    pub fn stamps(&self) -> Result<String, String> {
        if let Some(reason) = &self.gap {
            return Err(reason.clone());
        }
        let mut stamps = String::new();
        for (name, value) in &self.variables {
            stamps += &stamp('v', *value, Path::new(name))?;
        }
        for (path, real) in &self.real_paths {
            stamps += &stamp('r', digest(real), path)?;
        }
        for (path, look) in &self.looks {
            let path = Path::new(path);
            // A folder's own stamp shows any name that comes or goes in it.
            let is_in_listed_folder =
                path.parent().and_then(|folder| self.looks.get(folder.as_os_str())) == Some(&Look::Names);
            if matches!(look, Look::Entry(_)) && is_in_listed_folder {
                continue;
            }
            let found = fs::symlink_metadata(path).ok();
            stamps += &match (look, &found) {
                (Look::Entry(entry), _) if *entry == kind(found.as_ref()) => stamp('e', entry_digest(*entry), path)?,
                (Look::Content | Look::Names, Some(found)) if self.is_settled(found) => {
                    stamp('c', content_digest(found), path)?
                }
                _ => return Err(unsettled(path)),
            };
        }
        Ok(stamps)
    }

    fn is_settled(&self, found: &Metadata) -> bool {
        let Some(changed) = changed_at(found) else { return false };
        let is_fine = changed.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() != 0);
        changed + if is_fine { FINE_TICK } else { COARSE_TICK } < self.started
    }
}

fn unsettled(path: &Path) -> String {
    format!("{} changed a moment ago", path.display())
}

fn stamp(letter: char, digest: u64, path: &Path) -> Result<String, String> {
    let path = path.to_str().ok_or_else(|| format!("the name of {} is not UTF-8", path.display()))?;
    Ok(format!("{letter}{digest:016x}{path}\0"))
}

pub(crate) fn hold(stamps: &str, variable: fn(&str) -> Option<OsString>) -> Result<(), String> {
    let stamps: Vec<&str> = stamps.split_terminator('\0').collect();
    in_parallel(&stamps, PER_THREAD, |stamps| stamps.iter().try_for_each(|stamp| holds(stamp, variable)))
        .into_iter()
        .collect()
}

fn holds(stamp: &str, variable: fn(&str) -> Option<OsString>) -> Result<(), String> {
    let (Some(letter), Some(digits), Some(path)) = (stamp.get(..1), stamp.get(1..17), stamp.get(17..)) else {
        return Err("the record is damaged".into());
    };
    let now = match letter {
        "v" => Some(digest(variable(path))),
        "r" => Some(digest(real_path(Path::new(path)))),
        "e" => Some(entry_digest(kind(fs::symlink_metadata(path).ok().as_ref()))),
        "c" => fs::symlink_metadata(path).ok().as_ref().map(content_digest),
        _ => None,
    };
    if now.is_some() && now == u64::from_str_radix(digits, 16).ok() {
        Ok(())
    } else {
        Err(format!("{path} has changed"))
    }
}

fn kind(found: Option<&Metadata>) -> Option<Entry> {
    found.map(|found| found.file_type().into())
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn entry_digest(entry: Option<Entry>) -> u64 {
    digest(entry.map(|entry| entry as u8))
}

fn content_digest(found: &Metadata) -> u64 {
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(found);
    #[cfg(not(unix))]
    let inode = 0;
    digest((Entry::from(found.file_type()) as u8, found.len(), found.modified().ok(), changed_at(found), inode))
}

/// The inode's time, which also moves with the mode and which no program can set back.
#[cfg(unix)]
fn changed_at(found: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    SystemTime::UNIX_EPOCH
        .checked_add(Duration::new(found.ctime().try_into().ok()?, found.ctime_nsec().try_into().ok()?))
}

#[cfg(not(unix))]
fn changed_at(found: &Metadata) -> Option<SystemTime> {
    found.modified().ok()
}
