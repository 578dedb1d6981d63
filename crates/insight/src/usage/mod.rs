//! Which skills and subagents were used, from the logs that clients keep of their sessions.
//!
//! Logs are only read, one row at a time. Of their content, only names and times are kept.

mod log;
mod rows;

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use ignore::WalkBuilder;
use jiff::Timestamp;
use serde::Serialize;
use terret_clients::{Client, Transcripts};
use terret_model::{Code, Diagnostic, ItemId, RelPath, text};

use log::{Call, Reader, Verdict};

/// A call is recorded again within a session or its children, so older ids can be forgotten.
const REMEMBERED_CALLS: usize = 400_000;

/// The sessions that count.
#[derive(Debug, Clone, Copy, Default)]
pub struct Window<'a> {
    /// Those that ran in this folder or below it; otherwise all.
    pub project: Option<&'a Path>,
    pub since: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub count: usize,
    pub last: Option<Timestamp>,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        (self.count, self.last) = (self.count + other.count, self.last.max(other.last));
    }
}

/// What one client's logs say.
#[derive(Debug, Default, Serialize)]
pub struct History {
    pub client: String,
    /// Logs that were understood.
    pub transcripts: usize,
    /// Logs that were not, so that counts may be too low.
    pub unreadable: usize,
    /// Its logs do not say where a session ran, so those of every project count.
    pub every_project: bool,
    #[serde(skip)]
    pub uses: BTreeMap<ItemId, Tally>,
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

/// Reads a client's logs. `locate` says where a path below the home folder lies on this machine.
pub fn history(client: &Client, locate: impl Fn(&RelPath) -> PathBuf, window: Window<'_>) -> Option<History> {
    let format = client.transcripts.as_ref()?;
    let every_project = format.folder.is_none() && format.folder_file.is_none();
    let mut history = History { client: client.id.clone(), every_project, ..History::default() };
    let (reader, hasher, mut seen, mut first_fault) = (Reader::new(format), RandomState::new(), HashSet::new(), None);
    for found in format.folders.iter().flat_map(|folder| logs(&locate(folder), format)) {
        let verdict = found.and_then(|(path, modified)| {
            if modified.is_some() && modified < window.since {
                return Ok(Verdict::Elsewhere);
            }
            let mut count = |call: Call| {
                if seen.len() >= REMEMBERED_CALLS {
                    seen.clear();
                }
                let last = call.time.or(modified);
                if last >= window.since && call.id.is_none_or(|id| seen.insert(hasher.hash_one((&call.item, id)))) {
                    history.uses.entry(call.item).or_default().add(Tally { count: 1, last });
                }
            };
            match reader.read(&path, window.project, &mut count) {
                Ok(Verdict::Unknown(line, reason)) => {
                    let hint = "the format may have changed: upgrade terret, or correct `[transcripts]` for the client";
                    Err(Diagnostic::warning(Code::TranscriptFormat, reason).at(path.display(), line).hint(hint))
                }
                other => other.map_err(|error| Diagnostic::io("read", path.display(), &error)),
            }
        });
        history.transcripts += usize::from(verdict == Ok(Verdict::Read));
        history.unreadable += usize::from(verdict.is_err());
        first_fault = first_fault.or(verdict.err());
    }
    history.warnings.extend(first_fault.map(|fault| {
        let logs = text::count(history.unreadable, "transcript");
        let message = format!("{logs} of {} could not be counted; here, {}", client.name, fault.message);
        Diagnostic { message, ..fault.with_severity(terret_model::Severity::Warning) }
    }));
    Some(history)
}

type Log = Result<(PathBuf, Option<Timestamp>), Diagnostic>;

/// The logs below a folder, with the time of their last change.
fn logs(folder: &Path, format: &Transcripts) -> Box<dyn Iterator<Item = Log>> {
    let glob = match GlobBuilder::new(&format.files).literal_separator(true).build() {
        Ok(_) if !folder.exists() => return Box::new(std::iter::empty()),
        Ok(glob) => glob.compile_matcher(),
        Err(error) => {
            return Box::new(std::iter::once(Err(Diagnostic::warning(Code::InvalidClient, error.to_string()))));
        }
    };
    let (walk, folder) =
        (WalkBuilder::new(folder).standard_filters(false).sort_by_file_name(Ord::cmp).build(), folder.to_owned());
    Box::new(walk.filter_map(move |entry| match entry {
        Ok(entry) => {
            let is_log = entry.path().strip_prefix(&folder).is_ok_and(|below| glob.is_match(below));
            let metadata = is_log.then(|| entry.path().metadata().ok())?.filter(std::fs::Metadata::is_file)?;
            let modified = metadata.modified().ok().and_then(|time| time.try_into().ok());
            Some(Ok((entry.into_path(), modified)))
        }
        Err(error) => {
            Some(Err(Diagnostic::warning(Code::Io, error.to_string()).hint("check the folder's permissions")))
        }
    }))
}

#[cfg(test)]
mod tests;
