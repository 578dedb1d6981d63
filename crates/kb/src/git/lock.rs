//! One writer at a time, and a journal from which the next one clears up after a kill.
//!
//! Whatever a write touches is committed before it starts, so recovery has one rule: a file that holds what the
//! interrupted step put there is made equal to `HEAD` again.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use terret_model::{Code, Diagnostic, RelPath, Result, text::sha256};

use super::command::{CHUNK, bytes, text};
use super::files::{PARTIAL, remove, replace};
use super::repo::Repo;
use crate::layout::Layout;

const JOURNAL_VERSION: u32 = 1;
const JOURNAL: &str = "journal";
const INDEX_LOCK: &str = "index.lock";
/// How long another git command gets to release a lock file of git's.
const GRACE: Duration = Duration::from_millis(500);
/// Files by which git marks an operation that the user has yet to finish.
const UNFINISHED: [&str; 5] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];

#[derive(Serialize, Deserialize)]
struct Journal {
    version: u32,
    files: BTreeMap<RelPath, Expected>,
}

/// What a step puts into a file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Expected {
    Sha256(String),
    /// The file before and after a checkout, by git's ids.
    Blobs([String; 2]),
    Nothing,
}

pub struct Lock<'a> {
    pub(super) repo: &'a Repo,
    pub(super) layout: &'a Layout,
    file: File,
    /// The journal lists files, so it has to outlive a failure.
    is_midway: std::cell::Cell<bool>,
}

impl Repo {
    fn lock_file(&self) -> std::io::Result<File> {
        fs::create_dir_all(self.state_file(""))?;
        File::options().read(true).append(true).create(true).open(self.state_file("lock"))
    }

    pub fn lock<'a>(&'a self, layout: &'a Layout) -> Result<Lock<'a>> {
        let file = self.lock_file().and_then(|file| file.lock().map(|()| file));
        Lock::begin(
            self,
            layout,
            file.map_err(|error| Diagnostic::io("lock", self.state_file("lock").display(), &error))?,
        )
    }

    /// The lock, unless someone holds it.
    pub fn try_lock<'a>(&'a self, layout: &'a Layout) -> Option<Lock<'a>> {
        Lock::begin(self, layout, self.lock_file().ok().filter(|file| file.try_lock().is_ok())?).ok()
    }

    pub(super) fn is_locked(&self) -> bool {
        let Ok(file) = self.lock_file() else { return false };
        let is_locked = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
        // A program that another thread is starting holds the file too, so to close it would not do.
        let _ = file.unlock();
        is_locked
    }

    /// Clears up if a writer was killed, so that a reader does not see half a write.
    pub fn recover(&self, layout: &Layout) {
        if self.state_file(JOURNAL).exists() && !self.git_dir.join(INDEX_LOCK).exists() {
            self.try_lock(layout);
        }
    }
}

impl<'a> Lock<'a> {
    fn begin(repo: &'a Repo, layout: &'a Layout, file: File) -> Result<Self> {
        let lock = Self { repo, layout, file, is_midway: true.into() };
        if repo.state_file(JOURNAL).exists() {
            // Only a holder of our lock uses this index. Any other lock file may be that of a running command.
            let _ = fs::remove_file(repo.state_file("index.lock"));
            lock.restore()?;
        }
        lock.expect(BTreeMap::new())?;
        Ok(lock)
    }

