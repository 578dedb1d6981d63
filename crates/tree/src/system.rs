//! The one place that reads files and variables.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use terret_model::{Code, Diagnostic, File, RelPath, Result, limits};

use crate::git::Revision;
use crate::node::{Entry, Node};
use crate::reads::{self, Reads};
use crate::real_path::real_path;

/// Reads absolute paths and variables. One that is [recording](System::recording) knows all that was read through it
/// and its clones. The default has no variables.
#[derive(Debug, Clone, Default)]
pub struct System {
    variables: Option<fn(&str) -> Option<OsString>>,
    reads: Option<Arc<Mutex<Reads>>>,
    /// Answers in place of the disk, for the paths of one project.
    pub(crate) revision: Option<Arc<Revision>>,
}

/// What is at an absolute path right now, past every cache and record. A link there is not followed.
pub fn read_node(absolute: &Path) -> Result<Option<Node>> {
    System::default().read_node(absolute)
}

impl System {
    pub fn with_variables(lookup: fn(&str) -> Option<OsString>) -> Self {
        Self { variables: Some(lookup), ..Self::default() }
    }

    /// The same, with a new record.
    pub fn recording(&self) -> Self {
        Self { reads: Some(Arc::new(Mutex::new(Reads::starting_now()))), ..self.clone() }
    }

    pub(crate) fn showing(&self, revision: Revision) -> Self {
        Self { variables: self.variables, reads: None, revision: Some(Arc::new(revision)) }
    }

    fn in_revision(&self, absolute: &Path) -> Option<(&Revision, RelPath)> {
        let revision = self.revision.as_deref()?;
        Some((revision, revision.name_of(absolute)?))
    }

    /// For a result that depends on more than files, such as a program's answer. There are no stamps after this.
    pub fn stop_recording(&self, reason: &str) {
        self.record(|reads| reads.give_up(reason.to_owned()));
    }

    /// What [`System::stamps_hold`] needs to tell that all reads would give the same again, or why there is none.
    pub fn stamps(&self) -> std::result::Result<String, String> {
        let reads = self.reads.as_ref().and_then(|reads| reads.lock().ok());
        reads.ok_or("the reads were not recorded")?.stamps()
    }

    /// Whether all is still as it was when [`System::stamps`] gave these. The error says what differs.
    pub fn stamps_hold(&self, stamps: &str) -> std::result::Result<(), String> {
        reads::hold(stamps, self.variables.unwrap_or(|_| None))
    }

    pub fn variable(&self, name: &str) -> Option<OsString> {
        let value = self.variables.and_then(|lookup| lookup(name));
        self.record(|reads| reads.variable(name, &value));
        value
    }

    fn record(&self, note: impl FnOnce(&mut Reads)) {
        if let Some(reads) = &self.reads
            && let Ok(mut reads) = reads.lock()
        {
            note(&mut reads);
        }
    }

    /// See [`real_path`].
    pub fn real_path(&self, path: &Path) -> PathBuf {
        let real = real_path(path);
        self.record(|reads| reads.resolved(path, &real));
        real
    }

    /// What is at `path` after following links, and where. What cannot be reached is absent.
    fn follow(&self, path: &Path) -> Option<(PathBuf, Entry)> {
        let entry = self.entry(path, &"").ok()??;
        if entry != Entry::Link {
            return Some((path.to_owned(), entry));
        }
        let real = self.real_path(path);
        let entry = self.entry(&real, &"").ok()??;
        (entry != Entry::Link).then_some((real, entry))
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.follow(path).is_some()
    }

    pub fn is_file(&self, path: &Path) -> bool {
        matches!(self.follow(path), Some((_, Entry::File)))
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        matches!(self.follow(path), Some((_, Entry::Folder)))
    }

    /// The regular file at `path`, following links. Empty if there is none, or it cannot be read.
    pub fn read_text(&self, path: &Path) -> String {
        match self.follow(path).and_then(|(real, entry)| self.node(&real, &"", entry).ok()) {
            Some(Node::File(file)) => String::from_utf8_lossy(&file.bytes).into_owned(),
            _ => String::new(),
        }
    }

    pub(crate) fn read_bytes(&self, path: &Path) -> Option<Vec<u8>> {
        let (real, Entry::File) = self.follow(path)? else { return None };
        log::debug!("read {}", real.display());
        self.record(|reads| reads.content(&real));
        fs::read(real).ok()
    }

