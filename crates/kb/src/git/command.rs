//! Runs git.

use std::path::Path;
use std::process::Command;

use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, Failure, Result, credentials};
use terret_tree::git::cannot_start;

/// Paths on one command line.
pub const CHUNK: usize = 100;
/// No hook runs, since a writer could have put one into the work tree. Housekeeping stays under our lock.
const SETTINGS: [&str; 3] = ["core.hooksPath=/dev/null", "gc.autoDetach=false", "maintenance.autoDetach=false"];

pub fn git(folder: &Path) -> Command {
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

pub fn bytes(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().map_err(cannot_start)?;
    if output.status.success() { Ok(output.stdout) } else { Err(failed(&output.stderr)) }
}

pub fn text(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&bytes(command)?).trim_end_matches(['\n', '\r']).to_owned())
}

pub fn failed(stderr: &[u8]) -> Failure {
    let said = one_line(&credentials::redact(&String::from_utf8_lossy(stderr)), 400);
    Diagnostic::error(Code::Git, format!("git failed: {said}")).hint("run `git status` in the base").into()
}
