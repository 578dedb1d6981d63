//! This machine's own clone of a base, and which repository a folder is a clone of.

use std::path::{Path, PathBuf};

use terret_model::{Code, Diagnostic, Result};

use super::command::{bytes, git, text};
use crate::paths::private_folder;

/// A stalled transfer ends, since a tool call waits for it.
const PATIENCE: [&str; 4] = ["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=20"];

/// Where below `state` the clone of `url` is, once it has been made.
pub fn clone_folder(url: &str, reference: Option<&str>, state: &Path) -> PathBuf {
    let key = terret_model::text::sha256(format!("{url} {}", reference.unwrap_or_default()).as_bytes());
    let name = url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', '\\', ':']).next().unwrap_or_default();
    let name: String = name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(40).collect();
    state.join("kb").join(format!("{name}-{}", &key[..12]))
}

/// The clone of `url` below `state`, made if it is missing. It is on `reference` if that is a branch.
pub fn clone(url: &str, reference: Option<&str>, state: &Path) -> Result<PathBuf> {
    let (parent, folder) = (state.join("kb"), clone_folder(url, reference, state));
    if folder.is_dir() {
        return Ok(folder);
    }
    let cannot = |error: std::io::Error| Diagnostic::io("create", folder.display(), &error);
    private_folder(&folder).map_err(cannot)?;
    // It gets its name only once it is whole, so neither a kill nor a second process finds half a clone.
    let partial = tempfile::Builder::new().prefix(".partial").tempdir_in(&parent).map_err(cannot)?;
    let arguments = ["clone", "--quiet", "--origin", "origin", "--no-recurse-submodules", "--", url, "."];
    bytes(git(partial.path()).args(PATIENCE).args(arguments)).map_err(|failure| {
        Diagnostic::error(Code::Git, format!("cannot clone `{url}`: {}", failure.0[0].message))
            .hint("check `source`, and that `git ls-remote` reaches it without asking for a password")
    })?;
    if let Some(branch) = reference {
        // This refuses a tag or a commit, which can take no writes.
        let _ = bytes(git(partial.path()).args(["switch", "--quiet", "--guess", "--", branch]));
    }
    match std::fs::rename(partial.path(), &folder) {
        Err(error) if !folder.is_dir() => Err(cannot(error).into()),
        _ => Ok(folder),
    }
}

/// Whether a remote of the repository that holds `folder` is among `repos`, in which `*` is allowed.
pub fn is_checkout_of(folder: &Path, repos: &[String]) -> bool {
    let listed = text(git(folder).args(["config", "--get-regexp", r"^remote\..*\.url$"])).unwrap_or_default();
    let mut remotes = listed.lines().filter_map(|line| Some(identity(line.split_once(' ')?.1)));
    remotes.any(|remote| repos.iter().any(|repo| terret_model::text::wildcard(&identity(repo), &remote)))
}

/// The repository that `folder` is a checkout of, as `HOST/PATH` and without credentials.
pub fn origin(folder: &Path) -> Option<String> {
    let url = text(git(folder).args(["config", "--get", "remote.origin.url"])).ok()?;
    Some(identity(url.trim()))
}

/// `HOST/PATH`, the same for every way to reach one repository.
fn identity(url: &str) -> String {
    let url = url.trim_end_matches('/').trim_end_matches(".git").to_lowercase();
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/'),
        None => url.split_once([':', '/']),
    }
    .unwrap_or((&url, ""));
    let host = host.rsplit('@').next().unwrap_or_default();
    format!("{}/{}", host.split(':').next().unwrap_or_default(), path.trim_start_matches('/'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_spellings_of_one_repository_are_equal() {
        for url in [
            "example.com/team/api",
            "git@example.com:Team/api.git",
            "https://me:word@example.com/team/api/",
            "ssh://git@example.com:2222/team/api.git",
        ] {
            assert_eq!(super::identity(url), "example.com/team/api");
        }
    }
}