    /// The permissions of what has been read or listed, whose stamp changes with them. Windows has none.
    pub(crate) fn mode(&self, path: &Path) -> Option<u32> {
        fs::metadata(path).ok().as_ref().and_then(mode)
    }

    /// The names in a folder, following links. Empty if it cannot be listed.
    pub fn names_in(&self, folder: &Path) -> Vec<(String, Entry)> {
        let Some((real, Entry::Folder)) = self.follow(folder) else { return Vec::new() };
        self.list(&real, &"").unwrap_or_default()
    }

    /// What is at `absolute`. A link there is not followed.
    pub fn read_node(&self, absolute: &Path) -> Result<Option<Node>> {
        let shown = absolute.display();
        self.entry(absolute, &shown)?.map(|entry| self.node(absolute, &shown, entry)).transpose()
    }

    pub(crate) fn entry(&self, absolute: &Path, shown: &dyn Display) -> Result<Option<Entry>> {
        if let Some((revision, path)) = self.in_revision(absolute) {
            return Ok(revision.entry(&path));
        }
        let found = fs::symlink_metadata(absolute).map(|metadata| Entry::from(metadata.file_type()));
        self.record(|reads| reads.entry(absolute, found.as_ref().ok().copied()));
        match found {
            Ok(entry) => Ok(Some(entry)),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(Diagnostic::io("read", shown, &error).into()),
        }
    }

    pub(crate) fn node(&self, absolute: &Path, shown: &dyn Display, entry: Entry) -> Result<Node> {
        let failed = |error: io::Error| Diagnostic::io("read", shown, &error);
        if let Some((revision, path)) = self.in_revision(absolute) {
            return Ok(revision.node(&path).ok_or_else(|| failed(ErrorKind::NotFound.into()))?);
        }
        if entry != Entry::Folder {
            log::debug!("read {}", absolute.display());
            self.record(|reads| reads.content(absolute));
        }
        match entry {
            Entry::Folder => Ok(Node::Folder),
            Entry::Link => {
                let target = fs::read_link(absolute).map_err(failed)?;
                Ok(Node::Link(target.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")))
            }
            Entry::File => {
                let file = fs::File::open(absolute).map_err(failed)?;
                let metadata = file.metadata().map_err(failed)?;
                if metadata.len() > limits::FILE_BYTES {
                    return Err(too_large(shown, "a file may be 64 MiB at most").into());
                }
                let mut bytes = Vec::with_capacity(metadata.len() as usize);
                file.take(metadata.len()).read_to_end(&mut bytes).map_err(failed)?;
                Ok(Node::File(File {
                    bytes: bytes.into(),
                    executable: mode(&metadata).is_some_and(|it| it & 0o100 != 0),
                }))
            }
            Entry::Special => Err(Diagnostic::error(Code::SpecialFile, "this is a socket, pipe or device, not a file")
                .file(shown)
                .hint("move it out of the way")
                .into()),
        }
    }

    /// Names that are not UTF-8 are left out: no client's configuration can refer to them.
    pub(crate) fn list(&self, absolute: &Path, shown: &dyn Display) -> Result<Vec<(String, Entry)>> {
        let failed = |error: io::Error| Diagnostic::io("list", shown, &error);
        if let Some((revision, path)) = self.in_revision(absolute) {
            return Ok(revision.list(&path));
        }
        self.record(|reads| reads.names(absolute));
        let mut names = Vec::new();
        for entry in fs::read_dir(absolute).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            if let Ok(name) = entry.file_name().into_string() {
                names.push((name, entry.file_type().map_err(failed)?.into()));
            }
        }
        Ok(names)
    }
}

pub(crate) fn too_large(shown: &dyn Display, limit: &str) -> Diagnostic {
    Diagnostic::error(Code::Limit, format!("this is too large: {limit}"))
        .file(shown)
        .hint("split it, or move it elsewhere")
}

#[cfg(unix)]
fn mode(metadata: &fs::Metadata) -> Option<u32> {
    Some(std::os::unix::fs::MetadataExt::mode(metadata))
}

#[cfg(not(unix))]
fn mode(_: &fs::Metadata) -> Option<u32> {
    None
}
