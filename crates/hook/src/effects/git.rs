//! What git's commands print, and which edits they discard. Moving to another commit is no edit of a file.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use terret_model::text::wildcard;
use terret_tree::git::worktree;

use super::diff;
use super::disk::{Access, Entry};
use super::record::Process;
use super::search::Search;
use crate::paths::resolved;
use crate::shell::{Arguments, subcommand};

const VALUED: &str = "-m --message -F --file -b -B -s --source -e --exclude -L -S -G --grep --format";
const NO_CONTENT: &str = "--stat --name-only --name-status --numstat --shortstat --quiet --no-patch";
/// The query for the files that differ from the revision after it.
const CHANGED: [&str; 6] = ["diff", "-z", "--name-only", "--no-renames", "--relative", "--end-of-options"];

/// Records what git does, and gives the names that it prints.
pub fn follow(process: &mut Process, words: &[String]) -> Option<String> {
    let (own, words) = subcommand("git", words);
    for folder in own.values("-C") {
        process.folder = process.locate(folder);
    }
    let (verb, words) = words.split_first()?;
    let arguments = Arguments::parse(words, VALUED);
    let operands = &arguments.operands[..];
    match verb.as_str() {
        "rev-parse" if arguments.has("--show-toplevel") => {
            let top = worktree(&process.folder)?;
            return Some(top.to_string_lossy().into_owned());
        }
        "ls-files" if process.output_is_used => return Some(tracked(process, operands).join("\n")),
        "diff" if arguments.has("--name-only") && process.output_is_used => {
            let (revisions, paths) = operands.split_at(arguments.before_dashes.unwrap_or(operands.len()));
            let staged = if arguments.has("--cached --staged") { "HEAD" } else { "--" };
            let (root, paths) = (&process.disk.root, located(process, paths));
            let names = listed(root, &[&CHANGED[..], &[*revisions.first().unwrap_or(&staged)]].concat()).into_iter();
            return Some(names.filter(|name| is_within(&paths, &root.join(name))).collect::<Vec<_>>().join("\n"));
        }
        "grep" => return grep(process, words),
        "apply" => diff::git_apply(process, words),
        "log" if !arguments.has("-p -u --patch") => {}
        "show" | "diff" | "log" | "blame" | "cat-file" if !arguments.has(NO_CONTENT) => {
            for word in operands {
                match word.split_once(':') {
                    Some((_, path)) if path.starts_with("./") => process.read(path),
                    Some((_, path)) => process.read(&process.disk.root.join(path).to_string_lossy()),
                    None if process.locate(word).exists() => process.read(word),
                    None => {}
                }
            }
        }
        "add" | "hash-object" => {
            // Staging a file that git already has gives nothing away.
            for word in operands {
                let (disk, file) = (process.disk, resolved(&process.locate(word)));
                let query = ["ls-files", "-z", "--", &file.to_string_lossy()];
                if disk.matters(&file, false, Access::Read) && listed(&disk.root, &query).is_empty() {
                    process.name(word);
                }
            }
        }
        "rm" | "mv" | "clean" if arguments.has("--cached -n --dry-run") => {}
        "rm" => {
            let (globs, paths): (Vec<&str>, Vec<&str>) = operands.iter().partition(|word| word.contains('*'));
            let matched = if globs.is_empty() { Vec::new() } else { tracked(process, &globs) };
            paths.into_iter().chain(matched.iter().map(String::as_str)).for_each(|word| process.write_all(word));
        }
        "mv" => {
            let (target, sources) = operands.split_last()?;
            sources.iter().for_each(|word| process.write_all(word));
            process.write(target);
        }
        "restore" if arguments.has("--staged") && !arguments.has("--worktree -W") => {}
        "restore" if !operands.is_empty() => discard(process, arguments.value("-s --source"), operands),
        "checkout" | "switch" if arguments.has("-f --force --discard-changes") && arguments.before_dashes.is_none() => {
            discard(process, Some("HEAD"), &[]);
        }
        "checkout" if !arguments.has("-b -B --orphan") => {
            let is_path = |word: &&str| word.contains('*') || process.locate(word).exists();
            let revisions = arguments.before_dashes.unwrap_or(usize::from(!operands.first().is_some_and(is_path)));
            let (revision, paths) = operands.split_at_checked(revisions).filter(|(_, paths)| !paths.is_empty())?;
            discard(process, revision.first().copied(), paths);
        }
        "reset" if arguments.has("--hard") => discard(process, Some(operands.first().unwrap_or(&"HEAD")), &[]),
        "stash" => {
            let paths = match operands {
                ["push", paths @ ..] => paths,
                [] | ["save", ..] => &[],
                paths if arguments.before_dashes == Some(0) => paths,
                _ => return None,
            };
            discard(process, Some("HEAD"), paths);
            if arguments.has("-u --include-untracked") {
                change_listed(process, &["ls-files", "-z", "--others", "--exclude-standard"], paths);
            }
        }
        "clean" => {
            let ignored: &[&str] = if arguments.has("-x") { &[] } else { &["--exclude-standard"] };
            let only: &[&str] = if arguments.has("-X") { &["--ignored"] } else { &[] };
            let query = [&["ls-files", "-z", "--others"], ignored, only].concat();
            change_listed(process, &query, if operands.is_empty() { &["."] } else { operands });
        }
        _ => {}
    }
    None
}

