//! Changes files of the work tree so that a kill leaves none half written.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

/// The name of a file while it is being written.
pub const PARTIAL: &str = ".terret-partial";

/// Replaces a file in one step, keeping its mode.
pub fn replace(path: &Path, content: &[u8], flush: bool) -> std::io::Result<()> {
    let partial = path.with_file_name(PARTIAL);
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let _ = fs::remove_file(&partial);
    let mut file = File::create_new(&partial)?;
    file.write_all(content)?;
    if let Ok(old) = path.metadata() {
        file.set_permissions(old.permissions())?;
    }
    if flush {
        file.sync_data()?;
    }
    drop(file);
    fs::rename(partial, path)
}

/// Removes a file and the folders that this leaves empty.
pub fn remove(root: &Path, path: &Path) -> std::io::Result<()> {
    if path.exists() {
        fs::remove_file(path)?;
    }
    let _ = path.ancestors().skip(1).take_while(|folder| *folder != root).try_for_each(fs::remove_dir);
    Ok(())
}

#[cfg(unix)]
pub fn set_executable(path: &Path, executable: Option<&bool>) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let Some(executable) = executable else { return Ok(()) };
    let plain = path.metadata()?.permissions().mode() & !0o111;
    fs::set_permissions(
        path,
        fs::Permissions::from_mode(if *executable { plain | (plain & 0o444) >> 2 } else { plain }),
    )
}

#[cfg(not(unix))]
pub fn set_executable(_: &Path, _: Option<&bool>) -> std::io::Result<()> {
    Ok(())
}
