//! Starting a program by its name. On Windows the standard library tries only `.exe`, where npm installs `npx.cmd`,
//! and Git keeps its `sh` off `PATH`.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

/// `name`, to be started in `folder`.
pub fn command(name: impl AsRef<OsStr>, folder: &Path) -> Command {
    let name = name.as_ref();
    let mut command = if cfg!(windows) { on_windows(name, folder) } else { Command::new(name) };
    command.current_dir(folder);
    command
}

/// What can run a script that the system would not: Windows knows no `#!`, and Unix fails on one that ends in CRLF,
/// that is missing, or whose program lies elsewhere.
pub(crate) fn interpreter(script: &Path) -> Option<Vec<OsString>> {
    let text = std::fs::read_to_string(script.is_absolute().then_some(script)?).ok()?;
    let line = text.trim_start_matches('\u{feff}').lines().next().and_then(|line| line.strip_prefix("#!"));
    let mut words = line.unwrap_or("sh").split_whitespace().skip_while(|word| word.ends_with("/env") || *word == "-S");
    let program = words.next()?.rsplit('/').next()?;
    Some(std::iter::once(program).chain(words).map(OsString::from).collect())
}

fn on_windows(name: &OsStr, folder: &Path) -> Command {
    let script = Some(folder.join(name)).filter(|_| Path::new(name).components().count() > 1);
    let is_own = |ending: &OsStr| ["exe", "cmd", "bat"].iter().any(|own| ending.eq_ignore_ascii_case(own));
    let script = script.filter(|script| !script.extension().is_some_and(is_own));
    let words = script.as_deref().and_then(interpreter).unwrap_or_default();
    let Some((program, arguments)) = words.split_first() else { return on_path(name, folder) };
    let mut command = on_path(program, folder);
    command.args(arguments).args(script);
    command
}

fn on_path(name: &OsStr, folder: &Path) -> Command {
    let path = env::var_os("PATH").unwrap_or_default();
    // The `bash` on `PATH` is that of WSL, which cannot open the script's path.
    let is_shell = name == "sh" || name == "bash";
    if !is_shell && let Ok(found) = which::which_in(name, Some(&path), folder) {
        return Command::new(found);
    }
    let Some(path) = git_tools().and_then(|tools| with_first(tools, &path)) else { return Command::new(name) };
    let mut command = Command::new(which::which_in(name, Some(&path), folder).unwrap_or_else(|_| name.into()));
    command.env("PATH", path);
    command
}

/// The folder in which Git for Windows has `sh`, `grep` and the like.
fn git_tools() -> Option<PathBuf> {
    let git = which::which("git").unwrap_or_default();
    let usual = env::var_os("ProgramFiles").map(|folder| Path::new(&folder).join("Git"));
    let roots = git.ancestors().filter(|root| root.is_absolute()).take(4).chain(usual.as_deref());
    roots.map(|root| root.join("usr").join("bin")).find(|tools| tools.join("sh.exe").is_file())
}

fn with_first(folder: PathBuf, path: &OsStr) -> Option<OsString> {
    env::join_paths([folder].into_iter().chain(env::split_paths(path))).ok()
}
