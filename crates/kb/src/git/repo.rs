//! Finds a base's repository, and asks it what needs no lock.

use std::collections::HashSet;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use terret_model::{Code, Diagnostic, RelPath, Result};
use terret_tree::git::worktree;

use super::command::{bytes, git, text};

#[derive(Clone)]
pub struct Repo {
    /// The base's root.
    root: PathBuf,
    pub(super) git_dir: PathBuf,
    /// Where the branches are: `git_dir`, but for a linked work tree.
    pub(super) common_dir: PathBuf,
    /// The path from the repository's top to the base, with a final `/`; empty if they are one.
    pub(super) prefix: String,
}

impl Repo {
    pub fn find(root: &Path) -> Result<Self> {
        let git_dir = root.join(terret_tree::git::FOLDER);
        if git_dir.join("HEAD").is_file() {
            return Ok(Self { root: root.into(), common_dir: git_dir.clone(), git_dir, prefix: String::new() });
        }
        let missing = || {
            Diagnostic::error(Code::NoRepository, "this base is not in a git repository, so it can only be read")
                .hint("run `terret kb init` in it")
        };
        if worktree(root).is_none() {
            return Err(missing().into());
        }
        let places = text(git(root).args(["rev-parse", "--git-dir", "--git-common-dir", "--show-prefix"]))?;
        let mut places = places.lines();
        let [git_dir, common_dir, prefix] = [(); 3].map(|()| places.next().unwrap_or_default());
        let is_ignored =
            || bytes(git(root).env_remove("GIT_LITERAL_PATHSPECS").args(["check-ignore", "-q", "."])).is_ok();
        if !prefix.is_empty() && is_ignored() {
            return Err(missing().into());
        }
        Ok(Self {
            root: root.into(),
            git_dir: root.join(git_dir),
            common_dir: root.join(common_dir),
            prefix: prefix.into(),
        })
    }

    pub fn create(root: &Path) -> Result<Self> {
        let branch = text(git(root).args(["config", "init.defaultBranch"])).unwrap_or_else(|_| "main".into());
        bytes(git(root).args(["init", "--quiet", "--initial-branch", &branch]))?;
        Self::find(root)
    }

    pub(super) fn git(&self) -> Command {
        git(&self.root)
    }

    /// A file of terret's own in the git folder.
    pub(super) fn state_file(&self, name: &str) -> PathBuf {
        self.git_dir.join("terret").join(name)
    }

    pub(super) fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        bytes(self.git().args(["merge-base", "--is-ancestor", older, newer])).is_ok()
    }

    pub fn head(&self) -> Option<String> {
        self.resolve("HEAD")
    }

    /// The files that git neither has nor ignores.
    pub fn untracked(&self) -> Result<Vec<RelPath>> {
        let listed = text(self.git().args(["ls-files", "-z", "--others", "--exclude-standard"]))?;
        Ok(listed.split_terminator('\0').map(RelPath::of).collect())
    }

    pub(super) fn resolve(&self, name: &str) -> Option<String> {
        text(self.git().args(["rev-parse", "--quiet", "--verify", name])).ok()
    }

    /// The full name of the current branch.
    pub(super) fn branch(&self) -> Option<String> {
        text(self.git().args(["symbolic-ref", "--quiet", "HEAD"])).ok()
    }
}

/// The files and folders that git ignores. They are not meant for the team, so they are no part of the base.
#[derive(Default)]
pub struct Ignored(HashSet<RelPath>);

impl Ignored {
    pub fn of(root: &Path) -> Self {
        let arguments = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listed = Repo::find(root).and_then(|repo| text(repo.git().args(arguments))).unwrap_or_default();
        Self(listed.split_terminator('\0').map(RelPath::of).filter(|path| !path.is_root()).collect())
    }

    /// Those of `files`, which need not exist, that git ignores.
    pub fn among<'a>(repo: &Repo, files: impl Iterator<Item = &'a RelPath>) -> Self {
        let ask = || -> std::io::Result<Vec<u8>> {
            let mut paths = tempfile::tempfile()?;
            paths.write_all(files.map(|file| format!("./{file}\0")).collect::<String>().as_bytes())?;
            paths.rewind()?;
            let mut git = repo.git();
            Ok(git
                .env_remove("GIT_LITERAL_PATHSPECS")
                .args(["check-ignore", "-z", "--stdin"])
                .stdin(paths)
                .output()?
                .stdout)
        };
        Self(String::from_utf8_lossy(&ask().unwrap_or_default()).split_terminator('\0').map(RelPath::of).collect())
    }

    pub fn holds(&self, path: &RelPath) -> bool {
        !self.0.is_empty() && (self.0.contains(path) || path.ancestors().any(|folder| self.0.contains(&folder)))
    }
}
