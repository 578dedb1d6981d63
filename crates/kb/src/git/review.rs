//! Writes that wait for a pull request.
//!
//! They stay on the checkout's own branch, so the writer reads them, and are pushed to another. What has been pushed is
//! never rebased: the remote's new commits are merged in, so that the branch under review only ever grows.

use std::fs;

use terret_model::{Diagnostic, Result};

use super::lock::Lock;
use super::repo::Repo;
use super::state::{REVIEW, UNPUSHED, Upstream};

/// Words of the hosts' refusals. A refusal for another reason is given for the new branch too.
const PROTECTION: [&str; 4] = ["declined", "protected", "pull request", "not allowed"];

/// Whether git's words about a failed push say that the remote protects the branch.
pub fn is_asked_for(said: &str) -> bool {
    let said = said.to_lowercase();
    said.contains("[remote rejected]") && PROTECTION.iter().any(|words| said.contains(words))
}

/// The name of a branch for the writes that wait, if any do.
pub fn new_branch(repo: &Repo, upstream: &Upstream) -> Option<String> {
    Some(format!("terret/review-{}", repo.waiting_commits(upstream).last()?.get(..8)?))
}

/// Takes in what reviewers added to `branch`, then the remote's own branch. Ends the review once that has the writes.
pub fn integrate(lock: &Lock, upstream: &Upstream, branch: &str, conflicts: &mut Vec<Diagnostic>) -> Result<()> {
    if let Some(reviewed) = lock.repo.resolve(&format!("refs/remotes/{}/{branch}", upstream.remote)) {
        lock.take_in(&reviewed, conflicts, |ours| lock.merge(ours, &reviewed))?;
    }
    let (theirs, mut was_squashed) = (lock.repo.resolve(&upstream.here).unwrap_or_default(), false);
    lock.take_in(&theirs, conflicts, |ours| {
        for commit in [ours.to_owned()].into_iter().chain(lock.repo.waiting_commits(upstream)) {
            if lock.has_arrived(&commit, &theirs)? {
                was_squashed = true;
                return lock.rebase(ours, &theirs, Some(&commit));
            }
        }
        lock.merge(ours, &theirs)
    })?;
    let is_waiting = !lock.repo.waiting_commits(upstream).is_empty();
    if was_squashed && is_waiting {
        // Writes that came after the pull request was merged need another.
        lock.scratch(UNPUSHED, b"")?;
    }
    if was_squashed || !is_waiting {
        let _ = fs::remove_file(lock.repo.state_file(REVIEW));
    }
    Ok(())
}
