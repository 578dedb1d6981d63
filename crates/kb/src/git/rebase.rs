//! A rebase that happens in git's object store alone. The work tree moves once, at the end, so a kill or a conflict
//! never leaves it in the middle of one.

use std::collections::BTreeMap;
use std::process::Command;

use terret_model::{Code, Diagnostic, RelPath, Result};

use super::command::{CHUNK, bytes, text};
use super::lock::{Expected, Lock};
use crate::layout::{INDEX, LOG};
use crate::page::Page;
use crate::{conflict, frontmatter, listing};

/// A file in a tree.
#[derive(Clone, PartialEq, Eq)]
struct Blob {
    mode: String,
    id: String,
}

struct Change {
    file: RelPath,
    old: Option<Blob>,
    new: Option<Blob>,
}

/// A rebase under way, in an index of its own.
struct Replay<'a> {
    lock: &'a Lock<'a>,
    /// Files whose local side has gone to a copy; later commits follow it there.
    diverted: BTreeMap<RelPath, RelPath>,
    findings: Vec<Diagnostic>,
}

/// A commit that has the changes of both sides.
pub(super) struct Combined {
    pub commit: String,
    pub conflicts: Vec<Diagnostic>,
}

impl Lock<'_> {
    /// Our commits on top of `theirs`, but for `accepted` and those before it, and for merges.
    pub(super) fn rebase(&self, ours: &str, theirs: &str, accepted: Option<&str>) -> Result<Combined> {
        let list = ["rev-list", "--reverse", "--topo-order", "--no-merges", "--parents", ours, "--not", theirs];
        let listed = text(self.git().args(list).args(accepted))?;
        let (mut replay, mut tip) = (Replay::onto(self, theirs)?, theirs.to_owned());
        for line in listed.lines() {
            let (commit, parent) = line.split_once(' ').map_or((line, None), |(commit, parent)| (commit, Some(parent)));
            let tree = replay.apply(parent, commit)?;
            tip = self.recommit(commit, &tree, &tip)?;
        }
        Ok(replay.finish(tip))
    }

    pub(super) fn merge(&self, ours: &str, theirs: &str) -> Result<Combined> {
        let mut replay = Replay::onto(self, theirs)?;
        let base = text(self.git().args(["merge-base", ours, theirs])).ok();
        let tree = replay.apply(base.as_deref(), ours)?;
        let commit = ["commit-tree", &tree, "-p", ours, "-p", theirs, "-m", "Merge the remote"];
        Ok(replay.finish(text(self.git_with_identity().args(commit).args(self.signing()))?))
    }

    /// Whether the changes of `ours` have reached `theirs` in other commits, as after a squash. The listings, which
    /// every write changes, say nothing about that.
    pub(super) fn has_arrived(&self, ours: &str, theirs: &str) -> Result<bool> {
        let base = text(self.git().args(["merge-base", ours, theirs]))?;
        let (replay, mut changes) = (Replay::onto(self, theirs)?, self.changes(Some(&base), ours)?);
        let is_page = |change: &Change| !matches!(change.file.name(), INDEX | LOG);
        if changes.iter().any(is_page) {
            changes.retain(is_page);
        }
        for Change { file, old, new } in &changes {
            let (current, range) = (replay.current(file)?, format!("{base}..{theirs}"));
            let history = ["log", "--format=", "--raw", "--no-abbrev", "--no-renames", &range, "--", file.as_str()];
            let is_there = match new {
                _ if current == *new => true,
                Some(new) if current != *old => {
                    text(self.git().args(history))?.contains(&new.id)
                        || (current.is_some() && replay.merge(file, old.as_ref(), new, current.as_ref())? == current)
                }
                _ => false,
            };
            if !is_there {
                return Ok(false);
            }
        }
        Ok(!changes.is_empty())
    }

    /// `commit-tree` does not read the setting itself.
    fn signing(&self) -> Option<&'static str> {
        let signs = text(self.git().args(["config", "--bool", "commit.gpgsign"])).is_ok_and(|signs| signs == "true");
        signs.then_some("-S")
    }

    fn recommit(&self, commit: &str, tree: &str, parent: &str) -> Result<String> {
        let format = "--format=%an%x00%ae%x00%aI%x00%B";
        let shown = text(self.git().args(["log", "-1", "--no-show-signature", format, commit]))?;
        let mut parts = shown.splitn(4, '\0');
        let mut command = self.git_with_identity();
        command.envs(["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"].into_iter().zip(parts.by_ref()));
        let message = self.scratch("message", format!("{}\n", parts.next().unwrap_or_default()).as_bytes())?;
        text(command.args(["commit-tree", tree, "-p", parent]).args(self.signing()).arg("-F").arg(message))
    }

    fn changes(&self, from: Option<&str>, to: &str) -> Result<Vec<Change>> {
        let empty = || text(self.git().args(["hash-object", "-t", "tree", "-w"]).arg(self.scratch("new", b"")?));
        let from = from.map_or_else(empty, |from| Ok(from.to_owned()))?;
        let listed = text(self.git().args(["diff-tree", "-r", "-z", "--no-renames", &from, to]))?;
        let fields: Vec<&str> = listed.split('\0').collect();
        let change = |pair: &[&str]| {
            let meta: Vec<&str> = pair[0].trim_start_matches(':').split(' ').collect();
            let side = |n: usize| Some(Blob { mode: (*meta.get(n)?).into(), id: (*meta.get(n + 2)?).into() });
            let [old, new] = [0, 1].map(|n| side(n).filter(|blob| blob.mode != "000000"));
            Change { file: RelPath::of(pair[1]), old, new }
        };
        Ok(fields.chunks_exact(2).map(change).collect())
    }

    /// Brings the checkout up to `theirs`. If both sides have commits, `combine` is given ours.
    pub(super) fn take_in(
        &self,
        theirs: &str,
        conflicts: &mut Vec<Diagnostic>,
        combine: impl FnOnce(&str) -> Result<Combined>,
    ) -> Result<()> {
        let ours = self.repo.head().unwrap_or_default();
        if self.repo.is_ancestor(theirs, &ours) {
            return Ok(());
        }
        if self.repo.is_ancestor(&ours, theirs) {
            return self.check_out(Some(&ours), theirs);
        }
        let combined = combine(&ours)?;
        self.check_out(Some(&ours), &combined.commit)?;
        conflicts.extend(combined.conflicts);
        Ok(())
    }

    /// Moves the branch and the work tree. Uncommitted edits stay, and stop it if they are in the way.
    pub(super) fn check_out(&self, from: Option<&str>, to: &str) -> Result<()> {
        let changes = self.changes(from, to)?;
        let files: Vec<&str> = changes.iter().map(|change| change.file.as_str()).collect();
        for files in files.chunks(CHUNK) {
            let status = ["status", "--porcelain", "-z", "--untracked-files=all", "--ignored", "--"];
            if let Some(file) =
                text(self.git().args(status).args(files))?.split('\0').next().and_then(|line| line.get(3..))
            {
                let message = format!("`{file}` changed on the remote and has uncommitted edits here: commit them");
                return Err(Diagnostic::error(Code::Git, message).into());
            }
        }
        let ids = |change: &Change| {
            [&change.old, &change.new].map(|side| side.clone().map(|blob| blob.id).unwrap_or_default())
        };
        self.expect(changes.iter().map(|change| (change.file.clone(), Expected::Blobs(ids(change)))).collect())?;
        let _ = bytes(self.git().args(["update-index", "-q", "--refresh"]));
        let moved = bytes(self.git().args(["read-tree", "-m", "-u"]).args(from).arg(to)).and_then(|_| {
            bytes(self.git_with_identity().args([
                "update-ref",
                "-m",
                "terret: pull",
                "HEAD",
                to,
                from.unwrap_or_default(),
            ]))
        });
        if moved.is_ok() { self.expect(BTreeMap::new()) } else { self.restore().and(moved.map(drop)) }
    }
}

