//! The text archive format of fixtures.

use std::fs;
use std::path::Path;

/// Unpacks a text archive into `root`. A line `-- PATH --` starts a file, `-- PATH +x --` an executable one, and
/// `-- PATH -> TARGET --` is a link. Text before the first such line is a comment.
pub fn unpack(root: &Path, archive: &str) {
    let mut files: Vec<(&str, String)> = Vec::new();
    for line in archive.split_inclusive('\n') {
        match line.trim_end().strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --")) {
            Some(header) => files.push((header, String::new())),
            None => files.last_mut().into_iter().for_each(|(_, content)| content.push_str(line)),
        }
    }
    for (header, content) in files {
        if let Some((path, target)) = header.split_once(" -> ") {
            link(&root.join(path), target);
        } else if let Some(path) = header.strip_suffix(" +x") {
            write(&root.join(path), content.as_bytes());
            make_executable(&root.join(path));
        } else {
            write(&root.join(header), content.as_bytes());
        }
    }
}

pub(crate) fn write(path: &Path, content: &[u8]) {
    make_parent(path);
    fs::write(path, content).expect("a writable file");
}

fn make_parent(path: &Path) {
    fs::create_dir_all(path.parent().expect("a folder above")).expect("a writable folder");
}

fn link(path: &Path, target: &str) {
    make_parent(path);
    #[cfg(unix)]
    std::os::unix::fs::symlink(target, path).expect("a new link");
    #[cfg(windows)]
    std::os::windows::fs::symlink_file(target, path).expect("a new link");
}

#[cfg(unix)]
fn make_executable(path: &Path) {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).expect("a file of ours");
}

#[cfg(not(unix))]
fn make_executable(_: &Path) {}

#[cfg(unix)]
pub(crate) fn mode(path: &Path) -> u32 {
    std::os::unix::fs::MetadataExt::mode(&path.metadata().expect("a file")) & 0o777
}

#[cfg(not(unix))]
pub(crate) fn mode(_: &Path) -> u32 {
    0
}