    /// git gets the lock file as its input, so the lock holds until git ends even if terret is killed first.
    pub(super) fn git(&self) -> Command {
        let mut command = self.repo.git();
        if let Some(held) = self.file.try_clone().ok().filter(|_| cfg!(unix)) {
            command.stdin(held);
        }
        // A client that kills its server's process group must not kill git, which would leave its lock files behind.
        // In a terminal git stays in the group, so that it can ask for a passphrase; Ctrl-C lets it clear up.
        #[cfg(unix)]
        if !std::io::IsTerminal::is_terminal(&std::io::stdin()) {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
        command
    }

    /// A git command that can commit, even for a user who never told git a name.
    pub(super) fn git_with_identity(&self) -> Command {
        let mut command = self.git();
        if bytes(self.git().args(["var", "GIT_COMMITTER_IDENT"])).is_err() {
            command.args(["-c", "user.name=terret", "-c", "user.email=terret@localhost"]);
        }
        command
    }

    /// Records what is about to be written.
    pub(super) fn expect(&self, files: BTreeMap<RelPath, Expected>) -> Result<()> {
        let is_midway = !files.is_empty();
        let journal = serde_json::to_vec(&Journal { version: JOURNAL_VERSION, files }).unwrap_or_default();
        let path = self.repo.state_file(JOURNAL);
        replace(&path, &journal, is_midway).map_err(|error| Diagnostic::io("write", path.display(), &error))?;
        self.is_midway.set(is_midway);
        Ok(())
    }

    /// A scratch file of this lock's holder.
    pub(super) fn scratch(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        let path = self.repo.state_file(name);
        fs::write(&path, content).map_err(|error| Diagnostic::io("write", path.display(), &error))?;
        Ok(path)
    }

    /// Takes back the step in the journal, unless it got as far as moving `HEAD`.
    pub(super) fn restore(&self) -> Result<()> {
        let path = self.repo.state_file(JOURNAL);
        let Ok(journal) = serde_json::from_slice::<Journal>(&fs::read(&path).unwrap_or_default()) else {
            return Ok(());
        };
        if journal.version != JOURNAL_VERSION {
            let problem = Diagnostic::error(Code::Version, "a newer terret was interrupted in this base");
            return Err(problem.file(path.display()).hint("run that version once").into());
        }
        if !journal.files.is_empty() {
            self.wait_for_git()?;
        }
        let all: Vec<&str> = journal.files.keys().map(RelPath::as_str).collect();
        for files in all.chunks(CHUNK) {
            bytes(self.git().args(["reset", "--quiet", "--"]).args(files))?;
        }
        let mut ours = Vec::new();
        for (file, expected) in &journal.files {
            let Ok(path) = self.layout.on_disk(file) else { continue };
            let _ = fs::remove_file(path.with_file_name(PARTIAL));
            if self.holds(&path, expected) {
                remove(&self.layout.root, &path).map_err(|error| Diagnostic::io("remove", file, &error))?;
                ours.push(file.as_str());
            }
        }
        for files in ours.chunks(CHUNK) {
            let known = text(self.git().args(["ls-files", "-z", "--"]).args(files))?;
            bytes(self.git().args(["checkout-index", "--force", "--index", "--"]).args(known.split_terminator('\0')))?;
        }
        self.expect(BTreeMap::new())
    }

    /// False for a file that someone has edited since.
    fn holds(&self, path: &Path, expected: &Expected) -> bool {
        let Ok(content) = fs::read(path) else { return !path.exists() };
        let blob = || text(self.git().args(["hash-object", "--"]).arg(path)).unwrap_or_default();
        content.is_empty()
            || match expected {
                Expected::Sha256(hash) => sha256(&content) == *hash,
                Expected::Blobs(blobs) => blobs.contains(&blob()),
                Expected::Nothing => false,
            }
    }

    /// Refuses a repository in which a commit would get lost or disturb the user's work.
    pub fn ready(&self) -> Result<String> {
        if UNFINISHED.iter().any(|mark| self.repo.git_dir.join(mark).exists()) {
            return Err(busy("is in the middle of a merge or rebase", "finish or abort it with git").into());
        }
        self.wait_for_git()?;
        Ok(self.repo.branch().ok_or_else(|| busy("is on no branch", "run `git switch` in it"))?)
    }

    /// Nothing tells a lock that a crash left from that of a commit whose editor is open, so it is only reported.
    fn wait_for_git(&self) -> Result<()> {
        let index_lock = self.repo.git_dir.join(INDEX_LOCK);
        if wait_while(|| index_lock.exists()) {
            return Ok(());
        }
        let hint = "let that command end; if none is running, delete this file";
        Err(busy("is locked by a git command", hint).file(index_lock.display()).into())
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        if !self.is_midway.get() {
            let _ = fs::remove_file(self.repo.state_file(JOURNAL));
        }
        // An SSH connection that git left open may have inherited the file.
        let _ = self.file.unlock();
    }
}

fn busy(why: &str, hint: &str) -> Diagnostic {
    Diagnostic::error(Code::RepositoryBusy, format!("the base {why}")).hint(hint)
}

/// Whether the condition ended in time.
fn wait_while(holds: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while holds() && start.elapsed() < GRACE {
        std::thread::sleep(Duration::from_millis(20));
    }
    !holds()
}