impl<'a> Replay<'a> {
    fn onto(lock: &'a Lock<'a>, commit: &str) -> Result<Self> {
        let replay = Self { lock, diverted: BTreeMap::new(), findings: Vec::new() };
        bytes(replay.git().args(["read-tree", commit]))?;
        Ok(replay)
    }

    fn finish(mut self, commit: String) -> Combined {
        self.findings.extend(self.diverted.values().filter_map(conflict::finding));
        Combined { commit, conflicts: self.findings }
    }

    fn git(&self) -> Command {
        let mut command = self.lock.git();
        command.env("GIT_INDEX_FILE", self.lock.repo.state_file("index"));
        command
    }

    /// Repeats one commit's changes, and gives the tree.
    fn apply(&mut self, parent: Option<&str>, commit: &str) -> Result<String> {
        for Change { file, old, new } in self.lock.changes(parent, commit)? {
            if let Some(copy) = self.diverted.get(&file) {
                self.put(copy, new.as_ref())?;
                continue;
            }
            match (self.current(&file)?, new) {
                (current, new) if current == old => self.put(&file, new.as_ref())?,
                (current, new) if current == new && file.name() != LOG => {}
                (_, None) => {
                    let message = "this file was deleted here and changed in another clone, so it stays";
                    self.findings.push(Diagnostic::warning(Code::Conflict, message).file(&file).hint("read it again"));
                }
                (current, Some(new)) => match self.merge(&file, old.as_ref(), &new, current.as_ref())? {
                    Some(merged) => self.put(&file, Some(&merged))?,
                    None => {
                        let copy = conflict::copy(&file, commit);
                        self.put(&copy, Some(&new))?;
                        self.diverted.insert(file, copy);
                    }
                },
            }
        }
        text(self.git().arg("write-tree"))
    }

