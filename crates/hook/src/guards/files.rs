//! The files that a call reads and writes. For a shell command this is what its words show, and no more.

use std::path::{Path, PathBuf};

use super::Guarding;
use crate::call::{Call, absolute, patch_paths};
use crate::rule::{Base, PathPattern};
use crate::shell::{self, Simple};

/// Programs that change every file that they are given.
const CHANGERS: [&str; 11] =
    ["rm", "rmdir", "unlink", "mv", "touch", "tee", "truncate", "shred", "chmod", "chown", "mkdir"];
/// Programs that write to their last argument.
const COPIERS: [&str; 4] = ["cp", "install", "ln", "rsync"];
/// Programs that do not show what is in the files that they name.
const BLIND: [&str; 13] =
    ["echo", "printf", "ls", "stat", "test", "[", "cd", "touch", "rm", "mkdir", "chmod", "du", "realpath"];
/// Programs that print what is in the files that they name.
const VIEWERS: [&str; 21] = [
    "cat", "tac", "nl", "head", "tail", "less", "more", "bat", "grep", "egrep", "rg", "sed", "awk", "cut", "sort",
    "diff", "jq", "od", "xxd", "strings", "base64",
];
/// Programs that change nothing and start no other, whatever their arguments.
const LOOKERS: [&str; 11] = ["cat", "nl", "head", "tail", "grep", "wc", "ls", "stat", "pwd", "cd", "cut"];

#[derive(Debug, Default)]
pub struct Touched {
    pub read: Vec<PathBuf>,
    /// Those of `read` whose content reaches the model. In `npm run build`, `build` is not a file that is shown.
    pub shown: Vec<PathBuf>,
    pub written: Vec<PathBuf>,
}

impl Touched {
    pub fn by(call: &Call, home: Option<&Path>) -> Self {
        let mut touched = Self::default();
        if call.is("Edit") || call.is("Write") {
            touched.written.clone_from(&call.paths);
        } else {
            touched.read.clone_from(&call.paths);
            touched.shown.clone_from(&call.paths);
        }
        let Some(script) = call.argument("command").filter(|_| call.is("Bash")) else { return touched };
        let mut folder = absolute(&call.cwd, call.argument("workdir").unwrap_or("."));
        for command in shell::commands(script) {
            let locate = |word: &str| match (word.strip_prefix("~/").or(word.strip_prefix("$HOME/")), home) {
                (Some(rest), Some(home)) => absolute(home, rest),
                _ => absolute(&folder, word),
            };
            let (read, written) = operands(&command);
            if command.invocation().first().is_some_and(|program| VIEWERS.contains(program)) {
                // A word such as grep's pattern is only known to be a file if there is one.
                touched.shown.extend(read.iter().map(|word| locate(word)).filter(|file| file.is_file()));
            }
            touched.read.extend(read.into_iter().map(locate));
            touched.written.extend(written.into_iter().map(locate));
            match command.invocation()[..] {
                ["cd", target] => folder = locate(target),
                ["apply_patch", ..] => touched.written.extend(patch_paths(script).map(locate)),
                _ => {}
            }
        }
        touched
    }
}

/// Whether a command does no more than the tools that read and search files.
pub fn only_looks(command: &Simple) -> bool {
    let words: Vec<&str> = command.words.iter().map(|word| word.text.as_str()).collect();
    let has = |starts: &[&str]| words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)));
    let looks = match words[..] {
        ["rg", ..] => !has(&["--pre", "--hostname-bin"]),
        ["find", ..] => !has(&["-exec", "-ok", "-delete", "-fprint", "-fls"]),
        ["sed", "-n", lines, ref files @ ..] => {
            lines.chars().all(|c| c.is_ascii_digit() || ",$p".contains(c))
                && files.iter().all(|file| !file.starts_with('-'))
        }
        [program, ..] => LOOKERS.contains(&program),
        [] => false,
    };
    looks && command.writes.iter().all(|file| file == "/dev/null")
}

fn operands(command: &Simple) -> (Vec<&str>, Vec<&str>) {
    let mut read: Vec<&str> = command.reads.iter().map(String::as_str).collect();
    let mut written: Vec<&str> = command.writes.iter().map(String::as_str).collect();
    let words = command.invocation();
    let (program, arguments) = match &words[..] {
        ["git", verb @ ("rm" | "mv"), rest @ ..] => (*verb, rest),
        [program, rest @ ..] => (*program, rest),
        [] => return (read, written),
    };
    let files: Vec<&str> =
        arguments.iter().copied().filter(|word| !word.is_empty() && !word.starts_with('-')).collect();
    let in_place = |word: &&str| word.starts_with("--in-place") || word.starts_with("-i") || word.starts_with("-pi");
    if CHANGERS.contains(&program) || (matches!(program, "sed" | "perl") && arguments.iter().any(in_place)) {
        written.extend(&files);
    }
    written.extend(files.iter().filter_map(|word| word.strip_prefix("of=")).filter(|_| program == "dd"));
    match files.split_last() {
        Some((target, sources)) if COPIERS.contains(&program) => {
            written.push(target);
            read.extend(sources);
        }
        _ if BLIND.contains(&program) => {}
        _ => read.extend(files),
    }
    (read, written)
}

impl Guarding<'_> {
    /// Whether the pattern covers the file, by the name that was given or by the one that links lead to.
    pub(super) fn covers(&self, pattern: &PathPattern, file: &Path) -> bool {
        let base = match (pattern.base, &self.around.home) {
            (Base::Project, _) => self.places.root.as_path(),
            (Base::Home, Some(home)) => home,
            (Base::Home, None) => return false,
            (Base::Absolute, _) => file.ancestors().last().unwrap_or(file),
        };
        let matches = |base: &Path, file: &Path| below(base, file).is_some_and(|path| pattern.matches(&path));
        matches(base, file) || matches(&resolved(base), &resolved(file))
    }
}

/// The path from `base` to `file`, with forward slashes.
pub fn below(base: &Path, file: &Path) -> Option<String> {
    let parts: Vec<_> = file.strip_prefix(base).ok()?.iter().map(|part| part.to_string_lossy()).collect();
    Some(parts.join("/"))
}

/// The path with the links followed in as much of it as exists.
pub fn resolved(path: &Path) -> PathBuf {
    let real = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(real).unwrap_or_else(|| path.to_owned())
}
