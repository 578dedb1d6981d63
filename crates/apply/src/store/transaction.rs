//! Carrying out a list of steps so that every file is whole at every moment.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use terret_model::{Code, Diagnostic, Failure, File, RelPath, Result};
use terret_tree::{Node, read_node};

use super::effects::{Effect, Effects, Mode, mode_of};

/// One path going from one state to another.
pub(super) struct Step {
    /// `None` for git's own files, which are no part of the project.
    pub path: Option<RelPath>,
    pub at: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
    pub old_mode: Option<u32>,
    /// The exact permissions to restore. Without them a file keeps those that it has.
    pub new_mode: Option<u32>,
    /// The permission bits that the file must not have.
    pub closed: u32,
    /// Whether the new content must be on the disk before it takes the old one's place.
    pub flush: bool,
}

impl Step {
    /// It holds the nodes as a disk does, which on Windows is without the executable bit.
    pub fn new(path: Option<RelPath>, at: PathBuf, before: Option<Node>, after: Option<Node>) -> Self {
        let old_mode = before.as_ref().and_then(|_| mode_of(&at));
        let [before, after] = [before, after].map(|node| match node {
            Some(Node::File(file)) if !cfg!(unix) => Some(Node::File(File { executable: false, ..file })),
            other => other,
        });
        Self { path, at, before, after, old_mode, new_mode: None, closed: 0, flush: true }
    }

    pub fn shown(&self) -> String {
        self.path.as_ref().map_or_else(|| self.at.display().to_string(), RelPath::to_string)
    }

    /// A rename cannot replace a folder or be replaced by one, so such a path is empty for a moment.
    fn needs_room(&self) -> bool {
        matches!((&self.before, &self.after), (Some(old), Some(new)) if (*old == Node::Folder) != (*new == Node::Folder))
    }

    fn mode(&self, executable: bool) -> Mode {
        match (self.new_mode, &self.before, self.old_mode) {
            (Some(bits), ..) => Mode::Exactly(bits),
            (None, Some(Node::File(old)), Some(bits)) => Mode::Exactly(
                !self.closed
                    & match (old.executable, executable) {
                        (false, true) => bits | 0o100 | (bits & 0o044) >> 2,
                        (true, false) => bits & !0o111,
                        _ => bits,
                    },
            ),
            _ => Mode::AtMost(!self.closed & if executable { 0o777 } else { 0o666 }),
        }
    }

    pub fn failed(&self, doing: &str, error: &io::Error) -> Failure {
        Diagnostic::io(doing, self.shown(), error).into()
    }

    fn expect(&self, expected: Option<&Node>) -> Result<()> {
        if read_node(&self.at)?.as_ref() == expected { Ok(()) } else { Err(self.changed()) }
    }

    fn changed(&self) -> Failure {
        let changed =
            Diagnostic::error(Code::ChangedMeanwhile, "another program changed this while terret was running");
        changed.file(self.shown()).hint("nothing was changed; run the command again").into()
    }
}

pub(super) struct Writer<'a> {
    pub effects: &'a dyn Effects,
    /// The name under which new content waits beside its place. It is fixed, so that recovery can find strays.
    pub temporary: &'a str,
}

impl Writer<'_> {
    /// `steps` are sorted with each folder before its content. Removals come last where they can, so that text
    /// which moves is in the project throughout.
    pub fn run(&self, steps: &[Step]) -> Result<()> {
        for step in steps {
            log::debug!("{} {}", if step.after.is_some() { "write" } else { "remove" }, step.at.display());
        }
        let rooms: HashSet<&Path> = steps.iter().filter(|step| step.needs_room()).map(|step| &*step.at).collect();
        let removals = steps.iter().rev().filter(|step| step.after.is_none() || step.needs_room());
        let (early, late): (Vec<_>, Vec<_>) =
            removals.partition(|step| step.at.ancestors().any(|at| rooms.contains(at)));
        let (links, others): (Vec<_>, Vec<_>) =
            steps.iter().partition(|step| matches!(step.after, Some(Node::Link(_))));
        early.into_iter().try_for_each(|step| self.remove(step))?;
        others.into_iter().chain(links).try_for_each(|step| self.put(step))?;
        late.into_iter().try_for_each(|step| self.remove(step))
    }

    fn remove(&self, step: &Step) -> Result<()> {
        step.expect(step.before.as_ref())?;
        let is_folder = step.before == Some(Node::Folder);
        match self.effects.perform(if is_folder {
            Effect::RemoveFolder(&step.at)
        } else {
            Effect::RemoveFile(&step.at)
        }) {
            // Someone has put something there, so the folder is theirs now.
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty && step.after.is_none() => Ok(()),
            outcome => outcome.map_err(|error| step.failed("remove", &error)),
        }
    }

    fn put(&self, step: &Step) -> Result<()> {
        let (path, expected) =
            (&*step.at.with_file_name(self.temporary), step.before.as_ref().filter(|_| !step.needs_room()));
        let perform = |effect| self.effects.perform(effect).map_err(|error| step.failed("write", &error));
        match &step.after {
            None => return Ok(()),
            Some(Node::Folder) => {
                step.expect(expected)?;
                return perform(Effect::MakeFolder { path: &step.at, mode: step.new_mode });
            }
            Some(Node::Link(target)) => perform(Effect::Link { path, target })?,
            Some(Node::File(file)) => {
                let (mode, replacing) = (step.mode(file.executable), expected.map(|_| &*step.at));
                perform(Effect::Write { path, bytes: &file.bytes, mode, replacing, flush: step.flush })?;
            }
        }
        step.expect(expected)?;
        let (Some(Node::File(old)), Some(Node::File(_)), true) = (expected, &step.after, step.flush) else {
            return perform(Effect::Rename { from: path, to: &step.at });
        };
        self.effects.perform(Effect::Replace { from: path, to: &step.at, expected: &old.bytes }).map_err(|error| {
            if error.kind() == ErrorKind::Interrupted { step.changed() } else { step.failed("write", &error) }
        })
    }

    /// Removes what an interrupted [`Writer::run`] may have left beside `at`: a file, a link or a folder.
    pub fn sweep(&self, at: &Path) -> Result<()> {
        let stray = at.with_file_name(self.temporary);
        let Ok(found) = stray.symlink_metadata() else { return Ok(()) };
        let outcome =
            self.effects.perform(if found.is_dir() { Effect::RemoveTree(&stray) } else { Effect::RemoveFile(&stray) });
        outcome.map_err(|error| Diagnostic::io("remove", stray.display(), &error).into())
    }
}
