//! What a command learns from its surroundings.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
use terret_model::{CONFIG_FILE, Diagnostic, Result};

use crate::cli::Global;

#[derive(Clone)]
pub struct Context {
    /// The working folder, after `-C`, with its links resolved.
    pub folder: PathBuf,
    /// Whether a person can answer a question.
    pub interactive: bool,
    /// Whether every question is answered with yes.
    pub yes: bool,
}

impl Context {
    pub fn new(global: &Global) -> Result<Self> {
        let folder = global.directory.as_deref().unwrap_or(Path::new("."));
        let folder = folder.canonicalize().map_err(|error| Diagnostic::io("enter", folder.display(), &error))?;
        let interactive = !global.json && std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        Ok(Self { folder, interactive, yes: global.yes })
    }

    /// The nearest folder at or above the working folder that has a source, within this repository.
    pub fn find_project(&self) -> Option<&Path> {
        let boundary = self.folder.ancestors().find(|at| at.join(CONFIG_FILE).is_file() || at.join(".git").exists())?;
        boundary.join(CONFIG_FILE).is_file().then_some(boundary)
    }

    /// Like [`Context::find_project`], for commands that need one.
    pub fn project_root(&self) -> Result<&Path> {
        let missing = || Diagnostic::error("no-project", "there is no terret project here").hint("run `terret init`");
        Ok(self.find_project().ok_or_else(missing)?)
    }

    /// The project's root, where the source may be missing or broken: the nearest folder with a source folder or a
    /// repository of its own, or else the working folder.
    pub fn likely_root(&self) -> &Path {
        let is_root = |at: &&Path| at.join(terret_model::SOURCE_DIR).is_dir() || at.join(".git").exists();
        self.folder.ancestors().find(is_root).unwrap_or(&self.folder)
    }

    pub fn home(&self) -> Option<PathBuf> {
        etcetera::home_dir().ok()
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

    /// Where anything goes that can be made again.
    pub fn cache_dir(&self) -> Result<PathBuf> {
        Ok(base()?.cache_dir().join("terret"))
    }
}

fn base() -> Result<Xdg> {
    Xdg::new().map_err(|_| Diagnostic::error("no-home", "there is no home folder").hint("set `HOME`").into())
}
