//! Paths as calls give them.

use std::path::{Component, Path, PathBuf};

/// `path` as seen from `folder`, without `.` and `..`. Links are not followed.
pub fn absolute(folder: &Path, path: &str) -> PathBuf {
    let path = with_drive(path).filter(|_| cfg!(windows)).unwrap_or_else(|| path.to_owned());
    let mut whole = PathBuf::new();
    for part in folder.join(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(whole.pop()),
            other => whole.push(other),
        }
    }
    whole
}

/// `c:/src` for Git Bash's `/c/src` and for an editor's `/c:/src`.
fn with_drive(path: &str) -> Option<String> {
    let (drive, rest) = path.strip_prefix('/')?.split_once('/')?;
    let letter = drive.strip_suffix(':').unwrap_or(drive);
    matches!(letter.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z']).then(|| format!("{letter}:/{rest}"))
}

/// The path from `base` to `file`, with forward slashes.
pub fn below(base: &Path, file: &Path) -> Option<String> {
    let parts: Vec<_> = file.strip_prefix(base).ok()?.iter().map(|part| part.to_string_lossy()).collect();
    Some(parts.join("/"))
}

/// The path with the links followed in as much of it as exists.
pub fn resolved(path: &Path) -> PathBuf {
    let real = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(real).map_or_else(|| path.to_owned(), |real| real.components().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drive_is_read_in_both_spellings() {
        assert_eq!(with_drive("/c/w/.env").as_deref(), Some("c:/w/.env"));
        assert_eq!(with_drive("/C:/w").as_deref(), Some("C:/w"));
        assert_eq!(with_drive("/etc/hosts"), None);
    }
}
