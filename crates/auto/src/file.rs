//! Whole files outside any project.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use terret_model::{Diagnostic, Result, text};

pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(text::utf8(path.display(), &bytes)?.to_owned())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Diagnostic::io("read", path.display(), &error).into()),
    }
}

/// Replaces the file in one step, keeping its mode. `mode` is for a new one.
pub fn write(path: &Path, content: &str, mode: u32) -> Result<()> {
    let attempt = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(content.as_bytes())?;
        if let Some(permissions) = fs::metadata(path).map(|old| old.permissions()).ok().or_else(|| permissions(mode)) {
            draft.as_file().set_permissions(permissions)?;
        }
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    attempt().map_err(|error| Diagnostic::io("write", path.display(), &error).into())
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(Diagnostic::io("remove", path.display(), &error).into())
        }
        _ => Ok(()),
    }
}

#[cfg(unix)]
fn permissions(mode: u32) -> Option<fs::Permissions> {
    Some(std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
fn permissions(_: u32) -> Option<fs::Permissions> {
    None
}

#[cfg(unix)]
pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| std::os::unix::fs::MetadataExt::mode(&found) & 0o111 != 0)
}

#[cfg(not(unix))]
pub fn is_executable(_: &Path) -> bool {
    true
}
