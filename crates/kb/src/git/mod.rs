//! The base's repository, through the `git` program, so that credential helpers, SSH settings and proxies work.

mod clone;
mod history;
mod lock;
mod rebase;
mod remote;

use std::path::{Path, PathBuf};
use std::process::Command;

use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, Failure, RelPath, Result};
use terret_tree::git::{cannot_start, worktree};

pub use clone::{clone, is_checkout_of, origin};
pub use lock::{Lock, Message};
pub use remote::Synced;

/// No hook runs, since a writer could have put one into the work tree. Housekeeping stays under our lock.
const SETTINGS: [&str; 3] = ["core.hooksPath=/dev/null", "gc.autoDetach=false", "maintenance.autoDetach=false"];

#[derive(Clone)]
pub struct Repo {
    /// The base's root.
    root: PathBuf,
    git_dir: PathBuf,
    /// Where the branches are: `git_dir`, but for a linked work tree.
    common_dir: PathBuf,
    /// The path from the repository's top to the base, with a final `/`; empty if they are one.
    prefix: String,
}

impl Repo {
    pub fn find(root: &Path) -> Result<Self> {
        let git_dir = root.join(".git");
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

    fn git(&self) -> Command {
        git(&self.root)
    }

    pub fn head(&self) -> Option<String> {
        self.resolve("HEAD")
    }

    /// The files that git neither has nor ignores.
    pub fn untracked(&self) -> Result<Vec<RelPath>> {
        let listed = text(self.git().args(["ls-files", "-z", "--others", "--exclude-standard"]))?;
        Ok(listed.split_terminator('\0').map(RelPath::of).collect())
    }

    fn resolve(&self, name: &str) -> Option<String> {
        text(self.git().args(["rev-parse", "--quiet", "--verify", name])).ok()
    }

    /// The full name of the current branch.
    fn branch(&self) -> Option<String> {
        text(self.git().args(["symbolic-ref", "--quiet", "HEAD"])).ok()
    }
}

fn git(folder: &Path) -> Command {
    let mut command = terret_tree::git::command();
    command.current_dir(folder).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    command.envs([
        ("LC_ALL", "C"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_LITERAL_PATHSPECS", "1"),
        ("GIT_OPTIONAL_LOCKS", "0"),
    ]);
    command
}

fn bytes(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().map_err(cannot_start)?;
    if output.status.success() { Ok(output.stdout) } else { Err(failed(&output.stderr)) }
}

fn text(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&bytes(command)?).trim_end_matches(['\n', '\r']).to_owned())
}

fn failed(stderr: &[u8]) -> Failure {
    let said = one_line(&crate::secrets::redact(&String::from_utf8_lossy(stderr)), 400);
    Diagnostic::error(Code::Git, format!("git failed: {said}")).hint("run `git status` in the base").into()
}
