//! What a run learns from its surroundings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use terret_apply::{Ledger, Store};
use terret_load::SettingsCache;
use terret_model::{CONFIG_FILE, Code, Diagnostic, Result, SOURCE_DIR};
use terret_tree::{System, Tree};

/// The default is a machine with no home folder and no variables.
#[derive(Debug, Clone, Default)]
pub struct Environment {
    /// The working folder, with its links resolved.
    pub folder: PathBuf,
    pub home: Option<PathBuf>,
    /// Whether the run is about the user scope, whose root is the home folder.
    pub user: bool,
    /// Whether packs come from the cache alone.
    pub offline: bool,
    /// Whether a person can answer a question, such as git's for a password.
    pub interactive: bool,
    /// Whether a hook, a timer or `--watch` started the run.
    pub automatic: bool,
    /// terret itself.
    pub program: Option<PathBuf>,
    pub temp_dir: PathBuf,
    /// Files and variables.
    pub system: System,
    pub home_settings: Arc<SettingsCache>,
}

impl Environment {
    /// The same surroundings, with a new record of the files and variables that are read.
    pub fn recording(&self) -> Self {
        Self { system: self.system.recording(), ..self.clone() }
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.system.variable(name)?.into_string().ok()
    }

    /// Whether a client would find it through `PATH`, and on Windows `PATHEXT`.
    pub fn has_program(&self, name: &str) -> bool {
        self.system.stop_recording("a program is looked for");
        which::which_in(name, self.system.variable("PATH"), &self.folder).is_ok()
    }

    /// The folder that a variable names. A relative path counts as none.
    pub fn folder_in(&self, variable: &str) -> Option<PathBuf> {
        self.system.variable(variable).map(PathBuf::from).filter(|folder| folder.is_absolute())
    }

    pub fn at_user_scope(&self) -> Self {
        Self { user: true, ..self.clone() }
    }

    /// For one of several folders that a command works on, where no question can be asked.
    pub fn unattended_in(&self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), interactive: false, user: false, ..self.clone() }
    }

    /// The project at `root`, or at user scope the home folder.
    pub fn tree_at(&self, root: &Path) -> Result<Tree> {
        if self.user { self.home_tree() } else { Ok(Tree::on(&self.system, root)) }
    }

    pub fn home_tree(&self) -> Result<Tree> {
        Ok(Tree::home(&self.system, self.home_dir()?, &self.config_dir()?))
    }

    /// What terret owns in `tree`. In a home folder that takes the journals too.
    pub fn ledger(&self, tree: &Tree) -> Result<Ledger> {
        if tree.is_home() { Store::ledger(&self.state_dir()?, tree) } else { Ledger::read(tree) }
    }

    pub fn has_source(&self, folder: &Path) -> bool {
        self.system.is_file(&folder.join(CONFIG_FILE))
    }

    pub fn is_repository(&self, folder: &Path) -> bool {
        self.system.exists(&folder.join(terret_tree::git::FOLDER))
    }

    /// The nearest folder at or above the working folder that has a source, within this repository.
    pub fn find_project(&self) -> Option<&Path> {
        let boundary = self.folder.ancestors().find(|at| self.has_source(at) || self.is_repository(at))?;
        self.has_source(boundary).then_some(boundary)
    }

    /// The project's root, where the source may be missing or broken: the nearest folder with a source folder or a
    /// repository of its own, or else the working folder.
    pub fn likely_root(&self) -> &Path {
        if let Some(home) = self.home.as_deref().filter(|_| self.user) {
            return home;
        }
        let is_root = |at: &&Path| self.system.is_folder(&at.join(SOURCE_DIR)) || self.is_repository(at);
        self.folder.ancestors().find(is_root).unwrap_or(&self.folder)
    }

    pub fn program(&self) -> Result<&Path> {
        let lost = || Diagnostic::error(Code::Io, "cannot find terret's own program").hint("install terret again");
        Ok(self.program.as_deref().ok_or_else(lost)?)
    }

    /// The user's own source.
    pub fn config_dir(&self) -> Result<PathBuf> {
        self.own_folder("XDG_CONFIG_HOME", ".config")
    }

    /// Where journals and backups go.
    pub fn state_dir(&self) -> Result<PathBuf> {
        self.own_folder("XDG_STATE_HOME", ".local/state")
    }

    /// Where anything goes that can be made again.
    pub fn cache_dir(&self) -> Result<PathBuf> {
        self.own_folder("XDG_CACHE_HOME", ".cache")
    }

    fn own_folder(&self, variable: &str, usual: &str) -> Result<PathBuf> {
        let usual = self.home_dir()?.join(usual);
        Ok(self.folder_in(variable).unwrap_or(usual).join("terret"))
    }

    fn home_dir(&self) -> Result<&Path> {
        let missing = || Diagnostic::error(Code::NoHome, "there is no home folder").hint("set `HOME`");
        Ok(self.home.as_deref().ok_or_else(missing)?)
    }
}
