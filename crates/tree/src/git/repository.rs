//! Finding a repository and git's own folders, without starting git.

use std::path::{Path, PathBuf};

use terret_model::RelPath;

use crate::system::System;

/// Git's own folder, or the file that points to it in a linked worktree or a submodule.
pub const FOLDER: &str = ".git";

/// Whether `folder` is the top of a working tree.
pub fn is_top(folder: &Path) -> bool {
    folder.join(FOLDER).symlink_metadata().is_ok()
}

/// The top of the working tree that holds `folder`.
pub fn worktree(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|at| is_top(at))
}

/// Whether `path` leads into git's own folder. Windows ignores final dots and spaces, and has a short name for it.
pub fn is_own_path(path: &RelPath) -> bool {
    path.parts().any(|part| {
        let part = part.trim_end_matches(['.', ' ']);
        part.eq_ignore_ascii_case(FOLDER) || part.eq_ignore_ascii_case("git~1")
    })
}

/// The repository around one folder.
#[derive(Debug, Clone)]
pub struct Repository {
    /// The top of the working tree.
    pub top: PathBuf,
    /// The path from there to the folder.
    pub prefix: RelPath,
    /// Git's folder for this working tree, which holds the index.
    pub git_dir: PathBuf,
    /// Git's folder for all working trees, which holds the settings.
    pub common_dir: PathBuf,
}

impl Repository {
    /// `None` outside a repository, and for a folder that is not absolute.
    pub fn find(system: &System, folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|at| at.is_absolute() && system.exists(&at.join(FOLDER)))?;
        let pointer = system.read_text(&top.join(FOLDER));
        let git_dir = top.join(pointer.strip_prefix("gitdir: ").map_or(FOLDER, str::trim_end));
        let common_dir = match system.read_text(&git_dir.join("commondir")).trim_end() {
            "" => git_dir.clone(),
            common => git_dir.join(common),
        };
        let prefix = RelPath::of(&folder.strip_prefix(top).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"));
        Some(Self { top: top.to_owned(), prefix, git_dir, common_dir })
    }

    /// The name of a working tree that `git worktree add` made.
    pub fn linked_name(&self) -> Option<&std::ffi::OsStr> {
        self.git_dir.file_name().filter(|_| self.git_dir != self.common_dir)
    }

    /// The top of the working tree that this one was added to, or else its own.
    pub fn main_top(self, system: &System) -> PathBuf {
        let common = self.linked_name().map(|_| system.real_path(&self.common_dir)).filter(|it| it.ends_with(FOLDER));
        common.and_then(|it| Some(it.parent()?.to_owned())).unwrap_or(self.top)
    }

    pub fn exclude_file(&self) -> PathBuf {
        self.common_dir.join("info").join("exclude")
    }
}
