//! How a checkout stands to its remote.

use std::fs;
use std::time::Duration;

use serde::Serialize;
use terret_model::{Diagnostic, Failure};

use super::command::text;
use super::repo::Repo;

/// Exists while a write waits to be pushed.
pub(super) const UNPUSHED: &str = "unpushed";
/// Holds the name of the branch on which writes wait for review, while any do.
pub(super) const REVIEW: &str = "review";
/// Its time is that of the last attempt to fetch.
pub(super) const FETCHED: &str = "fetched";
/// How old the last fetch may be before a read starts another.
const FRESH: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// There is no remote, or the base is only a folder of a larger repository.
    #[default]
    Local,
    Synced,
    /// The remote has the writes on a branch of their own, for a pull request.
    Review,
    /// The remote could not be reached or refused; the next call tries again.
    Pending,
    /// Something in this checkout needs a person.
    Blocked,
}

/// Writes that the remote's own branch lacked at the last fetch.
#[derive(Debug, Clone, Serialize)]
pub struct Waiting {
    pub writes: usize,
    /// The branch on which they wait for review; `None` if they have yet to be pushed.
    pub branch: Option<String>,
}

/// What a result says of the remote.
#[derive(Default, Serialize)]
pub struct SyncState {
    #[serde(rename = "sync")]
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip)]
    pub conflicts: Vec<Diagnostic>,
}

pub(super) struct Upstream {
    pub remote: String,
    /// The branch's name on the remote.
    pub there: String,
    /// Its name among our remote-tracking branches.
    pub here: String,
}

impl SyncState {
    pub(super) fn stop(&mut self, state: State, failure: &Failure) {
        (self.state, self.detail) = (state, Some(failure.to_string()));
    }
}

impl Repo {
    pub fn is_fetch_due(&self) -> bool {
        let age = self
            .state_file(FETCHED)
            .metadata()
            .and_then(|found| found.modified())
            .ok()
            .and_then(|at| at.elapsed().ok());
        let has_remote =
            || fs::read_to_string(self.common_dir.join("config")).is_ok_and(|text| text.contains("[remote "));
        self.prefix.is_empty() && age.is_none_or(|age| age > FRESH) && has_remote()
    }

    pub(super) fn review_branch(&self) -> Option<String> {
        fs::read_to_string(self.state_file(REVIEW)).ok().filter(|name| !name.is_empty())
    }

    /// Our commits that `upstream` lacks, the newest first.
    pub(super) fn waiting_commits(&self, upstream: &Upstream) -> Vec<String> {
        let list = ["rev-list", "--topo-order", "--no-merges", "HEAD", "--not"];
        let listed = text(self.git().args(list).args(self.resolve(&upstream.here)).arg("--"));
        listed.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// Asks no remote.
    pub fn waiting(&self) -> Option<Waiting> {
        let (is_unpushed, branch) = (self.state_file(UNPUSHED).exists(), self.review_branch());
        if !is_unpushed && branch.is_none() {
            return None;
        }
        let writes = self.waiting_commits(&self.upstream(&self.branch()?)?).len();
        (writes > 0).then(|| Waiting { writes, branch: branch.filter(|_| !is_unpushed) })
    }

    pub(super) fn upstream(&self, branch: &str) -> Option<Upstream> {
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
