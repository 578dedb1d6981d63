//! Fetch, rebase and push. Nothing is ever forced, and a remote that cannot be reached never loses a write.

use std::fs::{self, File};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde::Serialize;
use terret_model::{Code, Diagnostic, Failure, Result};
use terret_tree::git::cannot_start;

use super::{Lock, Repo, bytes, failed, text};

const TIMEOUT: Duration = Duration::from_secs(20);
const PUSH_ATTEMPTS: u32 = 8;
/// How old the last fetch may be before a read starts another.
const FRESH: Duration = Duration::from_secs(60);
/// Exists while a write waits to be pushed.
const UNPUSHED: &str = "unpushed";
/// Its time is that of the last attempt to fetch.
const FETCHED: &str = "fetched";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// There is no remote, or the base is only a folder of a larger repository.
    #[default]
    Local,
    Synced,
    /// The remote could not be reached or refused; the next call tries again.
    Pending,
    /// Something in this checkout needs a person.
    Blocked,
}

#[derive(Default, Serialize)]
pub struct Synced {
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip)]
    pub conflicts: Vec<Diagnostic>,
}

struct Upstream {
    remote: String,
    /// The branch's name on the remote.
    there: String,
    /// Its name among our remote-tracking branches.
    here: String,
}

impl Synced {
    fn stop(&mut self, state: State, failure: &Failure) {
        (self.state, self.detail) = (state, Some(failure.to_string()));
    }
}

impl Repo {
    pub fn is_fetch_due(&self) -> bool {
        let age = self.own(FETCHED).metadata().and_then(|found| found.modified()).ok().and_then(|at| at.elapsed().ok());
        let has_remote =
            || fs::read_to_string(self.common_dir.join("config")).is_ok_and(|text| text.contains("[remote "));
        self.prefix.is_empty() && age.is_none_or(|age| age > FRESH) && has_remote()
    }

    fn upstream(&self, branch: &str) -> Option<Upstream> {
        // Pushing a folder of a larger repository would publish the user's other commits.
        let name = branch.strip_prefix("refs/heads/").filter(|_| self.prefix.is_empty())?;
        let settings = text(self.git().args(["config", "--null", "--get-regexp", r"^(branch|remote)\."])).ok()?;
        let get = |key: String| settings.split('\0').find_map(|entry| entry.strip_prefix(&key)?.strip_prefix('\n'));
        let remote = get(format!("branch.{name}.remote")).unwrap_or("origin");
        get(format!("remote.{remote}.url"))?;
        // A topic branch that tracks another name is not pushed into it.
        let there = get(format!("branch.{name}.merge")).unwrap_or(branch);
        (there == branch).then(|| Upstream {
            remote: remote.into(),
            there: there.into(),
            here: format!("refs/remotes/{remote}/{name}"),
        })
    }
}

impl Lock<'_> {
    /// Takes in the remote's commits, and pushes writes that are still waiting.
    pub fn catch_up(&self) -> Synced {
        let mut synced = Synced::default();
        match self.ready() {
            Ok(branch) => {
                self.pull(&branch, &mut synced);
                if self.repo.own(UNPUSHED).exists() {
                    self.push(&branch, &mut synced);
                }
            }
            Err(failure) => synced.stop(State::Blocked, &failure),
        }
        synced
    }

    pub fn pull(&self, branch: &str, synced: &mut Synced) {
        let _ = self.scratch(FETCHED, b"\n");
        let Some(upstream) = self.repo.upstream(branch) else { return };
        if let Err(failure) =
            self.network(&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", &upstream.remote])
        {
            return synced.stop(State::Pending, &failure);
        }
        match self.integrate(&upstream.here, &mut synced.conflicts) {
            Ok(()) => (synced.state, synced.detail) = (State::Synced, None),
            Err(failure) => synced.stop(State::Blocked, &failure),
        }
    }

    /// Notes, before a commit is made, that it will have to be pushed.
    pub fn owe_push(&self, synced: &Synced) -> Result<()> {
        if synced.state == State::Local { Ok(()) } else { self.scratch(UNPUSHED, b"").map(drop) }
    }

    /// Follows a [`Self::pull`]. If another clone pushes first, pulls again.
    pub fn push(&self, branch: &str, synced: &mut Synced) {
        let upstream = (synced.state == State::Synced).then(|| self.repo.upstream(branch)).flatten();
        let Some(upstream) = upstream else { return };
        for attempt in 1..=PUSH_ATTEMPTS {
            let Err(failure) =
                self.network(&["push", "--quiet", "--", &upstream.remote, &format!("HEAD:{}", upstream.there)])
            else {
                return drop(fs::remove_file(self.repo.own(UNPUSHED)));
            };
            let before = self.repo.resolve(&upstream.here);
            self.pull(branch, synced);
            if synced.state != State::Synced {
                return;
            }
            // The same refusal from an unchanged remote is no race.
            if attempt == PUSH_ATTEMPTS || (attempt > 1 && before == self.repo.resolve(&upstream.here)) {
                return synced.stop(State::Pending, &failure);
            }
        }
    }

    fn integrate(&self, tracking: &str, conflicts: &mut Vec<Diagnostic>) -> Result<()> {
        let Some(theirs) = self.repo.resolve(tracking) else { return Ok(()) };
        let Some(ours) = self.repo.head() else { return self.check_out(None, &theirs) };
        let holds =
            |newer: &str, older: &str| bytes(self.git().args(["merge-base", "--is-ancestor", older, newer])).is_ok();
        if ours == theirs {
            return Ok(());
        }
        // History that was rewritten, say to remove a secret, must not be pushed back.
        if text(self.git().args(["merge-base", "--fork-point", tracking])).is_ok_and(|fork| !holds(&theirs, &fork)) {
            let message = "the remote's history was rewritten: run `git pull --rebase` in the base";
            return Err(Diagnostic::error(Code::Git, message).into());
        }
        if holds(&ours, &theirs) {
            return Ok(());
        }
        let (tip, found) = if holds(&theirs, &ours) { (theirs, Vec::new()) } else { self.rebase(&ours, &theirs)? };
        self.check_out(Some(&ours), &tip)?;
        conflicts.extend(found);
        Ok(())
    }

    fn network(&self, arguments: &[&str]) -> Result<()> {
        let (log, started) = (self.scratch("stderr", b"")?, Instant::now());
        let stderr = File::create(&log).map_err(|error| Diagnostic::io("write", log.display(), &error))?;
        let child = self.git().args(arguments).stdout(Stdio::null()).stderr(stderr).spawn();
        let mut child = child.map_err(cannot_start)?;
        while started.elapsed() < TIMEOUT {
            match child.try_wait().map_err(cannot_start)? {
                Some(status) if status.success() => return Ok(()),
                Some(_) => return Err(failed(&fs::read(&log).unwrap_or_default())),
                None => std::thread::sleep(Duration::from_millis(3)),
            }
        }
        end(&mut child);
        Err(failed(format!("the remote did not answer within {} seconds", TIMEOUT.as_secs()).as_bytes()))
    }
}

/// Asked to end, git removes its lock files; killed, it could not.
fn end(git: &mut Child) {
    #[cfg(unix)]
    for signal in [rustix::process::Signal::TERM, rustix::process::Signal::CONT] {
        let _ = rustix::process::kill_process(rustix::process::Pid::from_child(git), signal);
    }
    #[cfg(not(unix))]
    let _ = git.kill();
    let _ = git.wait();
}
