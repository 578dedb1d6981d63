//! Starting the `git` program.

use std::io;
use std::process::{Command, Stdio};

use terret_model::{Code, Diagnostic, Failure};

/// Git sets these for its hooks; inherited, they would point our commands at the hook's repository.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_SHALLOW_FILE",
];

/// `git` with no input. It starts no file monitor, which is a program that a repository's settings can name.
pub fn command() -> Command {
    let mut git = Command::new("git");
    for name in REPOSITORY_VARIABLES {
        git.env_remove(name);
    }
    git.stdin(Stdio::null()).args(["-c", "core.fsmonitor=false"]);
    git
}

/// The failure of a [`command`] that did not start.
pub fn cannot_start(error: io::Error) -> Failure {
    Diagnostic::error(Code::NoGit, format!("cannot run `git`: {error}")).hint("install git, and put it on PATH").into()
}