    fn current(&self, file: &RelPath) -> Result<Option<Blob>> {
        let listed = text(self.git().args(["ls-files", "--stage", "-z", "--", file.as_str()]))?;
        let entry =
            listed.split('\0').find_map(|entry| entry.split_once('\t').filter(|(_, path)| *path == file.as_str()));
        let mut fields = entry.into_iter().flat_map(|(meta, _)| meta.split(' ').map(str::to_owned));
        Ok(fields.next().zip(fields.next()).map(|(mode, id)| Blob { mode, id }))
    }

    fn put(&self, file: &RelPath, blob: Option<&Blob>) -> Result<()> {
        match blob {
            Some(blob) => {
                bytes(self.git().args(["update-index", "--add", "--cacheinfo", &blob.mode, &blob.id, file.as_str()]))
            }
            None => bytes(self.git().args(["update-index", "--force-remove", "--", file.as_str()])),
        }
        .map(drop)
    }

    /// Both sides' changes in one file, or `None` if they collide.
    fn merge(&self, file: &RelPath, old: Option<&Blob>, new: &Blob, current: Option<&Blob>) -> Result<Option<Blob>> {
        let is_listing = matches!(file.name(), INDEX | LOG);
        if (old.is_none() || current.is_none()) && !is_listing {
            return Ok(None);
        }
        let read = |blob: Option<&Blob>| match blob {
            Some(blob) => String::from_utf8(bytes(self.git().args(["cat-file", "blob", &blob.id])).ok()?).ok(),
            None => Some(String::new()),
        };
        let (Some(before), Some(ours), Some(theirs)) = (read(old), read(Some(new)), read(current)) else {
            return Ok(None);
        };
        let merged = match is_listing.then(|| listing::replay(&before, &ours, &theirs, file.name() == LOG)).flatten() {
            Some(merged) => merged.into_bytes(),
            None => {
                let [before, ours, theirs] = one_stamp(file, [before, ours, theirs]);
                let sides = [("new", ours), ("old", before), ("current", theirs)];
                let paths = sides.iter().map(|(name, text)| self.lock.scratch(name, text.as_bytes()));
                let merged =
                    bytes(self.git().args(["merge-file", "--stdout"]).args(paths.collect::<Result<Vec<_>>>()?));
                // Both sides may have added one key, on different lines.
                let parses = |merged: &Vec<u8>| Page::parse(file, &String::from_utf8_lossy(merged)).problem.is_none();
                let Some(merged) = merged.ok().filter(parses) else { return Ok(None) };
                merged
            }
        };
        let id = text(self.git().args(["hash-object", "-w", "--no-filters"]).arg(self.lock.scratch("new", &merged)?))?;
        let mode_is_ours = old.is_none_or(|old| old.mode != new.mode);
        Ok(Some(Blob { mode: current.filter(|_| !mode_is_ours).unwrap_or(new).mode.clone(), id }))
    }
}

/// Every write renews `generated`, so two writes would always collide there. All sides get the later one.
fn one_stamp(file: &RelPath, sides: [String; 3]) -> [String; 3] {
    let stamps = sides.iter().filter_map(|text| Page::parse(file, text).field("generated").cloned());
    let Some(latest) = stamps.max_by_key(|stamp| crate::page::instant(&stamp["at"])) else { return sides };
    sides.map(|text| frontmatter::set(&Page::parse(file, &text), "generated", latest.clone()).unwrap_or(text))
}
