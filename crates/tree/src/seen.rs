//! A log of what this process has looked at on disk, so that a later one can tell that nothing has changed.
//!
//! Every read of a [`crate::Tree`] is logged. Code that decides a sync's result from any other read has to log it
//! with [`content`], or call [`lose_track`].

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use crate::{Entry, disk};

/// Longer than the tick of any file system that records fractions of a second, and of one that does not.
const FINE_TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);
/// Fewer stamps than this are checked sooner than a thread starts.
const PER_THREAD: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Entry(Option<Entry>),
    Content,
}

static LOG: Mutex<Option<(SystemTime, HashMap<PathBuf, Look>)>> = Mutex::new(None);

/// Starts the log. Until then nothing is recorded.
pub fn start() {
    if let Ok(mut log) = LOG.lock() {
        *log = Some((SystemTime::now(), HashMap::new()));
    }
}

/// Gives up the log: the result depends on something that it cannot hold.
pub fn lose_track() {
    if let Ok(mut log) = LOG.lock() {
        *log = None;
    }
}

/// Logs that the file, the names in the folder, or the absence of both at this absolute path mattered.
pub fn content(path: &Path) {
    if LOG.lock().is_ok_and(|log| log.is_some())
        && let Ok(entry) = disk::entry(path, &"")
        && entry.is_some()
    {
        read(path);
        fs::canonicalize(path).ok().filter(|_| entry == Some(Entry::Link)).inspect(|real| read(real));
    }
}

pub(crate) fn read(path: &Path) {
    note(path, Look::Content);
}

pub(crate) fn entry(path: &Path, entry: Option<Entry>) {
    note(path, Look::Entry(entry));
}

fn note(path: &Path, look: Look) {
    let Ok(mut log) = LOG.lock() else { return };
    let Some((_, looks)) = log.as_mut() else { return };
    match (looks.get_mut(path), look) {
        (None, _) => drop(looks.insert(path.to_owned(), look)),
        (Some(old @ Look::Entry(Some(_))), Look::Content) => *old = look,
        (Some(Look::Content), Look::Entry(Some(_))) => {}
        (Some(old), _) if *old == look => {}
        _ => *log = None,
    }
}

/// Ends the log, and gives the stamps of all that it holds. `None` if something changed while it was kept, or so
/// shortly before that a further change might not show in the times.
pub fn finish() -> Option<Vec<u8>> {
    let (started, looks) = LOG.lock().ok()?.take()?;
    let mut stamps = Vec::new();
    // A folder's own stamp shows any name that comes or goes in it.
    let is_covered = |path: &Path| path.parent().and_then(|folder| looks.get(folder)) == Some(&Look::Content);
    for (path, look) in looks.iter().map(|(path, look)| (path, *look)) {
        if look != Look::Content && is_covered(path) {
            continue;
        }
        let found = fs::symlink_metadata(path).ok();
        let is_settled = match look {
            Look::Entry(entry) => entry == found.as_ref().map(|found| disk::classify(found.file_type())),
            Look::Content => {
                let changed = changed_at(found.as_ref()?)?;
                let is_coarse = changed.duration_since(SystemTime::UNIX_EPOCH).ok()?.subsec_nanos() == 0;
                changed + if is_coarse { COARSE_TICK } else { FINE_TICK } < started
            }
        };
        is_settled.then_some(())?;
        let (whole, path) = (look == Look::Content, path.to_str()?);
        stamps.extend(format!("{}{:016x}{path}\0", u8::from(whole), stamp(found.as_ref(), whole)).bytes());
    }
    Some(stamps)
}

/// Whether the disk is still as it was when [`finish`] gave these stamps.
pub fn holds(stamps: &[u8]) -> bool {
    let Ok(stamps) = str::from_utf8(stamps) else { return false };
    let records: Vec<&str> = stamps.split_terminator('\0').collect();
    let holds = |record: &&str| {
        let Some(((whole, old), path)) =
            record.split_at_checked(17).and_then(|(head, path)| Some((head.split_at_checked(1)?, path)))
        else {
            return false;
        };
        u64::from_str_radix(old, 16) == Ok(stamp(fs::symlink_metadata(path).ok().as_ref(), whole == "1"))
    };
    crate::in_parallel(&records, PER_THREAD, |records| records.iter().all(holds)).into_iter().all(|held| held)
}

fn stamp(found: Option<&Metadata>, whole: bool) -> u64 {
    let mut hasher = DefaultHasher::new();
    found.map(|found| disk::classify(found.file_type()) as u8).hash(&mut hasher);
    if let Some(found) = found.filter(|_| whole) {
        (found.len(), found.modified().ok(), changed_at(found)).hash(&mut hasher);
        #[cfg(unix)]
        std::os::unix::fs::MetadataExt::ino(found).hash(&mut hasher);
    }
    hasher.finish()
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