fn grep(process: &mut Process, words: &[String]) -> Option<String> {
    let arguments = Arguments::parse(words, "-e -f -A -B -C -m");
    let mut search = Search { skips_gitignored: true, ..Search::of(&arguments, true) };
    let mut paths = Vec::new();
    for word in arguments.after_script("-e -f") {
        match word.strip_prefix(":!").or_else(|| word.strip_prefix(":(exclude)")) {
            Some(glob) => search.excluded.push(glob.to_owned()),
            None if word.contains('*') => search.included.push((*word).to_owned()),
            None => paths.extend(process.locate(word).exists().then_some(*word)),
        }
    }
    paths.extend(paths.is_empty().then_some("."));
    let names: Vec<String> = paths.iter().flat_map(|word| search.run(process, word)).collect();
    search.names_only.then(|| names.join("\n"))
}

/// The files that matter below the working folder, which git does not ignore and one of `paths` names.
fn tracked(process: &Process, paths: &[&str]) -> Vec<String> {
    let (disk, folder) = (process.disk, resolved(&process.folder));
    let is_kept = |entry: &Entry| !disk.is_gitignored(&folder.join(&entry.name), entry.is_folder);
    let files = disk.restricted_below(&folder, Access::Either, &is_kept).into_iter().filter(|entry| !entry.is_folder);
    let paths = located(process, paths);
    files.map(|entry| entry.name).filter(|name| is_within(&paths, &folder.join(name))).collect()
}

/// Puts `paths`, or all files, back to how they are in a revision or else in the index.
fn discard(process: &mut Process, revision: Option<&str>, paths: &[&str]) {
    paths.iter().for_each(|word| process.write(word));
    change_listed(process, &[&CHANGED[..], revision.as_slice(), &["--"]].concat(), paths);
}

/// Changes the files that a query of git lists, within `paths` if there are any.
fn change_listed(process: &mut Process, query: &[&str], paths: &[&str]) {
    let (disk, paths) = (process.disk, located(process, paths));
    let may_matter = |path: &PathBuf| path.to_string_lossy().contains('*') || disk.matters(path, true, Access::Write);
    let is_here = resolved(&process.folder).starts_with(&disk.root) && disk.matters(&disk.root, true, Access::Write);
    if is_here && (paths.is_empty() || paths.iter().any(may_matter)) {
        let files = listed(&disk.root, query).into_iter().map(|name| disk.root.join(name));
        process.effects.written.extend(files.filter(|file| is_within(&paths, file)));
    }
}

fn located(process: &Process, paths: &[&str]) -> Vec<PathBuf> {
    paths.iter().map(|word| resolved(&process.locate(word))).collect()
}

fn is_within(paths: &[PathBuf], file: &Path) -> bool {
    let covers = |path: &PathBuf| file.starts_with(path) || wildcard(&path.to_string_lossy(), &file.to_string_lossy());
    paths.is_empty() || paths.iter().any(covers)
}

/// Whether the file does not exist yet, or git sees it and has never committed it.
pub fn is_new(root: &Path, file: &Path) -> bool {
    let query = ["status", "-z", "--porcelain", "--untracked-files=all", "--", &file.to_string_lossy()];
    let is_added = |line: &String| line.starts_with("??") || line.starts_with('A') || line.starts_with(" A");
    file.symlink_metadata().is_err() || matches!(&listed(root, &query)[..], [line] if is_added(line))
}

/// Asks git. It is asked in the project alone, as a repository that a call names could have it start any program.
fn listed(root: &Path, query: &[&str]) -> Vec<String> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "--literal-pathspecs"]);
    git.args(["-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit"]).args(query);
    let output = git.current_dir(root).stdin(Stdio::null()).output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&output).split_terminator('\0').map(str::to_owned).collect()
}
