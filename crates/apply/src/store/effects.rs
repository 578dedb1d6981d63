//! Every write to the disk, as a value, so that a test can fail or crash at each one.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

/// The permissions of something new.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(not(unix), expect(dead_code))]
pub(crate) enum Mode {
    /// What the user's umask leaves of these.
    AtMost(u32),
    Exactly(u32),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Effect<'a> {
    /// Makes a file that must not exist yet, with the owner of the file that it is `replacing`.
    Write {
        path: &'a Path,
        bytes: &'a [u8],
        mode: Mode,
        replacing: Option<&'a Path>,
        flush: bool,
    },
    Link {
        path: &'a Path,
        target: &'a str,
    },
    Rename {
        from: &'a Path,
        to: &'a Path,
    },
    /// Like `Rename`, over a file that a running client may replace at any moment. It fails with
    /// [`io::ErrorKind::Interrupted`], and leaves that client's content, if `to` no longer holds `expected`.
    Replace {
        from: &'a Path,
        to: &'a Path,
        expected: &'a [u8],
    },
    MakeFolder {
        path: &'a Path,
        mode: Option<u32>,
    },
    RemoveFile(&'a Path),
    RemoveFolder(&'a Path),
    /// A folder with all that is in it.
    RemoveTree(&'a Path),
    FlushFolder(&'a Path),
}

pub(crate) trait Effects: Send + Sync {
    fn perform(&self, effect: Effect) -> io::Result<()>;
}

pub(crate) struct Disk;

impl Effects for Disk {
    fn perform(&self, effect: Effect) -> io::Result<()> {
        match effect {
            Effect::Write { path, bytes, mode, replacing, flush } => {
                let mut file = platform::create(path, mode, replacing)?;
                file.write_all(bytes)?;
                if flush { file.sync_all() } else { Ok(()) }
            }
            Effect::Link { path, target } => platform::link(path, target),
            Effect::Rename { from, to } => rename(from, to),
            Effect::Replace { from, to, expected } => replace(from, to, expected),
            Effect::MakeFolder { path, mode } => platform::make_folder(path, mode),
            Effect::RemoveFile(path) => platform::remove_file(path),
            Effect::RemoveFolder(path) => fs::remove_dir(path),
            Effect::RemoveTree(path) => fs::remove_dir_all(path),
            Effect::FlushFolder(path) => {
                // Windows and some network file systems cannot, and order their renames without it.
                let _ = fs::File::open(path).and_then(|folder| folder.sync_all());
                Ok(())
            }
        }
    }
}

/// Windows refuses while another program has the file open, as an editor or a virus scanner does for a moment.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    const SHARING_VIOLATION: i32 = 32;
    let is_held = |error: &io::Error| {
        cfg!(windows)
            && (error.kind() == io::ErrorKind::PermissionDenied || error.raw_os_error() == Some(SHARING_VIOLATION))
    };
    for pause in [10, 40, 150, 800] {
        match fs::rename(from, to) {
            Err(error) if is_held(&error) => std::thread::sleep(std::time::Duration::from_millis(pause)),
            outcome => return outcome,
        }
    }
    fs::rename(from, to)
}

/// A rename would destroy whatever was written since the last look. An exchange keeps it, so it can be put back.
fn replace(from: &Path, to: &Path, expected: &[u8]) -> io::Result<()> {
    let (mut incoming, mut outgoing) = (fs::read(from)?, expected.to_vec());
    if exchange(from, to).is_err() {
        return rename(from, to);
    }
    let mut outcome = Ok(());
    loop {
        let displaced = fs::read(from)?;
        if displaced == outgoing {
            return fs::remove_file(from).and(outcome);
        }
        exchange(from, to)?;
        (outgoing, incoming, outcome) = (incoming, displaced, Err(io::ErrorKind::Interrupted.into()));
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) use platform::{make_private_folder, mode_of};

#[cfg(unix)]
mod platform {
    use std::fs::{self, DirBuilder, File, Permissions};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown, symlink};
    use std::path::Path;

    use super::Mode;

    pub fn create(path: &Path, mode: Mode, replacing: Option<&Path>) -> io::Result<File> {
        let at_first = match mode {
            Mode::AtMost(bits) => bits,
            Mode::Exactly(_) => 0o600,
        };
        let file = File::options().write(true).create_new(true).mode(at_first).open(path)?;
        if let Some(old) = replacing.and_then(|old| old.symlink_metadata().ok()) {
            // Only root may give a file away, and only root needs to.
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
        }
        if let Mode::Exactly(bits) = mode {
            file.set_permissions(Permissions::from_mode(bits))?;
        }
        Ok(file)
    }

    pub fn link(path: &Path, target: &str) -> io::Result<()> {
        symlink(target, path)
    }

    pub fn make_folder(path: &Path, mode: Option<u32>) -> io::Result<()> {
        fs::create_dir_all(path)?;
        mode.map_or(Ok(()), |bits| fs::set_permissions(path, Permissions::from_mode(bits)))
    }

    pub fn make_private_folder(path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    pub fn remove_file(path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    pub fn mode_of(path: &Path) -> Option<u32> {
        path.symlink_metadata().ok().filter(|found| !found.is_symlink()).map(|found| found.mode() & 0o7777)
    }
}

#[cfg(windows)]
mod platform {
    use std::fs::{self, File};
    use std::io;
    use std::os::windows::fs::{symlink_dir, symlink_file};
    use std::path::Path;

    use super::Mode;

    pub fn create(path: &Path, _: Mode, _: Option<&Path>) -> io::Result<File> {
        File::create_new(path)
    }

    /// Links are made after files and folders, so the target can tell which kind of link it needs.
    pub fn link(path: &Path, target: &str) -> io::Result<()> {
        let target = target.replace('/', "\\");
        if path.with_file_name(&target).is_dir() { symlink_dir(target, path) } else { symlink_file(target, path) }
    }

    pub fn make_folder(path: &Path, _: Option<u32>) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    pub fn make_private_folder(path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    /// A link to a folder is removed like a folder.
    pub fn remove_file(path: &Path) -> io::Result<()> {
        fs::remove_file(path).or_else(|error| if path.is_symlink() { fs::remove_dir(path) } else { Err(error) })
    }

    pub fn mode_of(_: &Path) -> Option<u32> {
        None
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_write_after_the_last_look_is_put_back() {
        let folder = tempfile::tempdir().unwrap();
        let (from, to) = (folder.path().join("new"), folder.path().join("live"));
        for (live, outcome, left) in [("seen", Ok(()), "ours"), ("later", Err(io::ErrorKind::Interrupted), "later")] {
            fs::write(&from, "ours").and(fs::write(&to, live)).unwrap();
            assert_eq!(replace(&from, &to, b"seen").map_err(|error| error.kind()), outcome);
            assert_eq!((fs::read_to_string(&to).unwrap().as_str(), from.exists()), (left, false));
        }
    }
}
