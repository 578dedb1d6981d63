//! What a run needs to know of this machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use super::isolation::{Isolation, Wrapper};

pub struct Host {
    /// terret itself, which is also the helper and the recorders.
    pub terret: PathBuf,
    /// The folders of `PATH`.
    pub path: Vec<PathBuf>,
    /// Where scratch folders go.
    pub temp: PathBuf,
    /// The variables without which no program starts on this system.
    pub system: BTreeMap<String, String>,
    /// For each run of a client.
    pub timeout: Duration,
    wrapper: OnceLock<Wrapper>,
}

impl Host {
    /// `variable` looks up the environment. Folders of `PATH` that are relative or in `project` are left out, since a
    /// cloned repository must not supply the programs.
    pub fn new(
        terret: PathBuf,
        temp: PathBuf,
        project: Option<&Path>,
        timeout: Duration,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Self {
        let in_project = |folder: &Path| project.is_some_and(|root| terret_tree::real_path(folder).starts_with(root));
        let path = variable("PATH").unwrap_or_default();
        let path = std::env::split_paths(&path).filter(|folder| folder.is_absolute() && !in_project(folder)).collect();
        let names = if cfg!(windows) { &["SYSTEMROOT", "COMSPEC", "PATHEXT"][..] } else { &[] };
        let system = names.iter().filter_map(|name| Some(((*name).to_owned(), variable(name)?))).collect();
        Self { terret, path, temp, system, timeout, wrapper: OnceLock::new() }
    }

    pub fn isolation(&self) -> Isolation {
        self.wrapper().isolation
    }

    pub(super) fn wrapper(&self) -> &Wrapper {
        self.wrapper.get_or_init(|| Wrapper::detect(&self.terret, self.find("unshare").into_iter().next()))
    }

    /// Each different program of that name, in the order of `PATH`.
    pub fn find(&self, program: &str) -> Vec<PathBuf> {
        let found = which::which_in_global(program, std::env::join_paths(&self.path).ok());
        let mut seen = std::collections::BTreeSet::new();
        found.into_iter().flatten().filter(|file| file.is_absolute() && seen.insert(file.canonicalize().ok())).collect()
    }
}
