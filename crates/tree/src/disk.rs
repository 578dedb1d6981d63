//! The reads that touch the disk.

use std::fmt::Display;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use terret_model::{Code, Diagnostic, File, Result, limits};

use crate::{Entry, Node, seen};

/// What is at an absolute path right now, past every cache. A link there is not followed.
pub fn read_node(absolute: &Path) -> Result<Option<Node>> {
    let shown = absolute.display();
    entry(absolute, &shown)?.map(|entry| node(absolute, &shown, entry)).transpose()
}

pub(crate) fn entry(absolute: &Path, shown: &dyn Display) -> Result<Option<Entry>> {
    let entry = match fs::symlink_metadata(absolute) {
        Ok(metadata) => Some(classify(metadata.file_type())),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
        Err(error) => return Err(Diagnostic::io("read", shown, &error).into()),
    };
    seen::entry(absolute, entry);
    Ok(entry)
}

pub(crate) fn node(absolute: &Path, shown: &dyn Display, entry: Entry) -> Result<Node> {
    let failed = |error: io::Error| Diagnostic::io("read", shown, &error);
    if entry != Entry::Folder {
        seen::read(absolute);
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
            let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
            file.take(limits::FILE_BYTES).read_to_end(&mut bytes).map_err(failed)?;
            Ok(Node::File(File { bytes: bytes.into(), executable: is_executable(&metadata) }))
        }
        Entry::Special => Err(Diagnostic::error(Code::SpecialFile, "this is a socket, pipe or device, not a file")
            .file(shown)
            .hint("move it out of the way")
            .into()),
    }
}

/// The text of one of git's files, through any link. Empty if there is no such file, or it cannot be read.
pub(crate) fn text(absolute: &Path) -> String {
    if !absolute.is_file() {
        entry(absolute, &"").ok();
        return String::new();
    }
    seen::content(absolute);
    String::from_utf8_lossy(&fs::read(absolute).unwrap_or_default()).into_owned()
}

/// Names that are not UTF-8 are left out: no client's configuration can refer to them.
pub(crate) fn list(absolute: &Path, shown: &dyn Display) -> Result<Vec<(String, Entry)>> {
    let failed = |error: io::Error| Diagnostic::io("list", shown, &error);
    seen::read(absolute);
    let mut names = Vec::new();
    for entry in fs::read_dir(absolute).map_err(failed)? {
        let entry = entry.map_err(failed)?;
        if let Ok(name) = entry.file_name().into_string() {
            names.push((name, classify(entry.file_type().map_err(failed)?)));
        }
    }
    Ok(names)
}

pub(crate) fn too_large(shown: &dyn Display, limit: &str) -> Diagnostic {
    Diagnostic::error(Code::Limit, format!("this is too large: {limit}"))
        .file(shown)
        .hint("split it, or move it elsewhere")
}

pub(crate) fn classify(kind: fs::FileType) -> Entry {
    match () {
        () if kind.is_file() => Entry::File,
        () if kind.is_dir() => Entry::Folder,
        () if kind.is_symlink() => Entry::Link,
        () => Entry::Special,
    }
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> bool {
    false
}
