//! What a command learns from its surroundings.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
use terret_apply::{Ledger, Store};
use terret_model::{CONFIG_FILE, Code, Diagnostic, Result};
use terret_tree::{Tree, real_path};

use crate::cli::Global;
use crate::outcome::Outcome;

#[derive(Clone)]
pub struct Context {
    /// The working folder, after `-C`, with its links resolved.
    pub folder: PathBuf,
    /// Whether a person can answer a question.
    pub interactive: bool,
    /// Whether every question is answered with yes.
    pub yes: bool,
    /// Whether packs come from the cache alone.
    pub offline: bool,
    /// What the run may do to the packs' pins and consent; by default, only pin what is new.
    pub pins: terret_packs::Options,
    pub json: bool,
    pub quiet: bool,
    /// Whether the run is about the user scope, whose root is the home folder.
    pub user: bool,
    /// Which account of each client is planned for, at user scope.
    pub account: usize,
    pub home: Option<PathBuf>,
}

impl Context {
    pub fn new(global: &Global) -> Result<Self> {
        let folder = global.directory.as_deref().unwrap_or(Path::new("."));
        let folder = folder.canonicalize().map_err(|error| Diagnostic::io("enter", folder.display(), &error))?;
        let (folder, home) = (real_path(&folder), etcetera::home_dir().ok());
        let interactive = !global.json && std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        let Global { yes, offline, json, quiet, user, .. } = *global;
        Ok(Self { folder, interactive, yes, offline, pins: Default::default(), json, quiet, user, account: 0, home })
    }

    pub fn at_user_scope(&self) -> Self {
        Self { user: true, ..self.clone() }
    }

    pub fn at_account(&self, account: usize) -> Self {
        Self { account, ..self.clone() }
    }

    /// For one of several folders that a command works on, where no question can be asked.
    pub fn unattended_in(&self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), interactive: false, user: false, ..self.clone() }
    }

    /// The project at `root`, or with `--user` the home folder.
    pub fn tree_at(&self, root: &Path) -> Result<Tree> {
        if self.user { self.home_tree() } else { Ok(Tree::new(root)) }
    }

    pub fn home_tree(&self) -> Result<Tree> {
        Ok(Tree::home(base()?.home_dir(), &self.config_dir()?))
    }

    fn user_root(&self) -> Option<&Path> {
        self.home.as_deref().filter(|_| self.user)
    }

    /// Prints an outcome now, for a command that goes on.
    pub fn show(&self, outcome: Outcome, command: &str) {
        let _ = if self.json { outcome.as_json(command) } else { outcome.for_people(self.quiet) }.print();
    }

    /// Prints what `outcome` holds so far, and asks. `default` answers for an empty line, and where nobody can be asked.
    pub fn confirm(&self, outcome: &mut Outcome, question: &str, default: bool) -> bool {
        if self.yes || !self.interactive {
            return self.yes || default;
        }
        // Nobody agrees to what could not be shown.
        if std::mem::take(outcome).for_people(false).write().is_err() {
            return false;
        }
        eprint!("{question} [{}] ", if default { "Y/n" } else { "y/N" });
        let mut answer = String::new();
        let answered = std::io::stdin().read_line(&mut answer).is_ok_and(|length| length > 0);
        match answer.trim().to_lowercase().as_str() {
            "" => answered && default,
            word => word == "y" || word == "yes",
        }
    }

    /// The nearest folder at or above the working folder that has a source, within this repository.
    pub fn find_project(&self) -> Option<&Path> {
        let boundary = self.folder.ancestors().find(|at| at.join(CONFIG_FILE).is_file() || at.join(".git").exists())?;
        boundary.join(CONFIG_FILE).is_file().then_some(boundary)
    }

    /// Like [`Context::find_project`], for commands that need one. The user scope and a bound folder count too.
    pub fn project_root(&self) -> Result<&Path> {
        let missing =
            || Diagnostic::error(Code::NoProject, "there is no terret project here").hint("run `terret init`");
        let bound = || crate::scope::bound::root_without_project(self);
        Ok(self.user_root().or_else(|| self.find_project()).or_else(bound).ok_or_else(missing)?)
    }

    /// The project's root, where the source may be missing or broken: the nearest folder with a source folder or a
    /// repository of its own, or else the working folder.
    pub fn likely_root(&self) -> &Path {
        let is_root = |at: &&Path| at.join(terret_model::SOURCE_DIR).is_dir() || at.join(".git").exists();
        self.user_root().or_else(|| self.folder.ancestors().find(is_root)).unwrap_or(&self.folder)
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.home.clone()
    }

    /// The user's own source.
    pub fn config_dir(&self) -> Result<PathBuf> {
        Ok(base()?.config_dir().join("terret"))
    }

    /// Where journals and backups go.
    pub fn state_dir(&self) -> Result<PathBuf> {
        let base = base()?;
        Ok(base.state_dir().unwrap_or_else(|| base.data_dir()).join("terret"))
    }

    /// What terret owns in `tree`. In a home folder that takes the journals too.
    pub fn ledger(&self, tree: &Tree) -> Result<Ledger> {
        if tree.is_home() { Store::ledger(&self.state_dir()?, tree) } else { Ledger::read(tree) }
    }

    /// Where anything goes that can be made again.
    pub fn cache_dir(&self) -> Result<PathBuf> {
        Ok(base()?.cache_dir().join("terret"))
    }
}

fn base() -> Result<Xdg> {
    Xdg::new().map_err(|_| Diagnostic::error(Code::NoHome, "there is no home folder").hint("set `HOME`").into())
}
